"""Where the sources are: a coarse scan of the grid for one more or two, with the rest projected out, then `refine`."""

import math

import numpy as np
from numpy.typing import NDArray

from .compiled import scaled, step
from .fitting import evaluate, orthonormalise, refine, remove
from .table import Table
from .workspace import Workspace, copy, set_aside

UNSEEN = 0.01  # an eigenvector with more variance than this misleads a search
_ZERO, _ONE, _LEAST = np.array([0, 1, 1e-4], np.float32)  # the scan is in single precision, which is twice as fast
_PAIR_ATTEMPTS, _PAIR_SHARE = 3, 0.98  # the grid's own error can put the right pair this far below the highest


@step
def correlate(vector: NDArray, grid: NDArray, real: NDArray, imag: NDArray) -> None:
    """``vector^H a`` for every response a of the grid."""
    for g in range(len(real)):
        real[g] = imag[g] = 0.0
    last = len(vector) - 1
    for m in range(0, last + 1, 3):  # three channels a pass, since starting a loop takes longer than running it
        n, p = min(m + 1, last), min(m + 2, last)
        a, b, c = np.complex64(vector[m]), np.complex64(vector[n] * (n > m)), np.complex64(vector[p] * (p > n))
        for g in range(len(real)):
            total = a.conjugate() * complex(grid[0, m, g], grid[1, m, g])
            total += b.conjugate() * complex(grid[0, n, g], grid[1, n, g])
            total += c.conjugate() * complex(grid[0, p, g], grid[1, p, g])
            real[g] += total.real
            imag[g] += total.imag


@step
def scan(table: Table, s: Workspace, rank: int, fixed: NDArray) -> None:
    """Score each grid angle by how much of the signal one more source there explains, beside the ``fixed`` ones.

    Eigenvectors count alike here, unless they are mostly noise. With their true weights, the grid's error on a strong
    source would hide a weak one.
    """
    sources, scale = len(fixed) * orthonormalise(table, s, fixed), s.rows[0]
    channels, size = table.grid.shape[1:]
    for g in range(size):
        s.score[g], scale[g] = 0.0, 1.0
    if sources > 0 or s.metric[0] != 1:  # one over the squared length of what each response adds
        if s.metric[0] != 1:
            for m in range(channels):
                s.residual[m] = s.metric[m] ** 2
            correlate(s.residual, table.powers, scale, s.rows[1])
        for k in range(sources):
            copy(s.basis[k], s.residual)
            real, imag = s.rows[1], s.rows[2]
            _correlate_residual(table, s, real, imag)
            for g in range(size):
                scale[g] -= real[g] * real[g] + imag[g] * imag[g]
        for g in range(size):
            scale[g] = _ONE / scale[g] if scale[g] > _LEAST else _ZERO
    for i in range(rank):
        for m in range(channels):
            s.residual[m] = scaled(s.signal[i, m], UNSEEN / max(s.noise[i] * (i > 0), UNSEEN))
        for k in range(sources):
            remove(s.basis[k], s.residual)
        real, imag = s.overlaps[0, i], s.overlaps[1, i]
        _correlate_residual(table, s, real, imag)
        for g in range(size):
            s.score[g] += (real[g] * real[g] + imag[g] * imag[g]) * scale[g]


@step
def _correlate_residual(table: Table, s: Workspace, real: NDArray, imag: NDArray) -> None:
    """`correlate` the workspace's residual with the grid, in the metric. It is left scaled."""
    for m in range(len(s.metric)):
        s.residual[m] = scaled(s.residual[m], s.metric[m])
    correlate(s.residual, table.grid, real, imag)


