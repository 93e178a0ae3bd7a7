"""What both KrakenSDR servers share: addresses, frequency limits and external downconverters."""

import math
import socket
from collections.abc import Collection

import numpy as np

from ...errors import InputError, number, whole
from ...stream.records import Chunk, Segment
from ...util.uris import host_and_port, query_options
from .base import Request
from .heimdall import SAMPLE_RATE_HZ, TUNER_RANGE_HZ, WIDEBAND_RANGE_HZ, Garbled
from .live import LiveRadio, Settings

_STOCK_CHANNELS = 5
_RATES_HZ = (1e3, 1e7)  # beyond any decimation, and beyond the converters
_TUNING_SLACK = 1e-6  # V2 reports frequency in single precision
_TOO_HIGH = (
    "A stock KrakenSDR has 5 channels and stops at 1766 MHz. Above that, use the Wideband variant "
    "(kraken2://HOST?wideband=1), or a mixer on each antenna with one shared oscillator (?lo=HZ)."
)


class Kraken(LiveRadio):
    """``HOST[:PORT]?lo=HZ&timeout=S``, with control on the next port. ``lo`` is an external mixer's oscillator."""

    def __init__(self, scheme: str, address: str, request: Request, port: int, own: Collection[str] = ()) -> None:
        (self.host, self.port), query = host_and_port(address, port, "the Kraken")
        options = dict(query_options(query, ("lo", "timeout", *own)))
        self.lo_hz = number("lo", options.get("lo", 0), 0, 1e12)
        self.timeout_s = number("timeout", options.get("timeout", 5), 0.1, 600)
        self.range_hz = WIDEBAND_RANGE_HZ if whole("wideband", options.get("wideband", 0), 0, 1) else TUNER_RANGE_HZ
        self.sample_rate_hz, self._asked_rate_hz = SAMPLE_RATE_HZ, request.sample_rate_hz
        if self.lo_hz and request.frequency_hz is None:
            raise InputError(
                "with a mixer, give the frequency: the Kraken cannot tell which side of the oscillator it is"
            )
        channels = request.channels or (request.array.channels if request.array else _STOCK_CHANNELS)
        super().__init__(f"{scheme}://{self.host}:{self.port}", channels, request, counts_drops=scheme == "kraken")

    def tuner_hz(self, settings: Settings) -> int | None:
        return None if settings.frequency_hz is None else round(abs(settings.frequency_hz - self.lo_hz))

    def check(self, settings: Settings) -> None:
        tuner_hz, (low, high) = self.tuner_hz(settings), self.range_hz
        if tuner_hz is not None and not low <= tuner_hz <= high:
            advice = _TOO_HIGH if tuner_hz > high == TUNER_RANGE_HZ[1] and not self.lo_hz else ""
            mixed = " after the mixer" if self.lo_hz else ""
            raise InputError(
                f"{tuner_hz / 1e6:g} MHz{mixed} is outside this Kraken's {low / 1e6:g} to {high / 1e6:g} MHz. {advice}"
            )
        if settings.gain_db is not None:
            number("a Kraken's gain in dB", settings.gain_db, 0, 50)

    def connect(self, offset: int = 0) -> socket.socket:
        connection = socket.create_connection((self.host, self.port + offset), self.timeout_s)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection

    def check_frame(self, channels: int, sample_rate_hz: float) -> None:
        """Refuse a server that is set up for something else. Once it has been right, a wrong frame is only garbled."""
        kind = OSError if self._proven else InputError
        if channels != self.channels:
            stock = f" {_TOO_HIGH}" if channels == _STOCK_CHANNELS < self.channels else ""
            raise kind(f"wrong channel count: the Kraken has {channels} channels, not {self.channels}.{stock}")
        if not _RATES_HZ[0] <= sample_rate_hz <= _RATES_HZ[1]:
            raise Garbled(f"a frame claims a sample rate of {sample_rate_hz:g} Hz")
        if self._asked_rate_hz and not math.isclose(sample_rate_hz, self._asked_rate_hz, rel_tol=1e-3):
            raise kind(f"{self.name} samples at {sample_rate_hz:g} Hz, as its configuration says")

    def tuned(self, tuner_hz: float, settings: Settings) -> bool:
        wanted_hz = self.tuner_hz(settings)
        return wanted_hz is None or math.isclose(tuner_hz, wanted_hz, rel_tol=_TUNING_SLACK)

    def pass_on(self, chunk: Chunk, segment: Segment, follows: bool, settings: Settings) -> str:
        """`deliver`, as the antennas received it: at their frequency, and not mirrored by a high-side oscillator."""
        if settings.frequency_hz is not None:
            segment = segment._replace(frequency_hz=settings.frequency_hz)
            if self.lo_hz > settings.frequency_hz:
                np.conjugate(chunk.samples, out=chunk.samples)
        return self.deliver(chunk, segment, follows, settings)
