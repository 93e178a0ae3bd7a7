"""Each eigenvector's error, from noise, the calibration and clutter, and the weights that follow from it.

Equation 3 of docs/ntk-ml.md gives eigenvector i the error covariance ``(v_i + u_i) I + κ_i Q``.
"""

import math

from numpy.typing import NDArray

from .chance import gamma_limit
from .compiled import power, scaled, step
from .fitting import refine
from .subspace import eigenvector_variance, noise_power
from .table import Table, nearest
from .workspace import Frame, Workspace

_CLUTTER_SIGMAS = 2.0  # so one clean frame in 40 has its sigma widened
MOST_DIFFUSE = 0.75  # of a residual: the rest may be drift or elevation, which lie where Q has nothing
GOOD_SITE = 0.05  # clutter at -15 dB leaves a smaller share than this in 97 frames of 100, on 2 to 4 elements
_MOST_GAIN = 4.0  # sources that nearly cancel have large amplitudes, but their errors cancel too


@step
def weigh_for_noise(table: Table, s: Workspace, frame: Frame, rank: int) -> None:
    """Take the first ``rank`` eigenvectors, and weight them as if there were no clutter."""
    noise = noise_power(frame.values, frame.snapshots, rank)
    for m in range(len(s.metric)):
        s.metric[m] = 1.0
    for i in range(rank):
        s.noise[i] = eigenvector_variance(frame.values[i], noise, frame.snapshots)
        s.weights[i], s.doubt[i] = 1 / (s.noise[i] + table.usual_error), 0.0
        for q in range(len(s.metric)):
            total = 0j
            for m in range(len(s.metric)):
                total += table.axes[q, m].conjugate() * frame.vectors[i, m]
            s.eigenvectors[i, q] = s.signal[i, q] = total


@step
def weigh_for_clutter(table: Table, s: Workspace, rank: int) -> None:
    """Weight for the clutter that was last measured. All the eigenvectors share the shape W."""
    diffuse = 0.0
    for i in range(rank):
        s.weights[i] = 1 / (s.noise[i] + table.usual_error + s.clutter[i])
        diffuse = max(diffuse, MOST_DIFFUSE * s.clutter[i] * s.weights[i])
    for m in range(len(s.metric)):
        s.metric[m] = 1 / math.sqrt(1 + diffuse * (table.clutter[m] - 1))
        for i in range(rank):
            s.signal[i, m] = scaled(s.eigenvectors[i, m], s.metric[m])


@step
def response_error(s: Workspace, errors: NDArray, angles: NDArray, i: int) -> float:
    """u: what one of the table's columns of ``errors`` adds to eigenvector i."""
    total = gain = 0.0
    for k in range(len(angles)):
        gain += power(s.amplitudes[k, i])
        total += power(s.amplitudes[k, i]) * nearest(errors, angles[k])
    return total * _MOST_GAIN / max(gain, _MOST_GAIN)


@step
def measure_clutter(table: Table, s: Workspace, rank: int, angles: NDArray) -> None:
    """Equation 6: each κ, from the residual at ``angles``, just evaluated."""
    sources, channels = len(angles), len(s.metric)
    white = diffuse = squares = 0.0  # the residual that a unit of each leaves, and of Q for its degrees of freedom
    left = s.left
    for m in range(channels):
        left[m] = 1.0
    for k in range(sources):
        steepness = 1e-300
        for m in range(channels):
            steepness += power(s.slopes[k, m])
        for m in range(channels):  # each angle takes one real degree of freedom, from all the eigenvectors
            left[m] -= power(s.basis[k, m]) + power(s.slopes[k, m]) / (2 * rank * steepness)
    for m in range(channels):
        weight = s.metric[m] ** 2
        white += left[m] * weight
        diffuse += left[m] * weight * table.clutter[m]
        squares += left[m] * (weight * table.clutter[m]) ** 2
    freedom = channels - sources - sources / (2 * rank)
    s.freedom[0] = max(min(diffuse * diffuse / squares, freedom), 0.5)  # Satterthwaite
    limit = gamma_limit(freedom, _CLUTTER_SIGMAS) / freedom
    for i in range(rank):
        expected = white * (s.noise[i] + response_error(s, table.normal, angles, i))
        s.clutter[i] = (s.misfit[i] - expected) / diffuse if s.misfit[i] > limit * expected else 0.0
        s.excess[i] = max(s.misfit[i] - white * s.noise[i], 0.0) / diffuse


@step
def is_cluttered(s: Workspace, rank: int) -> bool:
    cluttered = False
    for i in range(rank):
        cluttered |= s.clutter[i] > 0
    return cluttered


@step
def with_clutter(table: Table, s: Workspace, rank: int, angles: NDArray, cost: float) -> float:
    """Weight the fit at ``angles``, just evaluated, for the clutter that its residual shows."""
    measure_clutter(table, s, rank, angles)
    if cost < math.inf and (is_cluttered(s, rank) or s.metric[0] != 1):
        weigh_for_clutter(table, s, rank)
        cost = refine(table, s, rank, angles, math.inf, 0.0)
        measure_clutter(table, s, rank, angles)
    return cost


@step
def residual_share(s: Workspace, i: int) -> float:
    """The share of eigenvector i that the sources leave and noise does not explain, in the metric."""
    length = 0.0
    for m in range(len(s.metric)):
        length += power(s.signal[i, m])
    return s.misfit[i] / length * s.clutter[i] / (s.clutter[i] + s.noise[i])
