"""Heimdall V2: frames pushed to every client, and JSON control on the next port."""

import json
import select
import socket
from typing import Any

import numpy as np

from ..devices.radios import heimdall
from ..devices.radios.heimdall import SAMPLE_RATE_HZ
from .kraken import KrakenEmulator
from .server import HOST
from .world import World

_SAMPLES = 16384
_MOST_LAG_S = 2.0  # a client that is further behind is cut off
_BROADCAST_S = 0.5


class HeimdallV2(KrakenEmulator):
    """After a change it is unusable for ``cooldown_s``. It calibrates again every ``cal_s``."""

    def __init__(
        self,
        world: World,
        port: int = 8091,
        frequency_hz: float = 700e6,
        lo_hz: float = 0.0,
        wideband: bool = False,
        cooldown_s: float = 3.0,
        cal_s: float = 300.0,
    ) -> None:
        super().__init__(world, frequency_hz, lo_hz)
        self._range_hz = heimdall.WIDEBAND_RANGE_HZ if wideband else heimdall.TUNER_RANGE_HZ
        self._cooldown_s, self._cal_s = cooldown_s, cal_s
        self._changes = self._lost = 0
        self._changed_s, self._calibrated = world.now_s - cooldown_s / 2, False
        query = "&".join([f"lo={lo_hz:g}"] * bool(lo_hz) + ["wideband=1"] * wideband)
        self.uri = f"kraken2://{HOST}:{self.serve(port, self._data, self._control)}" + f"?{query}" * bool(query)

    def overflow(self) -> None:
        self._lost += 1

    def _state(self, time_s: float) -> tuple[int, int, int]:
        """Phase state, noise source and retuning, for a frame that starts then."""
        if time_s > self._changed_s + self._cal_s:
            self._changed_s, self._calibrated = time_s - 0.7 * self._cooldown_s, False
        progress = (time_s - self._changed_s) / self._cooldown_s
        if progress >= 1:
            if not self._calibrated:
                self._calibrated = True
                self.calibrate(time_s - 1e-6)
            return heimdall.V2_CONVERGED, 0, 0
        steps = [
            (heimdall.V2_CONVERGED, 0, 1),
            (heimdall.V2_COOLDOWN, 0, 0),
            (heimdall.V2_CONVERGED | heimdall.V2_STALE, 0, 0),
            (2, 1, 0),
        ]
        return steps[max(int(progress * len(steps)), 0)]

    def _data(self, connection: socket.socket) -> None:
        start, lost = int(self.world.now_s * SAMPLE_RATE_HZ), self._lost
        while self.world.now_s < start / SAMPLE_RATE_HZ + _MOST_LAG_S:
            start += _SAMPLES * (self._lost - lost)
            lost = self._lost
            self.hold((start + _SAMPLES) / SAMPLE_RATE_HZ)
            state, noise, retuning = self._state(start / SAMPLE_RATE_HZ)
            header = heimdall.V2_HEADER.pack(
                heimdall.V2_MAGIC, self.channels, _SAMPLES, state, noise, self._changes, 0, retuning
            )
            tuning = np.tile(np.array([self.tuner_hz, self.gain_db], "<f4"), self.channels).tobytes()
            payload = (self.codes(start, _SAMPLES, bool(noise)) + 128).astype(np.uint8).tobytes()
            connection.sendall(b"".join(self.spoil(header + tuning, payload)))
            start += _SAMPLES

    def _control(self, connection: socket.socket) -> None:
        def send(message: dict[str, Any]) -> None:
            connection.sendall(json.dumps(message).encode() + b"\n")

        with connection.makefile("rb", buffering=0) as lines:
            while True:
                send({"settings": {"frequency": self.tuner_hz, "gain": self.gain_db}})
                if select.select([connection], [], [], _BROADCAST_S)[0]:
                    if not (line := lines.readline(4096)):
                        return
                    try:
                        self._obey(json.loads(line))
                        send({"status": "success"})
                    except (ValueError, KeyError, TypeError) as error:
                        send({"status": "error", "message": str(error)})

    def _obey(self, request: dict[str, Any]) -> None:
        command = request["command"]
        if command == "set_frequency" and self._range_hz[0] <= request["frequency"] <= self._range_hz[1]:
            self._begin_change()
            self.retune(round(request["frequency"]))
        elif command == "set_gain" and 0 <= request["gain"] <= 50:
            self._begin_change()
            self.set_gain(request["gain"])
        else:
            raise ValueError("unknown command, or a value out of range")

    def _begin_change(self) -> None:
        self._changes += 1
        self._changed_s, self._calibrated = self.world.now_s, False
