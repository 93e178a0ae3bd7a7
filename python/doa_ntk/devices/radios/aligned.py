"""Radios whose alignment is ours to do: units that share a clock, but not their start times or their phases."""

import contextlib
import logging
import math
import time
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from ...array import check_channels
from ...errors import InputError, number
from ...stream.alignment import reference
from ...stream.alignment.aligner import Aligner, Piece
from ...stream.alignment.correction import compile_now
from ...stream.records import Chunk, Segment
from .base import Request
from .live import LiveRadio, Settings
from .units import Overflow, Readers, Unit, in_order

log = logging.getLogger(__name__)

OPTIONS = (*reference.OPTIONS, "serials")
_CLOCK_ERROR = 1e-4  # the most that the radios' clock is taken to lag the computer's
_TIMING_S = 1.5
_BYTES_PER_SAMPLE = 4


class AlignedRadio(LiveRadio):
    """Subclasses write `connect` and `check`, and give a request that has a sample rate.

    Args:
        units: how many `connect` gives.
        options: the values of `OPTIONS`.
    """

    transmits = False  #: whether it can send the reference itself, which takes an `_aligner` of its own

    def __init__(self, name: str, channels: int, units: int, request: Request, options: Mapping[str, str]) -> None:
        kind = options.get("reference", "").lower()
        if not kind or (kind == "none" and units > 1) or (kind == "internal" and not self.transmits):
            internal = "internal once the first transmitter is cabled to every receiver, or " * self.transmits
            raise InputError(
                f"say how the receivers' phases are measured: add ?reference={internal}code or noise for an external "
                "reference, or none for one device that you will realign by hand"
            )
        if request.frequency_hz is None:
            raise InputError("this radio needs a frequency")
        self.reference = None if kind == "none" else reference.Reference.parse(options)
        super().__init__(name, check_channels(channels), request)
        self.aligns = self.reference is not None
        self.sample_rate_hz = self.wanted.sample_rate_hz or 0
        self._given_hz: dict[float, float] = {}  # the rate that the units gave, for each that they were asked for
        if kind == "code":
            self.rate_fixed_by = "the external code, which is sent at the receivers' rate"
        self.serials = [serial.strip() for serial in options["serials"].split(",")] if "serials" in options else []
        if self.serials and (len(self.serials) != units or not all(self.serials)):
            raise InputError(f"give a serial number for each of the {units} devices, as in serials=A,B")
        self.tap: Callable[[int, NDArray, float], None] | None = None  #: given each unit's samples, and their rate
        compile_now()

    @abstractmethod
    def connect(self) -> Iterable[Unit]:
        """Open the units, in the order of their channels. Yield them, so that a failure leaves none open."""

    def configure(self, units: Sequence[Unit], settings: Settings) -> None:
        asked_hz = settings.sample_rate_hz or 0
        for unit in units:
            unit.configure(settings.frequency_hz or 0, settings.gain_db or 0, asked_hz)
        self.sample_rate_hz = self._given_hz[asked_hz] = self.rate_given(units, asked_hz)

    def rate_given(self, units: Sequence[Unit], asked_hz: float) -> float:
        """The sample rate that the units have, once they are configured."""
        return asked_hz

    def rate_for(self, settings: Settings) -> float:
        asked_hz = settings.sample_rate_hz or 0
        return self._given_hz.get(asked_hz, asked_hz)

    def set_sample_rate(self, sample_rate_hz: float) -> None:
        if self.reference:
            self.reference.band(number("the sample rate in Hz", sample_rate_hz, 1))
        super().set_sample_rate(sample_rate_hz)

    @property
    def reference_source(self) -> str:
        """What sends the reference, if that is one of the units."""
        return ""

    def overflowed(self, units: Sequence[Unit]) -> None:
        """Make another overflow less likely, if anything can. The units are stopped."""

    def stream(self) -> None:
        with self._connected() as units:
            applied = None
            while not self.closing.is_set():
                self.tried = settings = self.wanted
                try:
                    if settings != applied:
                        self.report("tuning")
                        self.lose_phases()
                        self.configure(units, settings)
                        if applied is None:  # they take many round trips, which a retune need not wait for
                            self.attributes |= {unit.name: unit.attributes() for unit in units}
                        applied = settings
                    self._receive(units, settings)
                except Overflow as error:
                    self.dropped()
                    self.report(f"overflow on {error}; aligning again", warn=True)
                    self.overflowed(units)
                except InputError as error:
                    if applied == settings and self.reference_source:
                        raise InputError(f"{error}. It is {self.reference_source}") from None
                    raise

    @contextlib.contextmanager
    def _connected(self) -> Iterator[list[Unit]]:
        with contextlib.ExitStack() as stack:
            found = [stack.enter_context(contextlib.closing(unit)) for unit in self.connect()]
            self.connected, units = True, in_order(found, self.serials)
            if units != found:
                log.warning(
                    "the devices have changed places, and are used in this order: %s", ", ".join(map(str, units))
                )
            serials = [unit.serial for unit in units]
            self.serials = serials if all(serials) and len(set(serials)) == len(serials) else []
            yield units

    def _aligner(self, units: Sequence[Unit], settings: Settings) -> Aligner | None:
        if self.reference is None:
            return None
        return Aligner(self.channels, self.sample_rate_hz, self.reference, patient=self._proven is not None)

    def _receive(self, units: Sequence[Unit], settings: Settings) -> None:
        """Stream from one start of the units until the settings change."""
        rate_hz, firsts = self.sample_rate_hz, [0, *accumulate(unit.channels for unit in units)]
        with contextlib.ExitStack() as stack:
            for unit in units:
                stack.callback(unit.stop)
            self.aligner = aligner = self._aligner(units, settings)
            if aligner:
                stack.callback(aligner.close)
            timing, segment = _Timing(rate_hz, units[0].capacity_s), Segment()
            readers = stack.enter_context(Readers(units, rate_hz))
            while not self.closing.is_set() and settings == self.wanted:
                if not (arrival := readers.take()):
                    continue
                index, samples, arrived_s = arrival
                if self.tap:
                    self.tap(index, samples, rate_hz)
                position = timing.received
                if index == 0:
                    timing.note(samples.shape[1], arrived_s)
                    self.latency_s = timing.doubt_s
                if aligner:
                    streams: list[NDArray] = [np.empty(0, np.complex64)] * self.channels
                    streams[firsts[index] : firsts[index + 1]] = samples
                    pieces = aligner.push(streams)
                    if aligner.problem and not (aligner.problem == "aligning" and "overflow" in self.health.state):
                        self.report(aligner.problem, warn=aligner.problem != "aligning")
                else:
                    pieces = [Piece(Chunk(samples, None if position else Segment(sample_rate_hz=rate_hz)), position)]
                for chunk, position in pieces:
                    segment = (chunk.segment or segment)._replace(
                        time_s=timing.origin_s + position / rate_hz, frequency_hz=settings.frequency_hz or 0
                    )
                    self.deliver(chunk, segment, not chunk.segment, settings)

    def bottleneck(self) -> str:
        """Time the units together and alone with nothing else to do, and say what limits their rate, if anything."""
        with self._connected() as units, ThreadPoolExecutor(len(units)) as pool:
            self.configure(units, self.wanted)
            needed = self.channels * self.sample_rate_hz
            together = sum(pool.map(_samples_per_s, units))
            if together > 0.95 * needed:
                return ""
            figures = " of the ".join(f"{rate * _BYTES_PER_SAMPLE / 1e6:.0f} MB/s" for rate in (together, needed))
            advice = f"Lower the sample rate to {0.8 * self.sample_rate_hz * together / needed / 1e6:.2g} MS/s"
            for unit in units:
                if _samples_per_s(unit) < 0.95 * unit.channels * self.sample_rate_hz:
                    return f"the link to {unit.name} is the bottleneck: the rig carries {figures} needed. {advice}."
        return (
            f"the link that the boards share is the bottleneck: it carries {figures} needed. "
            f"{advice}, or use separate USB buses."
        )


