"""Weighted subspace fitting by Gauss-Newton (Viberg, Ottersten and Kailath, 1991).

The cost is equation 5 of docs/ntk-ml.md, ``sum_i w_i |P W^½ e_i|²``: what is left of each signal eigenvector once the
sources' responses are projected out. The weights invert each eigenvector's error covariance, so the cost is a negative
log-likelihood and its minimum reaches the Cramér-Rao bound.
"""

import math

from numpy.typing import NDArray

from .compiled import power, scaled, step
from .matrices import invert
from .table import Table, interpolate
from .workspace import Workspace, copy

_MAX_ITERATIONS = 25


@step
def remove(unit: NDArray, vector: NDArray) -> complex:
    """Project ``unit`` out of ``vector``, and return how much of it there was."""
    overlap = 0j
    for m in range(len(vector)):
        overlap += unit[m].conjugate() * vector[m]
    for m in range(len(vector)):
        vector[m] -= overlap * unit[m]
    return overlap


@step
def orthonormalise(table: Table, s: Workspace, angles: NDArray) -> bool:
    """Fill the basis, triangle and raw slopes for sources at ``angles``. False if two of them coincide."""
    for k in range(len(angles)):
        vector = s.basis[k]
        interpolate(table.response, angles[k], vector, s.slopes[k])
        for m in range(len(vector)):
            vector[m], s.slopes[k, m] = scaled(vector[m], s.metric[m]), scaled(s.slopes[k, m], s.metric[m])
        for j in range(k):
            s.triangle[j, k] = remove(s.basis[j], vector)
        squares = 0.0
        for m in range(len(vector)):
            squares += power(vector[m])
        if not squares > 1e-10:
            return False
        shrink = 1 / math.sqrt(squares)
        s.triangle[k, k] = shrink  # the diagonal holds reciprocals
        for m in range(len(vector)):
            vector[m] = scaled(vector[m], shrink)
    return True


@step
def evaluate(table: Table, s: Workspace, rank: int, angles: NDArray) -> float:
    """The cost of explaining ``rank`` eigenvectors by sources at ``angles``. Leaves the details in ``s``."""
    if not orthonormalise(table, s, angles):
        return math.inf
    sources, cost = len(angles), 0.0
    for k in range(sources):
        s.gradient[k] = 0.0
        for j in range(sources):
            remove(s.basis[j], s.slopes[k])
    for i in range(rank):
        for m in range(len(s.residual)):
            s.residual[m] = s.signal[i, m]
        for k in range(sources):
            s.amplitudes[k, i] = remove(s.basis[k], s.residual)
        left = 0.0
        for m in range(len(s.residual)):
            left += power(s.residual[m])
        s.misfit[i] = left
        cost += s.weights[i] * left
        for k in range(sources - 1, -1, -1):
            amplitude = s.amplitudes[k, i]
            for j in range(k + 1, sources):
                amplitude -= s.triangle[k, j] * s.amplitudes[j, i]
            s.amplitudes[k, i] = amplitude = scaled(amplitude, s.triangle[k, k].real)
            pull = 0j
            for m in range(len(s.residual)):
                pull += s.slopes[k, m].conjugate() * s.residual[m]
            s.gradient[k] += s.weights[i] * (amplitude.conjugate() * pull).real
    for k in range(sources):
        for j in range(k + 1):
            shared = product = 0j
            for i in range(rank):
                shared += scaled(s.amplitudes[k, i].conjugate() * s.amplitudes[j, i], s.weights[i])
            for m in range(len(s.residual)):
                product += s.slopes[k, m].conjugate() * s.slopes[j, m]
            s.hessian[k, j] = s.hessian[j, k] = (shared * product).real
    return cost


@step
def invert_hessian(s: Workspace, sources: int) -> None:
    for k in range(sources):
        for j in range(sources):
            s.inverse[k, j] = s.hessian[k, j]
    invert(s.inverse, sources)


@step
def refine(table: Table, s: Workspace, rank: int, angles: NDArray, needed: float, slack: float) -> float:
    """Move ``angles`` to the nearest minimum of the cost and return it, with ``s`` describing that point.

    Gives up, and returns infinity, once the minimum is predicted to miss a ``needed`` cost by ``slack``. The
    prediction gets better with each step, so the slack gets less.
    """
    sources = len(angles)
    trial, move = s.moved[:sources], s.move
    reach = 2 * (table.grid_deg[1] - table.grid_deg[0])
    cost = evaluate(table, s, rank, angles)
    if cost == math.inf:
        return cost
    for _ in range(_MAX_ITERATIONS):
        invert_hessian(s, sources)
        gain = promised = 0.0
        straight = True  # near a line's axis the slope vanishes, and a step that gains little may overshoot far
        for k in range(sources):
            change = 0.0
            for j in range(sources):
                change += s.inverse[k, j] * s.gradient[j]
            promised += change * s.gradient[k]
            target = angles[k] + min(max(change, -reach), reach)
            move[k] = min(max(target, table.low_deg), table.high_deg) - angles[k]
            straight &= 10 * abs(move[k]) < min(angles[k] - table.low_deg, table.high_deg - angles[k])
            gain += abs(move[k] * s.gradient[k])
        if cost - promised > 2 * needed + slack:
            return math.inf
        slack /= 4
        # The last step is a seventh of a sigma. One source has no curved valley to follow, so half a sigma will do.
        if straight and gain < (0.01 if sources > 1 else 0.15) + 2e-3 * cost:
            for k in range(sources):
                angles[k] += move[k]
            break
        share, lower = 1.0, math.inf
        while share > 0.01 and not lower <= cost:
            for k in range(sources):
                trial[k] = angles[k] + share * move[k]
            lower = evaluate(table, s, rank, trial)
            share *= 0.3
        if not lower <= cost:
            return evaluate(table, s, rank, angles)
        copy(trial, angles)
        cost = lower
        if gain < 0.01:
            break
    return cost
