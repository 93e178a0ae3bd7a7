"""The ambiguity test: whether a distant direction explains a source nearly as well."""

import math

from numpy.typing import NDArray

from .compiled import step
from .fitting import evaluate, refine
from .search import scan, take_peak
from .table import Table, nearest
from .variance import angle_variances
from .weighting import measure_clutter, response_error
from .workspace import Workspace, copy, set_aside

_MARGIN = math.log(19.0)  # a bearing is ambiguous if another lobe holds over 5% of the posterior
_SWEPT_ODDS = math.log(10.0)  # people sweep where they expect their sources
_SCAN_ERROR = 0.05  # of a peak's height: the grid misses its top, and the other sources have not moved


@step
def _log_loss(table: Table, s: Workspace, rank: int, angles: NDArray, cost: float, freedom: float) -> float:
    """Equation 9: minus the log posterior of ``angles``, just evaluated, at the likeliest clutter level."""
    scale = prior = 0.0
    for i in range(rank):
        scale += s.weights[i] * (s.noise[i] + response_error(s, table.normal, angles, i)) / rank
    for angle in angles:
        prior += _SWEPT_ODDS * nearest(table.swept, angle)
    scale = max(scale, cost / freedom)
    return freedom * math.log(scale) + cost / scale - prior


@step
def _is_distant(table: Table, angle: float, others: NDArray, variance: float) -> bool:
    """Whether an angle is a grid step and 3 sigma from all the others. A line's mirror images are one bearing."""
    reach = max(table.grid_deg[1] - table.grid_deg[0], 3 * math.sqrt(variance))
    for other in others:
        if abs((angle - other + 180) % 360 - 180) < reach:
            return False
        if not math.isnan(table.mirror_deg) and abs((angle + other - 2 * table.mirror_deg + 180) % 360 - 180) < reach:
            return False
    return True


@step
def try_other_lobes(table: Table, s: Workspace, rank: int, angles: NDArray, cost: float, variance: NDArray) -> int:
    """Move each source to the likeliest of its lobes. Returns a bit for each that another lobe explains as well.

    ``angles`` must have just been evaluated and their clutter measured. Fills their ``variance``.
    """
    sources, freedom, ambiguous = len(angles), rank * s.freedom[0], 0
    angle_variances(table, s, rank, angles, variance)
    ceiling = max(cost, freedom) * math.exp((_MARGIN + _SWEPT_ODDS) / freedom)  # no higher cost can matter
    if sources == 1 and (s.next_lobe[0] - _SCAN_ERROR) * s.metric[len(s.metric) - 1] ** 2 * s.weights[0] > ceiling:
        return 0  # Q's eigenvalues ascend, so the metric's last weight is its least
    trial, tried, best = s.trial[:sources], False, _log_loss(table, s, rank, angles, cost, freedom)
    for k in range(sources):
        set_aside(angles, k, k, s.fixed)
        scan(table, s, rank, s.fixed[: sources - 1])
        highest, second = 0.0, math.inf
        while True:
            top, height = take_peak(table, s.score)
            highest = max(highest, height)
            if height <= 0 or height < highest - _SCAN_ERROR - ceiling / s.weights[rank - 1]:
                break
            if abs(table.grid_deg[top] - angles[k]) < table.grid_deg[1] - table.grid_deg[0]:
                continue
            copy(angles, trial)
            trial[k], tried = table.grid_deg[top], True
            other = refine(table, s, rank, trial, ceiling, 0.0)
            if other == math.inf:
                continue
            loss = _log_loss(table, s, rank, trial, other, freedom)
            if _is_distant(table, angles[k], trial, variance[k]):
                second = min(second, max(loss, best))
            if loss < best:
                best = loss
                copy(trial, angles)
                measure_clutter(table, s, rank, angles)
                angle_variances(table, s, rank, angles, variance)
        ambiguous |= (second < best + _MARGIN) << k
    if tried:
        evaluate(table, s, rank, angles)
    return ambiguous
