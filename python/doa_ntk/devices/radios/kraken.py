"""What both KrakenSDR servers share: addresses, limits, external downconverters, and when to ask for what."""

import math
import socket
import time
from abc import abstractmethod
from collections.abc import Collection
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError, number
from ...status import Status
from ...stream.records import Chunk, Fault, Segment
from ...util.uris import host_and_port, query_options
from .base import Request
from .heimdall import GAINS, SAMPLE_RATE_HZ, TUNER_RANGE_HZ, Garbled
from .live import LiveRadio, Settings

_STOCK_CHANNELS = 5
_RATES_HZ = (1e3, 1e7)  # beyond any decimation, and beyond the converters
# Heimdall looks at its phases every five minutes, and V2 then lets 10° pass. At 3° a minute on each channel, the
# bearings of a stock circle stray by up to 1° a minute, unseen.
_RECHECK_S = 90.0
_YIELD_S = 30.0  # to another program that takes the tuners a second time, so that two do not retune without end
# Heimdall turns and scales the samples, which hides their rails. Noise that has 0.5% of its samples on a rail has 1%
# outside the unit circle. The limit is 1 dB inside that, for the scaling.
_NEAR_RAIL, _CLIPPED_SHARE, _CELL = 0.9, 0.01, 1024
_TOO_HIGH = (
    "A stock KrakenSDR has 5 channels and stops at 1766 MHz. Above that, use the Wideband variant "
    "(kraken2://HOST?wideband=1), or a mixer on each antenna with one shared oscillator (?lo=HZ)."
)


class Tuning(NamedTuple):
    tuner_hz: int
    gains: tuple[int, ...]  # in tenths of a dB; negative for automatic

    def __str__(self) -> str:
        gain = "automatic gain" if self.gains[0] < 0 else f"{self.gains[0] / 10:g} dB"
        return f"{self.tuner_hz / 1e6:.9g} MHz and {gain}"


class Redo(IntEnum):
    """What a calibration must cover."""

    NOTHING = 0
    PHASES = 1
    LAGS = 2  # and then phases


