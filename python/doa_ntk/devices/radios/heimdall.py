"""The wire formats of Heimdall V1 and V2, the KrakenSDR's servers. Clients and emulators both use them."""

import struct
from enum import IntEnum
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ...array import MAX_CHANNELS

TUNER_RANGE_HZ, WIDEBAND_RANGE_HZ = (24e6, 1766e6), (24e6, 6668e6)
#: The Wideband variant switches antennas by frequency: each ring's lowest frequency in Hz, and its radius in metres.
RINGS = ((0.0, 0.1275), (1e9, 0.051), (2.5e9, 0.0204))
SAMPLE_RATE_HZ = 2.4e6
MAX_PAYLOAD_BYTES = 2**28
#: The tuner's gains, in tenths of a dB. V1 acknowledges any other and ignores it.
GAINS = (0, 9, 14, 27, 37, 77, 87, 125, 144, 157, 166, 197, 207, 229, 254, 280, 297,
         328, 338, 364, 372, 386, 402, 421, 434, 439, 445, 480, 496)  # fmt: skip

V1_SYNC, V1_TRACKING, V1_COMMAND_BYTES = 0x2BF7B95A, 6, 128
_V1_FIELDS = {
    "sync_word": ("<u4", 0),
    "frame_type": ("<u4", 4),
    "hardware_id": ("S16", 8),
    "channels": ("<u4", 28),
    "frequency_hz": ("<u8", 40),
    "adc_rate_hz": ("<u8", 48),
    "sample_rate_hz": ("<u8", 56),
    "samples": ("<u4", 64),
    "time_ms": ("<u8", 72),
    "index": ("<u4", 84),
    "data_type": ("<u4", 96),
    "bit_depth": ("<u4", 100),
    "overdrive": ("<u4", 104),
    "gains": (("<u4", 32), 108),
    "delay_synced": ("<u4", 236),
    "iq_synced": ("<u4", 240),
    "sync_state": ("<u4", 244),
    "noise_source": ("<u4", 248),
    "version": ("<u4", 1020),
}
V1_HEADER = np.dtype(_V1_FIELDS)  # type: ignore[call-overload]


class FrameType(IntEnum):
    DATA = 0
    DUMMY = 1
    RAMP = 2
    CAL = 3
    TRIGGER_WAIT = 4


V2_MAGIC, V2_CONVERGED, V2_COOLDOWN = 0x4D434851, 4, 5
V2_MANUAL, V2_STALE = (
    0x100,
    0x200,
)  # bits of the phase state, on a KerberosSDR whose antennas must come off to calibrate
V2_DATA_PORT, V2_WEB_PORT, V2_RECALIBRATE = 8091, 8070, "FORCE_RECAL"
V2_HEADER = struct.Struct(">8I")


class V2Header(NamedTuple):
    magic: int
    channels: int
    samples: int
    phase_state: int
    noise_source: int
    changes: int
    group: int
    retuning: int


class Garbled(OSError):
    """The stream makes no sense, and only a new connection can find the next frame."""


class Readable(Protocol):
    def recv_into(self, buffer: memoryview, /) -> int: ...


def ring_radius_m(frequency_hz: float) -> float:
    """Of the antennas that the Wideband variant uses at this frequency."""
    return min(radius_m for lowest_hz, radius_m in RINGS if frequency_hz >= lowest_hz)


def v1_header(raw: bytes | NDArray) -> tuple[np.void, int]:
    """A V1 header and the size of the payload after it."""
    header = np.frombuffer(raw, V1_HEADER)[0]
    if header["sync_word"] != V1_SYNC or header["frame_type"] > max(FrameType):
        raise Garbled("not a Heimdall V1 frame")
    if header["frame_type"] == FrameType.DUMMY:
        return header, 0
    size = int(header["samples"]) * int(header["channels"]) * int(header["bit_depth"]) // 4
    if header["channels"] > MAX_CHANNELS or size > MAX_PAYLOAD_BYTES:
        raise Garbled(f"a frame claims {header['channels']} channels and {size} bytes")
    return header, size


def v2_header(raw: bytes | NDArray) -> tuple[V2Header, int]:
    """A V2 header and the size of what follows: each channel's frequency and gain, then the samples."""
    header = V2Header(*V2_HEADER.unpack(bytes(raw)))
    if header.magic != V2_MAGIC:
        raise Garbled("not a Heimdall V2 frame")
    size = header.channels * (8 + 2 * header.samples)
    if not (0 < header.channels <= MAX_CHANNELS and header.samples and size <= MAX_PAYLOAD_BYTES):
        raise Garbled(f"a frame claims {header.channels} channels and {size} bytes")
    return header, size


def v1_command(name: bytes, arguments: bytes = b"") -> bytes:
    return (name + arguments).ljust(V1_COMMAND_BYTES, b"\0")


def receive(connection: Readable, size: int) -> NDArray:
    """Exactly ``size`` bytes."""
    data = np.empty(size, np.uint8)
    done = 0
    while done < size:
        count = connection.recv_into(data[done:].data)
        if not count:
            raise ConnectionResetError("the connection was closed")
        done += count
    return data
