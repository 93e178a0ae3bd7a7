"""What real radios share: a thread that keeps them streaming, through breaks, retunes and lost connections."""

import json
import logging
import math
import secrets
import threading
import time
from abc import abstractmethod
from collections import deque
from typing import Any, NamedTuple

import numpy as np

from ...array import check_frequency
from ...dsp.dc import remove_dc
from ...errors import InputError, number
from ...radio_state import RadioState
from ...status import Status
from ...stream.alignment.aligner import Aligner
from ...stream.integrity import Integrity, compile_now
from ...stream.records import Chunk, Segment
from .base import Health, Radio, Request, Tuning

log = logging.getLogger(__name__)

_READ_WAIT_S = 0.3
_QUEUE_S = 2.0  # of samples, for a reader that falls behind
_FIRST_CONTACT_S = 2.0  # a radio that has never answered is an error after this long, not something to wait for
_BACK_OFF_S = (0.1, 5.0)
_SETTLE_S = 0.05
_CLOCK_STEP_S = 0.1  # a change of the wall clock that is no mere slewing


class Settings(NamedTuple):
    frequency_hz: float | None  # None leaves a setting as the radio has it
    gain_db: float | None
    sample_rate_hz: float | None


class LiveRadio(Radio):
    """Subclasses write `stream`, and `check` for their limits. ``name`` stands for the radio in messages."""

    live = aligns = True
    unreachable_advice = "Check its address, cable and power."
    rate_fixed_by = ""  #: what keeps its sample rate from changing, if anything
    first_samples_s = 60.0  #: how long the first usable samples may take
    close_wait_s = 1.2  #: how long `close` waits for `stream` to return

    def __init__(self, name: str, channels: int, request: Request, counts_drops: bool = True) -> None:
        self.name, self.channels, self.request = name, channels, request
        self.health = Health("connecting", False, 0 if counts_drops else None)
        self.closing = self._newest_closing = threading.Event()  # the running thread's, and the last one opened's
        self.attributes: dict[str, Any] = {}  #: what the hardware says of itself, for a bug report
        self.serials: list[str] = []  #: of its devices, in the order of their channels
        self._phase_epoch, self._unix_offset_s = "", math.nan
        self.wanted = self._checked(Settings(request.frequency_hz, request.gain_db, request.sample_rate_hz))
        self.connected = False  #: whether it has ever answered
        self.latency_s = 0.0  #: how much older than their time stamps samples may be
        self._proven: Settings | None = None  # the last settings that gave samples
        self.tried: Settings | None = None  #: those that `stream` is acting on, if ``wanted`` may have moved on
        self._heard_hz = math.nan  # the frequency of the last samples
        self._ready = threading.Condition()
        self._queue: deque[tuple[Chunk, Segment, float]] = deque()
        self._queued_s, self._not_before_s, self._opened_s = 0.0, 0.0, 0.0
        self._last: Segment | None = None
        self._skipped = True
        self._integrity = Integrity(channels, mends=True)
        self._error: Exception | None = None
        self.aligner: Aligner | None = None  #: if the alignment is ours to do
        self._thread: threading.Thread | None = None
        compile_now()

    @abstractmethod
    def check(self, settings: Settings) -> None:
        """Raise InputError if the radio cannot have these settings."""

    @abstractmethod
    def stream(self) -> None:
        """Connect and `deliver` samples, following ``wanted``, until ``closing``. An OSError means try again."""

    def bottleneck(self) -> str:
        """While closed, find what keeps the radio from its sample rate, if that can be measured."""
        return ""

    def _checked(self, settings: Settings) -> Settings:
        frequency_hz, gain_db, rate_hz = settings
        settings = Settings(
            None if frequency_hz is None else check_frequency(frequency_hz),
            None if gain_db is None else number("the gain in dB", gain_db),
            None if rate_hz is None else number("the sample rate in Hz", rate_hz),
        )
        self.check(settings)
        return settings

    @property
    def tuning(self) -> Tuning:
        wanted = self.wanted
        return Tuning(
            wanted.frequency_hz or self._heard_hz,
            math.nan if wanted.gain_db is None else wanted.gain_db,
            self.rate_for(wanted),
            ("freq", "gain") if self.rate_fixed_by else ("freq", "gain", "rate"),
        )

    def rate_for(self, settings: Settings) -> float:
        """The sample rate that these settings give, as far as is known."""
        return self.sample_rate_hz if self._proven else settings.sample_rate_hz or math.nan

    def tune(self, frequency_hz: float) -> None:
        self.wanted = self._checked(self.wanted._replace(frequency_hz=frequency_hz))

    def check_tuning(self, frequency_hz: float) -> None:
        self._checked(self.wanted._replace(frequency_hz=frequency_hz))

    def set_gain(self, gain_db: float) -> None:
        self.wanted = self._checked(self.wanted._replace(gain_db=gain_db))

    def set_sample_rate(self, sample_rate_hz: float) -> None:
        if self.rate_fixed_by:
            self._keep("sample_rate_hz", sample_rate_hz, f"the sample rate is fixed by {self.rate_fixed_by}")
        elif number("the sample rate in Hz", sample_rate_hz) != self.tuning.sample_rate_hz:
            self.wanted = self._checked(self.wanted._replace(sample_rate_hz=sample_rate_hz))

    def expect(self, angle_deg: float | None) -> None:
        self._not_before_s, self._skipped = time.monotonic() + self.latency_s + _SETTLE_S, True

    def lose_phases(self) -> None:
        """The receivers are about to get new phases. That matters unless the radio `aligns`."""
        self._phase_epoch = "" if self.aligns else secrets.token_hex(6)

    def open(self) -> None:
        self._newest_closing.set()
        self._newest_closing, self._not_before_s = threading.Event(), time.monotonic() if self._thread else 0.0
        self._error, self._skipped, self._opened_s = None, True, time.monotonic()
        self._thread = threading.Thread(target=self._run, args=(self._thread, self._newest_closing), daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._newest_closing.set()
        if self._thread:
            self._thread.join(self.close_wait_s)
            if self._thread.is_alive() and self.aligner:  # it has stalled, perhaps with the reference on
                self.aligner.switch_off()

    def read(self) -> Chunk:
        deadline = time.monotonic() + _READ_WAIT_S
        with self._ready:
            while self._ready.wait_for(lambda: self._queue or self._error, max(deadline - time.monotonic(), 0)):
                if not self._queue and self._error:
                    raise self._error
                chunk, segment, steady_s = self._queue.popleft()
                self._queued_s -= chunk.size / segment.sample_rate_hz
                if steady_s >= self._not_before_s:
                    skipped, self._skipped = self._skipped, False
                    return chunk._replace(segment=segment) if skipped else chunk
        if self._proven is None and time.monotonic() > self._opened_s + self.first_samples_s:
            raise InputError(f"{self.name} gave no usable samples: {self.health.state}. Try doa-ntk doctor --radio.")
        return Chunk(np.empty((self.channels, 0), np.complex64))

    def report(self, state: str, well: bool = False, warn: bool = False) -> None:
        if state != self.health.state:
            log.log(logging.WARNING if warn else logging.INFO, "%s: %s", self.name, state)
        self.health = self.health._replace(state=state, well=well)

    def dropped(self, count: int = 1) -> None:
        if self.health.drops is not None:
            self.health = self.health._replace(drops=self.health.drops + count)

    def deliver(self, chunk: Chunk, segment: Segment, follows: bool, settings: Settings) -> str:
        """Queue samples. ``segment`` describes the first of them, and ``follows`` says that none are missing before it.

        Its time is `time.monotonic`'s, and becomes Unix time here. A step of the wall clock starts a segment.
        Unless an `Aligner` has done so, they are inspected and lose their DC. Returns the channels that have slipped,
        if any, for the radio to mend.
        """
        described: dict[str, Any] = {
            "radio": self.name,
            "sample_rate_hz": segment.sample_rate_hz,
            "gain_db": settings.gain_db,
        }
        described |= RadioState(self.aligns, self._phase_epoch, tuple(self.serials))._asdict()
        steady_s, segment = segment.time_s, segment._replace(time_s=0.0, settings=json.dumps(described))
        offset_s = time.time() - time.monotonic()
        follows = follows and self._last == segment and abs(offset_s - self._unix_offset_s) < _CLOCK_STEP_S
        self._last, self._proven, self._unix_offset_s = segment, settings, offset_s
        segment = segment._replace(time_s=steady_s + offset_s)
        self.sample_rate_hz, self._heard_hz = segment.sample_rate_hz, segment.frequency_hz
        chunk = self._integrity.push(chunk._replace(segment=None if follows else segment))
        if not segment.inspected:
            remove_dc(chunk.samples)
        with self._ready:
            if self._queued_s > _QUEUE_S and len(self._queue) > 2:
                self._queue.clear()
                self._queued_s, self._skipped = 0.0, True
                self.dropped()
            self._queue.append((chunk, segment._replace(inspected=True), steady_s))
            self._queued_s += chunk.size / segment.sample_rate_hz
            self._ready.notify()
        if chunk.slip:
            self.report(f"sample slip: {chunk.slip}", warn=True)
        elif all(fault.status == Status.CLIPPING for fault in chunk.faults):
            self.report("streaming", well=True)
        return chunk.slip

    def _run(self, former: threading.Thread | None, closing: threading.Event) -> None:
        if former:  # it may have stalled, and outlived its `close`
            former.join()
        self.closing, self._last = closing, None
        try:
            self._retry()
        except Exception as error:
            with self._ready:
                self._error = error if closing is self._newest_closing else None
                self._ready.notify()

    def _retry(self) -> None:
        wait_s = _BACK_OFF_S[0]
        while not self.closing.is_set():
            self.tried = None
            try:
                self.stream()
            except InputError as error:
                tried = self.tried or self.wanted
                if self._proven in (None, tried):
                    raise
                log.error("%s: %s. Going back to the last settings.", self.name, error)
                if self.wanted == tried:  # or else the user has asked for others meanwhile
                    self.rejection, self.wanted = str(error), self._proven or tried
            except OSError as error:
                cause = error.strerror or str(error) or type(error).__name__
                if not self.connected and time.monotonic() > self._opened_s + _FIRST_CONTACT_S:
                    raise InputError(f"cannot reach {self.name}: {cause}. {self.unreachable_advice}") from None
                if self._last is not None:  # it was streaming
                    wait_s = _BACK_OFF_S[0]
                    self.dropped()
                if self.connected and not self.closing.is_set():
                    self.report(f"radio lost ({cause}); retrying", warn=True)
                self.closing.wait(wait_s)
                wait_s = min(2 * wait_s, _BACK_OFF_S[1]) if self.connected else wait_s
            self._last = None
