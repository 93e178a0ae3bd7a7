"""Coherent Source: any radio as M sample-aligned streams."""

import logging
import math
import queue
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..array import Array
from ..errors import InputError, number, whole
from ..radios import make_radio
from ..radios.base import Request
from .base import BUFFER_SAMPLES, WORK_DONE, Block, Message
from .tags import stretch_tags

log = logging.getLogger(__name__)


class CoherentSource(Block):
    """Streams from the radio that a URI names.

    Outputs:
        M complex streams, tagged with time, rate and frequency at the start and after every break.
        ``truth``: where the simulator's sources are.

    Inputs:
        ``command``: ``freq`` retunes; ``end`` ends; ``known_deg`` and ``mark`` begin a capture, until ``release``.

    Args:
        radio: ``sim:``, or the path of a SigMF recording.
        channels: checked against the radio's, if given.
        array: the simulator's array.
        frequency_hz, sample_rate_hz: None leaves them to the radio.
        pace: keep a simulator or a recording to real time.
        seconds: end after this much signal.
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
    ) -> None:
        request = Request(channels, Array.parse(array) if array else None, frequency_hz, sample_rate_hz, pace)
        device = make_radio(radio, request)
        if channels not in (None, device.channels):
            raise InputError(f"wrong channel count: {radio} has {device.channels} channels, not {channels}")
        super().__init__("Coherent Source", None, [np.complex64] * device.channels, BUFFER_SAMPLES)
        self.radio, self.channels = device, device.channels
        self._limit = math.inf if seconds is None else round(number("seconds", seconds, 0) * device.sample_rate_hz)
        self._held = np.empty((self.channels, 0), np.complex64)
        self._mark = 0
        self._commands: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self.listen("command", self._commands.put)
        self.offer("truth")

    def set_frequency_hz(self, frequency_hz: float) -> None:
        self._commands.put({"freq": frequency_hz})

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
        written = self.nitems_written(0)
        if written >= self._limit:
            return WORK_DONE
        if not self._held.shape[1]:
            chunk = self.radio.read()
            if chunk is None:
                return WORK_DONE
            self._held = chunk.samples
            if chunk.stretch:
                for key, value in stretch_tags(chunk.stretch._replace(mark=self._mark)):
                    for port in range(self.channels):
                        self.add_item_tag(port, written, key, value)
            if chunk.truth_deg is not None and self.heard("truth"):
                self.send("truth", {"angles_deg": np.array(chunk.truth_deg, float)})
        size = int(min(len(outputs[0]), self._held.shape[1], self._limit - written))
        for output, samples in zip(outputs, self._held, strict=True):
            output[:size] = samples[:size]
        self._held = self._held[:, size:]
        return size

    def _obey(self, command: Message) -> None:
        """A command that this radio cannot follow is reported, and the stream goes on."""
        try:
            if "freq" in command:
                self.radio.tune(command["freq"])
            if "known_deg" in command:
                self.radio.expect(number("known_deg", command["known_deg"]))
                self._mark = whole("mark", command.get("mark", self._mark), 0)
            if "release" in command:
                self.radio.expect(None)
        except InputError as error:
            log.error("Coherent Source: %s", error)
