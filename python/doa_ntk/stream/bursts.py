"""Finding bursts by their power, to the sample, so that each makes one frame of its own samples alone."""

from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from ..dsp.covariance import MIN_SNAPSHOTS

_CELLS = 16  # in a window
_WINDOW_S, _WINDOW_LIMITS = 0.002, (2**8, 2**14)
_MEMORY_WINDOWS = 4096  # the noise floor is the quietest of these, so a longer signal becomes the floor
_LONGEST_WINDOWS = 128  # a longer burst gives several frames
_SIGMAS = 5.0
_LEAST_RISE = 0.15


class BurstFinder:
    """``bandwidth`` is the share of samples that are independent."""

    def __init__(self, channels: int, sample_rate_hz: float, bandwidth: float = 1.0) -> None:
        wanted = 2**12 if np.isnan(sample_rate_hz) else 2 ** round(np.log2(_WINDOW_S * sample_rate_hz))
        self._size = int(np.clip(wanted, *_WINDOW_LIMITS))
        self._rise = max(_SIGMAS / np.sqrt(channels * bandwidth * self._size / _CELLS), _LEAST_RISE)
        self._floors: deque[tuple[int, float]] = deque()  # rising, so the first is the least in memory
        self._held = np.empty((channels, 0), np.complex64)
        self._windows: list[tuple[NDArray, NDArray]] = []  # samples and power, from the quiet one before a burst
        self._seen = 0
        self._on = False

    def push(self, streams: Sequence[NDArray] | NDArray) -> Iterator[tuple[int, NDArray]]:
        """Each burst that has ended: its first sample's index, and its samples (M, T)."""
        held = np.concatenate([self._held, np.asarray(streams, np.complex64)], 1)
        count = held.shape[1] // self._size
        whole, self._held = held[:, : count * self._size], held[:, count * self._size :]
        power = (whole.real**2 + whole.imag**2).mean(0).reshape(count, self._size)
        cells = power.reshape(count, _CELLS, self._size // _CELLS).mean(2)
        for index, (peak, usual) in enumerate(zip(cells.max(1).tolist(), cells.mean(1).tolist(), strict=True)):
            floor = self._floor(usual)
            loud = not peak <= floor * (1 + 1.5 * self._rise)  # the quietest window is a little under the true floor
            self._windows.append((whole[:, index * self._size :][:, : self._size], power[index]))
            self._seen += 1
            if self._on and (not loud or len(self._windows) >= _LONGEST_WINDOWS):
                yield from self._burst(floor)
                self._windows = []
            self._windows = self._windows if loud else self._windows[-1:]
            self._on = loud and bool(self._windows)

    def _floor(self, level: float) -> float:
        floors = self._floors
        if level > 0:  # not silence or NaN
            while floors and floors[-1][1] >= level:
                floors.pop()
            floors.append((self._seen, level))
            if floors[0][0] < self._seen - _MEMORY_WINDOWS:
                floors.popleft()
        return floors[0][1] if floors else 0.0

    def _burst(self, floor: float) -> Iterator[tuple[int, NDArray]]:
        """The run of samples that is likeliest to be louder than the floor."""
        samples, power = (np.concatenate(parts, -1) for parts in zip(*self._windows, strict=True))
        first = (self._seen - len(self._windows)) * self._size
        if not np.isfinite(power).all():
            yield first, samples
            return
        cells = power.reshape(-1, self._size // _CELLS).mean(1)
        level = max(np.median(cells[cells >= min(floor * (1 + self._rise), cells.max())]), 1.01 * floor)
        between = np.log(level / floor) / (1 / floor - 1 / level) if floor else 0.0  # where the two are equally likely
        gain = np.r_[0, np.cumsum(power - between, dtype=float)]
        end = int((gain - np.minimum.accumulate(gain)).argmax())
        start = int(gain[: end + 1].argmin())
        if end - start >= MIN_SNAPSHOTS:
            yield first + start, samples[:, start:end]
