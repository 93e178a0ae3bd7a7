"""Finding bursts by their power, to the sample, so that each makes one frame of its own samples alone.

A signal that is always on raises no power above the floor. It shows in the covariance, and is cut into frames too.
Transmitters that take turns are told apart by their directions, and each slot makes a frame.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..dsp.covariance import MIN_SNAPSHOTS, Accumulator, covariances
from ..dsp.filters import mean_power
from ..dsp.handovers import edges
from .slots import Ending, SlotTracker

_CELLS = 16  # in a window
_WINDOW_S, _WINDOW_LIMITS = 0.002, (2**8, 2**14)
_MEMORY_WINDOWS = 4096  # the floor is the quietest of these, so a longer signal becomes the floor
_LONGEST_WINDOWS = 128  # a longer signal gives several frames
_SIGMAS = 5.0
_LEAST_RISE = 0.15
_FAR_STRONGER = 10.0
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
    """``share`` gives the share of independent samples up to any sample."""

    def __init__(self, channels: int, sample_rate_hz: float, share: Callable[[int], float]) -> None:
        self._size, self._share = window_size(sample_rate_hz), share
        self._slots = SlotTracker(channels, self._size, sample_rate_hz)
        self._handover: Ending | None = None  # that began the slot which is on
        self._free = 0  # the first sample after the slots that are in frames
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
        shares = [self._share((self._seen + 1 + index) * self._size) for index in range(count)]
        endings = self._slots.push(held[:, : count * self._size], shares)
        for index, (peak, usual) in enumerate(zip(cells.max(1).tolist(), cells.mean(1).tolist(), strict=True)):
            window = _Window(held, index * self._size, power[index])
            found += self._take(window, peak, usual, shares[index], endings.get(self._seen, ()))
        return found

    def flush(self) -> list[Burst]:
        """Whatever is in the windows so far."""
        if last := self._handover:
            end = self._edges(self._free, self._seen * self._size, last, last.row + 1, -1)[0]
            found = self._cut(self._free, end)
        else:
            found = self._burst() if self._on else self._steady()
        self._windows, self._on, self._handover = [], False, None
        return found

    def _take(self, window: _Window, peak: float, usual: float, share: float, endings: Sequence[Ending]) -> list[Burst]:
        former, self._floor = self._floor, self._lowest(usual)
        if peak > (limit := self._limit(share)) and not (self._on or self._coherent) and self._examine():
            limit = self._limit(share)
        loud = not peak <= limit
        if former > limit:  # what passed for the floor was a signal, and it has ended
            self._on, self._coherent = True, False
        elif loud and not (self._on or self._handover or any(each.successor for each in endings)):
            self._windows = self._windows[-1:]
        ended, self._on = self._on and not loud, self._on or loud
        self._windows.append(window)
        self._seen += 1
        found, in_slots = [], bool(self._handover)
        for ending in endings:
            if self._handover or ending.successor:
                found += self._slot(ending, share < 1)
                in_slots = True
        if in_slots:
            self._on, ended = loud, False
            self._windows = self._windows[(self._free - self.oldest) // self._size if self._handover else -1 :]
        return found + self.flush() if ended or len(self._windows) >= _LONGEST_WINDOWS else found

    def _slot(self, ending: Ending, filtered: bool) -> list[Burst]:
        """The frame of a run that has taken over from another, or hands over to one."""
        cell, row, start = self._slots.cell, ending.row, self._free
        if not self._handover:
            start = self._edges(ending.start - 2 * cell, ending.start + cell, ending, -1, row)[1]
        if ending.successor:
            end, free = self._edges(ending.end - cell, ending.successor + cell, ending, row, row + 1)
            # Each keeps clear of the other's ramp, and further from a filter's ringing if the other is far stronger.
            ratio = ending.beams.values[row + 1] / ending.beams.values[row]
            before, after = (cell if filtered and each > _FAR_STRONGER else cell // 4 for each in (ratio, 1 / ratio))
            end, free = min(end, free - before), max(free, end + after)
        else:
            end = free = self._edges(ending.end - cell, ending.end + cell, ending, row, -1)[0]
        found = self._cut(start, end)
        self._free, self._handover = free, ending if ending.successor else None
        return found

    def _edges(self, low: int, high: int, ending: Ending, leaving: int, coming: int) -> tuple[int, int]:
        """`edges` in a range of the stream, as far as the windows hold it."""
        low = max(low, self.oldest)
        if not (parts := list(self._parts(low, high))):
            return low, low
        end, start = edges(np.concatenate(parts, 1), ending.beams, leaving, coming)
        return low + end, low + start

    def _limit(self, share: float) -> float:
        """The loudest cell that the floor gives by chance. Noise averages over the channels, but a signal does not."""
        independent = share * self._size / _CELLS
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
        return self._cut(self.oldest, self._seen * self._size) if self._examine() else []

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
            return self._cut(self.oldest, self._seen * self._size)
        floor, cells = self._floor, power.reshape(-1, self._size // _CELLS).mean(1)
        level = max(np.median(cells[cells >= min(floor * (1 + self._rise), cells.max())]), 1.01 * floor)
        between = np.log(level / floor) / (1 / floor - 1 / level) if floor else 0.0  # where the two are equally likely
        gain = np.r_[0, np.cumsum(power - between, dtype=float)]
        end = int((gain - np.minimum.accumulate(gain)).argmax())
        start = int(gain[: end + 1].argmin())
        return self._cut(self.oldest + start, self.oldest + end)

    def _cut(self, start: int, end: int) -> list[Burst]:
        """The frame of a range of the stream, if enough of it is in no other."""
        start = max(start, self._free, self.oldest)
        if end - start < MIN_SNAPSHOTS:
            return []
        accumulator = Accumulator(len(self._held), end - start)
        return [Burst(start, end - start, made) for part in self._parts(start, end) for made in accumulator.push(part)]

    def _parts(self, start: int, end: int) -> Iterator[NDArray]:
        """The windows' samples in a range of the stream, where they lie."""
        before = self.oldest
        for _, run in groupby(self._windows, lambda window: id(window.block)):
            (block, first, _), *rest = run
            size = (1 + len(rest)) * self._size
            low, high = (first + min(max(edge - before, 0), size) for edge in (start, end))
            if low < high:
                yield block[:, low:high]
            before += size


def _coherence(covariance: NDArray) -> NDArray:
    """With a unit diagonal, so that unequal gains are no signal. A silent channel shares nothing."""
    scales = np.maximum(covariance.diagonal().real.astype(float), 1e-60) ** -0.5
    coherence = np.nan_to_num(covariance, nan=0, posinf=0, neginf=0) * np.outer(scales, scales)
    np.fill_diagonal(coherence, 1)
    return coherence
