"""Accuracy and trust at simulated sites, for docs/real-sites.md: ./run python benchmarks/sites.py"""

import logging

import numpy as np

import doa_ntk
from doa_ntk import Array
from doa_ntk.simulation.fullwave import PAPER_ARRAY, PAPER_FREQUENCY_HZ, FullWaveArray
from doa_ntk.simulation.scene import receiver_gains
from doa_ntk.simulation.trials import Trials
from doa_ntk.util.angles import wrap
from doa_ntk.util.table import Table

SWEEPS, FRAMES = 10, 500
HEADER = ("Swept in", "Used in", "Right, %", "Wrong, %", "Within 2 sigma, %", "RMS error", "Median sigma")
SITES = ((None, None), (None, -20), (-20, -20), (None, -15), (None, -10), (-10, -10))
RIGS = {
    "The line of 6": (PAPER_ARRAY, PAPER_FREQUENCY_HZ, np.arange(0, 181, 10.0), (25, 155)),
    "A circle of 5": (Array.uca(5, 0.24), 433.92e6, np.arange(0, 360, 10.0), (0, 360)),
}


def scores(antennas, sweep_deg, span_deg, swept_db, used_db):
    rows = []
    for seed in range(SWEEPS):
        gains = receiver_gains(antennas.array.channels, seed)
        estimator = doa_ntk.fit(Trials(antennas, gains, [seed, 0], swept_db).calibration(sweep_deg))
        site = Trials(antennas, gains, [seed, 1], used_db)
        truth = site.rng.uniform(*span_deg, (FRAMES, 1))
        found = estimator.estimate(site.covariances(truth, 15))
        rows.append((abs(wrap(found.angles_deg - truth)), found.sigma_deg, found.trusted_sources))
    errors, sigmas, trusted = map(np.concatenate, zip(*rows, strict=True))
    near = errors <= np.fmax(3, 4 * sigmas)
    right = trusted & near
    shares = right.any(1), (trusted & ~near).any(1), (errors < 2 * sigmas)[trusted]
    spread = np.sqrt(np.mean(errors[right] ** 2)), np.median(sigmas[trusted])
    return *(f"{100 * share.mean():.1f}" for share in shares), *(f"{value:.2f}°" for value in spread)


logging.disable(logging.WARNING)
for title, (array, frequency_hz, *angles) in RIGS.items():
    built = FullWaveArray(array, frequency_hz, tolerance=1, scatterers=2, lean_deg=3)
    table = [
        (*("Free space" if level is None else f"{level} dB" for level in site), *scores(built, *angles, *site))
        for site in SITES
    ]
    print(f"{title}\n\n{Table(HEADER, table).text()}\n")
