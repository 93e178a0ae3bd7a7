"""A KrakenSDR through Heimdall V2: ``kraken2://HOST[:8091]``. Its frames are not numbered, so drops go unseen."""

import json
import time
from typing import Any

import numpy as np

from ...errors import InputError
from ...stream.records import Chunk, Segment
from . import heimdall
from .base import Request
from .heimdall import SAMPLE_RATE_HZ, receive
from .kraken import Kraken
from .live import Settings

_OBEY_S = 15.0  # for frames to show the settings that were acknowledged
_MEND_S = 1.0
_GAIN_SLACK_DB = 2.5  # the tuner takes its nearest step
_MAX_LINE_BYTES = 2**16


class KrakenV2(Kraken):
    unreachable_advice = "Is Heimdall V2 running? For V1, use kraken://."

    def __init__(self, address: str, request: Request) -> None:
        super().__init__("kraken2", address, request, 8091, ["wideband"])
        self.latency_s = 0.2  # in the sockets, as there is no time stamp

    def stream(self) -> None:
        with self.connect() as data:
            following = heimdall.v2_header(receive(data, heimdall.V2_HEADER.size))
            self.connected = True
            changes, commanded, commanded_s, mend_by_s = None, None, 0.0, 0.0
            while not self.closing.is_set():
                header, body = following[0], receive(data, following[1])
                # A frame that was cut short shows only when the next header is not where it should be.
                following = heimdall.v2_header(receive(data, heimdall.V2_HEADER.size))
                self.check_frame(header.channels, SAMPLE_RATE_HZ)
                settings, now_s = self.wanted, time.monotonic()
                follows, changes = changes == header.changes, None
                tuning = body[: 8 * header.channels].view("<f4").reshape(-1, 2)
                if not self._obeys(tuning, settings) or (commanded and commanded.gain_db != settings.gain_db):
                    if commanded != settings:
                        self._control(self._commands(tuning, settings))
                        commanded, commanded_s = settings, time.monotonic()
                    elif now_s > commanded_s + _OBEY_S:
                        raise InputError(f"{self.name} acknowledged the new settings, but stays at {tuning[0, 0]:g} Hz")
                    continue
                commanded = settings
                converged = header.phase_state & (0xFF | heimdall.V2_STALE) == heimdall.V2_CONVERGED
                if not converged or header.noise_source or header.retuning or now_s < mend_by_s:
                    self.report("the Kraken is calibrating")
                    continue
                codes = body[8 * header.channels :].reshape(header.channels, -1)
                samples = ((codes.astype(np.float32) - 127.5) / np.float32(127.5)).view(np.complex64)
                segment = Segment(
                    time.monotonic() - header.samples / SAMPLE_RATE_HZ, SAMPLE_RATE_HZ, float(tuning[0, 0])
                )
                changes, commanded_s = header.changes, now_s
                if self.pass_on(Chunk(samples), segment, follows, settings):
                    # A retune makes Heimdall line the channels up.
                    self._control(
                        [{"command": "set_frequency", "frequency": self.tuner_hz(settings) or round(tuning[0, 0])}]
                    )
                    mend_by_s = time.monotonic() + _MEND_S

    def _obeys(self, tuning: np.ndarray, settings: Settings) -> bool:
        tuned = all(self.tuned(frequency_hz, settings) for frequency_hz in tuning[:, 0].tolist())
        return tuned and (
            settings.gain_db is None
            or all(abs(gain - settings.gain_db) <= _GAIN_SLACK_DB for gain in tuning[:, 1].tolist())
        )

    def _commands(self, tuning: np.ndarray, settings: Settings) -> list[dict[str, Any]]:
        commands: list[dict[str, Any]] = []
        if not self._obeys(tuning, settings._replace(gain_db=None)):
            commands.append({"command": "set_frequency", "frequency": self.tuner_hz(settings)})
        if settings.gain_db is not None:
            commands.append({"command": "set_gain", "gain": settings.gain_db})
        return commands

    def _control(self, commands: list[dict[str, Any]]) -> None:
        self.report("tuning")
        with self.connect(1) as control, control.makefile("rb") as lines:
            for command in commands:
                control.sendall(json.dumps(command, separators=(",", ":")).encode() + b"\n")
                reply: Any = {}
                deadline_s = time.monotonic() + self.timeout_s
                while not isinstance(reply, dict) or "status" not in reply or "settings" in reply:  # not a broadcast
                    if time.monotonic() > deadline_s:
                        raise TimeoutError("the control port does not reply")
                    try:
                        reply = json.loads(lines.readline(_MAX_LINE_BYTES))
                    except (ValueError, RecursionError):
                        raise heimdall.Garbled("the control port gave an unknown reply") from None
                if reply["status"] != "success":
                    raise InputError(f"{self.name} refused {command['command']}: {reply.get('message')}")
