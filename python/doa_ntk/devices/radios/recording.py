"""A recording as a radio. Its time counts from its first sample."""

import json
import math
from bisect import bisect_right
from collections.abc import Sequence
from pathlib import Path

from ...array import check_channels
from ...errors import InputError, number, whole
from ...status import Status
from ...stream.framing import Segment
from ..recordings.readers import open_samples
from .base import Chunk, Pacer, Radio, Request, paced_size

_READ_SAMPLES = 2**20  # of all channels


class Recording(Radio):
    """``address`` is a file, a pattern, or a file for each channel.

    Attributes:
        length: samples a channel.
        frequency_hz: the first that the recording gives, if any.
        timed: whether its sample rate is known. If not, time counts in samples.
    """

    def __init__(self, address: str | Sequence[str], request: Request) -> None:
        names = [address] if isinstance(address, str) else address
        self.name = " ".join(names)
        self._samples = open_samples(names, request.channels or (request.array.channels if request.array else None))
        try:
            self._describe(Path(names[0]).name, request)
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None
        self._pacer = Pacer() if request.pace and self.timed else None
        self._position = 0

    def _describe(self, name: str, request: Request) -> None:
        channels, self.length, _, rate_hz, captures = self._samples
        if channels == 1:
            raise InputError("it holds one channel; give SigMF or a matrix with all of them, or a file for each")
        self.channels = check_channels(channels)
        if self.length == 0:
            raise InputError("it holds no samples")
        self.timed = bool(rate_hz or request.sample_rate_hz)
        self.sample_rate_hz = number("the sample rate", rate_hz or request.sample_rate_hz or 1, 1e-3)
        first = Segment(
            0.0, self.sample_rate_hz, settings=json.dumps({"radio": name, "sample_rate_hz": self.sample_rate_hz})
        )
        # Each capture may follow a gap or a retune, so each is a segment of its own.
        self._segments, origin = {0: first}, None
        for capture in captures:
            start = whole("core:sample_start", capture["core:sample_start"], 0)
            index = whole("core:global_index", capture.get("core:global_index", start + (origin or 0)), 0)
            origin = index - start if origin is None else origin
            self._segments[start] = first._replace(
                time_s=(index - origin) / self.sample_rate_hz,
                frequency_hz=number("core:frequency", capture.get("core:frequency", 0)) or math.nan,
                fault=whole("doa_ntk:fault", capture.get("doa_ntk:fault", 0), 0, max(Status)),
                bandwidth=number("doa_ntk:bandwidth", capture.get("doa_ntk:bandwidth", 1), 0.1, 1),
            )
        known = (segment.frequency_hz for segment in self._segments.values() if not math.isnan(segment.frequency_hz))
        self.frequency_hz = next(known, None)
        self._ends = sorted({*self._segments, self.length})

    def read(self) -> Chunk | None:
        start = self._position
        if start >= self.length:
            return None
        end = self._ends[bisect_right(self._ends, start)]
        size = min(paced_size(self.sample_rate_hz) if self._pacer else _READ_SAMPLES // self.channels, end - start)
        samples = self._samples.read(start, size)
        self._position += size
        if self._pacer:
            self._pacer.wait(size / self.sample_rate_hz)
        return Chunk(samples, self._segments.get(start))

    def expect(self, angle_deg: float | None) -> None:
        raise InputError("a recording cannot capture a transmitter that you place now: use a live radio")
