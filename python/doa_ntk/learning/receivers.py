"""What a sweep says about the receivers: their noise floors, the noise they share, and what they leak."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..dsp.noise import Colours
from ..dsp.subspace import FLOOR_TOLERANCE, Subspaces, decompose

_MAX_POINTS = 100
_MAX_LEAK = 0.03  # a larger second eigenvalue was a second transmitter
_SHARED_SIGMAS = 3.0  # by which two channels' shared noise must stand out from its own error


class Receivers(NamedTuple):
    whitening: NDArray  # (M,) scale for each channel that makes the noise floors equal
    leak: float  # eigenvalues under this share of the first are the receivers' own
    floor: float  # each channel's noise power after whitening; zero if the sweep does not show it
    colours: Colours

    @classmethod
    def ideal(cls, channels: int) -> "Receivers":
        return cls(np.ones(channels), 0.0, 0.0, Colours.of(np.zeros((channels, channels))))

    def among(self, horizon: NDArray, sky: NDArray) -> "Receivers":
        """The same receivers, behind antennas on which ambient noise has these covariances."""
        return self._replace(colours=Colours.of(self.colours.shapes[1], horizon, sky))

    def decompose(self, covariances: NDArray, snapshots: NDArray) -> Subspaces:
        return decompose(covariances, snapshots, *self)


def learn_receivers(covariances: NDArray, snapshots: NDArray) -> Receivers:
    """Fit (N, M, M) covariances of one source each."""
    stride = -(-len(covariances) // _MAX_POINTS)
    covariances, snapshots = covariances[::stride], snapshots[::stride]
    channels = covariances.shape[1]
    power = np.einsum("nmm->nm", covariances).real
    # Where the noise cannot be seen, a channel's gain is the best guide to its floor.
    whitening = np.mean(power / power.sum(1, keepdims=True), 0) ** -0.5
    noisy = (snapshots >= 2 * channels) & (decompose(covariances, snapshots, whitening).values[:, -1] > 1e-12)
    colours = Receivers.ideal(channels).colours
    if noisy.any():
        seen = covariances[noisy], snapshots[noisy]
        for rank in (1, 2):
            whitening = _equal_floors(seen[0], whitening, rank)
            colours = Colours.of(_shared_noise(*_noise_subspaces(seen[0], whitening, rank), seen[1]))
            if channels < 4 or np.median(decompose(*seen, whitening, colours=colours).rank) < 2:
                break
    found = decompose(covariances, snapshots, whitening, colours=colours)
    leak = 0.0
    if np.mean(found.rank > 1) > 0.25:
        excess = (found.values[:, 1] - FLOOR_TOLERANCE * found.values[:, -1]) / found.values[:, 0]
        leak = float(np.clip(2 * np.quantile(excess[found.rank > 1], 0.75), 0, _MAX_LEAK))
    whitening /= whitening.mean()
    floors = found.values[:, min(1 + (leak > 0), channels - 1) :].mean(1) * (power @ whitening**2)
    return Receivers(whitening, leak, float(np.median(floors[noisy])) if noisy.any() else 0.0, colours)


def _noise_subspaces(covariances: NDArray, whitening: NDArray, rank: int) -> tuple[NDArray, NDArray]:
    """Each point's whitened covariance outside its first ``rank`` eigenvectors, over its mean; and the projector."""
    values, vectors = np.linalg.eigh(covariances * np.outer(whitening, whitening))
    values, vectors = np.maximum(values[:, :-rank], 1e-15 * values[:, -1:]), vectors[:, :, :-rank]
    adjoint = vectors.conj().swapaxes(1, 2)
    return vectors * (values / values.mean(1, keepdims=True))[:, None] @ adjoint, vectors @ adjoint


def _equal_floors(covariances: NDArray, whitening: NDArray, rank: int) -> NDArray:
    """Rescale the channels until each holds its share of the power outside the first ``rank`` eigenvectors."""
    for _ in range(30):
        held = np.divide(*(np.einsum("nmm->m", part).real for part in _noise_subspaces(covariances, whitening, rank)))
        whitening = whitening / np.sqrt(held)
        if abs(held - 1).max() < 1e-3:
            break
    return whitening


def _shared_noise(noise: NDArray, projectors: NDArray, snapshots: NDArray) -> NDArray:
    """S: the coherence between the channels' noise, by least squares on what each point shows of it."""
    total = np.eye(noise.shape[1], dtype=complex)
    for _ in range(30):
        shown = projectors @ total @ projectors
        level = np.einsum("nmm->n", shown).real / np.einsum("nmm->n", noise).real
        total += (noise * level[:, None, None] - shown).mean(0)
    np.fill_diagonal(total, 0)
    # The points' scatter is the error, since whatever comes with the signal turns with its angle and is no noise.
    scatter = np.mean(abs(noise * level[:, None, None] - shown) ** 2, 0) + np.mean(1 / snapshots)
    return np.where(abs(total) ** 2 > _SHARED_SIGMAS**2 * scatter / len(noise), total, 0)
