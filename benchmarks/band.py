"""Bearings at frequencies that were not swept, and the time that loading and retuning take.

./run python benchmarks/band.py
"""

import time

import numpy as np

import doa_ntk
from doa_ntk.simulation.fullwave import FullWaveArray
from doa_ntk.simulation.trials import Trials
from doa_ntk.util.angles import wrap
from doa_ntk.util.table import Table

ARRAYS = {"Line of 6": (doa_ntk.Array.ula(6, 0.0257), 3.5e9), "Circle of 5": (doa_ntk.Array.uca(5, 0.24), 433.92e6)}
CASES = {
    "One sweep, at it": (1, (0, 0)),
    "One sweep, within 3%": (1, (-0.03, 0.03)),
    "One sweep, 6% to 8% above": (1, (0.06, 0.08)),
    "3 sweeps over 16%": (3, (-0.08, 0.08)),
    "5 sweeps over 16%": (5, (-0.08, 0.08)),
}
BUILDS, FREQUENCIES, FRAMES = 4, 6, 100


def trial(array, built_hz, sweeps, offsets, seed):
    """Each frame's error, sigma and trust; and the seconds to load, and to retune."""
    rng, antennas = np.random.default_rng(seed), FullWaveArray(array, built_hz, 1, 2, seed)
    cables_wl, is_line = rng.normal(0, 2 if sweeps > 1 else 0.3, array.channels), not array.positions_m[:, 1].any()

    def at(offset, clutter_db=None):
        cables = np.exp(-2j * np.pi * offset * cables_wl)
        return Trials(antennas.at((1 + offset) * built_hz), cables, rng.integers(2**32), clutter_db)

    angles_deg = np.arange(0, 181 if is_line else 360, 10.0)
    calibration, *rest = (
        at(offset).calibration(angles_deg) for offset in np.linspace(-0.08, 0.08, sweeps) * (sweeps > 1)
    )
    for other in rest:
        calibration = calibration.merged(other)
    start_s = time.process_time()
    estimator, load_s, retunes_s, rows = doa_ntk.fit(calibration), time.process_time() - start_s, [], []
    for offset in rng.uniform(*offsets, FREQUENCIES):
        truth = rng.uniform(*((25, 155) if is_line else (0, 360)), (FRAMES, 1))
        frames, start_s = at(offset, -25).covariances(truth, 15), time.process_time()
        tuned = estimator.at((1 + offset) * built_hz)
        retunes_s.append(time.process_time() - start_s)
        found = tuned.estimate(frames, sources=1)
        rows.append([abs(wrap(found.angles_deg - truth))[:, 0], found.sigma_deg[:, 0], found.trusted])
    return np.concatenate(rows, 1), load_s, np.median(retunes_s)


if __name__ == "__main__":
    rows = []
    for name, (array, built_hz) in ARRAYS.items():
        for case, (sweeps, offsets) in CASES.items():
            frames, *times_s = zip(
                *(trial(array, built_hz, sweeps, offsets, seed) for seed in range(BUILDS)), strict=True
            )
            error, sigma, trusted = np.concatenate(frames, 1)
            trusted = trusted > 0
            wrong = trusted & (error > np.maximum(3, 4 * sigma))
            figures = f"{np.sqrt(np.mean(error[trusted] ** 2)):.2f}°", f"{np.median(sigma):.2f}°"
            load_s, retune_s = np.median(times_s, 1)
            rows.append(
                (
                    name,
                    case,
                    *figures,
                    f"{trusted.mean():.0%}",
                    f"{wrong.mean():.1%}",
                    f"{load_s:.2f} s",
                    f"{1e3 * retune_s:.0f} ms",
                )
            )
    print(Table(("Array", "Case", "RMS error", "Sigma", "Trusted", "Wrong", "Load", "Retune"), rows).text())
