"""Model order: which eigenvalues are sources, which echoes can be resolved, and whether there is a direct path."""

import math
from typing import NamedTuple

from numpy.typing import NDArray

from .chance import chance_residual, gamma_limit, residual_chance
from .compiled import step
from .fitting import evaluate, refine
from .search import UNSEEN, add_sources, move_pairs, split_source
from .subspace import noise_power
from .table import Table
from .weighting import is_cluttered, measure_clutter, residual_share, weigh_for_clutter, weigh_for_noise
from .workspace import Frame, Workspace, copy

ECHO_SHARE = 0.1  # an eigenvalue this far below the first may be its delayed echoes
_SPURIOUS_CHANCE = 3e-3  # that clutter passes for one more source
_MAX_ECHOES = 2  # sources beyond the rank
_SPOILT = 0.01  # share of the first eigenvector that is left by an echo strong enough to do so
_NOISE_SIGMAS = 3.0
_PROMISING = 0.3  # of a residual: the most that a start is predicted to leave, and half the least that a peak explains
_GAP = 3.0  # to the next eigenvalue, without which an eigenvector is mostly that one's


class Order(NamedTuple):
    rank: int  # eigenvectors used
    sources: int
    believed: int  # of those, the strongest first; the rest are echoes that chance could have made
    cost: float


@step
def choose_order(table: Table, s: Workspace, frame: Frame, rank: int, angles: NDArray) -> Order:
    """Fit as many sources as the frame bears out.

    Minor eigenvalues are left to the noise, the weakest first, unless they lie on the manifold.
    """
    for used in range(min(rank, len(angles)), 0, -1):
        minor = _is_minor(frame, used - 1, rank)
        if minor and (hides_more(frame, used) or (used < rank and frame.values[used - 1] < _GAP * frame.values[used])):
            continue
        cost = fit_sources(table, s, frame, used, angles[:used])
        # An echo of a strong source can spoil the fit of a minor one, but only if it spoils that source's too.
        if minor and not _on_manifold(table, s, used - 1) and (used == 1 or residual_share(s, 0) < _SPOILT):
            continue
        order = _with_echoes(table, s, used, angles, cost)
        kept = order.cost < math.inf
        for i in range(used if minor else 0):
            kept &= not _is_minor(frame, i, rank) or (_on_manifold(table, s, i) and order.believed == order.sources)
        if kept:
            return order
    return Order(0, 0, 0, 0.0)


@step
def _is_minor(frame: Frame, i: int, rank: int) -> bool:
    """Whether eigenvalue i may be delayed echoes, or noise of a shape that the sweep did not show."""
    weak = frame.values[i] < 4 * noise_power(frame.values, frame.snapshots, rank)
    return weak or frame.values[i] < ECHO_SHARE * frame.values[0]


@step
def _on_manifold(table: Table, s: Workspace, i: int) -> bool:
    """Whether the sources explain eigenvector i as well as noise lets them, or better than they would any clutter."""
    if s.clutter[i] < s.noise[i] * (gamma_limit(s.freedom[0], _NOISE_SIGMAS) / s.freedom[0] - 1):
        return True
    return residual_share(s, i) < chance_residual(_SPURIOUS_CHANCE, s.freedom[0], table.length)


@step
def hidden_power(frame: Frame, rank: int) -> float:
    """With a source for every eigenvalue but one, only that one's level can show that there are no more."""
    if rank < len(frame.values) - 1 or frame.floor == 0:
        return 0.0
    return max(
        frame.values[rank] - frame.floor * 2 * gamma_limit(frame.snapshots, _NOISE_SIGMAS) / frame.snapshots, 0.0
    )


@step
def hides_more(frame: Frame, rank: int) -> bool:
    """Whether the last eigenvalue is more than the weakest source's echoes."""
    return hidden_power(frame, rank) > ECHO_SHARE**rank * frame.values[rank - 1]


@step
def fit_sources(table: Table, s: Workspace, frame: Frame, rank: int, angles: NDArray) -> float:
    """Fit a source for each of ``rank`` eigenvectors, and the clutter. Returns the cost, or infinity if it cannot."""
    weigh_for_noise(table, s, frame, rank)
    add_sources(table, s, rank, angles, angles[:0])
    cost = refine(table, s, rank, angles, math.inf, 0.0)
    # With nearly a source for each channel most places fit, and the first that is found is seldom the best.
    crowded = 2 < rank == len(frame.values) - 1 and not _is_minor(frame, rank - 3, rank)
    if cost == math.inf or crowded or (rank > 1 and s.noise[rank - 1] > UNSEEN):
        cost = move_pairs(table, s, rank, angles, math.inf, 0.0)
    return _with_clutter(table, s, rank, angles, cost)


@step
def _with_clutter(table: Table, s: Workspace, rank: int, angles: NDArray, cost: float) -> float:
    """Weight the fit at ``angles``, just evaluated, for the clutter that its residual shows."""
    measure_clutter(table, s, rank, angles)
    if cost < math.inf and (is_cluttered(s, rank) or s.metric[0] != 1):
        weigh_for_clutter(table, s, rank)
        cost = refine(table, s, rank, angles, math.inf, 0.0)
        measure_clutter(table, s, rank, angles)
    return cost


@step
def _with_echoes(table: Table, s: Workspace, rank: int, angles: NDArray, cost: float) -> Order:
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
        chance = _SPURIOUS_CHANCE / table.length ** (sources - count - 1)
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
            cost = _with_clutter(table, s, rank, angles[:count], lower)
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
    noise = gamma_limit(rank * s.freedom[0], _NOISE_SIGMAS) * (s.noise[0] + table.usual_error) * s.weights[0]
    if (stranded or lower < needed) and lower > min(noise, needed):
        return move_pairs(table, s, rank, trial, needed, slack)
    return lower


@step
def direct_path_limit(table: Table, s: Workspace, sources: int) -> float:
    """The largest `residual_share` of a direct path. Each further source leaves chance fewer dimensions to fill."""
    channels = len(s.metric)
    return table.direct_path * (channels - sources - 0.5) / (channels - 1.5) / sources