class Kraken(LiveRadio):
    """``HOST[:PORT]?lo=HZ&timeout=S&recheck=S``, with control on the next port. ``lo`` is an external mixer's.

    Subclasses put each frame that the server calls good to `admit`. They report its calibrations to `calibrated`, and
    what becomes of an order to `taken`.
    """

    first_samples_s = 180.0  # upstream gives a start-up 60 s, and a retune and a slip may each take as long
    rate_fixed_by = "the configuration of the Kraken's server"
    range_hz = TUNER_RANGE_HZ
    patience_frames: int  #: good frames that may still come after an order
    recalibrates = True  #: whether the server can do so with its antennas on

    def __init__(self, scheme: str, address: str, request: Request, port: int, own: Collection[str] = ()) -> None:
        (self.host, self.port), query = host_and_port(address, port, "the Kraken")
        options = dict(query_options(query, ("lo", "timeout", "recheck", *own)))
        self.lo_hz = number("lo", options.get("lo", 0), 0, 1e12)
        self.timeout_s = number("timeout", options.get("timeout", 5), 0.1, 600)
        self._recheck_s = number("recheck", options.get("recheck", _RECHECK_S), 0, 1e9) or math.inf
        self.configure(options, request)
        self.sample_rate_hz, self._asked_rate_hz = SAMPLE_RATE_HZ, request.sample_rate_hz
        if self.lo_hz and request.frequency_hz is None:
            raise InputError(
                "with a mixer, give the frequency: the Kraken cannot tell which side of the oscillator it is"
            )
        self.ordered: Tuning | None = None
        self.redo = Redo.NOTHING
        self._due_s = -math.inf if self._recheck_s < math.inf else math.inf  # the phases may be of any age
        self._fresh = False  # whether it has calibrated since its last good frame
        self._before, self._waited = Tuning(0, ()), 0  # the last order
        self._ordered_for: Settings | None = None
        self._held: Settings | None = None  # the last settings that the server has been seen to take
        self._yield_until_s = -math.inf
        channels = request.channels or (request.array.channels if request.array else _STOCK_CHANNELS)
        super().__init__(f"{scheme}://{self.host}:{self.port}", channels, request, counts_drops=scheme == "kraken")

    def configure(self, options: dict[str, str], request: Request) -> None:
        """Read a subclass's own options."""

    @abstractmethod
    def slack_hz(self, tuner_hz: float) -> float:
        """How far from a frequency its frames may say that they are."""

    @abstractmethod
    def order(self, seen: Tuning, goal: Tuning, redo: Redo) -> Tuning:
        """Send whatever gets the server to ``goal``, calibrated. Returns what its frames will show."""

    def tuner_hz(self, settings: Settings) -> int | None:
        return None if settings.frequency_hz is None else round(abs(settings.frequency_hz - self.lo_hz))

    def check(self, settings: Settings) -> None:
        tuner_hz, (low, high) = self.tuner_hz(settings), self.range_hz
        if tuner_hz is not None and not low <= tuner_hz <= high:
            advice = _TOO_HIGH if tuner_hz > high == TUNER_RANGE_HZ[1] and not self.lo_hz else ""
            mixed = " after the mixer" if self.lo_hz else ""
            raise InputError(
                f"{tuner_hz / 1e6:g} MHz{mixed} is outside this Kraken's {low / 1e6:g} to {high / 1e6:g} MHz. {advice}"
            )
        if settings.gain_db is not None:
            number("a Kraken's gain in dB", settings.gain_db, 0, 50)

    def connect(self, port: int) -> socket.socket:
        connection = socket.create_connection((self.host, port), self.timeout_s)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection

    def check_frame(self, channels: int, sample_rate_hz: float) -> None:
        """Refuse a server that is set up for something else. Once it has been right, a wrong frame is only garbled."""
        kind = OSError if self._proven else InputError
        if channels != self.channels:
            stock = f" {_TOO_HIGH}" if channels == _STOCK_CHANNELS < self.channels else ""
            raise kind(f"wrong channel count: the Kraken has {channels} channels, not {self.channels}.{stock}")
        if not _RATES_HZ[0] <= sample_rate_hz <= _RATES_HZ[1]:
            raise Garbled(f"a frame claims a sample rate of {sample_rate_hz:g} Hz")
        if self._asked_rate_hz and not math.isclose(sample_rate_hz, self._asked_rate_hz, rel_tol=1e-3):
            raise kind(f"{self.name} samples at {sample_rate_hz:g} Hz, as its configuration says")

    def forget(self) -> None:
        """On a new connection: the server may have started again."""
        self.ordered = self._held = None
        self._fresh = False

    def taken(self, done: bool) -> None:
        """The server has begun on the order, so any other tuning from now on is another program's."""
        self.ordered, self._held = None if done else self.ordered, self._ordered_for

    def calibrated(self) -> None:
        """The server has just measured its phases."""
        self._fresh = True
        self.redo = Redo.NOTHING if self.redo == Redo.PHASES else self.redo

    def shows(self, seen: Tuning, goal: Tuning) -> bool:
        return seen.gains == goal.gains and abs(seen.tuner_hz - goal.tuner_hz) <= self.slack_hz(goal.tuner_hz)

    def admit(self, seen: Tuning, settings: Settings) -> bool:
        """Whether to use a frame that the server calls good. If not, ask for what is missing."""
        if self.ordered:
            self._await(seen, self.ordered)
            return False
        goal, now_s = self._goal(seen, settings), time.monotonic()
        if self._fresh:  # counted from here, so that no wait is too short to give samples
            self._fresh, self._due_s = False, now_s + self._recheck_s
        redo = max(self.redo, Redo(now_s > self._due_s)) if self.recalibrates else Redo.NOTHING
        if self.shows(seen, goal):
            self._held = settings
            if not redo:
                return True
        elif self._held == settings:
            self.report(f"another program has set it to {seen}; stop that program", warn=True)
            if now_s < self._yield_until_s:
                return False
            self._yield_until_s = now_s + _YIELD_S
        self.report("the Kraken is calibrating" if self.shows(seen, goal) else "tuning")
        self._before, self._ordered_for, self._waited = seen, settings, 0
        self.ordered = self.order(seen, goal, redo)
        self.redo = min(redo, Redo.PHASES)  # a slip that is still there will be seen again
        return False

    def _goal(self, seen: Tuning, settings: Settings) -> Tuning:
        gains = seen.gains
        if (gain_db := settings.gain_db) is not None:
            gains = (min(GAINS, key=lambda gain: abs(gain - 10 * gain_db)),) * self.channels
        return Tuning(self.tuner_hz(settings) or seen.tuner_hz, gains)

    def _await(self, seen: Tuning, ordered: Tuning) -> None:
        self._waited += 1
        if self._waited > self.patience_frames:
            self.ordered = None
            if self.shows(seen, ordered):
                self.report("it was asked to calibrate, and has not; asking again", warn=True)
            elif self._held != self._ordered_for:
                raise InputError(f"{self.name} acknowledged the new settings, but stays at {seen}")

    def pass_on(self, chunk: Chunk, segment: Segment, follows: bool, settings: Settings) -> None:
        """`deliver`, as the antennas received it: at their frequency, and not mirrored by a high-side oscillator."""
        if settings.frequency_hz is not None:
            segment = segment._replace(frequency_hz=settings.frequency_hz)
            if self.lo_hz > settings.frequency_hz:
                np.conjugate(chunk.samples, out=chunk.samples)
        if self.deliver(chunk._replace(faults=chunk.faults or _clipping(chunk.samples)), segment, follows, settings):
            self.redo = Redo.LAGS


def _clipping(samples: NDArray) -> tuple[Fault, ...]:
    if not samples.view(np.float32).max() > _NEAR_RAIL / math.sqrt(2):  # nearly always, and quick to see
        return ()
    size = samples.shape[1]
    with np.errstate(all="ignore"):
        counts = np.add.reduceat(abs(samples) > _NEAR_RAIL, np.arange(0, size, _CELL), 1, np.int32).max(0)
    edges = _CELL * np.flatnonzero(np.diff(counts > _CLIPPED_SHARE * _CELL, prepend=False, append=False))
    return tuple(Fault(start, min(end, size), Status.CLIPPING) for start, end in edges.reshape(-1, 2).tolist())
