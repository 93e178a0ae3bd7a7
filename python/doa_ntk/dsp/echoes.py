"""Model order beyond the rank: which coherent echoes can be resolved, and whether there is a direct path."""

import math
from typing import NamedTuple

from numpy.typing import NDArray

from .chance import chance_residual, gamma_limit, residual_chance
from .compiled import step
from .fitting import evaluate, refine
from .search import add_sources, move_pairs, split_source
from .table import Table
from .weighting import is_cluttered, residual_share, with_clutter
from .workspace import Workspace, copy

SPURIOUS_CHANCE = 3e-3  # that clutter passes for one more source
NOISE_SIGMAS = 2.75  # the same chance, for noise
_MAX_ECHOES = 2
_PROMISING = 0.3  # of a residual: the most that a start is predicted to leave, and half the least that a peak explains


class Order(NamedTuple):
    rank: int  # eigenvectors used
    sources: int
    believed: int  # of those, the strongest first; the rest are echoes that chance could have made
    cost: float


@step
def with_echoes(table: Table, s: Workspace, rank: int, angles: NDArray, cost: float) -> Order:
    """Equation 8: add coherent sources that shrink the residual far more than a spare direction would by chance."""
    count = believed = rank
    if not is_cluttered(s, rank):
        return Order(rank, count, believed, cost)
    for sources in range(rank + 1, min(rank + _MAX_ECHOES, len(angles)) + 1):
        freedom = rank * s.freedom[0] - (sources - count) * (rank + 0.5)
        worst = 0.0
        for i in range(rank):
            worst = max(worst, residual_share(s, i))
        stranded = worst > direct_path_limit(table, s, count)
        if cost == math.inf or not is_cluttered(s, rank) or freedom < 0.75 or (sources > count + 1 and not stranded):
            break
        chance = SPURIOUS_CHANCE / table.length ** (sources - count - 1)
        sure = needed = cost * chance_residual(chance, freedom, table.length)
        if stranded:  # then it is enough, for the direct path, that all the sources together beat chance
            chance /= residual_chance(worst, s.freedom[0], table.length)
            needed = cost * chance_residual(chance, freedom, table.length)
        if needed < freedom / 4 * s.noise[0] * s.weights[0]:  # noise alone leaves more
            continue
        trial = s.with_echo[:sources]
        lower = _place_echoes(table, s, rank, angles[:count], trial, cost, needed, worst, stranded)
        if lower < needed:
            count, believed = sources, sources if lower < sure else believed
            for i in range(rank):
                s.doubt[i] = 0.0 if lower < sure else s.clutter[i] / 2  # even odds that it was clutter after all
            copy(trial, angles)
            cost = with_clutter(table, s, rank, angles[:count], lower)
        else:
            evaluate(table, s, rank, angles[:count])
    return Order(rank, count, believed, cost)


@step
def _place_echoes(
    table: Table,
    s: Workspace,
    rank: int,
    known: NDArray,
    trial: NDArray,
    cost: float,
    needed: float,
    share: float,
    stranded: bool,
) -> float:
    """Fill ``trial`` with the ``known`` sources, which leave ``cost``, and more. Returns the lowest cost found.

    Most frames have no echo to resolve, so each cheap start must show promise before it is followed.
    """
    slack, left, lower = _PROMISING * cost, 0.0, math.inf
    for i in range(rank):
        left += s.misfit[i]
    if add_sources(table, s, rank, trial, known) > 2 * _PROMISING * left:
        lower = refine(table, s, rank, trial, needed, slack)
    for k in range(len(known) if len(trial) == len(known) + 1 else 0):
        if lower > needed:
            split_source(table, known, k, share, trial)
            lower = refine(table, s, rank, trial, needed, slack)
    noise = gamma_limit(rank * s.freedom[0], NOISE_SIGMAS) * (s.noise[0] + table.usual_error) * s.weights[0]
    if (stranded or lower < needed) and lower > min(noise, needed):
        return move_pairs(table, s, rank, trial, needed, slack)
    return lower


@step
def direct_path_limit(table: Table, s: Workspace, sources: int) -> float:
    """The largest `residual_share` of a direct path. Each further source leaves chance fewer dimensions to fill."""
    channels = len(s.metric)
    return table.direct_path * (channels - sources - 0.5) / (channels - 1.5) / sources
