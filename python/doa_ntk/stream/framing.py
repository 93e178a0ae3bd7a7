"""From chunks of samples to frames: covariances, and the metadata that travels beside them."""

import math
import time
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..dsp.covariance import Accumulator
from .bursts import Burst, BurstFinder, window_size
from .independence import ShareMeter
from .integrity import worst
from .records import METADATA, Chunk, Fault, Frames, Segment


class Framer:
    """Cuts one channel into regular frames or, with ``bursts``, makes a frame of each burst.

    See `Accumulator` for the other arguments.
    """

    def __init__(self, channels: int, snapshots: int, overlap: int = 0, average: int = 1, bursts: bool = False) -> None:
        self._accumulator, self._in_bursts = Accumulator(channels, snapshots, overlap, average), bursts
        self.channels = self._accumulator.channels
        self._slip = ""
        self._begin(Segment())

    def samples_for(self, frames: int) -> float:
        """The most samples that cannot make more than so many regular frames. Bursts set no limit."""
        return math.inf if self._in_bursts else frames * self._accumulator.hop

    def push(self, chunk: Chunk) -> list[Frames]:
        """The frames that these samples complete: at most one batch for each segment, and none that is empty."""
        made = []
        if chunk.segment:
            made += self.flush()
            self._begin(chunk.segment)
        self._note(chunk)
        self._share.feed(chunk.samples)
        if self._bursts:
            made += self._of_bursts(self._bursts.push(chunk.samples))
        else:
            made += self._regular(chunk.samples)
        return made + self.flush() if self._seen >= self._segment.length else made

    def flush(self) -> list[Frames]:
        """The stream has ended: a burst that was still on."""
        return self._of_bursts(self._bursts.flush()) if self._bursts else []

    def _begin(self, segment: Segment) -> None:
        self._segment, self._seen = segment, 0
        self._faults: list[Fault] = []  # counted from the segment's start
        self._accumulator.restart()
        window = window_size(segment.sample_rate_hz) if self._in_bursts else self._accumulator.window
        self._share = ShareMeter(self.channels, window, segment.bandwidth)
        rate_hz = segment.sample_rate_hz
        self._bursts = BurstFinder(self.channels, rate_hz, self._share.at) if self._in_bursts else None

    def _note(self, chunk: Chunk) -> None:
        self._faults += [Fault(self._seen + start, self._seen + end, status) for start, end, status in chunk.faults]
        self._seen += chunk.size
        self._slip = chunk.slip

    def _regular(self, streams: Sequence[NDArray] | NDArray) -> list[Frames]:
        accumulator, first = self._accumulator, self._accumulator.frames
        made, hop, window = accumulator.push(streams), accumulator.hop, accumulator.window
        if not len(made):
            return []
        starts = np.arange(first * hop, accumulator.frames * hop, hop)
        period_s = hop / self._segment.sample_rate_hz
        frames = self._described(made, starts, window, hop, 0.0 if math.isnan(period_s) else period_s)
        self._forget(accumulator.frames * hop)
        return [frames]

    def _of_bursts(self, bursts: Sequence[Burst]) -> list[Frames]:
        assert self._bursts
        frames = []
        if bursts:
            starts, sizes, made = map(np.array, zip(*bursts, strict=True))
            frames.append(self._described(made, starts, sizes, sizes, 0.0))
        self._forget(self._bursts.oldest)
        return frames

    def _forget(self, before: int) -> None:
        self._faults = [fault for fault in self._faults if fault.end > before]

    def _described(
        self, made: NDArray, starts: NDArray, sizes: NDArray | int, fresh: NDArray | int, period_s: float
    ) -> Frames:
        segment, ends = self._segment, starts + sizes
        metadata, share = np.empty(len(made), METADATA), self._share.each(ends)
        # Without a sample rate, the time of arrival is all there is.
        metadata[:] = time.time(), 0, 0, segment.frequency_hz, 0, segment.mark, segment.channel, segment.offset_hz
        metadata["snapshots"], metadata["fresh"] = np.maximum(sizes * share, 1), fresh * share
        if not math.isnan(segment.sample_rate_hz):
            metadata["time_s"] = segment.time_s + starts / segment.sample_rate_hz
        if self._faults:
            metadata["fault"] = worst(self._faults, starts, ends)
        return Frames(made, metadata, period_s, segment.settings, self._slip)
