"""Taking each receiver's constant offset out of a block of samples, where it would count as a source."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from .compiled import kernel, step

_CELL = 256


def remove_dc(block: NDArray) -> NDArray:
    """Change (M, T) contiguous complex64 samples in place, and return them.

    The offset is a weighted mean. A Hann window keeps strong tones out of it, and each cell counts by the inverse of
    its power, so that a strong burst leaves nothing in the silence around it. Zeros that mark a pause stay zeros.
    """
    _remove_dc(block, _hann(block.shape[1]), np.zeros((2, len(block)), complex))
    return block


@lru_cache(maxsize=8)
def _hann(size: int) -> NDArray:
    return np.sin(np.arange(1, size + 1, dtype=np.float32) * np.float32(np.pi / (size + 1))) ** 2


@kernel
def _remove_dc(block: NDArray, window: NDArray, sums: NDArray) -> None:
    channels, size = block.shape
    offsets, cell, total = sums[0], sums[1], 0.0
    for start in range(0, size, _CELL):
        taper = window[start : start + _CELL]
        energy = weight = np.float32(0)
        for m in range(channels):
            row = block[m, start : start + _CELL]
            real = imag = np.float32(0)
            for t in range(len(row)):
                x, y = row[t].real, row[t].imag
                real, imag, energy = real + taper[t] * x, imag + taper[t] * y, energy + x * x + y * y
            cell[m] = complex(real, imag)
        for t in range(len(taper)):
            weight += taper[t]
        if 0 < energy < np.inf and not _paused(block, start, start + len(taper)):
            share = len(taper) / np.float64(energy)
            total += share * weight
            for m in range(channels):
                offsets[m] += share * cell[m]
    if not total:
        return
    for start in range(0, size, _CELL):
        end = min(start + _CELL, size)
        if _paused(block, start, end):
            for t in range(start, end):
                if not _silent(block, t):
                    for m in range(channels):
                        block[m, t] -= offsets[m] / total
            continue
        for m in range(channels):
            row, offset = block[m, start:end], np.complex64(offsets[m] * (1 / total))
            for t in range(len(row)):
                row[t] -= offset


@step
def _silent(block: NDArray, t: int) -> bool:
    for m in range(len(block)):  # noqa: SIM110, for Numba has no generators
        if block[m, t] != 0:
            return False
    return True


@step
def _paused(block: NDArray, start: int, end: int) -> bool:
    """Whether a run of zeros on every channel reaches either end of a cell."""
    first, last = _silent(block, start), _silent(block, end - 1)
    return (first and _silent(block, min(start + 1, end - 1))) or (last and _silent(block, max(end - 2, start)))
