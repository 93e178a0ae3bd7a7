"""Where each channel's element stands, as the sweep's labels see it.

Users count angles from broadside or clockwise, plug cables in backwards and receive through mixers that mirror the
spectrum. Each of those turns, flips or reorders the drawn array, so the fit looks for the arrangement that the
measurements show. Bearings then come out in the convention of the labels.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..array import ideal_response, line_axis_deg
from ..util.angles import unit_vectors

_MAX_POINTS = 48
_CLEARLY_BETTER = 0.7  # a stranger arrangement must leave no more than this share of the misfit


class Layout(NamedTuple):
    positions_wl: NDArray  # (M, 2) in wavelengths, with label 0 along +x and label 90 along +y
    gains: NDArray  # (M,) each channel's complex gain against the ideal response, with an RMS of 1
    misplaced: tuple[int, ...] = ()  # channels whose cables are swapped

    def response(self, angles_deg: NDArray) -> NDArray:
        """The ideal response through the gains, (angles, M)."""
        return self.gains * ideal_response(self.positions_wl, angles_deg)

    @property
    def steps(self) -> int:
        """Equal steps round the circle, in whole degrees or fractions, that turn no phase by over 0.15 radians."""
        turning = 2 * np.pi * np.linalg.norm(self.positions_wl, axis=1).max()  # radians of phase per radian of bearing
        return 360 * max(1, int(np.ceil(np.radians(turning) / 0.15)))


def learn_layout(
    drawn_wl: NDArray, swept_deg: NDArray, vectors: NDArray, used: NDArray, axis_deg: float | None
) -> Layout:
    """Arrange the ``drawn_wl`` positions to fit the unit ``vectors`` (N, M) that are ``used``, of a sweep through
    ascending angles.

    A line is then turned on to ``axis_deg``, if that is given.
    """
    angles_deg, vectors = swept_deg[used], vectors[used]
    stride = -(-len(vectors) // _MAX_POINTS)
    levelled = vectors[::stride] / np.sqrt(np.mean(abs(vectors) ** 2, 0))
    levelled /= np.linalg.norm(levelled, axis=1, keepdims=True)
    best, least = drawn_wl, np.inf
    step_deg = 90 / np.ceil(max(45, 20 * abs(drawn_wl).max()))
    is_line = line_axis_deg(drawn_wl) is not None

    def offer(candidates: NDArray) -> bool:
        nonlocal best, least
        misfits = 1 - np.linalg.eigvalsh(_agreement(candidates, angles_deg[::stride], levelled))[:, -1]
        if is_line:
            along = np.linalg.svd(candidates)[2][:, 0]
            misfits[crosses(np.degrees(np.arctan2(along[:, 1], along[:, 0])), swept_deg, step_deg)] = np.inf
        # Among equals, such as a line and its mirror image, the first is the plainest.
        index = np.argmax(misfits < misfits.min() + 1e-9)
        if not misfits[index] < _CLEARLY_BETTER * least - 0.003:
            return False
        best, least = candidates[index], misfits[index]
        return True

    offer(drawn_wl[None])
    misplaced: tuple[int, ...] = ()
    if len(np.unique(angles_deg)) > 2:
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


def crosses(axes_deg: NDArray, angles_deg: NDArray, step_deg: float = 0.0) -> NDArray:
    """Whether each axis of a line passes through a sweep that would fit on one side of it, and so mirrors part of it.

    Axes that are tried every ``step_deg`` cannot fit a sweep of nearly a half turn exactly.
    """
    span_deg = 360 - np.diff(angles_deg, append=angles_deg[0] + 360).max()
    slack = np.sin(np.radians(max(span_deg + step_deg - 180, 0))) + 1e-6
    sides = np.sin(np.radians(angles_deg - axes_deg[:, None]))
    return (sides.min(1) < -slack) & (sides.max(1) > slack) & (span_deg < 180 + 1e-6)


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
