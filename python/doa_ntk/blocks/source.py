"""Coherent Source: any radio as M sample-aligned streams."""

import logging
import math
import queue
import time
from collections.abc import Sequence

from numpy.typing import NDArray

from ..array import Array
from ..devices.radios import make_radio
from ..devices.radios.base import Request
from ..errors import InputError, number, whole
from .base import WORK_DONE
from .gateway import Message
from .samples import SampleBlock

log = logging.getLogger(__name__)


class CoherentSource(SampleBlock):
    """Streams from the radio that a URI names.

    Outputs:
        M complex streams, tagged with time, rate and frequency at the start and after every break.
        ``status``: the radio's state and drops, and where the simulator's sources are.

    Inputs:
        ``command``: ``freq``, ``gain`` or ``end``. ``known_deg`` and ``mark`` begin a capture, until ``release``.

    Args:
        radio: a URI such as ``sim:``, ``kraken://HOST`` or ``pluto://HOST?reference=internal``, or a SigMF file.
        channels: checked against the radio's, if given.
        array: the simulator's array.
        frequency_hz, sample_rate_hz, gain_db: None leaves them to the radio.
        pace: keep a simulator or a recording to real time.
        seconds: end after this much signal or, on hardware, this long after the first sample.
        interleaved: one output, a vector a sample, so that the wiring suits any channel count.
    """

    def __init__(
        self,
        radio: str = "sim:",
        channels: int | None = None,
        array: Array | str | None = None,
        frequency_hz: float | None = None,
        sample_rate_hz: float | None = None,
        pace: bool = True,
        seconds: float | None = None,
        gain_db: float | None = None,
        interleaved: bool = False,
    ) -> None:
        request = Request(
            channels, Array.parse(array) if array else None, frequency_hz, sample_rate_hz or None, pace, gain_db
        )
        device = make_radio(radio, request)
        if channels not in (None, device.channels):
            raise InputError(f"wrong channel count: {radio} has {device.channels} channels, not {channels}")
        super().__init__("Coherent Source", None, device.channels, interleaved)
        self.radio = device
        self._seconds = math.inf if seconds is None else number("seconds", seconds, 0)
        self._limit = math.inf if seconds is None or device.live else round(self._seconds * device.sample_rate_hz)
        self._deadline_s, self._mark = math.inf, 0
        self._commands: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self.listen("command", self._commands.put)

    def set_frequency_hz(self, frequency_hz: float) -> None:
        self._commands.put({"freq": frequency_hz})

    def set_gain_db(self, gain_db: float | None) -> None:
        if gain_db is not None:
            self._commands.put({"gain": gain_db})

    def begin(self) -> None:
        self.radio.open()

    def end(self) -> None:
        self.radio.close()

    def process(self, inputs: Sequence[NDArray], outputs: Sequence[NDArray]) -> int:
        while not self._commands.empty():
            command = self._commands.get()
            if "end" in command:
                return WORK_DONE
            self._obey(command)
        left = self._limit - self.nitems_written(0)
        if left <= 0 or (not self.holding and time.monotonic() > self._deadline_s):
            return WORK_DONE
        if not self.holding:
            chunk = self.radio.read()
            if chunk is None:
                return WORK_DONE
            if chunk.segment:
                chunk = chunk._replace(segment=chunk.segment._replace(mark=self._mark))
                if self.radio.live:
                    self._deadline_s = min(self._deadline_s, time.monotonic() + self._seconds)
            self.hold(chunk)
            self.report(self.radio.health, chunk.truth_deg)
        return self.emit(outputs, left)

    def _obey(self, command: Message) -> None:
        """A command that this radio cannot follow is reported, and the stream goes on."""
        try:
            if "freq" in command:
                self.radio.tune(command["freq"])
            if "gain" in command:
                self.radio.set_gain(command["gain"])
            if "known_deg" in command:
                self.radio.expect(number("known_deg", command["known_deg"]))
                self._mark = whole("mark", command.get("mark", self._mark), 0)
            if "release" in command:
                self.radio.expect(None)
        except InputError as error:
            log.error("Coherent Source: %s", error)
