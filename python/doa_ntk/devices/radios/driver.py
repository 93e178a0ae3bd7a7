"""Running a radio for a while, under commands from any thread."""

import logging
import math
import queue
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from ...errors import InputError, number, whole
from ...stream.records import Chunk
from .base import Radio

log = logging.getLogger(__name__)

_PAUSED_WAIT_S = 0.05


class Driver:
    """Ends after ``seconds`` of signal or, on hardware, that long after the first sample.

    Commands are ``freq``, ``gain``, ``rate``, ``pause`` and ``end``; and ``known_deg`` with ``mark`` to begin a
    capture, until ``release``. They take effect at the next `read`.
    """

    def __init__(self, radio: Radio, seconds: float | None = None) -> None:
        self._radio, self._seconds = radio, math.inf if seconds is None else number("seconds", seconds, 0)
        self._left = math.inf if seconds is None or radio.live else round(self._seconds * radio.sample_rate_hz)
        self._rate_hz = radio.sample_rate_hz  # of the samples that are left
        self._deadline_s, self._mark, self._refusal = math.inf, 0, ""
        self._commands: queue.SimpleQueue[Mapping[str, Any]] = queue.SimpleQueue()
        self.ended = False  #: by command, so that not even the samples that have been read are wanted
        self.paused = False

    @property
    def refusal(self) -> str:
        """Why the last ``freq``, ``gain``, ``rate`` or ``pause`` was refused, at once or later by the hardware."""
        return self._refusal or self._radio.rejection

    def command(self, command: Mapping[str, Any]) -> None:
        self.ended |= "end" in command
        self._commands.put(command)

    def read(self) -> Chunk | None:
        while not self._commands.empty():
            self._obey(self._commands.get())
        if self.ended or self._left <= 0 or time.monotonic() > self._deadline_s:
            return None
        if self.paused:
            time.sleep(_PAUSED_WAIT_S)
            return Chunk(np.empty((self._radio.channels, 0), np.complex64))
        if not (chunk := self._radio.read()):
            return None
        if segment := chunk.segment:
            if self._left < math.inf and segment.sample_rate_hz != self._rate_hz:
                self._left = round(self._left * segment.sample_rate_hz / self._rate_hz)
                self._rate_hz = segment.sample_rate_hz
            chunk = chunk._replace(segment=segment._replace(mark=self._mark, length=min(segment.length, self._left)))
            if self._radio.live:
                self._deadline_s = min(self._deadline_s, time.monotonic() + self._seconds)
        chunk = chunk.cut(0, int(self._left)) if chunk.size > self._left else chunk
        self._left -= chunk.size
        return chunk

    def _obey(self, command: Mapping[str, Any]) -> None:
        """A command that this radio cannot follow is reported, and the stream goes on."""
        try:
            self._adjust(command)
            if "known_deg" in command:
                self._radio.expect(number("known_deg", command["known_deg"]))
                self._mark = whole("mark", command.get("mark", self._mark), 0)
            if "release" in command:
                self._radio.expect(None)
        except InputError as error:
            log.error("the radio cannot follow a command: %s", error)

    def _adjust(self, command: Mapping[str, Any]) -> None:
        radio = self._radio
        setters: dict[str, Callable[[Any], None]]
        setters = {"freq": radio.tune, "gain": radio.set_gain, "rate": radio.set_sample_rate, "pause": self._pause}
        try:
            for key, setter in setters.items():
                if key in command:
                    self._refusal = radio.rejection = ""
                    setter(command[key])
        except InputError as error:
            self._refusal = str(error)
            raise

    def _pause(self, paused: Any) -> None:
        if not (np.isscalar(paused) and paused in (True, False)):
            raise InputError(f"pause must be true or false, not {paused!r}")
        if paused and "pause" not in self._radio.tuning.adjustable:
            raise InputError("only a recording or the simulator can pause: a radio's signals go on")
        self.paused = bool(paused)
