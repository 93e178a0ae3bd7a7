"""From samples to frames, with the metadata that travel beside each frame."""

import logging
import math
import time
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..dsp.covariance import Accumulator
from ..status import Status
from .bursts import BurstFinder
from .slips import SlipMonitor

log = logging.getLogger(__name__)

NO_MARK = -1

#: What is known of each frame. ``time_s`` is its first sample's, and ``fresh`` counts samples that the last lacked.
METADATA = np.dtype(
    [(name, float) for name in ("time_s", "snapshots", "fresh", "frequency_hz", "fault", "mark", "channel")]
)


class Segment(NamedTuple):
    """An unbroken run of samples. No frame spans two. NaN stands for unknown."""

    time_s: float = 0.0  # of its first sample
    sample_rate_hz: float = math.nan
    frequency_hz: float = math.nan
    fault: int = Status.OK  # what the radio knows to be wrong with it
    mark: int = NO_MARK  # the last capture that the source has been told of
    settings: str = "{}"  # the radio's, as JSON
    bandwidth: float = 1.0  # the share of its samples that are independent, after filtering
    channel: int = 0  # which of those selected in the band


class Framed(NamedTuple):
    covariances: NDArray  # (F, M, M)
    metadata: NDArray  # (F,) of METADATA
    consumed: int  # samples


class Framer:
    """Turns segments of samples into covariances and their metadata. With ``bursts``, each burst is one frame.

    See `Accumulator` for the other arguments.
    """

    def __init__(self, channels: int, snapshots: int, overlap: int = 0, average: int = 1, bursts: bool = False) -> None:
        self.accumulator = Accumulator(channels, snapshots, overlap, average)
        self.segment = Segment()
        self._slips = SlipMonitor(self.accumulator.channels)
        self._bursts: BurstFinder | None = None
        self._in_bursts, self._found = bursts, deque[tuple[int, NDArray]]()
        self.slip = ""  #: the channels that are out of step, by name

    @property
    def period_s(self) -> float:
        """Time between frames, or zero if they are not regular or the sample rate is unknown."""
        return (
            0.0
            if self._in_bursts or math.isnan(self.segment.sample_rate_hz)
            else self.accumulator.hop / self.segment.sample_rate_hz
        )

    def begin(self, segment: Segment) -> None:
        self.segment = segment
        self.accumulator.restart()
        self._bursts = None
        self._slips.restart(segment.sample_rate_hz)

    @property
    def waiting(self) -> bool:
        """Whether bursts are left over because ``out`` was full. They come before any more samples are taken."""
        return bool(self._found)

    def push(self, streams: Sequence[NDArray] | NDArray, out: NDArray | None = None) -> Framed:
        segment, accumulator = self.segment, self.accumulator
        if self._in_bursts:
            covariances, clipped, consumed, starts, sizes = self._push_bursts(streams, out)
        else:
            first = accumulator.frames
            covariances, clipped, consumed = accumulator.push(streams, out)
            starts = np.arange(first * accumulator.hop, accumulator.frames * accumulator.hop, accumulator.hop)
        slip = self._slips.description if self._slips.feed(streams, consumed) else ""
        if slip and slip != self.slip and segment.fault != Status.SLIP:  # a radio that has seen it has said so
            log.warning("sample slip: %s", slip)
        self.slip = slip
        # What these frames share. Without a sample rate, the time of arrival is all there is.
        window, hop = accumulator.window * segment.bandwidth, accumulator.hop * segment.bandwidth
        fault = segment.fault or (Status.SLIP if slip else Status.OK)
        metadata = np.empty(len(covariances), METADATA)
        metadata[:] = time.time(), window, hop, segment.frequency_hz, fault, segment.mark, segment.channel
        if not math.isnan(segment.sample_rate_hz):
            metadata["time_s"] = segment.time_s + starts / segment.sample_rate_hz
        if self._in_bursts:
            metadata["snapshots"] = metadata["fresh"] = sizes * segment.bandwidth
        if not fault:
            metadata["fault"][clipped] = Status.CLIPPING
        return Framed(covariances, metadata, consumed)

    def _push_bursts(
        self, streams: Sequence[NDArray] | NDArray, out: NDArray | None
    ) -> tuple[NDArray, NDArray, int, NDArray, NDArray]:
        """Covariances, clipping, samples consumed, and each burst's first sample and length."""
        channels, consumed = self.accumulator.channels, 0
        self._bursts = self._bursts or BurstFinder(channels, self.segment.sample_rate_hz, self.segment.bandwidth)
        if not self._found:
            self._found.extend(self._bursts.push(streams))
            consumed = len(streams[0])
        out = np.empty((len(self._found), channels, channels), np.complex64) if out is None else out
        bursts = [self._found.popleft() for _ in range(min(len(out), len(self._found)))]
        clipped = [
            Accumulator(*samples.shape).push(samples, out[n : n + 1]).clipped[0]
            for n, (_, samples) in enumerate(bursts)
        ]
        starts, sizes = np.array([(start, samples.shape[1]) for start, samples in bursts], int).reshape(-1, 2).T
        return out[: len(bursts)], np.array(clipped, bool), consumed, starts, sizes
