"""From samples to frames, with the facts that travel beside each frame."""

import logging
import math
import time
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .alignment.slips import SlipMonitor
from .bursts import BurstFinder
from .dsp.covariance import Accumulator
from .dsp.status import Status

log = logging.getLogger(__name__)

NO_MARK = -1

#: What is known of each frame. ``time_s`` is its first sample's, and ``fresh`` counts samples that the last lacked.
FACTS = np.dtype(
    [(name, float) for name in ("time_s", "snapshots", "fresh", "frequency_hz", "fault", "mark", "channel")]
)


class Stretch(NamedTuple):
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
    facts: NDArray  # (F,) of FACTS
    consumed: int  # samples


class Framer:
    """Turns stretches of samples into covariances and their facts. With ``bursts``, each burst is one frame.

    See `Accumulator` for the other arguments.
    """

    def __init__(self, channels: int, snapshots: int, overlap: int = 0, average: int = 1, bursts: bool = False) -> None:
        self.accumulator = Accumulator(channels, snapshots, overlap, average)
        self.stretch = Stretch()
        self._slips = SlipMonitor(self.accumulator.channels)
        self._bursts: BurstFinder | None = None
        self._in_bursts, self._found = bursts, deque[tuple[int, NDArray]]()
        self.slip = ""  #: the channels that are out of step, by name

    @property
    def period_s(self) -> float:
        """Time between frames, or zero if they are not regular or the sample rate is unknown."""
        return (
            0.0
            if self._in_bursts or math.isnan(self.stretch.sample_rate_hz)
            else self.accumulator.hop / self.stretch.sample_rate_hz
        )

    def begin(self, stretch: Stretch) -> None:
        self.stretch = stretch
        self.accumulator.restart()
        self._bursts = None
        self._slips.restart(stretch.sample_rate_hz)

    @property
    def waiting(self) -> bool:
        """Whether bursts are left over because ``out`` was full. They come before any more samples are taken."""
        return bool(self._found)

    def push(self, streams: Sequence[NDArray] | NDArray, out: NDArray | None = None) -> Framed:
        stretch, accumulator = self.stretch, self.accumulator
        if self._in_bursts:
            covariances, clipped, consumed, starts, sizes = self._push_bursts(streams, out)
        else:
            first = accumulator.frames
            covariances, clipped, consumed = accumulator.push(streams, out)
            starts = np.arange(first * accumulator.hop, accumulator.frames * accumulator.hop, accumulator.hop)
        slip = self._slips.description if self._slips.feed(streams, consumed) else ""
        if slip and slip != self.slip and stretch.fault != Status.SLIP:  # a radio that has seen it has said so
            log.warning("sample slip: %s", slip)
        self.slip = slip
        # What these frames share. Without a sample rate, the time of arrival is all there is.
        window, hop = accumulator.window * stretch.bandwidth, accumulator.hop * stretch.bandwidth
        fault = stretch.fault or (Status.SLIP if slip else Status.OK)
        facts = np.empty(len(covariances), FACTS)
        facts[:] = time.time(), window, hop, stretch.frequency_hz, fault, stretch.mark, stretch.channel
        if not math.isnan(stretch.sample_rate_hz):
            facts["time_s"] = stretch.time_s + starts / stretch.sample_rate_hz
        if self._in_bursts:
            facts["snapshots"] = facts["fresh"] = sizes * stretch.bandwidth
        if not fault:
            facts["fault"][clipped] = Status.CLIPPING
        return Framed(covariances, facts, consumed)

    def _push_bursts(
        self, streams: Sequence[NDArray] | NDArray, out: NDArray | None
    ) -> tuple[NDArray, NDArray, int, NDArray, NDArray]:
        """Covariances, clipping, samples consumed, and each burst's first sample and length."""
        channels, consumed = self.accumulator.channels, 0
        self._bursts = self._bursts or BurstFinder(channels, self.stretch.sample_rate_hz, self.stretch.bandwidth)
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
