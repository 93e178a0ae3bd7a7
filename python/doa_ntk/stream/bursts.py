"""Finding bursts by their power, to the sample, so that each makes one frame of its own samples alone.

A signal that is always on raises no power above the floor. It shows in the covariance, and is cut into frames too.
"""

import math
from collections import deque
from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..dsp.covariance import MIN_SNAPSHOTS, Accumulator, covariances
from ..dsp.filters import mean_power

_CELLS = 16  # in a window
_WINDOW_S, _WINDOW_LIMITS = 0.002, (2**8, 2**14)
_MEMORY_WINDOWS = 4096  # the floor is the quietest of these, so a longer signal becomes the floor
_LONGEST_WINDOWS = 128  # a longer signal gives several frames
_SIGMAS = 5.0
_LEAST_RISE = 0.15
_EXAMINED = 2**12  # samples, for a steady signal


class Burst(NamedTuple):
    start: int
    size: int
    covariance: NDArray  # (M, M)


class _Window(NamedTuple):
    block: NDArray  # the samples (M, T) that it is a part of, with its neighbours
    first: int
    power: NDArray


def window_size(sample_rate_hz: float) -> int:
    """Samples whose power is judged together."""
    wanted = 2**12 if math.isnan(sample_rate_hz) else 2 ** round(math.log2(_WINDOW_S * sample_rate_hz))
    return int(min(max(wanted, _WINDOW_LIMITS[0]), _WINDOW_LIMITS[1]))


class BurstFinder:
    """``size`` is the `window_size`, and ``share`` gives the share of independent samples up to any sample."""

    def __init__(self, channels: int, size: int, share: Callable[[int], float]) -> None:
        self._size, self._share = size, share
        self._rise, self._coherent = _LEAST_RISE, False  # whether the floor was a signal when it was last examined
        self._floors: deque[tuple[int, float]] = deque()  # rising, so the first is the least in memory
        self._held = np.empty((channels, 0), np.complex64)
        self._windows: list[_Window] = []  # that are in no frame yet
        self._seen, self._floor = 0, 0.0
        self._on = False  # whether those windows are a burst, from the quiet one before it

    @property
    def oldest(self) -> int:
        """The first sample that may yet be in a frame."""
        return (self._seen - len(self._windows)) * self._size

    def push(self, streams: Sequence[NDArray] | NDArray) -> list[Burst]:
        """Each burst that has ended."""
        before = self._held.shape[1]
        held = np.empty((len(self._held), before + len(streams[0])), np.complex64)
        held[:, :before] = self._held
        for row, stream in zip(held, streams, strict=True):
            row[before:] = stream
        count = held.shape[1] // self._size
        self._held = held[:, count * self._size :]
        power = mean_power(held)[: count * self._size].reshape(count, self._size)
        cells, found = power.reshape(count, _CELLS, self._size // _CELLS).mean(2), []
        for index, (peak, usual) in enumerate(zip(cells.max(1).tolist(), cells.mean(1).tolist(), strict=True)):
            found += self._take(_Window(held, index * self._size, power[index]), peak, usual)
        return found

    def flush(self) -> list[Burst]:
        """Whatever is in the windows so far."""
        found = self._burst() if self._on else self._steady()
        self._windows, self._on = [], False
        return found

    def _take(self, window: _Window, peak: float, usual: float) -> list[Burst]:
        former, self._floor = self._floor, self._lowest(usual)
        if peak > (limit := self._limit()) and not (self._on or self._coherent) and self._examine():
            limit = self._limit()
        loud = not peak <= limit
        if former > limit:  # what passed for the floor was a signal, and it has ended
            self._on, self._coherent = True, False
        elif loud and not self._on:
            self._windows = self._windows[-1:]
        ended, self._on = self._on and not loud, self._on or loud
        self._windows.append(window)
        self._seen += 1
        return self.flush() if ended or len(self._windows) >= _LONGEST_WINDOWS else []

    def _limit(self) -> float:
        """The loudest cell that the floor gives by chance. Noise averages over the channels, but a signal does not."""
        independent = self._share((self._seen + 1) * self._size) * self._size / _CELLS
        self._rise = max(_SIGMAS / (independent * (1 if self._coherent else len(self._held))) ** 0.5, _LEAST_RISE)
        return self._floor * (1 + 1.5 * self._rise)  # the quietest window is a little under the true floor

    def _lowest(self, level: float) -> float:
        floors = self._floors
        if level > 0:  # not silence or NaN
            while floors and floors[-1][1] >= level:
                floors.pop()
            floors.append((self._seen, level))
            if floors[0][0] < self._seen - _MEMORY_WINDOWS:
                floors.popleft()
        return floors[0][1] if floors else 0.0

    def _steady(self) -> list[Burst]:
        return [self._cut(0, len(self._windows) * self._size)] if self._examine() else []

    def _examine(self) -> bool:
        """Whether the windows hold a signal of about -3 dB or more on each element."""
        if not self._windows:
            return False
        examined = self._windows[:: max(len(self._windows) * self._size // _EXAMINED, 1)]
        samples = np.concatenate([block[:, first : first + self._size] for block, first, _ in examined], 1)
        values = np.linalg.eigvalsh(_coherence(covariances(samples, samples.shape[1])[0]))
        self._coherent = bool(values[-1] > (1 + len(values) / 2) * values[0])
        return self._coherent

    def _burst(self) -> list[Burst]:
        """The run of samples that is likeliest to be louder than the floor."""
        power = np.concatenate([window.power for window in self._windows])
        if not np.isfinite(power).all():
            return [self._cut(0, len(power))]
        floor, cells = self._floor, power.reshape(-1, self._size // _CELLS).mean(1)
        level = max(np.median(cells[cells >= min(floor * (1 + self._rise), cells.max())]), 1.01 * floor)
        between = np.log(level / floor) / (1 / floor - 1 / level) if floor else 0.0  # where the two are equally likely
        gain = np.r_[0, np.cumsum(power - between, dtype=float)]
        end = int((gain - np.minimum.accumulate(gain)).argmax())
        start = int(gain[: end + 1].argmin())
        return [self._cut(start, end)] if end - start >= MIN_SNAPSHOTS else []

    def _cut(self, start: int, end: int) -> Burst:
        """A range of the windows' samples, which are read where they lie."""
        accumulator, before, made = Accumulator(len(self._held), end - start), 0, []
        for _, run in groupby(self._windows, lambda window: id(window.block)):
            (block, first, _), *rest = run
            size = (1 + len(rest)) * self._size
            low, high = (first + min(max(edge - before, 0), size) for edge in (start, end))
            made += list(accumulator.push(block[:, low:high]))
            before += size
        return Burst(self.oldest + start, end - start, *made)


def _coherence(covariance: NDArray) -> NDArray:
    """With a unit diagonal, so that unequal gains are no signal. A silent channel shares nothing."""
    scales = np.maximum(covariance.diagonal().real.astype(float), 1e-60) ** -0.5
    coherence = np.nan_to_num(covariance, nan=0, posinf=0, neginf=0) * np.outer(scales, scales)
    np.fill_diagonal(coherence, 1)
    return coherence
