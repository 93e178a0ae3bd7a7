"""Coarse search of the grid for one more source or two, with the sources found so far projected out."""

import math

from numpy.typing import NDArray

from .compiled import step
from .refine import orthonormalise
from .table import Scratch, Table


@step
def correlate(vector: NDArray, grid: NDArray, real: NDArray, imag: NDArray) -> None:
    """``vector^H a`` for every response a of the grid."""
    for g in range(len(real)):
        real[g] = imag[g] = 0.0
    for m in range(len(vector)):
        x, y = vector[m].real, vector[m].imag
        for g in range(len(real)):
            real[g] += x * grid[0, m, g] + y * grid[1, m, g]
            imag[g] += x * grid[1, m, g] - y * grid[0, m, g]


@step
def _project(table: Table, s: Scratch, fixed: NDArray) -> None:
    """Project the grid's responses off those of the sources in the basis, and scale them back to unit length."""
    grid, real, imag, scale = s.projected, s.rows[0], s.rows[1], s.rows[2]
    channels, size = grid.shape[1:]
    for g in range(size):
        scale[g] = 1.0
    source = table.grid
    for k in range(len(fixed)):
        correlate(s.basis[k], source, real, imag)
        for m in range(channels):
            x, y = s.basis[k, m].real, s.basis[k, m].imag
            for g in range(size):
                grid[0, m, g] = source[0, m, g] - x * real[g] + y * imag[g]
                grid[1, m, g] = source[1, m, g] - x * imag[g] - y * real[g]
        for g in range(size):
            scale[g] -= real[g] * real[g] + imag[g] * imag[g]
        source = grid
    for g in range(size):
        scale[g] = 1 / math.sqrt(scale[g]) if scale[g] > 1e-6 else 0.0
    for m in range(channels):
        for g in range(size):
            grid[0, m, g] *= scale[g]
            grid[1, m, g] *= scale[g]


@step
def scan(table: Table, s: Scratch, signal: NDArray, fixed: NDArray) -> bool:
    """Score each grid angle by how much of ``signal`` one more source there explains. True if it projected the grid.

    Eigenvectors count alike here. With their true weights, the grid's error on a strong source would hide a weak one.
    """
    projected = len(fixed) > 0 and orthonormalise(table, s, fixed)
    if projected:
        _project(table, s, fixed)
    grid = s.projected if projected else table.grid
    for g in range(len(s.score)):
        s.score[g] = 0.0
    for i in range(len(signal)):
        real, imag = s.overlaps[0, i], s.overlaps[1, i]
        correlate(signal[i], grid, real, imag)
        for g in range(len(s.score)):
            s.score[g] += real[g] * real[g] + imag[g] * imag[g]
    return projected


@step
def scan_pairs(table: Table, s: Scratch, signal: NDArray, fixed: NDArray) -> None:
    """Score each grid angle together with its best ``partner`` further along the grid."""
    grid = s.projected if scan(table, s, signal, fixed) else table.grid
    real, imag, cross, single = s.rows[0], s.rows[1], s.rows[2], s.rows[3]
    size = len(single)
    for g in range(size):
        single[g] = s.score[g]
    for g in range(size):
        for m in range(len(s.residual)):
            s.residual[m] = complex(grid[0, m, g], grid[1, m, g])
        correlate(s.residual, grid, real, imag)
        for h in range(size):
            cross[h] = 0.0
        for i in range(len(signal)):
            x, y = s.overlaps[0, i, g], s.overlaps[1, i, g]
            for h in range(size):
                cross[h] += (x * real[h] - y * imag[h]) * s.overlaps[0, i, h]
                cross[h] += (x * imag[h] + y * real[h]) * s.overlaps[1, i, h]
        for h in range(size):
            apart = 1 - real[h] * real[h] - imag[h] * imag[h]
            cross[h] = (single[g] + single[h] - 2 * cross[h]) / apart if apart > 1e-4 else 0.0
        best, partner = 0.0, g
        for h in range(g + 1, size):
            if cross[h] > best:
                best, partner = cross[h], h
        s.score[g], s.partner[g] = best, partner


@step
def take_peak(table: Table, score: NDArray) -> tuple[int, float]:
    """The highest peak and its height. Its slopes are struck out, so that the next call finds the next peak."""
    size, top = len(score), 0
    for g in range(size):
        if score[g] > score[top]:
            top = g
    height, score[top] = score[top], -1.0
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
