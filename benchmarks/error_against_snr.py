"""Draws the figure in docs/ntk-ml.md: ./run python benchmarks/error_against_snr.py docs/images/error_against_snr.png"""

import sys

import numpy as np
from matplotlib.figure import Figure

import doa_ntk
from doa_ntk.simulation.fullwave import FullWaveArray
from doa_ntk.simulation.scene import receiver_gains
from doa_ntk.simulation.trials import Trials

SNRS_DB, FRAMES = np.arange(-10, 31, 5), 1000

trials = Trials(FullWaveArray(tolerance=1, scatterers=2), receiver_gains(6, seed=0))
calibration = trials.calibration(np.arange(0, 181, 10.0), snr_db=20, snapshots=20_000)
estimators = {method: doa_ntk.fit(calibration, method) for method in ("root-music", "ntk-prf", "ntk-ml")}
scenes = {
    "One source": trials.rng.uniform(20, 160, (FRAMES, 1)),
    "Two sources 15° apart": trials.rng.uniform(40, 125, (FRAMES, 1)) + np.array([0, 15]),
}
figure = Figure(figsize=(9, 3.8), layout="constrained")
for axes, (title, truth) in zip(figure.subplots(1, 2, sharey=True), scenes.items(), strict=True):
    frames = [trials.covariances(truth, snr_db) for snr_db in SNRS_DB]
    errors = {
        method: [estimator.estimate(batch, sources=truth.shape[1]).angles_deg - truth for batch in frames]
        for method, estimator in estimators.items()
    }
    errors["Cramér-Rao bound"] = [trials.bound_deg(truth, snr_db) for snr_db in SNRS_DB]
    print(f"{title}, RMS error in degrees at {SNRS_DB} dB")
    for name, table in errors.items():
        rms = np.sqrt(np.mean(np.square(table), (1, 2)))
        print(f"  {name:18}{rms.round(3)}")
        axes.semilogy(SNRS_DB, rms, "o-" if name in estimators else "k--", label=name, markersize=4)
    axes.set(title=title, xlabel="SNR per element (dB)")
    axes.grid(alpha=0.3, which="both")
figure.axes[0].set_ylabel("RMS error (°)")
figure.axes[0].legend()
figure.savefig(sys.argv[1], dpi=110)
