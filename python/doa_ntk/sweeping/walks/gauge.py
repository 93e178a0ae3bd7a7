"""A rough model of the array that is quick to fit, by which a track is matched with what was heard."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...array import ideal_response, line_axis_deg
from ...learning.layout import learn_layout
from ...util.angles import wrap

_HARMONICS, _RIDGE = 10, 0.001  # of the response over the ideal one, and how hard each is pulled towards none
_FOREIGN = 0.35  # of a point's power. The fit would bend to a sector that holds nothing but such points
_REACH_DEG, _STEP_DEG = 20.0, 1.0  # of the search around each label
_ENDFIRE_DEG = 25.0  # nearer a line's axis than this, the search would meet the mirror image


def directions(covariances: NDArray) -> NDArray:
    """Each one's principal vector (N, M), of unit length, after the channels have been levelled."""
    powers = np.einsum("nmm->nm", covariances).real
    scales = np.mean(powers / powers.sum(1, keepdims=True), 0) ** -0.5
    return np.linalg.eigh(covariances * np.outer(scales, scales))[1][:, :, -1]


class RigidFit:
    """How well the drawn array explains some vectors, when it may be turned or mirrored and have any phases.

    For each pair of elements, the measured phase is correlated round the circle with the ideal one.
    """

    def __init__(self, positions_wl: NDArray, vectors: NDArray) -> None:
        first, second = (each[:64] for each in np.triu_indices(len(positions_wl), 1))
        ideal = ideal_response(positions_wl, np.arange(360.0))
        ideal = np.fft.fft(ideal[:, first] * ideal[:, second].conj(), axis=0).conj()
        self._ideal = np.stack([ideal, ideal[-np.arange(360)]])
        self._measured = np.exp(1j * np.angle(vectors[:, first] * vectors[:, second].conj()))

    def score(self, bearings_deg: NDArray) -> float:
        """From 0 to 1. Vectors whose bearing is NaN are passed over."""
        known, binned = np.isfinite(bearings_deg), np.zeros(self._ideal.shape[1:], complex)
        below, beyond = np.divmod(bearings_deg[known], 1)
        for step, shares in enumerate((1 - beyond, beyond)):
            np.add.at(binned, (below.astype(int) + step) % 360, shares[:, None] * self._measured[known])
        correlations = np.fft.ifft(np.fft.fft(binned, axis=0) * self._ideal, axis=1)
        scores = abs(correlations).mean(2) / max(known.sum(), 1)
        way, turn = np.unravel_index(scores.argmax(), scores.shape)
        before, top, after = scores[way, (turn + np.arange(-1, 2)) % 360]
        return float(top + (after - before) ** 2 / max(8 * (2 * top - before - after), 1e-12))


class Gauged(NamedTuple):
    """What the array itself says of N points."""

    bearings_deg: NDArray  # near the labels; out by a smooth function of direction
    weights: NDArray  # the inverse of each one's variance; zero where the array is blind
    misfits: NDArray  # the share of each point that no direction near its label explains
    positions_wl: NDArray  # (M, 2) as the labels see them, with any swapped cables


def harmonics(angles_deg: NDArray, highest: int) -> NDArray:
    """A Fourier basis, (N, 2 highest + 1)."""
    turns = np.outer(np.radians(angles_deg), np.arange(1, highest + 1))
    return np.c_[np.ones(len(turns)), np.cos(turns), np.sin(turns)]


def gauge(positions_wl: NDArray, vectors: NDArray, labels_deg: NDArray, sigmas_deg: NDArray, used: NDArray) -> Gauged:
    """Fit a smooth response to the points that are ``used``, and read every point's direction off it."""
    order = np.argsort(wrap(labels_deg, 0))
    layout = learn_layout(positions_wl, wrap(labels_deg, 0)[order], vectors[order], used[order], None)
    layout = layout._replace(gains=np.exp(1j * np.angle(layout.gains)))
    ratios, basis = vectors * layout.response(labels_deg).conj(), harmonics(labels_deg, _HARMONICS)
    fitted, ridge = np.ones_like(ratios), _RIDGE * np.diag(np.arange(basis.shape[1]) > 0)
    for _ in range(4):
        overlaps = (fitted.conj() * ratios).sum(1) / np.linalg.norm(fitted, axis=1)
        misfits = np.maximum(1 - abs(overlaps) ** 2, 1e-6)
        usual = np.median(misfits[used])
        weights = (
            (used & (misfits < max(2 * usual, _FOREIGN)))
            / (1 + (misfits / (2 * usual)) ** 2)
            / (sigmas_deg**2 + np.median(sigmas_deg[used]) ** 2)
        )
        weighted = basis.T * weights / weights.sum()
        series = np.linalg.solve(
            weighted @ basis + ridge, weighted @ (ratios * np.exp(-1j * np.angle(overlaps))[:, None])
        )
        fitted = basis @ series

    grid_deg = np.arange(0, 360, _STEP_DEG)
    response = harmonics(grid_deg, _HARMONICS) @ series * layout.response(grid_deg)
    response /= np.linalg.norm(response, axis=1, keepdims=True)
    speeds = np.sqrt(np.maximum(1 - abs((response.conj() * np.roll(response, 1, 0)).sum(1)) ** 2, 1e-12)) / _STEP_DEG
    nearest, reach = np.round(labels_deg / _STEP_DEG).astype(int), int(_REACH_DEG / _STEP_DEG)
    shifts = np.arange(-reach - 1, reach + 2)
    matches = np.array([abs((response[(nearest + each) % len(response)].conj() * vectors).sum(1)) for each in shifts])
    peaks = matches[1:-1].argmax(0) + 1
    before, top, after = (matches[peaks + each, np.arange(len(peaks))] ** 2 for each in (-1, 0, 1))
    between = np.clip((after - before) / np.maximum(2 * (2 * top - before - after), 1e-12), -1, 1)
    misfits, speeds = np.maximum(1 - top, 1e-6), speeds[nearest % len(response)]
    # Echoes move a point along the manifold by as much as they do in each direction across it.
    echoes = np.maximum(misfits, np.median(misfits[used])) / (2 * vectors.shape[1] - 3)
    weights = 1 / (echoes / speeds**2 + sigmas_deg**2)
    if (axis_deg := line_axis_deg(layout.positions_wl)) is not None:
        weights *= abs(wrap(2 * (labels_deg - axis_deg))) > 2 * _ENDFIRE_DEG
    return Gauged((nearest + shifts[peaks] + between) * _STEP_DEG, weights, misfits, layout.positions_wl)