@step
def _scan_pairs(table: Table, s: Workspace, rank: int, fixed: NDArray) -> None:
    """Score each grid angle together with its best ``partner``. One of a pair explains a fair share alone."""
    scan(table, s, rank, fixed)
    scale, real, imag, cross, single = s.rows[0], s.rows[1], s.rows[2], s.rows[3], s.rows[4]
    sources = len(fixed) * orthonormalise(table, s, fixed)
    size = len(single)
    highest = 0.0
    for g in range(size):
        single[g], highest = s.score[g], max(highest, s.score[g])
    for g in range(size):
        s.score[g], s.partner[g] = 0.0, g
        if single[g] < highest / 4:
            continue
        for m in range(len(s.residual)):
            s.residual[m] = scaled(complex(table.grid[0, m, g], table.grid[1, m, g]), s.metric[m])
        for k in range(sources):
            remove(s.basis[k], s.residual)
        _correlate_residual(table, s, real, imag)
        for h in range(size):
            cross[h] = 0.0
        for i in range(rank):
            x, y = s.overlaps[0, i, g], s.overlaps[1, i, g]
            for h in range(size):
                cross[h] += (x * real[h] - y * imag[h]) * s.overlaps[0, i, h]
                cross[h] += (x * imag[h] + y * real[h]) * s.overlaps[1, i, h]
        for h in range(size):
            both = scale[g] * scale[h]
            apart = _ONE - (real[h] * real[h] + imag[h] * imag[h]) * both
            cross[h] = (single[g] + single[h] - (cross[h] + cross[h]) * both) / apart if apart > _LEAST else _ZERO
        for h in range(size):
            if cross[h] > s.score[g] and single[h] <= single[g]:
                s.score[g], s.partner[g] = cross[h], h


@step
def take_peak(table: Table, score: NDArray) -> tuple[int, float]:
    """The highest peak and its height. Its slopes are struck out, so that the next call finds the next peak."""
    size, top, height = len(score), 0, score[0]
    for g in range(size):
        if score[g] > height:
            top, height = g, score[g]
    score[top] = -1.0
    for direction in range(-1, 2, 2):
        g, last = top, height
        for _ in range(size):
            g += direction
            if g < 0 or g == size:
                if table.high_deg < math.inf:
                    break
                g -= direction * size
            if not 0 <= score[g] <= last:
                break
            last, score[g] = score[g], -1.0
    return top, height


@step
def add_sources(table: Table, s: Workspace, rank: int, angles: NDArray, known: NDArray) -> float:
    """Fill ``angles`` with the ``known`` ones, then each with the highest peak that is left. Returns the peaks' sum."""
    copy(known, angles)
    explained = 0.0
    for k in range(len(known), len(angles)):
        scan(table, s, rank, angles[:k])
        top, height = take_peak(table, s.score)
        angles[k], explained = table.grid_deg[top], explained + height
        if len(angles) == 1:
            s.next_lobe[0] = 1 - take_peak(table, s.score)[1]
    return explained


@step
def split_source(table: Table, angles: NDArray, k: int, share: float, trial: NDArray) -> None:
    """Fill ``trial`` with ``angles``, and source k split in two.

    Two close waves in phase look like one between them, and a scan for one more finds neither. At x radians either way
    along the manifold, its curvature makes them leave a ``share`` of about x⁴/3.
    """
    half_deg = (3 * share) ** 0.25 * len(table.grid_deg) * (table.grid_deg[1] - table.grid_deg[0]) / table.length
    copy(angles, trial)
    trial[k], trial[len(angles)] = angles[k] - half_deg, angles[k] + half_deg


@step
def move_pairs(table: Table, s: Workspace, rank: int, angles: NDArray, needed: float, slack: float) -> float:
    """Search again for each two sources together, and keep the best. Returns the cost. See `refine`.

    Adding one source at a time goes wrong when they are close or coherent.
    """
    sources = len(angles)
    trial, fixed = s.trial[:sources], s.fixed[: sources - 2]
    cost = evaluate(table, s, rank, angles)
    for first in range(sources - 1, 0, -1):
        for second in range(first):
            set_aside(angles, first, second, fixed)
            _scan_pairs(table, s, rank, fixed)
            highest = 0.0
            for _ in range(_PAIR_ATTEMPTS):
                top, height = take_peak(table, s.score)
                highest = max(highest, height)
                if height < _PAIR_SHARE * highest:
                    break
                copy(fixed, trial)
                trial[sources - 2], trial[sources - 1] = table.grid_deg[top], table.grid_deg[s.partner[top]]
                lower = refine(table, s, rank, trial, needed, slack)
                if lower < cost:
                    cost = lower
                    copy(trial, angles)
    return evaluate(table, s, rank, angles)
