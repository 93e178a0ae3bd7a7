"""From samples to frames, with the facts that travel beside each frame."""

import logging
import math
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .alignment.slips import SlipMonitor
from .dsp.covariance import Accumulator
from .dsp.status import Status

log = logging.getLogger(__name__)

NO_MARK = -1

#: What is known of each frame. ``time_s`` is its first sample's, and ``fresh`` counts samples that the last lacked.
FACTS = np.dtype([(name, float) for name in ("time_s", "snapshots", "fresh", "frequency_hz", "fault", "mark")])


class Stretch(NamedTuple):
    """An unbroken run of samples. No frame spans two. NaN stands for unknown."""

    time_s: float = 0.0  # of its first sample
    sample_rate_hz: float = math.nan
    frequency_hz: float = math.nan
    fault: int = Status.OK  # what the radio knows to be wrong with it
    mark: int = NO_MARK  # the last capture that the source has been told of
    settings: str = "{}"  # the radio's, as JSON
    bandwidth: float = 1.0  # the share of its samples that are independent, after filtering


class Framed(NamedTuple):
    covariances: NDArray  # (F, M, M)
    facts: NDArray  # (F,) of FACTS
    consumed: int  # samples


class Framer:
    """Turns stretches of samples into covariances and their facts. See `Accumulator` for the arguments."""

    def __init__(self, channels: int, snapshots: int, overlap: int = 0, average: int = 1) -> None:
        self.accumulator = Accumulator(channels, snapshots, overlap, average)
        self.stretch = Stretch()
        self._slips = SlipMonitor(self.accumulator.channels)
        self.slip = ""  #: the channels that are out of step, by name

    @property
    def period_s(self) -> float:
        """Time between frames, or zero if the sample rate is unknown."""
        return 0.0 if math.isnan(self.stretch.sample_rate_hz) else self.accumulator.hop / self.stretch.sample_rate_hz

    def begin(self, stretch: Stretch) -> None:
        self.stretch = stretch
        self.accumulator.restart()
        self._slips.restart(stretch.sample_rate_hz)

    def push(self, streams: Sequence[NDArray] | NDArray, out: NDArray | None = None) -> Framed:
        first, stretch = self.accumulator.frames, self.stretch
        covariances, clipped, consumed = self.accumulator.push(streams, out)
        slip = self._slips.description if self._slips.feed(streams, consumed) else ""
        if slip and slip != self.slip and stretch.fault != Status.SLIP:  # a radio that has seen it has said so
            log.warning("sample slip: %s", slip)
        self.slip = slip
        facts = np.empty(len(covariances), FACTS)
        # Without a sample rate, the time of arrival is all there is.
        facts["time_s"] = (
            stretch.time_s + np.arange(first, first + len(facts)) * self.period_s if self.period_s else time.time()
        )
        facts["snapshots"] = self.accumulator.window * stretch.bandwidth
        facts["fresh"] = self.accumulator.hop * stretch.bandwidth
        facts["frequency_hz"] = stretch.frequency_hz
        facts["fault"] = stretch.fault or (slip and Status.SLIP.value) or clipped * Status.CLIPPING.value
        facts["mark"] = stretch.mark
        return Framed(covariances, facts, consumed)
