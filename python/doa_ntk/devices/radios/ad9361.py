"""Plutos and the FMComms5: ``pluto://HOST,HOST,HOST?reference=internal`` and ``fmcomms5://HOST?reference=internal``."""

import contextlib
import math
import queue
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from ...array import check_channels
from ...errors import InputError, number
from ...status import Status
from ...stream.alignment import reference
from ...stream.alignment.aligner import Aligner, Piece
from ...stream.alignment.correction import compile_now
from ...stream.records import Chunk, Segment
from ...util.uris import query_options
from .base import Request
from .iio_unit import BYTES_PER_SAMPLE, TX_OFF_DB, Overflow, Unit, board_uris, library
from .live import LiveRadio, Settings

_RATE_HZ, _GAIN_DB, _LEVEL_DB = 1e6, 40.0, -30.0
_CLOCK_ERROR = 1e-4  # the most that the radios' clock is taken to lag the computer's
_MOST_BACKLOG_S = 1.5
_TIMING_S = 1.5
_NEEDS_REFERENCE = (
    "say how the receivers' phases are measured: add ?reference=internal once the first transmitter is cabled to every "
    "receiver, or code or noise for an external reference, or none for one board that you will realign by hand"
)


class Boards(LiveRadio):
    """Boards that share a clock, but not their start times or their oscillators' phases."""

    scheme: str
    chips: int

    def __init__(self, address: str, request: Request) -> None:
        hosts, _, query = address.partition("?")
        self.uris = named = board_uris(hosts)
        options = dict(query_options(query, (*reference.OPTIONS, "level")))
        kind = options.get("reference", "").lower()
        if not kind or (kind == "none" and len(named) > 1):
            raise InputError(_NEEDS_REFERENCE)
        self.reference = None if kind == "none" else reference.Reference.parse(options)
        self._level_db = number("level", options.get("level", _LEVEL_DB), -60, 0)
        self.sample_rate_hz = number("the sample rate in Hz", request.sample_rate_hz or _RATE_HZ, 521e3, 30.72e6)
        if request.frequency_hz is None:
            raise InputError("this radio needs a frequency")
        library()
        request = request._replace(gain_db=_GAIN_DB if request.gain_db is None else request.gain_db)
        super().__init__(f"{self.scheme}://{hosts}", check_channels(2 * self.chips * len(named)), request)
        self._phases_lost, self.aligns = False, self.reference is not None
        compile_now()

    def check(self, settings: Settings) -> None:
        number("an AD9361's frequency in Hz", settings.frequency_hz, 70e6, 6e9)
        number("an AD9361's gain in dB", settings.gain_db, -10, 73)

    def stream(self) -> None:
        units = [Unit(uri, self.chips) for uri in self.uris]
        self.connected = True
        applied = None
        while not self.closing.is_set():
            settings = self.wanted
            try:
                if settings != applied:
                    self.report("tuning")
                    self._phases_lost = self._proven is not None
                    self._configure(units, settings)
                    applied = settings
                self._receive(units, settings)
            except Overflow as error:
                self.dropped()
                self.report(f"overflow on {error}; aligning again", warn=True)

    def _configure(self, units: Sequence[Unit], settings: Settings) -> None:
        for unit in units:
            unit.configure(settings.frequency_hz or 0, settings.gain_db or 0, self.sample_rate_hz)

    def _receive(self, units: Sequence[Unit], settings: Settings) -> None:
        """Stream from one start of the buffers until the settings change."""
        rate_hz, each = self.sample_rate_hz, units[0].channels
        nothing = [np.empty(0, np.complex64)] * each
        origin_s, doubt_s, received, segment = math.inf, _MOST_BACKLOG_S, 0, Segment()
        with contextlib.ExitStack() as stack:
            for unit in units:
                stack.callback(unit.stop)
            self.aligner = aligner = self._make_aligner(units[0], settings)
            if aligner:
                stack.callback(aligner.close)
            started_s, arrivals = time.time(), stack.enter_context(_reading(units))
            while not self.closing.is_set() and settings == self.wanted:
                if not (arrival := arrivals()):
                    continue
                index, samples, arrived_s = arrival
                if time.time() > arrived_s + _MOST_BACKLOG_S:
                    raise Overflow("this computer")
                if index == 0:  # samples are no newer than their arrival, and the quickest arrivals are nearest
                    received += samples.shape[1]
                    origin_s = min(origin_s + _CLOCK_ERROR * samples.shape[1] / rate_hz, arrived_s - received / rate_hz)
                    self.latency_s = doubt_s = min(doubt_s, max(origin_s - started_s, 0))  # if every arrival was late
                if aligner:
                    pieces = aligner.push([*nothing * index, *samples, *nothing * (len(units) - index - 1)])
                    if aligner.problem and not (aligner.problem == "aligning" and "overflow" in self.health.state):
                        self.report(aligner.problem, warn=aligner.problem != "aligning")
                else:
                    pieces = [self._unaligned(samples, received)]
                for chunk, position in pieces:
                    segment = (chunk.segment or segment)._replace(
                        time_s=origin_s + position / rate_hz, frequency_hz=settings.frequency_hz or 0
                    )
                    self.deliver(chunk, segment, not chunk.segment, settings)

    def _make_aligner(self, first: Unit, settings: Settings) -> Aligner | None:
        if self.reference is None:
            return None
        turn = None
        if self.reference.kind == "internal":
            code = reference.code(reference.period(self.sample_rate_hz))
            first.load_reference(code, settings.frequency_hz or 0, self.sample_rate_hz)

            def turn(on: bool) -> None:
                first.set_level(self._level_db if on else TX_OFF_DB)

        return Aligner(self.channels, self.sample_rate_hz, self.reference, turn, patient=self._proven is not None)

    def _unaligned(self, samples: NDArray, received: int) -> Piece:
        if self._phases_lost:
            self.report("the phases have changed, and there is no reference to measure them")
        position = received - samples.shape[1]
        chunk = Chunk(samples, None if position else Segment(sample_rate_hz=self.sample_rate_hz))
        return Piece(chunk.faulty(Status.PHASES_UNKNOWN if self._phases_lost else Status.OK), position)

    def bottleneck(self) -> str:
        """Time the boards together and alone with nothing else to do, and say what limits their rate, if anything."""
        units = [Unit(uri, self.chips) for uri in self.uris]
        self._configure(units, self.wanted)

        def bytes_per_s(unit: Unit) -> float:
            with contextlib.ExitStack() as stack:
                stack.callback(unit.stop)
                unit.start()
                start_s, buffers = time.monotonic(), 0
                while time.monotonic() < start_s + _TIMING_S:
                    with contextlib.suppress(Overflow):
                        unit.read()
                    buffers += 1
                return buffers * unit.size * unit.channels * BYTES_PER_SAMPLE / (time.monotonic() - start_s)

        needed = self.channels * self.sample_rate_hz * BYTES_PER_SAMPLE
        with ThreadPoolExecutor(len(units)) as pool:
            together = sum(pool.map(bytes_per_s, units))
        if together > 0.95 * needed:
            return ""
        figures = f"carries {together / 1e6:.0f} MB/s of the {needed / 1e6:.0f} MB/s needed"
        advice = f"Lower the sample rate to {0.8 * self.sample_rate_hz * together / needed / 1e6:.2g} MS/s"
        for unit in units:
            if bytes_per_s(unit) < 0.95 * needed / len(units):
                return f"the link to {unit.uri} is the bottleneck: the rig {figures}. {advice}."
        return f"the link that the boards share is the bottleneck: it {figures}. {advice}, or use separate USB buses."


class Plutos(Boards):
    scheme, chips = "pluto", 1


class Fmcomms5(Boards):
    scheme, chips = "fmcomms5", 2


Arrival = tuple[int, NDArray, float]  # which unit, its samples, and when they came


@contextlib.contextmanager
def _reading(units: Sequence[Unit]) -> Iterator[Callable[[], Arrival | None]]:
    """Read every unit on a thread of its own. The first error from any of them voids all that is still queued."""
    arrivals: queue.SimpleQueue[Arrival] = queue.SimpleQueue()
    errors: list[Exception] = []
    done = threading.Event()

    def read(index: int, unit: Unit) -> None:
        try:
            unit.start()
            while not done.is_set():
                arrivals.put((index, unit.read(), time.time()))
        except Exception as error:
            errors.append(error)
            done.set()

    def following() -> Arrival | None:
        arrival = None
        with contextlib.suppress(queue.Empty):
            arrival = arrivals.get(timeout=0.05)
        if errors:
            raise errors[0]
        return arrival

    threads = [threading.Thread(target=read, args=pair, daemon=True) for pair in enumerate(units)]
    for thread in threads:
        thread.start()
    try:
        yield following
    finally:
        done.set()
        for thread in threads:
            thread.join()
