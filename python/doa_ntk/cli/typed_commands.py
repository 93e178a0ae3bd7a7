"""Realigning a running ``live`` that has no window: commands on standard input, and outcomes on standard error."""

from __future__ import annotations

import contextlib
import os
import signal
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..errors import InputError, whole
from ..util.typed import degrees
from . import terminal

if TYPE_CHECKING:
    from ..blocks import Estimator

USAGE = "Put a transmitter at a known angle and type realign ANGLE; then move it and type check ANGLE."


class TypedCommands:
    """A line is ``realign`` or ``check``, an angle, and perhaps the number of a channel, from 0."""

    def __init__(self, estimators: Sequence[Estimator]) -> None:
        self._estimators = estimators
        self._notices = [estimator.finder.notice for estimator in estimators]

    def listen(self) -> None:
        signal.signal(signal.SIGTTIN, signal.SIG_IGN)  # or a job in the background would be stopped for reading
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self) -> None:
        # With no buffer, whose lock would still be held when the program ends.
        with contextlib.suppress(OSError), os.fdopen(os.dup(0), "rb", 0) as lines:
            while line := lines.readline(256):
                try:
                    self._obey(line.decode(errors="replace").lower().split())
                except InputError as error:
                    terminal.say(f"That will not do: {error}. {USAGE}")

    def _obey(self, words: list[str]) -> None:
        if not words:
            return
        if words[0] not in ("realign", "check") or len(words) not in (2, 3):
            raise InputError("there is no such command")
        channel = whole("the channel", words[2] if len(words) > 2 else 0, 0, len(self._estimators) - 1)
        self._estimators[channel].post({f"{words[0]}_deg": degrees("the angle", words[1]), "channel": channel})

    def follow(self, channel: int) -> None:
        """After each of a channel's batches: say what is new, and pass on its capture, as a display would."""
        finder = self._estimators[channel].finder
        if finder.notice != self._notices[channel]:
            self._notices[channel] = finder.notice
            if finder.news:
                terminal.say(finder.news)
        if command := finder.take_shared():
            for estimator in self._estimators:
                estimator.post(command)
