"""What a sweep says about the receivers: each channel's noise floor, and what they leak under one strong source."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..dsp.subspace import FLOOR_TOLERANCE, Subspaces, decompose

_MAX_POINTS = 100
_MAX_LEAK = 0.03  # a larger second eigenvalue was a second transmitter


class Receivers(NamedTuple):
    whitening: NDArray  # (M,) scale for each channel that makes the noise floors equal
    leak: float  # eigenvalues under this share of the first are the receivers' own
    floor: float = 0.0  # each channel's noise power after whitening; zero if the sweep does not show it

    def decompose(self, covariances: NDArray, snapshots: NDArray) -> Subspaces:
        return decompose(covariances, snapshots, self.whitening, self.leak, self.floor)


def learn_receivers(covariances: NDArray, snapshots: NDArray) -> Receivers:
    """Fit (N, M, M) covariances of one source each."""
    stride = -(-len(covariances) // _MAX_POINTS)
    covariances, snapshots = covariances[::stride], snapshots[::stride]
    channels = covariances.shape[1]
    power = np.einsum("nmm->nm", covariances).real
    # Where the noise cannot be seen, a channel's gain is the best guide to its floor.
    whitening = np.mean(power / power.sum(1, keepdims=True), 0) ** -0.5
    noisy = (snapshots >= 2 * channels) & (decompose(covariances, snapshots, whitening).values[:, -1] > 1e-12)
    if noisy.any():
        whitening = _equal_floors(covariances[noisy], snapshots[noisy], whitening, 1)
        if channels > 3 and np.median(decompose(covariances[noisy], snapshots[noisy], whitening).rank) > 1:
            whitening = _equal_floors(covariances[noisy], snapshots[noisy], whitening, 2)
    found = decompose(covariances, snapshots, whitening)
    leak = 0.0
    if np.mean(found.rank > 1) > 0.25:
        excess = (found.values[:, 1] - FLOOR_TOLERANCE * found.values[:, -1]) / found.values[:, 0]
        leak = float(np.clip(2 * np.quantile(excess[found.rank > 1], 0.75), 0, _MAX_LEAK))
    whitening /= whitening.mean()
    floors = found.values[:, min(1 + (leak > 0), channels - 1) :].mean(1) * (power @ whitening**2)
    return Receivers(whitening, leak, float(np.median(floors[noisy])) if noisy.any() else 0.0)


def _equal_floors(covariances: NDArray, snapshots: NDArray, whitening: NDArray, rank: int) -> NDArray:
    """Rescale the channels until each holds its share of the power outside the first ``rank`` eigenvectors."""
    for _ in range(30):
        found = decompose(covariances, snapshots, whitening)
        values, shares = np.maximum(found.values[:, rank:], 1e-15), abs(found.vectors[:, rank:]) ** 2
        held = np.einsum("nk,nkm->m", values / values.mean(1, keepdims=True), shares) / shares.sum((0, 1))
        whitening = whitening / np.sqrt(held)
        if abs(held - 1).max() < 1e-3:
            break
    return whitening
