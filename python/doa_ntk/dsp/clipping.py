"""Finding samples that sit on a converter's rail, whatever its full scale."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .compiled import kernel, power, step
from .products import addresses_of, bits_at, evenly_strided, samples_at

CLIPPED_SHARE = 0.005  # of a cell's samples, above which it counts as clipped
_CELL = 1024
_JOINED = 4 * _CELL  # ranges closer than this are one, which bounds their number
_LEAST_STEPS = 16  # from zero to the rail, in any converter
_OCTAVE = 1 << 23  # in the bits of a float


def clipped_ranges(streams: Sequence[NDArray] | NDArray) -> list[list[int]]:
    """The start and end of each run of clipping, in M streams as they left their converters."""
    rows, stride = evenly_strided(streams)
    ranges = np.empty((len(rows[0]) // _JOINED + 1, 2), np.int64)
    count = _find_ranges(addresses_of(rows), stride, len(rows[0]), np.empty(_CELL, np.complex64), ranges)
    return ranges[:count].tolist()


@kernel
def _find_ranges(addresses: NDArray, stride: int, size: int, gathered: NDArray, ranges: NDArray) -> int:
    count = 0
    for start in range(0, size, _CELL):
        length = min(_CELL, size - start)
        place = _loudest(addresses, stride, start, length) + np.uintp(8 * stride * start)
        if stride > 1:
            source = samples_at(place)
            for t in range(length):
                gathered[t] = source[t * stride]
            place = np.uintp(gathered.ctypes.data)
        first, end = _on_rail(place, length)
        if end:
            if not count or start + first - ranges[count - 1, 1] >= _JOINED:
                ranges[count, 0] = start + first
                count += 1
            ranges[count - 1, 1] = start + end
    return count


@step
def _loudest(addresses: NDArray, stride: int, start: int, length: int) -> Any:
    """The channel that would clip first. All hear the same wave, so a few samples tell."""
    loudest, most = 0, np.float32(0)
    for m in range(len(addresses)):
        samples, total = samples_at(addresses[m]), np.float32(0)
        for first in (0, length // 2):
            for t in range(first, min(first + 8, length)):
                total += power(samples[(start + t) * stride])
        if total > most:
            loudest, most = m, total
    return addresses[loudest]


@step
def _magnitude(bits: Any) -> Any:
    """Of a float, as bits. They order as the values do, and comparisons of integers vectorise."""
    return np.int32(bits & 0x7FFFFFFF)


@step
def _on_rail(place: Any, size: int) -> tuple[int, int]:
    """The range of the samples that are on the rail, or zeros if too few are.

    Clipping piles I and Q up on exactly their peak value while the other one is large too, which a clean tone never
    does. Values just under the peak tell that from a noiseless constellation. A quiet signal piles up too, but its
    peak is only a few of the converter's steps.
    """
    samples, bits, fewest = samples_at(place), bits_at(place), max(CLIPPED_SHARE * size, 2)
    peak = at_peak = np.int32(0)
    for k in range(2 * size):
        peak = max(peak, _magnitude(bits[k]))
    for k in range(2 * size):
        at_peak = np.int32(at_peak + (_magnitude(bits[k]) == peak))
    if at_peak <= fewest:  # nearly always, and quick to see
        return 0, 0
    half, just_under = np.int32(peak - _OCTAVE), np.int32(peak - _OCTAVE // 10)
    on_rail = near_rail = np.int32(0)
    for t in range(size):
        a, b = _magnitude(bits[2 * t]), _magnitude(bits[2 * t + 1])
        high, low = max(a, b), min(a, b)
        on_rail = np.int32(on_rail + ((high == peak) & (low > half)))
        near_rail = np.int32(near_rail + (((a < peak) & (a > just_under)) | ((b < peak) & (b > just_under))))
    if on_rail <= fewest or not near_rail:
        return 0, 0
    loudest, finest, first, end = np.float32(0), np.float32(np.inf), size, 0
    for t in range(size):
        loudest, change = max(loudest, abs(samples[t].real)), abs(samples[t].real - samples[max(t - 1, 0)].real)
        finest = min(finest, change) if change > 0 else finest
        if max(_magnitude(bits[2 * t]), _magnitude(bits[2 * t + 1])) == peak:
            first, end = min(first, t), t + 1
    return (first, end) if loudest > _LEAST_STEPS * finest else (0, 0)
