"""Section 3 of "DoA Estimation Using Neural Tangent Kernel under Electromagnetic Mutual Coupling"."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..array import SPEED_OF_LIGHT_M_S, Array
from ..estimators import fit, method_class
from ..estimators.base import Estimator
from ..estimators.line import UniformLine
from ..simulation.fullwave import PAPER_FREQUENCY_HZ, FullWaveArray
from ..simulation.trials import Trials
from ..sweeping.scoring import INNER_DEG, resolved, rms_deg
from ..util.figures import BOUND, Result, curves
from ..util.table import Table

_UNCALIBRATED = ("root-music", "esprit", "aux-array")
_TRAINED_SLOWLY = ("svr", "dnn", "dnn-prf")
_METHODS = (*_UNCALIBRATED, *_TRAINED_SLOWLY, "ntk", "ntk-prf", "ntk-ml")
_SEVERAL_SOURCES = tuple(method for method in _METHODS if method not in ("svr", "ntk"))
_LONG_ARRAY = Array.ula(18, 0.3 * SPEED_OF_LIGHT_M_S / PAPER_FREQUENCY_HZ)
_POINTS, _RUNS, _SNR_DB = 200, 300, 5
_TEST_DEG = np.arange(1000)[:, None] * 0.18
_INNER = abs(_TEST_DEG[:, 0] - 90) <= INNER_DEG
_TWO_DEG, _THREE_DEG, _CLOSE_DEG = (30.09, 134.95), (30.09, 74.95, 134.95), (70.09, 85.05)


class NtkPaper:
    """Each public method is an experiment. Every method is trained afresh at each SNR, on the same sweep as the others.

    ``quick`` takes fewer SNRs, and trains the networks for a tenth as long. ``say`` is told of slow steps.
    """

    def __init__(self, seed: int, quick: bool, say: Callable[[str], None]) -> None:
        for method in _TRAINED_SLOWLY:  # name a missing library before any work is done
            method_class(method)
        self._say = say
        self._seed, self._snrs_db = seed, (-5, 5, 15) if quick else (-10, -5, 0, 5, 10, 15, 20)
        self._options = {"dnn": {"iterations": 3000}, "dnn-prf": {"iterations": 5000}} if quick else {}
        self._antennas, self._long_antennas = FullWaveArray(), FullWaveArray(_LONG_ARRAY)
        self._fits: dict[tuple[str, int, int], tuple[Estimator, float]] = {}

    def _trials(self, method: str, *purpose: int) -> Trials:
        """Seeded by purpose, so that an experiment does not depend on which ran before it."""
        antennas = self._long_antennas if method == "aux-array" else self._antennas
        return Trials(antennas, seed=[self._seed, *purpose])

    def _fit(self, method: str, snr_db: int, points: int = _POINTS) -> tuple[Estimator, float]:
        """The estimator, and the seconds that it took."""
        if (key := (method, snr_db, points)) not in self._fits:
            if method in _TRAINED_SLOWLY:
                self._say(f"training {method} at {snr_db} dB")
            trials = self._trials(method, 0, snr_db + 100, points)
            sweep = trials.calibration(np.arange(points) * 180 / points, snr_db)
            known, start = sweep.array if method in _UNCALIBRATED else sweep, time.perf_counter()
            options: dict[str, Any] = self._options.get(method, {})
            estimator = fit(known, method, frequency_hz=PAPER_FREQUENCY_HZ, **options)
            self._fits[key] = estimator, time.perf_counter() - start
        return self._fits[key]

    def _frames(self, method: str, truth_deg: NDArray, snr_db: int) -> NDArray:
        return self._trials(method, 1, snr_db + 100).covariances(truth_deg, snr_db)

    def _angles(self, method: str, truth_deg: NDArray, snr_db: int, points: int = _POINTS) -> NDArray:
        estimator, _ = self._fit(method, snr_db, points)
        return estimator.estimate(self._frames(method, truth_deg, snr_db), sources=truth_deg.shape[1]).angles_deg

    def _bound(self, truth_deg: NDArray, snr_db: int) -> NDArray:
        return Trials(self._antennas).bound_deg(truth_deg, snr_db)

    def figure_1b(self) -> Result:
        gigahertz = np.linspace(3, 4, 21).round(2)
        levels_db = 20 * np.log10(abs(np.array([self._antennas.scattering(1e9 * each) for each in gigahertz])))
        ports = [(0, 0), (1, 1), (2, 2), (1, 0), (2, 1), (3, 2), (2, 0), (5, 0)]
        series = {f"S{i + 1}{j + 1}": levels_db[:, i, j].tolist() for i, j in ports}
        series["largest"] = levels_db.max((1, 2)).tolist()
        return curves("Figure 1b: S-parameters", "frequency (GHz)", gigahertz.tolist(), series, ylabel="magnitude (dB)")

    def _error_against_snr(self, title: str, scored: NDArray | slice, bounded: bool) -> Result:
        series = {
            method: [rms_deg((self._angles(method, _TEST_DEG, snr_db) - _TEST_DEG)[scored]) for snr_db in self._snrs_db]
            for method in _METHODS
        }
        if bounded:
            series[BOUND] = [rms_deg(self._bound(_TEST_DEG[scored], snr_db)) for snr_db in self._snrs_db]
        return curves(title, "SNR (dB)", self._snrs_db, series, ylabel="RMSE (°)", yscale="log")

    def figure_2(self) -> Result:
        return self._error_against_snr("Figure 2: RMSE in degrees, one source from 0° to 180°", slice(None), False)

    def figure_2_inner(self) -> Result:
        return self._error_against_snr("Figure 2 again, from 20° to 160°, where there is a bound", _INNER, True)

    def table_4(self) -> Result:
        scenes = [np.tile(truth, (_RUNS, 1)) for truth in (_TWO_DEG, _THREE_DEG)]
        rows: list[Any] = [("truth", *_TWO_DEG, None, *_THREE_DEG, None)]
        for method in _SEVERAL_SOURCES:
            found = [(self._angles(method, truth, _SNR_DB), truth) for truth in scenes]
            parts = [(*np.nanmedian(angles, 0).tolist(), rms_deg(angles - truth)) for angles, truth in found]
            rows.append((method, *parts[0], *parts[1]))
        two, three = (rms_deg(self._bound(truth[:1], _SNR_DB)) for truth in scenes)
        rows.append((BOUND, None, None, two, None, None, None, three))
        header = ("method", "1 of 2", "2 of 2", "RMSE of 2", "1 of 3", "2 of 3", "3 of 3", "RMSE of 3")
        return Result(f"Table 4: median bearings in {_RUNS} trials at {_SNR_DB} dB, in degrees", Table(header, rows))

    def figure_3(self) -> Result:
        truth = np.array([_THREE_DEG])
        model = self._fit("root-music", _SNR_DB)[0].model
        line = UniformLine.required(model, "PRF")
        subspaces = model.receivers.decompose(self._frames("", truth, _SNR_DB), np.array([1000]))
        inner = line.roots(subspaces, np.array([3]))[0]
        places = {"roots": np.r_[inner, 1 / inner.conj()]}
        found = {"truth": truth} | {method: self._angles(method, truth, _SNR_DB) for method in ("ntk-prf", "ntk-ml")}
        for name, angles_deg in found.items():  # where the ideal array would put a root
            places[name] = np.exp(2j * np.pi * line.spacing_wl * np.cos(np.radians(angles_deg[0])))

        def draw(plot: Any) -> None:
            circle = np.exp(2j * np.pi * np.linspace(0, 1, 200))
            plot.plot(circle.real, circle.imag, "k", linewidth=0.5)
            for (name, z), style in zip(places.items(), ".o+x", strict=True):
                plot.plot(z.real, z.imag, style, label=name, markersize=9, fillstyle="none" if style == "o" else "full")
            plot.set(xlabel="real part", ylabel="imaginary part", aspect="equal", xlim=(-2.2, 2.2), ylim=(-1.4, 1.4))

        rows = [(name, z.real, z.imag, float(line.angles_deg(z))) for name, each in places.items() for z in each]
        table = Table(("point", "real", "imaginary", "angle on an ideal array"), rows)
        return Result(f"Figure 3: the roots for three sources at {_SNR_DB} dB", table, draw)

    def figure_4(self) -> Result:
        truth = np.tile(_CLOSE_DEG, (_RUNS, 1))
        series = {
            method: [float(resolved(self._angles(method, truth, snr_db), truth).mean()) for snr_db in self._snrs_db]
            for method in _SEVERAL_SOURCES
        }
        title = f"Figure 4: probability of resolving {_CLOSE_DEG[0]}° and {_CLOSE_DEG[1]}°, in {_RUNS} trials"
        return curves(title, "SNR (dB)", self._snrs_db, series, ylabel="probability")

    def table_5(self) -> Result:
        rows, frames = [], self._frames("", _TEST_DEG, _SNR_DB)
        for method in ("ntk-ml", "ntk-prf", "dnn-prf", "dnn", "svr"):
            self._fit(method, -5)  # so that compiling is not timed
            estimator, training_s = self._fit(method, _SNR_DB)
            estimator.estimate(frames[:1], sources=1)
            start = time.perf_counter()
            estimator.estimate(frames, sources=1)
            rows.append((method, training_s, time.perf_counter() - start))
        title = f"Table 5: seconds to train on {_POINTS} points, and to test {len(frames)}"
        return Result(title, Table(("method", "training", "test"), rows))

    def figure_5(self) -> Result:
        sizes, series = (10, 20, 50, 100, 200, 400), {}
        for method in ("ntk-prf", "ntk-ml"):
            errors = [self._angles(method, _TEST_DEG, _SNR_DB, points) - _TEST_DEG for points in sizes]
            series[f"{method}, 0°–180°"] = [rms_deg(error) for error in errors]
            series[f"{method}, 20°–160°"] = [rms_deg(error[_INNER]) for error in errors]
        series[BOUND] = [rms_deg(self._bound(_TEST_DEG[_INNER], _SNR_DB))] * len(sizes)
        title = f"Figure 5: RMSE in degrees against training points at {_SNR_DB} dB; the bound is for 20°–160°"
        return curves(title, "training points", sizes, series, ylabel="RMSE (°)", xscale="log", yscale="log")
