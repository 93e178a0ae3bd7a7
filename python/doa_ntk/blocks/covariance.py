"""Covariance: M sample streams in, one matrix a frame out."""

from collections.abc import Sequence

from gnuradio import gr
from numpy.typing import NDArray

from ..dsp.covariance import compile_now
from ..stream.framing import Framer
from .base import Block, vector
from .samples import sample_ports
from .tags import SegmentReader, write_metadata


class Covariance(Block):
    """Sample covariances, ``R[i, j] = mean(x_i * conj(x_j))``.

    Inputs:
        ``channels`` complex streams. No frame spans a change of ``rx_freq`` or ``rx_rate``, or a jump of ``rx_time``.

    Outputs:
        A row-major vector of M*M complex numbers a frame, tagged with its time, snapshots, frequency and any fault:
        clipping, or a slip between channels.

    Args:
        snapshots: samples in a frame.
        overlap: samples that a frame shares with the next.
        average: frames whose samples are pooled in each output.
        sample_rate_hz, frequency_hz: for a source that does not tag them.
        interleaved: one input, a vector a sample.
        bursts: make a frame of each burst, from its own samples, and none of the silence.
    """

    def __init__(
        self,
        channels: int = 6,
        snapshots: int = 1000,
        overlap: int = 0,
        average: int = 1,
        sample_rate_hz: float | None = None,
        frequency_hz: float | None = None,
        interleaved: bool = False,
        bursts: bool = False,
    ) -> None:
        framer = Framer(channels, snapshots, overlap, average, bursts)
        channels = framer.accumulator.channels
        super().__init__("Covariance", sample_ports(channels, interleaved), [vector(channels**2)])
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self.channels, self._framer, self._interleaved = channels, framer, interleaved
        self._reader = SegmentReader(0, sample_rate_hz, frequency_hz)
        compile_now()

    def begin(self) -> None:
        self._framer.begin(self._reader.segment)

    def forecast(self, outputs: int, inputs: int) -> list[int]:
        """Partial frames are kept here, so a frame may be longer than any buffer."""
        return [0 if self._framer.waiting else 1] * inputs

    def process(self, inputs: Sequence[NDArray], outputs: Sequence[NDArray]) -> int:
        framer = self._framer
        streams, began = (inputs, False) if framer.waiting else self._reader.take(self, inputs, self._interleaved)
        if began:
            framer.begin(self._reader.segment)
        _, metadata, consumed = framer.push(streams, outputs[0].reshape(-1, self.channels, self.channels))
        if len(metadata):
            write_metadata(self, metadata, framer.period_s, framer.segment.settings, framer.slip)
        self.consume_each(consumed)
        return len(metadata)
