"""Where each channel's element stands, as the sweep's labels see it.

Users count angles from broadside or clockwise, plug cables in backwards and receive through mixers that mirror the
spectrum. Each of those turns, flips or reorders the drawn array, so the fit looks for the arrangement that the
measurements show. Bearings then come out in the convention of the labels.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..angles import unit_vectors
from ..array import ideal_response, line_axis_deg

_MAX_POINTS = 48
_CLEARLY_BETTER = 0.7  # a stranger arrangement must leave no more than this share of the misfit


class Layout(NamedTuple):
    positions_wl: NDArray  # (M, 2) in wavelengths, with label 0 along +x and label 90 along +y
    gains: NDArray  # (M,) each channel's complex gain against the ideal response, with an RMS of 1
    misplaced: tuple[int, ...] = ()  # channels whose cables are swapped

    def response(self, angles_deg: NDArray) -> NDArray:
        """The ideal response through the gains, (angles, M)."""
        return self.gains * ideal_response(self.positions_wl, angles_deg)


def learn_layout(drawn_wl: NDArray, angles_deg: NDArray, vectors: NDArray, axis_deg: float | None = None) -> Layout:
    """Arrange the ``drawn_wl`` positions to fit the unit ``vectors`` (N, M) measured at ascending ``angles_deg``.

    A line is then turned on to ``axis_deg``, if that is given.
    """
    stride = -(-len(vectors) // _MAX_POINTS)
    levelled = vectors[::stride] / np.sqrt(np.mean(abs(vectors) ** 2, 0))
    levelled /= np.linalg.norm(levelled, axis=1, keepdims=True)
    best, least = drawn_wl, np.inf

    def offer(candidates: NDArray) -> bool:
        nonlocal best, least
        misfits = 1 - np.linalg.eigvalsh(_agreement(candidates, angles_deg[::stride], levelled))[:, -1]
        # Among equals, such as a line and its mirror image, the first is the plainest.
        index = np.argmax(misfits < misfits.min() + 1e-9)
        if misfits[index] > _CLEARLY_BETTER * least - 0.003:
            return False
        best, least = candidates[index], misfits[index]
        return True

    offer(drawn_wl[None])
    misplaced: tuple[int, ...] = ()
    if len(np.unique(angles_deg)) > 2:
        step_deg = 90 / np.ceil(max(45, 20 * abs(drawn_wl).max()))
        offer(np.concatenate([_arrangements(drawn_wl, np.arange(0, 360, 90.0)), _swaps(drawn_wl)]))
        offer(turned := _arrangements(drawn_wl, np.arange(0, 360, step_deg)))
        while offer(_swaps(best)):
            pass
        moved = abs(turned - best).max(2) > 1e-9
        misplaced = tuple(np.flatnonzero(moved[moved.sum(1).argmin()]).tolist())
    if axis_deg is not None:
        best = _arrangements(best, np.array([(axis_deg - (line_axis_deg(best) or 0) + 90) % 180 - 90]))[0]
    gains = np.linalg.eigh(_agreement(best, angles_deg, vectors))[1][:, -1]
    return Layout(best, gains * np.sqrt(len(gains)), misplaced)


def _agreement(positions_wl: NDArray, angles_deg: NDArray, vectors: NDArray) -> NDArray:
    """Mean outer product of measured over ideal response. It has rank one if gains explain all the difference."""
    ratios = vectors * ideal_response(positions_wl, angles_deg).conj()
    return ratios.swapaxes(-1, -2) @ ratios.conj() / len(vectors)


def _arrangements(positions_wl: NDArray, turns_deg: NDArray) -> NDArray:
    """Every turn of the array and of its mirror image, in both channel orders. A mirrored spectrum is a half turn."""
    rotations = np.stack([unit_vectors(turns_deg), unit_vectors(turns_deg + 90)], 1)
    return np.concatenate([(positions_wl[::order] * [1, flip]) @ rotations for order in (1, -1) for flip in (1, -1)])


def _swaps(positions_wl: NDArray) -> NDArray:
    pairs = list(combinations(range(len(positions_wl)), 2))
    swapped = np.repeat(positions_wl[None], len(pairs), 0)
    for positions, (i, j) in zip(swapped, pairs, strict=True):
        positions[[i, j]] = positions[[j, i]]
    return swapped
