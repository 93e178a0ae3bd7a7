"""Heimdall V1: frames on request, and control on the next port."""

import socket
import struct
import threading
import time
from collections import deque

import numpy as np

from ..devices.radios import heimdall
from ..devices.radios.heimdall import SAMPLE_RATE_HZ, FrameType, receive
from .kraken import KrakenEmulator
from .server import HOST
from .world import World

# Steps of a script: frame type, sync state, and whether the sync flags are up.
_DUMMY, _TRACKING = (FrameType.DUMMY, 0, 0), (FrameType.DATA, heimdall.V1_TRACKING, 1)
_CALIBRATION = [(FrameType.CAL, 2, 0), (FrameType.DATA, 4, 0), (FrameType.CAL, 5, 1)]
_BUFFERS, _DUMMIES = 2, 5
_CAL_SAMPLES = 65536


class HeimdallV1(KrakenEmulator):
    """Frames hold ``frame_samples``, and it calibrates again after ``cal_frames`` of them.

    Attributes:
        cut_frames: frames that a client hung up in the middle of, which can kill the real server.
    """

    def __init__(
        self,
        world: World,
        port: int = 5000,
        frequency_hz: float = 700e6,
        lo_hz: float = 0.0,
        frame_samples: int = 2**20,
        cal_frames: int = 687,
    ) -> None:
        super().__init__(world, frequency_hz, lo_hz)
        self._size, self._cal_frames, self.cut_frames = frame_samples, cal_frames, 0
        self._script, self._tracked = deque(_CALIBRATION), 0
        self._waiting: deque[tuple[np.ndarray, int]] = deque()  # header and first sample
        self._next, self._index = int(world.now_s * SAMPLE_RATE_HZ), 0
        self._lock, self._one_client = threading.Lock(), threading.Lock()
        self.uri = f"kraken://{HOST}:{self.serve(port, self._data, self._control)}" + f"?lo={lo_hz:g}" * bool(lo_hz)

    def overflow(self) -> None:
        with self._lock:
            self._next += self._size
            self._index += 1

    def _acquire(self) -> None:
        """Catch up with the clock. Frames that find both buffers full are lost."""
        with self._lock:
            while self._next + self._size <= self.world.now_s * SAMPLE_RATE_HZ:
                if self._tracked >= self._cal_frames:
                    self._script.append(_CALIBRATION[-1])
                step = self._script.popleft() if self._script else _TRACKING
                self._tracked = self._tracked + 1 if step == _TRACKING else 0
                if step == _CALIBRATION[-1]:
                    self.calibrate(self._next / SAMPLE_RATE_HZ)
                if len(self._waiting) < _BUFFERS:
                    self._waiting.append((self._header(*step), self._next))
                self._next += self._size
                self._index += 1

    def _header(self, kind: FrameType, state: int, synced: int) -> np.ndarray:
        header = np.zeros((), heimdall.V1_HEADER)
        samples = {FrameType.DATA: self._size, FrameType.CAL: min(_CAL_SAMPLES, self._size)}.get(kind, 0)
        for name, value in {
            "sync_word": heimdall.V1_SYNC,
            "frame_type": kind,
            "hardware_id": b"kraken5",
            "channels": self.channels,
            "frequency_hz": self.tuner_hz,
            "adc_rate_hz": SAMPLE_RATE_HZ,
            "sample_rate_hz": SAMPLE_RATE_HZ,
            "samples": samples,
            "time_ms": time.time() * 1000,
            "index": self._index % 2**32,
            "data_type": 3,
            "bit_depth": 32,
            "gains": round(10 * self.gain_db),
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
                expected = b"IQDownload"
                header, payload = self._frame()
                connection.sendall(header)
                self.cut_frames += 1
                connection.sendall(payload)
                self.cut_frames -= 1

    def _frame(self) -> tuple[bytes, bytes | memoryview]:
        self.hold()
        self._acquire()
        while not self._waiting:
            self.hold((self._next + self._size + 1) / SAMPLE_RATE_HZ)
            self._acquire()
        header, start = self._waiting.popleft()
        if not header["samples"]:
            return header.tobytes(), b""
        codes = self.codes(start, int(header["samples"]), bool(header["noise_source"]))
        header["overdrive"] = sum(1 << channel for channel, row in enumerate(codes) if row.max() == 127)
        samples = codes.view(np.complex64)[:, :, 0]
        samples -= samples.mean(1, keepdims=True)
        codes /= np.float32(127.5)
        return self.spoil(header.tobytes(), codes.reshape(-1).view(np.uint8).data)

    def _control(self, connection: socket.socket) -> None:
        while (command := bytes(receive(connection, heimdall.V1_COMMAND_BYTES)))[:4] != b"EXIT":
            self._acquire()
            name, script = command[:4], [_DUMMY] * _DUMMIES
            if name == b"FREQ":
                (tuner_hz,) = struct.unpack_from("<Q", command, 4)
                if tuner_hz >= 2**32:  # crashes the real controller
                    return
                if heimdall.TUNER_RANGE_HZ[0] <= tuner_hz <= heimdall.TUNER_RANGE_HZ[1]:
                    self.retune(tuner_hz)
                script += _CALIBRATION
            elif name == b"GAIN":
                if (gain := struct.unpack_from("<I", command, 4)[0]) in heimdall.GAINS:
                    self.set_gain(gain / 10)
            elif name in (b"INIT", b"AGC ", b"STHU"):
                script = []
            else:  # hangs the real controller
                self.closed.wait()
            with self._lock:
                self._script.extendleft(reversed(script))
            self.hold(self.world.now_s + bool(script) * _DUMMIES * self._size / SAMPLE_RATE_HZ)
            connection.sendall(heimdall.v1_command(b"FNSD"))
