"""A KrakenSDR through Heimdall V1: ``kraken://HOST[:5000]``.

The server dies, and takes the whole chain with it, if a client hangs up while it is owed a frame or a reply.
"""

import contextlib
import logging
import socket
import struct
import threading
import time
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ...status import Status
from ...stream.records import Chunk, Segment
from . import heimdall
from .base import Request
from .heimdall import FrameType, receive
from .kraken import Kraken, Redo, Tuning

log = logging.getLogger(__name__)

_STALE_FRAMES = 2  # wait in the server's buffers, for however long nobody reads
_LONGEST_FRAME_S = 30.0  # until a frame has shown: the stock 2**20 samples, decimated by 64, take 28 s
_CONTROL_FRAMES = 4  # that a reply may wait for: the one begun, five dummies and the next


class KrakenV1(Kraken):
    unreachable_advice = (
        "Heimdall needs out_data_iface_type = eth, and serves one client: stop the stock DoA application. "
        "For V2, use kraken2://."
    )
    patience_frames = 12  # each of its four stages holds two at most

    def __init__(self, address: str, request: Request) -> None:
        super().__init__("kraken", address, request, 5000)
        self._frame_s = _LONGEST_FRAME_S
        self._leaving: list[threading.Thread] = []

    def slack_hz(self, tuner_hz: float) -> float:
        return 1  # see `order`

    def close(self) -> None:
        super().close()
        deadline_s = time.monotonic() + self.timeout_s + min(_CONTROL_FRAMES * self._frame_s, _LONGEST_FRAME_S)
        if self._thread and self._thread.is_alive():
            log.warning("%s: waiting for the frame that Heimdall owes, since leaving now would stop it", self.name)
            self._thread.join(deadline_s - time.monotonic())
        for thread in self._leaving:
            thread.join(max(deadline_s - time.monotonic(), 0))

    @contextlib.contextmanager
    def _visit(self, port: int) -> Iterator[socket.socket]:
        """A connection that, however it ends, takes what it is still owed, in the background."""
        connection = self.connect(port)
        try:
            yield connection
        finally:
            thread = threading.Thread(target=_leave, args=(connection,), daemon=True)
            thread.start()
            self._leaving = [*filter(threading.Thread.is_alive, self._leaving), thread]

    def stream(self) -> None:
        self.forget()
        last_index, follows = 0, False
        with self._visit(self.port) as data:
            for header, payload in self._frames(data):
                index = int(header["index"])
                if follows and (missed := (index - last_index - 1) % 2**32):
                    follows = False
                    self.dropped(missed if missed < 2**16 else 1)  # a count that jumps back is a restart
                last_index, follows = index, self._take(header, payload, follows)

    def _frames(self, data: socket.socket) -> Iterator[tuple[np.void, NDArray]]:
        if not self.connected:
            self.report("connected, but given no frame. Heimdall V1 serves one client at a time")
        count = 0
        while not self.closing.is_set():
            data.settimeout(self.timeout_s + self._frame_s)
            data.sendall(b"IQDownload" if count else b"streaming")
            header, size = heimdall.v1_header(receive(data, heimdall.V1_HEADER.itemsize))
            self.connected, count = True, count + 1
            data.settimeout(self.timeout_s)
            payload = receive(data, size)
            if header["frame_type"] == FrameType.DATA:
                self.check_frame(int(header["channels"]), float(header["sample_rate_hz"]))
                if header["bit_depth"] != 32 or not header["samples"]:
                    raise heimdall.Garbled(
                        f"a data frame has {header['samples']} samples of {header['bit_depth']} bits"
                    )
                self._frame_s = int(header["samples"]) / float(header["sample_rate_hz"])
            self.attributes = {"server": "Heimdall V1", "header": _described(header)}
            if count > _STALE_FRAMES:
                yield header, payload

    def _take(self, header: np.void, payload: NDArray, follows: bool) -> bool:
        """Returns whether the frame was used."""
        if self.ordered and header["frequency_hz"] == self.ordered.tuner_hz != self._before.tuner_hz:
            self.taken(done=False)
        synced = header["delay_synced"] == header["iq_synced"] == 1
        if header["frame_type"] == FrameType.CAL and synced and not self.ordered:
            self.calibrated()
        # Orders wait for tracking too: it would lock on to a frequency that came late in a calibration, unmeasured.
        tracking = synced and header["sync_state"] == heimdall.V1_TRACKING and not header["noise_source"]
        if header["frame_type"] != FrameType.DATA or not tracking:
            self.report("the Kraken is calibrating")
            return False
        seen, settings = (
            Tuning(int(header["frequency_hz"]), tuple(header["gains"][: self.channels].tolist())),
            self.wanted,
        )
        if seen == self.ordered:
            self.taken(done=True)
            if seen.tuner_hz != self._before.tuner_hz:  # the calibration's own frames may all have been lost
                self.calibrated()
        if not self.admit(seen, settings):
            return False
        self.latency_s = _STALE_FRAMES * self._frame_s
        # The flag means as little as one sample on the rail. After decimation, though, nothing else shows clipping.
        blind = header["overdrive"] and header["sample_rate_hz"] < header["adc_rate_hz"]
        chunk = Chunk(payload.view("<c8").reshape(self.channels, -1)).faulty(Status.CLIPPING if blind else Status.OK)
        segment = Segment(time.monotonic() - self._frame_s, float(header["sample_rate_hz"]), float(seen.tuner_hz))
        self.pass_on(chunk, segment, follows, settings)
        return True

    def order(self, seen: Tuning, goal: Tuning, redo: Redo) -> Tuning:
        """Only a frequency that differs makes it calibrate, which it then does in full. One hertz is enough."""
        if not redo and self.shows(seen._replace(gains=goal.gains), goal):
            goal = goal._replace(tuner_hz=seen.tuner_hz)
        elif goal.tuner_hz == seen.tuner_hz:
            goal = goal._replace(tuner_hz=goal.tuner_hz ^ 1 if goal.tuner_hz < self.range_hz[1] else goal.tuner_hz - 1)
        commands = [(b"GAIN", struct.pack(f"<{self.channels}I", *goal.gains))] * (goal.gains != seen.gains)
        if goal.tuner_hz != seen.tuner_hz:
            if goal.tuner_hz >= 2**32:  # it would crash the controller
                raise heimdall.Garbled(f"a frame claims {seen}")
            commands.append((b"FREQ", struct.pack("<Q", goal.tuner_hz)))
        with self._visit(self.port + 1) as control:
            control.settimeout(self.timeout_s + _CONTROL_FRAMES * self._frame_s)
            for command in commands:
                control.sendall(heimdall.v1_command(*command))
                if bytes(receive(control, heimdall.V1_COMMAND_BYTES)[:4]) != b"FNSD":
                    raise heimdall.Garbled("the control port gave an unknown reply")
        return goal


def _described(header: np.void) -> dict[str, object]:
    fields = {name: header[name].tolist() for name in heimdall.V1_HEADER.names}
    return fields | {"hardware_id": fields["hardware_id"].decode(errors="replace")}


def _leave(connection: socket.socket) -> None:
    """Say that no more requests will come, and read on until the server hangs up."""
    deadline_s = time.monotonic() + _LONGEST_FRAME_S
    with contextlib.suppress(OSError), connection:
        connection.shutdown(socket.SHUT_WR)
        connection.settimeout(_LONGEST_FRAME_S)
        while connection.recv(2**20) and time.monotonic() < deadline_s:
            pass
