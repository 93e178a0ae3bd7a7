"""The protocol that every radio follows. Radios know nothing of GNU Radio."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from numpy.typing import NDArray

from ...array import Array
from ...errors import InputError, whole
from ...stream.framing import Segment


class Request(NamedTuple):
    """What the user asks of a radio. None leaves the choice to it."""

    channels: int | None = None
    array: Array | None = None  # only the simulator needs it
    frequency_hz: float | None = None
    sample_rate_hz: float | None = None
    pace: bool = True  # whether a simulator or a recording keeps to real time
    gain_db: float | None = None


class Chunk(NamedTuple):
    samples: NDArray  # (M, T) complex64, sample-aligned; T is zero when nothing has arrived
    segment: Segment | None = None  # set where these samples do not follow on from the last
    truth_deg: Sequence[float] | None = None  # where the sources are, if the radio knows


class Health(NamedTuple):
    state: str = "streaming"
    well: bool = True
    drops: int | None = 0  # times that samples were lost; None where the protocol hides that

    @property
    def drops_text(self) -> str:
        return "unknown" if self.drops is None else str(self.drops)

    def __str__(self) -> str:
        return f"{self.state}; drops: {self.drops_text}"


class Radio(ABC):
    """A source of M coherent streams. It is made from the rest of its URI and a `Request`, then opened."""

    channels: int
    sample_rate_hz: float
    live = False  #: whether it is hardware, whose time goes on without samples
    health = Health()

    def open(self) -> None:  # noqa: B027
        """Start to stream."""

    @abstractmethod
    def read(self) -> Chunk | None:
        """The next samples, after a brief wait at most; None at the end. The first chunk starts a segment."""

    def tune(self, frequency_hz: float) -> None:
        raise InputError(f"a {type(self).__name__.lower()} cannot be tuned")

    def set_gain(self, gain_db: float) -> None:
        raise InputError(f"a {type(self).__name__.lower()} has no gain to set")

    @abstractmethod
    def expect(self, angle_deg: float | None) -> None:
        """A known transmitter now stands at this angle, or no longer does: drop older samples and start a segment."""

    def close(self) -> None:  # noqa: B027
        """Release the radio."""

    def __enter__(self) -> Radio:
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


def host_and_port(address: str, port: int, what: str, lowest: int = 1) -> tuple[tuple[str, int], str]:
    """Split ``HOST[:PORT][?QUERY]``. There is no default host."""
    try:
        parts = urlsplit(f"//{address}")
        port = whole("the port", port if parts.port is None else parts.port, lowest, 65534)
    except ValueError as error:
        raise InputError(f"cannot read the address {address!r}: {error}") from None
    if not parts.hostname:
        raise InputError(f"name {what}'s host")
    return (parts.hostname, port), parts.query


def query_options(query: str, known: Collection[str]) -> list[tuple[str, str]]:
    """The ``key=value`` pairs after a URI's question mark."""
    pairs = [
        (key.strip().lower(), value) for key, value in parse_qsl(query.replace("+", "%2B"), keep_blank_values=True)
    ]
    for key, _ in pairs:
        if key not in known:
            raise InputError(f"there is no option {key!r}: choose from {', '.join(known)}")
    return pairs
