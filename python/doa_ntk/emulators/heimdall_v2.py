"""Heimdall V2: frames pushed to every client, JSON control on the next port, and the web page's WebSocket."""

import itertools
import json
import select
import socket
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from websockets.frames import Frame
from websockets.http11 import Request
from websockets.server import ServerProtocol

from ..devices.radios import heimdall
from ..devices.radios.heimdall import SAMPLE_RATE_HZ, V2_CONVERGED, V2_COOLDOWN, ring_radius_m
from .kraken import KrakenEmulator
from .server import HOST
from .world import History, World

_SAMPLES = 16384
_IN_TRANSIT = 2  # frames between the converters and the network. Flags are stamped at the network
_QUEUE = 16  # frames, beyond which the server drops the oldest
_ETHERNET_SEND_BYTES = 87040  # Linux's first send buffer for packets of 1500 bytes
_BROADCAST_S = 0.5
_TOLERANCE_DEG, _UNCHANGED_HZ = 10.0, 1000
_LAGS, _MEASURING, _VERIFYING = 0, 1, 3


class Flags(NamedTuple):
    phase_state: int
    noise_source: bool


Steps = Iterator[tuple[float, Flags]]  # each with its length in seconds


class HeimdallV2(KrakenEmulator):
    """It checks its phases every ``cal_s``. A change begins with ``cooldown_s``, and other waits scale with that.

    ``ethernet`` gives it the send buffer of a stock Linux on a real network, which holds half a frame.
    With ``wideband``, the world's array is the ring of the first frequency.
    """

    def __init__(
        self,
        world: World,
        port: int = heimdall.V2_DATA_PORT,
        frequency_hz: float = 700e6,
        lo_hz: float = 0.0,
        wideband: bool = False,
        cooldown_s: float = 3.0,
        cal_s: float = 300.0,
        ethernet: bool = False,
    ) -> None:
        super().__init__(world, frequency_hz, lo_hz)
        self._range_hz = heimdall.WIDEBAND_RANGE_HZ if wideband else heimdall.TUNER_RANGE_HZ
        self._ring_m = ring_radius_m(frequency_hz) if wideband else None
        self._cooldown_s, self._cal_s, self._ethernet, self._lost = cooldown_s, cal_s, ethernet, 0
        self._flags = History(Flags(_LAGS, True))
        self._begin(self._calibration(lags=True))
        first = self.serve(port, self._data, self._control)
        web = self.serve(heimdall.V2_WEB_PORT if first == heimdall.V2_DATA_PORT else 0, self._web)
        options = [f"lo={lo_hz:g}"] * bool(lo_hz) + ["wideband=1"] * wideband
        query = "&".join(options + [f"web={web}"] * (web != heimdall.V2_WEB_PORT))
        self.uri = f"kraken2://{HOST}:{first}" + f"?{query}" * bool(query)

    def heard_hz(self, tuner_hz: int) -> float:
        return super().heard_hz(tuner_hz) * (ring_radius_m(tuner_hz) / self._ring_m if self._ring_m else 1)

    def overflow(self) -> None:
        self._lost += 1

    def _calibration(self, lags: bool) -> Steps:
        yield (5 * self._cooldown_s, Flags(_LAGS, True)) if lags else (self._cooldown_s, Flags(V2_COOLDOWN, False))
        yield self._cooldown_s / 6, Flags(_MEASURING, True)
        self.calibrate(self._ends_s, lags)
        yield self._cooldown_s / 6, Flags(_VERIFYING, True)

    def _watch(self) -> Steps:
        while True:
            yield self._cal_s, Flags(V2_CONVERGED, False)
            yield self._cooldown_s / 3, Flags(V2_CONVERGED, True)
            if not self.aligned(self._ends_s, _TOLERANCE_DEG):
                yield self._cooldown_s / 30, Flags(V2_CONVERGED, False)
                yield from self._calibration(lags=True)

    def _begin(self, steps: Steps) -> None:
        """Leave whatever it was doing. The time to the next check starts afresh."""
        self._steps, self._ends_s = itertools.chain(steps, self._watch()), self.world.now_s
        self.catch_up()

    def catch_up(self) -> None:
        with self.lock:
            while self._ends_s <= self.world.now_s:
                seconds, flags = next(self._steps)
                self._flags.change(self._ends_s, **flags._asdict())
                self._ends_s += seconds

    def _data(self, connection: socket.socket) -> None:
        start, lost = 0, self._lost
        while True:
            start += _SAMPLES * (self._lost - lost)
            lost = self._lost
            self.hold((start + (1 + _IN_TRANSIT) * _SAMPLES) / SAMPLE_RATE_HZ)
            start = max(start, int(self.world.now_s * SAMPLE_RATE_HZ) - _QUEUE * _SAMPLES)
            frame = self._frame(start)
            room = _ETHERNET_SEND_BYTES if self._ethernet else len(frame)
            if connection.send(frame[:room], socket.MSG_DONTWAIT) < len(frame):  # it never waits for a client
                return
            start += _SAMPLES

    def _frame(self, start: int) -> bytes:
        with self.lock:
            self.catch_up()
            header = heimdall.V2_HEADER.pack(heimdall.V2_MAGIC, self.channels, _SAMPLES, *self._flags.now, 0, 0, 0)
            tuning = np.tile(np.array([self.tuner_hz, self.gain / 10], "<f4"), self.channels).tobytes()
        codes = self.codes(start, _SAMPLES, self._flags.at(start / SAMPLE_RATE_HZ)[0].noise_source)
        self.corrected(codes)
        codes += np.float32(128.5)
        return b"".join(self.spoil(header + tuning, codes.clip(0, 255, out=codes).astype(np.uint8).tobytes()))

    def _control(self, connection: socket.socket) -> None:
        def send(message: dict[str, Any]) -> None:
            connection.sendall(json.dumps(message).encode() + b"\n")

        with connection.makefile("rb", buffering=0) as lines:
            while True:
                send({"settings": {"center_freq": self.tuner_hz, "gain": self.gain / 10}})
                if select.select([connection], [], [], _BROADCAST_S)[0]:
                    if not (line := lines.readline(4096)):
                        return
                    try:
                        self.obey(json.loads(line))
                        send({"status": "success"})
                    except (ValueError, KeyError, TypeError) as error:
                        send({"status": "error", "message": str(error)})

    def obey(self, request: dict[str, Any]) -> None:
        """Take a command from any client. A change redoes the phases, and never the lags."""
        command = request["command"]
        with self.lock:
            self.catch_up()
            if command == "set_frequency" and self._range_hz[0] <= request["frequency"] <= self._range_hz[1]:
                changed = abs(int(request["frequency"]) - self.tuner_hz) > _UNCHANGED_HZ
                self.retune(int(request["frequency"]))
            elif command == "set_gain" and 0 <= (gain := int(10 * request["gain"])) <= 500:
                changed = gain != self.gain
                self.set_gain(gain)
            else:
                raise ValueError("unknown command, or a value out of range")
            if changed and self._flags.now.phase_state != _LAGS:
                self._begin(self._calibration(lags=False))

    def _web(self, connection: socket.socket) -> None:
        protocol = ServerProtocol()
        while data := connection.recv(4096):
            protocol.receive_data(data)
            for event in protocol.events_received():
                if isinstance(event, Request):
                    protocol.send_response(protocol.accept(event))
                elif isinstance(event, Frame) and event.data == heimdall.V2_RECALIBRATE.encode():
                    with self.lock:
                        self.catch_up()
                        self._begin(self._calibration(lags=True))
            for reply in protocol.data_to_send():
                if not reply:  # the end of the stream
                    return
                connection.sendall(reply)
