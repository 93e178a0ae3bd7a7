"""Filtering on `products`' tile: one channel out of the band, and the fit of a known waveform."""

import cmath
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .compiled import kernel, power, scaled
from .products import CHUNK, addresses_of, square, three

_DC_SAMPLES = 1024  # that the estimate of DC remembers
_ROOM = 2**14 + 24  # samples taken at a time, which stay in cache. A power of two would put every row in the same set


class Decimator:
    """Shifts ``offset``, in cycles a sample, to zero, filters by the real ``taps``, and keeps one sample in ``step``.

    Output n is centred on input ``n * step + (len(taps) - 1) / 2``. The result does not depend on how the input is cut.
    There must be ``step`` taps or more. With ``remove_dc``, whatever was constant in the input is taken out.
    """

    def __init__(self, channels: int, taps: NDArray, offset: float, step: int, remove_dc: bool) -> None:
        shifted = taps * np.exp(2j * np.pi * offset * np.arange(len(taps)))
        self._taps = np.array([np.pad(shifted, (n * step, (2 - n) * step)) for n in range(3)], np.complex64)
        self._step, self._cycles = step, offset * step
        self._held = np.empty((channels, 2 * self._taps.shape[1] + _ROOM), np.complex64)
        self._places = addresses_of(self._held), addresses_of(self._taps)
        self._dc = np.zeros(channels * remove_dc, complex)
        self._first = self._end = 0
        self.made = 0  #: samples a channel so far

    def push(self, streams: Sequence[NDArray] | NDArray) -> NDArray:
        """The outputs (M, N) that these samples complete, three at a time."""
        size, span, hop = len(streams[0]), self._taps.shape[1], 3 * self._step
        out = np.empty((len(self._held), self.outputs(self._end - self._first + size)), np.complex64)
        done = 0
        for start in range(0, size, _ROOM):
            count = min(size - start, _ROOM)
            if self._end + count > self._held.shape[1]:
                self._held[:, : self._end - self._first] = self._held[:, self._first : self._end]
                self._first, self._end = 0, self._end - self._first
            for row, stream in zip(self._held, streams, strict=True):
                row[self._end : self._end + count] = stream[start : start + count]
            self._end += count
            hops = self.outputs(self._end - self._first) // 3
            _decimate(*self._places, self._first, span, self._step, hops, out, done)
            self._first, done = self._first + hops * hop, done + 3 * hops
        _tidy(out, self._dc, self.made, self._cycles)
        self.made += done
        return out

    def outputs(self, inputs: int) -> int:
        """How many samples come of so many."""
        return 3 * max((inputs - self._taps.shape[1]) // (3 * self._step) + 1, 0)

    def reached(self, start: int, end: int) -> tuple[int, int]:
        """The range of outputs that a range of inputs enters."""
        length = self._taps.shape[1] - 2 * self._step
        return max((start - length) // self._step + 1, 0), (end - 1) // self._step + 1


@kernel
def _decimate(rows: NDArray, taps: NDArray, first: int, span: int, step: int, hops: int, out: NDArray, at: int) -> None:
    for i in range(0, len(rows), 3):
        for hop in range(hops):
            tile = square(three(rows, i, first + 3 * step * hop), three(taps, 0, 0), span)
            for m in range(i, min(i + 3, len(rows))):
                for n in range(3):
                    out[m, at + 3 * hop + n] = tile[3 * (m - i) + n]


@kernel
def _tidy(out: NDArray, dc: NDArray, made: int, cycles: float) -> None:
    """Remove DC, which decimation has left at zero, and then bring the channel there."""
    turn, phase = cmath.exp(-2j * math.pi * cycles), cmath.exp(-2j * math.pi * (cycles * made % 1))
    for n in range(out.shape[1]):
        share = 1 / min(made + n + 1, _DC_SAMPLES)  # a plain mean at first, so that there is nothing to settle
        for m in range(len(out)):
            value = complex(out[m, n])
            if len(dc) and power(value) < math.inf:
                dc[m] += scaled(value - dc[m], share)
                value -= dc[m]
            out[m, n] = value * phase
        phase *= turn


def planar(interleaved: NDArray, out: NDArray | None = None, at: int = 0) -> NDArray:
    """Contiguous complex64 samples (T, M) as (M, T), or into ``out`` from column ``at``. NumPy's copy is far slower."""
    out = np.empty(interleaved.shape[::-1], np.complex64) if out is None else out
    _transpose(interleaved.view(np.uint64), out.view(np.uint64), at)
    return out


@kernel
def _transpose(source: NDArray, out: NDArray, at: int) -> None:
    for start in range(0, len(source), CHUNK):
        part = source[start : start + CHUNK]
        for m in range(len(out)):
            row = out[m, at + start :]
            for t in range(len(part)):
                row[t] = part[t, m]


def mean_power(block: NDArray) -> NDArray:
    """Of contiguous complex64 samples (M, T), over the channels: (T,)."""
    out = np.zeros(block.shape[1], np.float32)
    _add_powers(block, out)
    return out


@kernel
def _add_powers(block: NDArray, out: NDArray) -> None:
    share = np.float32(1 / len(block))
    for start in range(0, len(out), CHUNK):
        total = out[start : start + CHUNK]
        for m in range(len(block)):
            row = block[m, start : start + CHUNK]
            for t in range(len(total)):
                total[t] += share * power(row[t])


def inner_products(rows: Sequence[NDArray], columns: Sequence[NDArray]) -> NDArray:
    """``sum(row * conj(column))`` for each pair of equally long streams."""
    rows, columns = ([np.ascontiguousarray(stream, np.complex64) for stream in side] for side in (rows, columns))
    sums = np.zeros((len(rows), len(columns)), complex)
    _inner_products(addresses_of(rows), addresses_of(columns), len(rows[0]), sums)
    return sums


@kernel
def _inner_products(rows: NDArray, columns: NDArray, size: int, sums: NDArray) -> None:
    for start in range(0, size, CHUNK):
        for i in range(0, len(rows), 3):
            for j in range(0, len(columns), 3):
                tile = square(three(rows, i, start), three(columns, j, start), min(CHUNK, size - start))
                for m in range(i, min(i + 3, len(rows))):
                    for n in range(j, min(j + 3, len(columns))):
                        sums[m, n] += tile[3 * (m - i) + n - j]


def subtract_mixtures(block: NDArray, weights: NDArray, parts: Sequence[NDArray]) -> None:
    """``block -= weights @ parts``, for contiguous complex64 rows."""
    _subtract_mixtures(
        addresses_of(block), np.array(weights, np.complex64, order="C"), addresses_of(parts), block.shape[1]
    )


@kernel
def _subtract_mixtures(rows: NDArray, weights: NDArray, parts: NDArray, size: int) -> None:
    zero, count = np.complex64(0), len(parts)
    for start in range(0, size, CHUNK):
        for m in range(len(rows)):
            row = three(rows, m, start)[0]
            for k in range(0, count, 3):
                x, y, z = three(parts, k, start)
                a = weights[m, k]
                b, c = weights[m, k + 1] if k + 1 < count else zero, weights[m, k + 2] if k + 2 < count else zero
                for t in range(min(CHUNK, size - start)):
                    row[t] -= a * x[t] + b * y[t] + c * z[t]
