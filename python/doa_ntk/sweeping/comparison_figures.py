"""The figures of a comparison: error against angle and SNR, and resolution against separation and SNR."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..util.figures import BOUND, Result, curves
from .comparison import Comparison, Fitted, fitted_to
from .comparison_trials import HeldOutTrials, Scenes
from .scoring import INNER_DEG, MISSED_DEG, resolved, rms_deg

NAMES = ("error_against_angle", "error_against_snr", "resolution_against_separation", "resolution_against_snr")
SNRS_DB = range(-15, 31, 5)
# Trials behind each plotted point. An RMS of n is good to 1 / sqrt(2 n), and a probability to 0.5 / sqrt(n) at worst.
_AT_AN_ANGLE, _AT_AN_SNR, _OF_PAIRS = 100, 1000, 400
_MOST_ANGLES = 180


class Conditions(NamedTuple):
    snr_db: float  # where SNR is not the axis
    separation_deg: float  # where separation is not the axis; the nearest that the sweep has is used
    snapshots: int
    seed: int


class Figures:
    """Each method is given to `add`, and then `results` draws them all. ``source`` names the calibration.

    Attributes:
        unresolvable: why there are no figures of resolution, if there are none.
    """

    def __init__(self, comparison: Comparison, conditions: Conditions, source: str) -> None:
        self._comparison, self._conditions, self._source = comparison, conditions, source
        self._trials = trials = HeldOutTrials(comparison, conditions.snapshots, conditions.seed)
        singles = trials.singles
        place = comparison.place[singles.points[:, 0]]
        places = np.unique(place)
        self._at_angles = [singles.select(place == each) for each in places[:: -(-len(places) // _MOST_ANGLES)]]
        inner = trials.inner[singles.points[:, 0]]
        self._sector = f" within {INNER_DEG:g}° of broadside" * bool(inner.any() and not trials.inner.all())
        self._overall = (singles.select(inner) if inner.any() else singles).repeated(_AT_AN_SNR)
        two_fit = comparison.whole.array.channels > 2
        self._pairs = trials.pairs() if two_fit else {}
        cause = "the sweep has no two angles close enough" if two_fit else "two channels can find only one source"
        self.unresolvable = "" if self._pairs else cause
        widest_first = reversed(self._pairs)
        self._apart_deg = min(widest_first, key=lambda each: abs(each - conditions.separation_deg), default=np.nan)
        self._series: dict[str, dict[str, list[float]]] = {name: {} for name in NAMES}

    def add(self, fitted: Fitted) -> None:
        """``fitted`` is to the comparison's own folds."""
        comparison, snr_db = self._comparison, self._conditions.snr_db

        def errors(scenes: Scenes, snr_db: float) -> NDArray:
            return np.subtract(*self._trials.bearings_deg(comparison.folds, fitted.estimators, scenes, snr_db))

        at_angles = _in_turn(self._at_angles, _AT_AN_ANGLE)
        series = [
            [rms_deg(each) for each in errors(at_angles, snr_db).reshape(-1, _AT_AN_ANGLE)],
            [rms_deg(errors(self._overall, each)) for each in SNRS_DB],
        ]
        if self._pairs:
            estimators = fitted_to(comparison.pair_folds, fitted.candidate).estimators

            def chance(apart_deg: float, snr_db: float) -> float:
                scenes = self._pairs[apart_deg].repeated(_OF_PAIRS)
                bearings = self._trials.bearings_deg(comparison.pair_folds, estimators, scenes, snr_db)
                return float(resolved(*bearings).mean())

            series.append([chance(each, snr_db) for each in self._pairs])
            series.append([chance(self._apart_deg, each) for each in SNRS_DB])
        for name, values in zip(NAMES, series, strict=False):
            self._series[name][str(fitted.candidate)] = values

    def results(self) -> dict[str, Result]:
        """By their `NAMES`."""
        made = [*self._errors(), *(self._resolutions() if self._pairs else ())]
        return dict(zip(NAMES, made, strict=False))

    def _errors(self) -> list[Result]:
        snr_db, style = self._conditions.snr_db, {"ylabel": "RMS error (°)", "yscale": "log"}
        firsts = np.array([scenes.points[0, 0] for scenes in self._at_angles])
        angles_deg = self._comparison.angles_deg[firsts].round(3).tolist()
        by_angle = self._series[NAMES[0]] | {BOUND: self._trials.bound_deg(firsts, snr_db).tolist()}
        bounds = (self._trials.bound_deg(self._overall.points[:, 0], each) for each in SNRS_DB)
        by_snr = self._series[NAMES[1]] | {BOUND: [float(np.sqrt(np.mean(each**2))) for each in bounds]}
        rules = (
            f"No bearing counts as {MISSED_DEG:g}°. The sweep's own noise, echoes and angle errors stay in the signals "
            "and set a floor. The bound is for a known response."
        )
        return [
            curves(f"One source at {snr_db:g} dB SNR", "angle (°)", angles_deg, by_angle, **style)._replace(
                note=self._note(_AT_AN_ANGLE, rules)
            ),
            curves(f"One source{self._sector}", "SNR (dB)", SNRS_DB, by_snr, **style)._replace(
                note=self._note(_AT_AN_SNR, rules)
            ),
        ]

    def _resolutions(self) -> list[Result]:
        style = {"ylabel": "probability of resolution", "ylim": (-0.03, 1.03)}
        rule = (
            "The sources are equal and independent, and each method is told that there are two. Resolved means that "
            "each has a bearing within half their separation. Pairs of measured angles behind a point: "
        )
        counts = {apart_deg: len(np.unique(np.sort(each.points), axis=0)) for apart_deg, each in self._pairs.items()}
        pairs = f"{min(counts.values())} to {max(counts.values())}.", f"{counts[self._apart_deg]}."
        titles = (
            f"Two sources at {self._conditions.snr_db:g} dB SNR{self._sector}",
            f"Two sources {self._apart_deg:g}° apart{self._sector}",
        )
        results = (
            curves(titles[0], "separation (°)", list(self._pairs), self._series[NAMES[2]], **style),
            curves(titles[1], "SNR (dB)", SNRS_DB, self._series[NAMES[3]], **style),
        )
        return [each._replace(note=self._note(_OF_PAIRS, rule + n)) for each, n in zip(results, pairs, strict=True)]

    def _note(self, trials: int, rules: str) -> str:
        megahertz, (_, _, snapshots, seed) = self._comparison.whole.frequency_hz / 1e6, self._conditions
        return (
            f"{self._source} at {megahertz:g} MHz. Measured responses that the fits have not seen, in fresh noise: "
            f"{trials} trials a point, {snapshots} snapshots, seed {seed}. {rules}"
        )


def _in_turn(groups: Sequence[Scenes], frames: int) -> Scenes:
    """So many frames of each group, one group after another."""
    points, folds = zip(*(group.repeated(frames) for group in groups), strict=True)
    return Scenes(np.concatenate(points), np.concatenate(folds))
