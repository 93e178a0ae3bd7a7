"""The protocol that every radio follows. Radios know nothing of GNU Radio."""

from __future__ import annotations

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

from ...array import Array
from ...errors import InputError, number
from ...stream.records import Chunk


class Request(NamedTuple):
    """What the user asks of a radio. None leaves the choice to it."""

    channels: int | None = None
    array: Array | None = None  # only the simulator needs it
    frequency_hz: float | None = None
    sample_rate_hz: float | None = None
    pace: bool = True  # whether a simulator or a recording keeps to real time
    gain_db: float | None = None
    keep_dc: bool = False  # of a recording


class Health(NamedTuple):
    state: str = "streaming"
    well: bool = True
    drops: int | None = 0  # times that samples were lost; None where the protocol hides that

    @property
    def drops_text(self) -> str:
        return "unknown" if self.drops is None else str(self.drops)

    def __str__(self) -> str:
        return f"{self.state}; drops: {self.drops_text}"


class Tuning(NamedTuple):
    """What a radio is set to, or has been asked for and has accepted. NaN if that is unknown, or it has none."""

    frequency_hz: float = math.nan
    gain_db: float = math.nan
    sample_rate_hz: float = math.nan
    adjustable: tuple[str, ...] = ()  # those of the commands freq, gain, rate and pause that it can follow


class Radio(ABC):
    """A source of M coherent streams. It is made from the rest of its URI and a `Request`, then opened.

    To ask for a value that it has already is no error, and no break in the stream.
    """

    channels: int
    sample_rate_hz: float
    live = False  #: whether it is hardware, whose time goes on without samples
    aligns = False  #: whether it measures its receivers' phases, so that they are the same from day to day
    health = Health()
    request = Request()  #: what it was made with
    rejection = ""  #: why it has gone back from settings that it had accepted

    @property
    @abstractmethod
    def tuning(self) -> Tuning:
        """Any thread may read this."""

    def open(self) -> None:  # noqa: B027
        """Start to stream."""

    @abstractmethod
    def read(self) -> Chunk | None:
        """The next samples, after a brief wait at most; None at the end. The first chunk starts a segment."""

    def __iter__(self) -> Iterator[Chunk]:
        return iter(self.read, None)

    def tune(self, frequency_hz: float) -> None:
        self._keep("frequency_hz", frequency_hz, f"a {type(self).__name__.lower()} cannot be tuned")

    def check_tuning(self, frequency_hz: float) -> None:  # noqa: B027
        """Raise if `tune` is sure to refuse this frequency. Any thread may ask."""

    def set_gain(self, gain_db: float) -> None:
        self._keep("gain_db", gain_db, f"a {type(self).__name__.lower()} has no gain to set")

    def set_sample_rate(self, sample_rate_hz: float) -> None:
        self._keep("sample_rate_hz", sample_rate_hz, f"a {type(self).__name__.lower()} has one sample rate")

    def _keep(self, setting: str, value: float, cause: str) -> None:
        """Refuse to change a setting. What the radio was made with is no change, though it may have had no effect."""
        if number(setting, value) not in (getattr(self.tuning, setting), getattr(self.request, setting)):
            raise InputError(cause)

    @abstractmethod
    def expect(self, angle_deg: float | None) -> None:
        """A known transmitter now stands at this angle, or no longer does: drop older samples and start a segment."""

    def close(self) -> None:  # noqa: B027
        """Release the radio."""

    def __enter__(self) -> Self:
        self.open()
        return self

    def __exit__(self, *_: Any) -> None:
        self.close()


class Pacer:
    """Holds made-up samples back until a real radio would have delivered them."""

    _MOST_LAG_S = 0.25  # after a longer hold-up, carry on from now instead of racing to catch up

    def __init__(self) -> None:
        self._due = -float("inf")

    def wait(self, duration_s: float) -> None:
        now = time.monotonic()
        self._due = (self._due if self._due > now - self._MOST_LAG_S else now) + duration_s
        time.sleep(max(self._due - now, 0))


def paced_size(sample_rate_hz: float) -> int:
    """Samples to make or read at a time in real time: 10 ms of them."""
    return min(max(int(sample_rate_hz / 100), 1), 2**17)
