"""The devices that an array is made of, each with a stream of its own, and reading them all at once."""

import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from numpy.typing import NDArray

from ...errors import InputError

_MOST_QUEUED_S = 1.0  # of each unit's samples. After that they wait in its own buffers


class Overflow(Exception):
    """Samples are missing, and nothing says where or how many. The text names where they were lost."""


class Unit(ABC):
    """One open device. Any method may raise OSError if it has gone.

    Attributes:
        name: its address, for messages.
        serial: empty if it gives none.
        capacity_s: the most that it, and its library, can hold back without an overflow.
    """

    name: str
    channels: int
    serial = ""
    capacity_s = 1.0

    @abstractmethod
    def configure(self, frequency_hz: float, gain_db: float, sample_rate_hz: float) -> None:
        """Called while it is stopped. Raises `InputError` if it refuses."""

    @abstractmethod
    def start(self) -> None:
        """Begin a stream that holds nothing from before. Called on the thread that will `read`."""

    @abstractmethod
    def read(self) -> NDArray:
        """The next complex64 samples, (channels, T), with a full scale of 1. Raises `Overflow`."""

    @abstractmethod
    def stop(self) -> None:
        """End the stream, if there is one."""

    @abstractmethod
    def close(self) -> None:
        """Release it, so that it can be opened again."""

    def attributes(self) -> dict[str, Any]:
        """What it says of itself, for a bug report."""
        return {}

    def __str__(self) -> str:
        return self.name + f" (serial {self.serial})" * bool(self.serial)


def in_order(units: Sequence[Unit], serials: Sequence[str]) -> list[Unit]:
    """The units that have these serial numbers, or their last few characters, whatever their addresses now are."""
    if not any(serials):
        return list(units)
    found = [[unit for unit in units if unit.serial.lower().endswith(serial.lower())] for serial in serials]
    ordered = [each[0] for each in found if len(each) == 1]
    if len(set(ordered)) != len(units):
        missing = [serial for serial, each in zip(serials, found, strict=True) if len(each) != 1] or serials
        raise InputError(
            f"cannot tell which device has the serial number {' or '.join(missing)}: "
            f"these answer: {', '.join(map(str, units))}"
        )
    return ordered


class Arrival(NamedTuple):
    unit: int
    samples: NDArray
    time_s: float  # monotonic


class Readers:
    """Reads every unit on a thread of its own. The first error from any of them voids all that is still queued."""

    def __init__(self, units: Sequence[Unit], sample_rate_hz: float) -> None:
        self._arrivals: deque[Arrival] = deque()
        self._queued, self._most = [0] * len(units), _MOST_QUEUED_S * sample_rate_hz
        self._changed, self._done = threading.Condition(), False
        self._error: Exception | None = None
        self._threads = [threading.Thread(target=self._read, args=pair, daemon=True) for pair in enumerate(units)]

    def take(self) -> Arrival | None:
        """The oldest arrival, after a brief wait at most."""
        with self._changed:
            self._changed.wait_for(lambda: self._arrivals or self._error, 0.05)
            if self._error:
                error, self._error = self._error, None
                raise error
            if not self._arrivals:
                return None
            arrival = self._arrivals.popleft()
            self._queued[arrival.unit] -= arrival.samples.shape[1]
            self._changed.notify_all()
        return arrival

    def _read(self, index: int, unit: Unit) -> None:
        try:
            unit.start()
            while not self._done:
                arrival = Arrival(index, unit.read(), time.monotonic())
                with self._changed:
                    self._arrivals.append(arrival)
                    self._queued[index] += arrival.samples.shape[1]
                    self._changed.notify_all()
                    self._changed.wait_for(lambda: self._done or self._queued[index] < self._most)
        except Exception as error:
            with self._changed:
                behind = isinstance(error, Overflow) and max(self._queued) > self._most / 2
                self._end(Overflow("this computer") if behind else error)

    def _end(self, error: Exception | None = None) -> None:
        self._error, self._done = self._error if self._done else error, True
        self._changed.notify_all()

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: Any) -> None:
        with self._changed:
            self._end()
        for thread in self._threads:
            thread.join()
