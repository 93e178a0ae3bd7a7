"""Which points of a sweep to leave out."""

import numpy as np
from numpy.typing import NDArray

from ..dsp.chance import gamma_limit
from ..dsp.compiled import interpreted
from ..util.angles import wrap
from .held_out import Errors
from .layout import Layout
from .regression import Points

JUDGED_POINTS = 6  # fewer cannot outvote one of them
_MAX_SHARE = 0.3  # with more left out, the rest would be a guess at which are right
_SIGMAS = 6.0
_HARMLESS = 1e-3  # of a point's power. On a clean sweep, detail that the kernels miss stands out by less than this
_MEDIAN_SQUARE = 0.455  # of a unit Gaussian
_END_GAP_DEG, _END_ALLOWANCE = 40.0, 10.0


def plausible(layout: Layout, points: Points) -> NDArray:
    """The points to start from: those that are not much further from the ideal array than most."""
    ideal = layout.response(points.angles_deg)
    misfit = 1 - abs((ideal.conj() * points.vectors).sum(1)) ** 2 / ideal.shape[1]
    usual = np.quantile(misfit, [0.5, 1 - _MAX_SHARE])
    return (misfit <= max(min(3 * usual[0], 0.25 + usual[0]), usual[1])) | (len(misfit) < JUDGED_POINTS)


def vetted(points: Points, used: NDArray, found: Errors, expected: Errors) -> NDArray:
    """The points to keep next, given the held-out errors of a fit to the ``used`` ones."""
    if len(used) < JUDGED_POINTS:
        return np.ones_like(used)
    freedom = points.vectors.shape[1] - 1.5
    tangent, normal = found.tangent / expected.tangent, found.normal / expected.normal
    score = np.maximum(
        tangent / max(np.median(tangent) / _MEDIAN_SQUARE, 0.1) / _SIGMAS**2,
        normal / max(np.median(normal), 0.1) * freedom / interpreted(gamma_limit)(freedom, _SIGMAS),
    )
    score[found.tangent + found.normal * freedom < _HARMLESS] = 0
    # The ends of a sweep are predicted from one side only, which the regression is apt to be too sure of.
    gaps = wrap(np.diff(points.angles_deg, append=points.angles_deg[0]), 0) > _END_GAP_DEG
    score[gaps | np.roll(gaps, 1)] /= _END_ALLOWANCE
    kept = score < 1
    # One wrong point spoils its neighbours' predictions, so of those in the fit only the worst around goes.
    inside = np.flatnonzero(used)
    worst = np.max([np.roll(score[inside], shift) for shift in (-2, -1, 1, 2)], 0)
    kept[inside[score[inside] < worst]] = True
    kept[np.argsort(score)[: int(np.ceil((1 - _MAX_SHARE) * len(kept)))]] = True
    return kept