class _Timing:
    """When a stream began, from when its samples arrive. None is newer than its arrival, or older than a full buffer.

    Attributes:
        origin_s: the monotonic time of its first sample, by the quickest arrivals.
        doubt_s: how much earlier that may be, if every arrival was late.
    """

    def __init__(self, sample_rate_hz: float, capacity_s: float) -> None:
        self._rate_hz, self._capacity_s, self._started_s = sample_rate_hz, capacity_s, time.monotonic()
        self.origin_s, self.doubt_s, self.received = math.inf, capacity_s, 0

    def note(self, size: int, arrived_s: float) -> None:
        self.received += size
        latest_s = arrived_s - self.received / self._rate_hz
        self.origin_s = min(self.origin_s + _CLOCK_ERROR * size / self._rate_hz, latest_s)
        self.origin_s = max(self.origin_s, latest_s - self._capacity_s)
        self.doubt_s = min(self.doubt_s, max(self.origin_s - self._started_s, 0))


def _samples_per_s(unit: Unit) -> float:
    """Of all its channels. A read that overflows has still crossed the link."""
    try:
        unit.start()
        start_s, total, size = time.monotonic(), 0, 0
        while time.monotonic() < start_s + _TIMING_S:
            with contextlib.suppress(Overflow):
                size = unit.read().size
            total += size
        return total / (time.monotonic() - start_s)
    finally:
        unit.stop()
