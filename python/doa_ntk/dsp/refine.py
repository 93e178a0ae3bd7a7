"""Weighted subspace fitting by Gauss-Newton (Viberg, Ottersten and Kailath, 1991).

The cost is ``sum_i w_i |P e_i|²``: what is left of each signal eigenvector once the sources' responses are projected
out. Each weight is one over that eigenvector's error variance, so the cost is a negative log-likelihood and its
minimum reaches the Cramér-Rao bound.
"""

import math

from numpy.typing import NDArray

from .compiled import power, scaled, step
from .matrices import invert
from .table import Scratch, Table, interpolate

_MAX_ITERATIONS = 25


@step
def _remove(unit: NDArray, vector: NDArray) -> complex:
    """Project ``unit`` out of ``vector``, and return how much of it there was."""
    overlap = 0j
    for m in range(len(vector)):
        overlap += unit[m].conjugate() * vector[m]
    for m in range(len(vector)):
        vector[m] -= overlap * unit[m]
    return overlap


@step
def orthonormalise(table: Table, s: Scratch, angles: NDArray) -> bool:
    """Fill the basis, triangle and raw slopes for sources at ``angles``. False if two of them coincide."""
    for k in range(len(angles)):
        vector = s.basis[k]
        interpolate(table.response, angles[k], vector, s.slopes[k])
        for j in range(k):
            s.triangle[j, k] = _remove(s.basis[j], vector)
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
def evaluate(table: Table, s: Scratch, signal: NDArray, angles: NDArray) -> float:
    """The cost of explaining the eigenvectors ``signal`` by sources at ``angles``. Leaves the details in ``s``."""
    if not orthonormalise(table, s, angles):
        return math.inf
    sources, cost = len(angles), 0.0
    for k in range(sources):
        s.gradient[k] = 0.0
        for j in range(sources):
            _remove(s.basis[j], s.slopes[k])
    for i in range(len(signal)):
        for m in range(len(s.residual)):
            s.residual[m] = signal[i, m]
        for k in range(sources):
            s.amplitudes[k, i] = _remove(s.basis[k], s.residual)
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
            for i in range(len(signal)):
                shared += scaled(s.amplitudes[k, i].conjugate() * s.amplitudes[j, i], s.weights[i])
            for m in range(len(s.residual)):
                product += s.slopes[k, m].conjugate() * s.slopes[j, m]
            s.coupling[k, j] = s.coupling[j, k] = shared  # only its magnitude is read
            s.hessian[k, j] = s.hessian[j, k] = (shared * product).real
    return cost


@step
def refine(table: Table, s: Scratch, signal: NDArray, angles: NDArray) -> float:
    """Move ``angles`` to the nearest minimum of the cost and return it, with ``s`` describing that point."""
    sources = len(angles)
    trial, move = s.angles[0][:sources], s.angles[1]
    reach = 2 * (table.grid_deg[1] - table.grid_deg[0])
    cost = evaluate(table, s, signal, angles)
    if cost == math.inf:
        return cost
    for _ in range(_MAX_ITERATIONS):
        invert(s.hessian, sources)
        gain = 0.0
        for k in range(sources):
            change = 0.0
            for j in range(sources):
                change += s.hessian[k, j] * s.gradient[j]
            target = angles[k] + min(max(change, -reach), reach)
            move[k] = min(max(target, table.low_deg), table.high_deg) - angles[k]
            gain += abs(move[k] * s.gradient[k])
        share, lower = 1.0, math.inf
        while share > 0.01 and not lower <= cost:
            for k in range(sources):
                trial[k] = angles[k] + share * move[k]
            lower = evaluate(table, s, signal, trial)
            share *= 0.3
        if not lower <= cost:
            return evaluate(table, s, signal, angles)
        for k in range(sources):
            angles[k] = trial[k]
        cost = lower
        if gain < 0.01 + 2e-3 * cost:  # the step just taken was a seventh of a sigma
            break
    return cost
