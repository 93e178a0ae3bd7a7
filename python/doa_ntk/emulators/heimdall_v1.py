"""Heimdall V1: frames on request, and control on the next port."""

import socket
import struct
import threading
import time
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..devices.radios import heimdall
from ..devices.radios.heimdall import SAMPLE_RATE_HZ, V1_TRACKING, FrameType, receive
from .kraken import KrakenEmulator
from .server import HOST
from .world import World


class Step(NamedTuple):
    kind: FrameType
    sync_state: int = 0
    synced: bool = False


_DUMMIES = [Step(FrameType.DUMMY)] * 5  # after each change of frequency, gain or noise source
_BUFFERS, _CHECK_FRAMES, _TOLERANCE_DEG = 2, 10, 1.0
_BLOCKS = 4  # in a frame without decimation. A dummy frame lasts one, and a calibration frame has a quarter of one


class HeimdallV1(KrakenEmulator):
    """Frames hold ``frame_samples``, after ``decimation``, and it checks its phases after ``cal_frames`` of them.

    It dies, as the real one does, if a client hangs up while it is owed a frame.
    """

    def __init__(
        self,
        world: World,
        port: int = 5000,
        frequency_hz: float = 700e6,
        lo_hz: float = 0.0,
        frame_samples: int = 2**20,
        cal_frames: int = 687,
        decimation: int = 1,
    ) -> None:
        super().__init__(world, frequency_hz, lo_hz)
        self._size, self._cal_frames, self._decimation = frame_samples, cal_frames, decimation
        self._waiting: deque[tuple[np.ndarray, int]] = deque()  # header and first sample
        self._next, self._index = int(world.now_s * SAMPLE_RATE_HZ), 0
        self._steps, self._dummies = self._life(), deque[Step]()
        self._step = next(self._steps)  # that is being acquired
        self._one_client, self._unplugged = threading.Lock(), set[socket.socket]()
        self.uri = f"kraken://{HOST}:{self.serve(port, self._data, self._control)}" + f"?lo={lo_hz:g}" * bool(lo_hz)

    def inject(self, fault: str) -> None:
        if fault == "disconnect":
            self._unplugged = set(self.connections)
        super().inject(fault)

    def overflow(self) -> None:
        with self.lock:
            self._next += self._size * self._decimation
            self._index += 1

    def _life(self) -> Iterator[Step]:
        """Its state machine. Only a new frequency or a failed check makes it calibrate again."""
        while True:
            yield from [*_DUMMIES, *(Step(FrameType.CAL, state) for state in (1, 2, 3, 4))]
            self.calibrate(self._next / SAMPLE_RATE_HZ)
            yield from [Step(FrameType.CAL, 5, True), *_DUMMIES, Step(FrameType.DATA, 5, True)]
            yield from self._tracking(self.tuner_hz)

    def _tracking(self, locked_hz: int) -> Iterator[Step]:
        while True:
            for _ in range(self._cal_frames):
                if self.tuner_hz != locked_hz:
                    yield from [Step(FrameType.DATA, V1_TRACKING), Step(FrameType.DATA, 1)]
                    return
                yield Step(FrameType.DATA, V1_TRACKING, True)
            yield from _DUMMIES
            well = self.aligned(self._next / SAMPLE_RATE_HZ, _TOLERANCE_DEG)
            yield from [Step(FrameType.CAL, V1_TRACKING, well)] * _CHECK_FRAMES
            if not well:
                return
            yield from _DUMMIES

    @property
    def _end(self) -> int:
        """Of the frame that is being acquired, in the converters' samples."""
        is_data = self._step.kind == FrameType.DATA
        return self._next + (self._size * self._decimation if is_data else self._size // _BLOCKS)

    def catch_up(self) -> None:
        """Frames that find both buffers full are lost."""
        with self.lock:
            while self._end <= self.world.now_s * SAMPLE_RATE_HZ:
                if len(self._waiting) < _BUFFERS:
                    self._waiting.append((self._header(*self._step), self._next))
                self._next, self._index = self._end, self._index + 1
                self._step = self._dummies.popleft() if self._dummies else next(self._steps)

    def _await_frame(self) -> None:
        self.hold((self._end + 1) / SAMPLE_RATE_HZ)
        self.catch_up()

    def _header(self, kind: FrameType, state: int, synced: bool) -> np.ndarray:
        header = np.zeros((), heimdall.V1_HEADER)
        for name, value in {
            "sync_word": heimdall.V1_SYNC,
            "frame_type": kind,
            "hardware_id": b"kraken5",
            "channels": self.channels,
            "frequency_hz": self.tuner_hz,
            "adc_rate_hz": SAMPLE_RATE_HZ,
            "sample_rate_hz": SAMPLE_RATE_HZ // (self._decimation if kind == FrameType.DATA else 1),
            "samples": {FrameType.DATA: self._size, FrameType.CAL: self._size // _BLOCKS**2}.get(kind, 0),
            "time_ms": time.time() * 1000,
            "index": self._index % 2**32,
            "data_type": 3,
            "bit_depth": 32,
            "gains": heimdall.GAINS[-1] if kind == FrameType.CAL else self.gain,  # it calibrates at a gain of its own
            "delay_synced": synced,
            "iq_synced": synced,
            "sync_state": state,
            "noise_source": kind == FrameType.CAL,
            "version": 7,
        }.items():
            header[name] = value
        return header

    def _data(self, connection: socket.socket) -> None:
        with self._one_client:  # a second connects, but receives nothing
            expected = b"streaming"
            while connection.recv(1024) == expected:
                expected, parts = b"IQDownload", self._frame()
                try:
                    for part in parts:
                        connection.sendall(part)
                except BrokenPipeError:
                    if connection not in self._unplugged:
                        self.close()  # of SIGPIPE
                    return

    def _frame(self) -> tuple[bytes, bytes | memoryview]:
        self.hold()
        self.catch_up()
        while not self._waiting:
            self._await_frame()
        header, start = self._waiting.popleft()
        if not header["samples"]:
            return header.tobytes(), b""
        rate_hz = float(header["sample_rate_hz"])
        first = round(start * rate_hz / SAMPLE_RATE_HZ)
        codes = self.codes(first, int(header["samples"]), bool(header["noise_source"]), rate_hz)
        header["overdrive"] = sum(1 << channel for channel, row in enumerate(codes) if row.max() == 127)
        samples = self.corrected(codes)
        samples -= samples.mean(1, keepdims=True)
        codes /= np.float32(127.5)
        return self.spoil(header.tobytes(), codes.reshape(-1).view(np.uint8).data)

    def _control(self, connection: socket.socket) -> None:
        while (command := bytes(receive(connection, heimdall.V1_COMMAND_BYTES)))[:4] != b"EXIT":
            name, (tuner_hz,), (gain,) = command[:4], *(struct.unpack_from(kind, command, 4) for kind in ("<Q", "<I"))
            if name not in (b"FREQ", b"GAIN", b"INIT", b"AGC ", b"STHU") or (name == b"FREQ" and tuner_hz >= 2**32):
                self.closed.wait()  # the real controller hangs or crashes
            self.catch_up()
            while self._step.kind == FrameType.DUMMY:  # commands are taken up after a frame with samples
                self._await_frame()
            self._await_frame()
            with self.lock:
                if name == b"FREQ" and heimdall.TUNER_RANGE_HZ[0] <= tuner_hz <= heimdall.TUNER_RANGE_HZ[1]:
                    self.retune(tuner_hz)
                elif name == b"GAIN" and gain in heimdall.GAINS:
                    self.set_gain(gain)
                if name in (b"FREQ", b"GAIN"):  # the frame that was begun is discarded
                    self._step, self._dummies = _DUMMIES[0], deque(_DUMMIES[1:])
            connection.sendall(heimdall.v1_command(b"FNSD"))
