"""Calibrate a simulated array and find two transmitters, with no GNU Radio."""

import numpy as np

import doa_ntk
from doa_ntk.simulation.fullwave import FullWaveArray
from doa_ntk.simulation.scene import Scene, Transmitter, receiver_gains

array, frequency_hz = doa_ntk.Array.uca(5, radius_m=0.24), 433.92e6
antennas = FullWaveArray(array, frequency_hz, tolerance=1, scatterers=2)


def receive(*transmitters: Transmitter, count: int) -> np.ndarray:
    """Stands in for your radio: complex samples, (channels, count)."""
    return Scene(antennas, transmitters, 1e6, receiver_gains(array.channels, seed=1)).samples(count)


angles_deg = np.arange(0, 360, 10)
sweep = [doa_ntk.covariances(receive(Transmitter(angle, snr_db=25), count=5000), 5000)[0] for angle in angles_deg]
calibration = doa_ntk.Calibration(array, frequency_hz, angles_deg, sweep, snapshots=5000)

frames = doa_ntk.covariances(receive(Transmitter(72), Transmitter(205), count=3000), snapshots=1000)
found = doa_ntk.fit(calibration).estimate(frames, snapshots=1000)
for angles, sigmas, count, status in zip(found.angles_deg, found.sigma_deg, found.count, found.status, strict=True):
    print(*(f"{angles[k]:.1f}° ± {sigmas[k]:.2f}°" for k in range(count)), status, sep="   ")
