"""Narrow channels that stand in for the whole band while a sweep takes several frequencies at once."""

from typing import NamedTuple

from .channels import Selector
from .framing import Framer
from .records import Chunk, Frames, Segment
from .steering import SteeredChannel

MOST_AT_ONCE = 16  # each has a filter that runs at the whole band's rate
_FRAME = 256  # samples, so that a narrow channel's frame is shorter than a beacon's burst
_SAME_HZ = 1.0


class Step(NamedTuple):
    """One tuning of the radio, and the channels that are taken from it."""

    centre_hz: float
    frequencies_hz: tuple[float, ...]
    width_hz: float
    follow_hz: float = 0.0  # each channel keeps to the strongest tone within this


class Bank:
    """Any thread may set ``step``. Its channels are numbered from 1, since the whole band's frames have 0.

    Attributes:
        segment: the whole band's latest.
    """

    def __init__(self, channels: int) -> None:
        self.step: Step | None = None
        self.segment, self._seen, self._channels = Segment(), 0, channels
        self._in_use: Step | None = None
        self._chains: list[tuple[SteeredChannel, Framer]] = []

    def push(self, chunk: Chunk, whole: Framer) -> list[Frames]:
        """The channels' frames if the band is tuned as the step asks, or else the ``whole`` band's."""
        if chunk.segment:
            self.segment, self._seen = chunk.segment, 0
        if (step := self.step) is not self._in_use:
            chunk, self._in_use = chunk._replace(segment=self.segment.later(self._seen)), step
        if chunk.segment:
            self._chains = self._chains_for(step) if step else []
        self._seen += chunk.size
        if not self._chains:
            return whole.push(chunk)
        return [frames for channel, framer in self._chains for frames in framer.push(channel.push(chunk, False)[0])]

    def _chains_for(self, step: Step) -> list[tuple[SteeredChannel, Framer]]:
        offsets_hz = [frequency_hz - step.centre_hz for frequency_hz in step.frequencies_hz]
        fits = max(map(abs, offsets_hz)) + step.width_hz / 2 <= self.segment.sample_rate_hz / 2
        if not (fits and abs(self.segment.frequency_hz - step.centre_hz) <= _SAME_HZ):
            return []
        selectors = (Selector(offset_hz, step.width_hz, number) for number, offset_hz in enumerate(offsets_hz, 1))
        return [(SteeredChannel(each, step.follow_hz), Framer(self._channels, _FRAME)) for each in selectors]
