"""A KrakenSDR through Heimdall V1: ``kraken://HOST[:5000]``."""

import contextlib
import socket
import struct
import time

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ...status import Status
from ...stream.records import Chunk, Segment
from . import heimdall
from .base import Request
from .heimdall import FrameType, receive
from .kraken import Kraken
from .live import Settings

_STALE_FRAMES = 2  # wait in the server's buffers, for however long nobody reads
_IGNORED_FRAMES = 12  # data frames after a command that still show the old settings, before it is taken to have failed
_CONTROL_TIMEOUT_S = 15.0  # the reply waits for five dummy frames


class KrakenV1(Kraken):
    unreachable_advice = (
        "Heimdall needs out_data_iface_type = eth, with the stock DoA application stopped. For V2, use kraken2://."
    )

    def __init__(self, address: str, request: Request) -> None:
        super().__init__("kraken", address, request, 5000)

    def stream(self) -> None:
        with self.connect() as data:
            self._frames(data)
            with contextlib.suppress(OSError):  # between frames: closing in the middle of one can kill the server
                data.sendall(b"q")

    def _fetch(self, data: socket.socket, request: bytes) -> tuple[np.void, NDArray]:
        data.sendall(request)
        header, size = heimdall.v1_header(receive(data, heimdall.V1_HEADER.itemsize))
        self.connected = True
        return header, receive(data, size)

    def _frames(self, data: socket.socket) -> None:
        for request in (b"streaming", *[b"IQDownload"] * (_STALE_FRAMES - 1)):
            self._fetch(data, request)
        last_index, follows = 0, False
        commanded, ignored, mend_by_s = None, 0, 0.0
        while not self.closing.is_set():
            header, payload = self._fetch(data, b"IQDownload")
            settings, index = self.wanted, int(header["index"])
            if follows and (missed := (index - last_index - 1) % 2**32):
                follows = False
                self.dropped(missed if missed < 2**16 else 1)  # a count that jumps back is a restart
            last_index, followed, follows = index, follows, False
            if header["frame_type"] != FrameType.DATA:
                self.report("the Kraken is calibrating")
                mend_by_s = 0.0
                continue
            channels, rate_hz = int(header["channels"]), float(header["sample_rate_hz"])
            self.check_frame(channels, rate_hz)
            if header["bit_depth"] != 32 or not header["samples"]:
                raise heimdall.Garbled(f"a data frame has {header['samples']} samples of {header['bit_depth']} bits")
            if commands := self._commands(header, settings):
                ignored = ignored + 1 if commanded == settings else 0
                if ignored > _IGNORED_FRAMES:
                    raise InputError(
                        f"{self.name} acknowledged the new settings, but stays at {header['frequency_hz']} Hz"
                    )
                if commanded != settings:
                    self._control(commands)
                    commanded = settings
                continue
            commanded = None
            synced = header["delay_synced"] == header["iq_synced"] == 1 and header["sync_state"] == heimdall.V1_TRACKING
            if not synced or header["noise_source"]:
                self.report("the Kraken is calibrating")
            elif time.monotonic() > mend_by_s:
                samples = payload.view("<c8").reshape(channels, -1)
                duration_s = samples.shape[1] / rate_hz
                self.latency_s = _STALE_FRAMES * duration_s
                chunk = Chunk(samples).faulty(Status.CLIPPING if header["overdrive"] else Status.OK)
                segment = Segment(time.monotonic() - duration_s, rate_hz, float(header["frequency_hz"]))
                follows = True
                if self.pass_on(chunk, segment, followed, settings):  # a retune makes Heimdall line the channels up
                    self._control(
                        [heimdall.v1_command(b"FREQ", struct.pack("<Q", min(int(header["frequency_hz"]), 2**32 - 1)))]
                    )
                    follows, mend_by_s = (
                        False,
                        time.monotonic() + self.latency_s + 1,
                    )  # frames from before it come first

    def _commands(self, header: np.void, settings: Settings) -> list[bytes]:
        """What it takes to get from a frame's settings to these."""
        commands = []
        if not self.tuned(float(header["frequency_hz"]), settings):
            commands.append(heimdall.v1_command(b"FREQ", struct.pack("<Q", self.tuner_hz(settings))))
        if settings.gain_db is not None:
            gain = heimdall.GAINS[abs(np.array(heimdall.GAINS) - 10 * settings.gain_db).argmin()]
            if (header["gains"][: self.channels] != gain).any():
                commands.append(heimdall.v1_command(b"GAIN", struct.pack("<I", gain) * self.channels))
        return commands

    def _control(self, commands: list[bytes]) -> None:
        self.report("tuning")
        with self.connect(1) as control:
            control.settimeout(max(self.timeout_s, _CONTROL_TIMEOUT_S))
            for command in commands:
                control.sendall(command)
                if bytes(receive(control, heimdall.V1_COMMAND_BYTES)[:4]) != b"FNSD":
                    raise heimdall.Garbled("the control port gave an unknown reply")
            control.sendall(heimdall.v1_command(b"EXIT"))
