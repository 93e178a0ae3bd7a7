"""Covariance: M sample streams in, one matrix a frame out."""

import math
from collections.abc import Sequence

import numpy as np
from gnuradio import gr
from numpy.typing import NDArray

from ..array import check_frequency
from ..errors import number
from ..framing import Framer, Stretch
from .base import Block, vector
from .tags import next_stretch, write_facts


class Covariance(Block):
    """Sample covariances, ``R[i, j] = mean(x_i * conj(x_j))``.

    Inputs:
        ``channels`` complex streams. No frame spans a change of ``rx_freq`` or ``rx_rate``, or a jump of ``rx_time``.

    Outputs:
        A row-major vector of M*M complex numbers a frame, tagged with its time, snapshots, frequency and clipping.

    Args:
        snapshots: samples in a frame.
        overlap: samples that a frame shares with the next.
        average: frames whose samples are pooled in each output.
        sample_rate_hz, frequency_hz: for a source that does not tag them.
    """

    def __init__(
        self,
        channels: int = 6,
        snapshots: int = 1000,
        overlap: int = 0,
        average: int = 1,
        sample_rate_hz: float | None = None,
        frequency_hz: float | None = None,
    ) -> None:
        framer = Framer(channels, snapshots, overlap, average)
        channels = framer.accumulator.channels
        super().__init__("Covariance", [np.complex64] * channels, [vector(channels**2)])
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self.channels, self._framer = channels, framer
        untagged = Stretch(
            sample_rate_hz=number("the sample rate in Hz", sample_rate_hz, 1e-3) if sample_rate_hz else math.nan,
            frequency_hz=check_frequency(frequency_hz) if frequency_hz else math.nan,
        )
        self._began = 0
        framer.begin(untagged)
        framer.push(np.zeros((channels, 1), np.complex64))  # compile now, not while samples queue up

    def begin(self) -> None:
        self._began = self.nitems_read(0)
        self._framer.begin(self._framer.stretch)

    def forecast(self, outputs: int, inputs: int) -> list[int]:
        return [1] * inputs  # partial frames are kept here, so a frame may be longer than any buffer

    def process(self, inputs: Sequence[NDArray], outputs: Sequence[NDArray]) -> int:
        framer, read = self._framer, self.nitems_read(0)
        size = min(len(stream) for stream in inputs)
        tags = self.get_tags_in_window(0, 0, size)
        for offset in sorted({tag.offset for tag in tags}):
            stretch = next_stretch(framer.stretch, offset - self._began, [tag for tag in tags if tag.offset == offset])
            if stretch and offset > read:
                size = offset - read
                break
            if stretch:
                framer.begin(stretch)
                self._began = read
        out = outputs[0].reshape(-1, self.channels, self.channels)
        _, facts, consumed = framer.push([stream[:size] for stream in inputs], out)
        if len(facts):
            write_facts(self, facts, framer.period_s, framer.stretch.settings)
        self.consume_each(consumed)
        return len(facts)
