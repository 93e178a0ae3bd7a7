"""Picking one narrow channel out of the band, on every antenna alike."""

import math

import numpy as np

from ..array import MAX_CHANNELS
from ..dsp.filters import Decimator
from ..errors import InputError, number, whole
from .independence import independent_share
from .records import Chunk, Fault, Segment, within

MAX_NARROWING = 4096
_TAPS = 32  # for each time that the channel fits in the band: about 75 dB down from its edges outwards
_CUTOFF = 0.42  # of its width, from its middle


class Selector:
    """Passes ``width_hz`` around ``offset_hz`` from the centre, at a lower rate and with no DC. Width 0 passes all.

    Noise keeps its level, so a signal that fits in the channel rises above it. ``channel`` is its number.
    """

    def __init__(self, offset_hz: float = 0.0, width_hz: float = 0.0, channel: int = 0) -> None:
        self.offset_hz = number("a channel's offset in Hz", offset_hz)
        self.width_hz = number("a channel's width in Hz", width_hz, 0)
        self.channel = whole("the channel's number", channel, 0, MAX_CHANNELS - 1)
        if self.offset_hz and not self.width_hz:
            raise InputError(f"a channel at {self.offset_hz:+g} Hz needs a width: 0 passes the whole band")
        self._coming: Segment | None = None
        self._faults: list[Fault] = []  # counted in outputs
        self._seen = 0

    def check(self, rate_hz: float) -> None:
        """Raise unless the channel can be taken from a band that is sampled at this rate."""
        if math.isnan(rate_hz):
            raise InputError("the sample rate is unknown, so no channel can be selected")
        if abs(self.offset_hz) + self.width_hz / 2 > rate_hz / 2 or self.width_hz * MAX_NARROWING < rate_hz:
            raise InputError(
                f"a channel must lie within the ±{rate_hz / 2:g} Hz that is sampled and be at least "
                f"{rate_hz / MAX_NARROWING:g} Hz wide, not {self.width_hz:g} Hz wide at {self.offset_hz:+g} Hz"
            )

    def push(self, chunk: Chunk) -> Chunk:
        """The channel's next samples, with each fault on all those that it has reached. The band's are not copied."""
        if not self.width_hz:
            return chunk._replace(segment=chunk.segment._replace(channel=self.channel)) if chunk.segment else chunk
        if chunk.segment:
            self._begin(chunk.segment, len(chunk.samples))
        elif not chunk.size:
            return chunk
        decimator, first = self._decimator, self._decimator.made
        self._faults += [
            Fault(*decimator.reached(self._seen + start, self._seen + end), status)
            for start, end, status in chunk.faults
        ]
        samples = decimator.push(chunk.samples)
        self._seen += chunk.size
        if not samples.size:
            return Chunk(samples)
        segment, faults, self._coming = self._coming, within(self._faults, first, decimator.made), None
        self._faults = [fault for fault in self._faults if fault.end > decimator.made]
        return Chunk(samples, segment, faults, chunk.slip)

    def _begin(self, segment: Segment, channels: int) -> None:
        rate_hz = segment.sample_rate_hz
        self.check(rate_hz)
        share = self.width_hz / rate_hz
        taps = np.arange(2 * int(_TAPS / share / 2) + 1.0)
        taps = np.sinc(2 * _CUTOFF * share * (taps - taps.mean())) * np.kaiser(len(taps), 7.5)
        step, holds_dc = 2 ** max(math.floor(-math.log2(1.02 * share)), 0), abs(self.offset_hz) < self.width_hz / 2
        self._decimator = Decimator(channels, taps / np.linalg.norm(taps), self.offset_hz / rate_hz, step, holds_dc)
        self._faults, self._seen = [], 0
        self._coming = segment._replace(
            time_s=segment.time_s + len(taps) // 2 / rate_hz,
            sample_rate_hz=rate_hz / step,
            frequency_hz=segment.frequency_hz + self.offset_hz,
            bandwidth=independent_share(np.fft.fft(taps[::step], 16 * _TAPS)),
            channel=self.channel,
            offset_hz=segment.offset_hz + self.offset_hz,
            length=self._decimator.outputs(int(segment.length)) if segment.length < math.inf else math.inf,
        )


def compile_now() -> None:
    """Load the kernels before samples flow."""
    Selector(0, 0.5).push(Chunk(np.ones((2, 256), np.complex64), Segment(0.0, 1.0)))
