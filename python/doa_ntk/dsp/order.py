"""Model order: which eigenvalues are sources."""

import math

from numpy.typing import NDArray

from .chance import chance_residual, gamma_limit
from .compiled import step
from .echoes import NOISE_SIGMAS, SPURIOUS_CHANCE, Order, with_echoes
from .fitting import refine
from .search import UNSEEN, add_sources, move_pairs
from .subspace import noise_power
from .table import Table
from .weighting import GOOD_SITE, residual_share, weigh_for_noise, with_clutter
from .workspace import Frame, Workspace

ECHO_SHARE = 0.1  # an eigenvalue this far below the first may be its delayed echoes
_WEAK = 4.0  # and one under this many times the noise may be noise of a shape that the sweep did not show
_SPOILT = 0.01  # an echo that leaves less of the first eigenvector cannot spoil the fit of a minor one
_GAP = 3.0  # to the next eigenvalue, without which an eigenvector is mostly that one's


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
        if minor and not _on_manifold(table, s, used - 1) and (used == 1 or residual_share(s, 0) < _SPOILT):
            continue
        order = with_echoes(table, s, used, angles, cost)
        kept = order.cost < math.inf
        for i in range(used if minor else 0):
            kept &= not _is_minor(frame, i, rank) or (_on_manifold(table, s, i) and order.believed == order.sources)
        if kept:
            return order
    return Order(0, 0, 0, 0.0)


@step
def _is_minor(frame: Frame, i: int, rank: int) -> bool:
    """Whether eigenvalue i may be something other than a source."""
    weak = frame.values[i] < _WEAK * noise_power(frame.values, frame.snapshots, rank)
    return weak or frame.values[i] < ECHO_SHARE * frame.values[0]


@step
def _on_manifold(table: Table, s: Workspace, i: int) -> bool:
    """Whether the sources explain eigenvector i as well as noise lets them, or better than they would any clutter.

    Few elements could never show that of a weak source at a good site, so the first is spared it.
    """
    if s.clutter[i] < s.noise[i] * (gamma_limit(s.freedom[0], NOISE_SIGMAS) / s.freedom[0] - 1):
        return True
    return residual_share(s, i) < max(
        chance_residual(SPURIOUS_CHANCE, s.freedom[0], table.length), GOOD_SITE * (i == 0)
    )


@step
def hidden_power(frame: Frame, rank: int) -> float:
    """With a source for every eigenvalue but one, only that one's level can show that there are no more."""
    if rank < len(frame.values) - 1 or frame.floor == 0:
        return 0.0
    return max(frame.values[rank] - frame.floor * 2 * gamma_limit(frame.snapshots, NOISE_SIGMAS) / frame.snapshots, 0.0)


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
    if cost == math.inf or (rank > 1 and s.noise[rank - 1] > UNSEEN):
        cost = move_pairs(table, s, rank, angles, math.inf, 0.0)
    return with_clutter(table, s, rank, angles, cost)
