"""Trust with no sweep and with landmarks, for docs/landmarks.md: ./run python benchmarks/first_steps.py

Ten roughly built arrays stand in clutter of -15 dB, which the landmarks have too. Right and wrong are as in sites.py.
Errors and sigmas are medians.
"""

from functools import cache

import numpy as np

import doa_ntk
from doa_ntk.simulation.fullwave import FullWaveArray
from doa_ntk.simulation.trials import Trials
from doa_ntk.util.angles import wrap
from doa_ntk.util.table import Table

FREQUENCY_HZ, CLUTTER_DB, CABLES_DEG, CABLES_DB = 433.92e6, -15, 3.0, 0.5
ARRAYS = (
    *("uca:5:0.24:cw", "ula:6:0.207", "uca:5:0.175:cw", "uca:4:0.2:ccw", "ula:5:0.28"),
    *("uca:5:0.29:cw", "uca:5:0.125:cw", "uca:6:0.28:ccw", "uca:8:0.35:ccw", "ula:4:0.28"),
)
STEPS = {
    "No sweep": {},
    "No sweep, the ideal model": {"model": "ideal"},
    "Three landmarks": {"landmarks": 3},
    "Five landmarks": {"landmarks": 5},
    "Ten landmarks": {"landmarks": 10},
    "Five, within a third of the view": {"landmarks": 5, "view": 1 / 3},
    "Five, one of them 40° wrong": {"landmarks": 5, "wrong_deg": 40},
    "Five, with unmatched cables": {"landmarks": 5, "matched": False},
}
HEADER = ("", "Right, %", "Worst array, %", "Wrong, %", "Within 2 sigma, %", "Error", "Sigma", "Error, no echoes")


@cache
def built(seed):
    array = doa_ntk.Array.parse(ARRAYS[seed])
    return FullWaveArray(array, FREQUENCY_HZ, tolerance=1, scatterers=2, seed=seed, lean_deg=3)


def trial(seed, frames, landmarks=0, model="full-wave", view=1.0, wrong_deg=0.0, matched=True):
    """The shares of frames that are right and wrong; trusted bearings' errors and sigmas; and errors with no echoes."""
    antennas, rng = built(seed), np.random.default_rng(seed)
    gains_db, phases_deg = rng.normal(0, [[CABLES_DB], [CABLES_DEG if matched else 360]], (2, antennas.array.channels))
    site = Trials(antennas, 10 ** (gains_db / 20) * np.exp(1j * np.radians(phases_deg)), [seed, 1], CLUTTER_DB)
    low_deg, span_deg = (25, 130) if ARRAYS[seed].startswith("ula") else (rng.uniform(0, 360), 360)
    known = doa_ntk.matched_array(antennas.array, model)
    if landmarks:  # one in each equal part of the view, on frequencies within 1%
        angles_deg = low_deg + (np.arange(landmarks) + rng.random(landmarks)) * span_deg * view / landmarks
        frequencies_hz = FREQUENCY_HZ * rng.uniform(0.99, 1.01, landmarks)
        heard = [
            Trials(antennas.at(hz), site.gains, [seed, 2, n], CLUTTER_DB).covariances(np.array([[deg]]), 10, 4000)[0]
            for n, (hz, deg) in enumerate(zip(frequencies_hz, angles_deg, strict=True))
        ]
        labels_deg = angles_deg + rng.normal(0, 0.5, landmarks) + wrong_deg * (np.arange(landmarks) == 1)
        known = doa_ntk.Calibration(
            antennas.array, frequencies_hz, labels_deg % 360, heard, 4000, matched_cables=matched
        )
    estimator, truth = doa_ntk.fit(known, frequency_hz=FREQUENCY_HZ), low_deg + rng.uniform(0, span_deg, (frames, 1))
    found, clean = (estimator.estimate(each.covariances(truth, 15)) for each in (site, Trials(antennas, site.gains)))
    errors, trusted = abs(wrap(found.angles_deg - truth)), found.trusted_sources
    near = errors <= np.fmax(3, 4 * found.sigma_deg)
    shares = (trusted & near).any(1).mean(), (trusted & ~near).any(1).mean()
    return shares, errors[trusted], found.sigma_deg[trusted], wrap(clean.angles_deg - truth)[clean.trusted_sources]


def scores(frames=500, **step):
    """The columns of `HEADER`."""
    shares, *rest = zip(*(trial(seed, frames, **step) for seed in range(len(ARRAYS))), strict=True)
    (right, wrong), (errors, sigmas, clean) = 100 * np.transpose(shares), map(np.concatenate, rest)
    percentages = right.mean(), right.min(), wrong.mean(), 100 * np.mean(errors < 2 * sigmas)
    return *percentages, np.median(errors), np.median(sigmas), np.median(abs(clean))


if __name__ == "__main__":
    rows = [
        (name, *(f"{value:.1f}" + "°" * (at > 3) for at, value in enumerate(scores(**step))))
        for name, step in STEPS.items()
    ]
    print(Table(HEADER, rows).text())
