"""Running a radio for a while, under commands from any thread."""

import logging
import math
import queue
import time
from collections.abc import Mapping
from typing import Any

from ...errors import InputError, number, whole
from ...stream.records import Chunk
from .base import Radio

log = logging.getLogger(__name__)


class Driver:
    """Ends after ``seconds`` of signal or, on hardware, that long after the first sample.

    Commands are ``freq``, ``gain`` and ``end``; and ``known_deg`` with ``mark`` to begin a capture, until ``release``.
    """

    def __init__(self, radio: Radio, seconds: float | None = None) -> None:
        self._radio, self._seconds = radio, math.inf if seconds is None else number("seconds", seconds, 0)
        self._left = math.inf if seconds is None or radio.live else round(self._seconds * radio.sample_rate_hz)
        self._deadline_s, self._mark = math.inf, 0
        self._commands: queue.SimpleQueue[Mapping[str, Any]] = queue.SimpleQueue()
        self.ended = False  #: by command, so that not even the samples that have been read are wanted

    def command(self, command: Mapping[str, Any]) -> None:
        self.ended |= "end" in command
        self._commands.put(command)

    def read(self) -> Chunk | None:
        while not self._commands.empty():
            self._obey(self._commands.get())
        if self.ended or self._left <= 0 or time.monotonic() > self._deadline_s or not (chunk := self._radio.read()):
            return None
        if segment := chunk.segment:
            chunk = chunk._replace(segment=segment._replace(mark=self._mark, length=min(segment.length, self._left)))
            if self._radio.live:
                self._deadline_s = min(self._deadline_s, time.monotonic() + self._seconds)
        chunk = chunk.cut(0, int(self._left)) if chunk.size > self._left else chunk
        self._left -= chunk.size
        return chunk

    def _obey(self, command: Mapping[str, Any]) -> None:
        """A command that this radio cannot follow is reported, and the stream goes on."""
        try:
            if "freq" in command:
                self._radio.tune(command["freq"])
            if "gain" in command:
                self._radio.set_gain(command["gain"])
            if "known_deg" in command:
                self._radio.expect(number("known_deg", command["known_deg"]))
                self._mark = whole("mark", command.get("mark", self._mark), 0)
            if "release" in command:
                self._radio.expect(None)
        except InputError as error:
            log.error("the radio cannot follow a command: %s", error)
