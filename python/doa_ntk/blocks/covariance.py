"""Covariance: M sample streams in, one matrix a frame out."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

from gnuradio import gr
from numpy.typing import NDArray

from ..stream.bank import Bank
from ..stream.framing import Framer
from ..stream.integrity import Integrity, compile_now
from ..stream.records import Frames
from .base import Block, vector
from .frame_tags import write_metadata
from .samples import sample_ports
from .tags import ChunkReader, untagged


class Covariance(Block):
    """Sample covariances, ``R[i, j] = mean(x_i * conj(x_j))``.

    Inputs:
        ``channels`` complex streams. No frame spans a change of ``rx_freq`` or ``rx_rate``, or a jump of ``rx_time``.

    Outputs:
        A row-major vector of M*M complex numbers a frame, tagged with its time, snapshots, frequency and any fault:
        clipping, or a slip between channels. The snapshots allow for any filter before the block.

    Args:
        snapshots: samples in a frame.
        overlap: samples that a frame shares with the next.
        average: frames whose samples are pooled in each output.
        sample_rate_hz, frequency_hz: for a source that does not tag them. A first rate tag that is a multiple of
            ``sample_rate_hz`` is taken to come from before a decimator.
        interleaved: one input, a vector a sample.
        bursts: make a frame of each burst, from its own samples, and none of the silence.

    All but ``channels`` and ``interleaved`` can `change`. While a Calibration Recorder takes several frequencies, the
    frames are those of the narrow channels that it has put in ``bank``.
    """

    title = "Covariance"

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
        channels = framer.channels
        super().__init__(sample_ports(channels, interleaved), [vector(channels**2)])
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self.channels, self._integrity, self._framer = channels, Integrity(channels), framer
        self.bank = Bank(channels)
        self._reader, self._waiting = ChunkReader(interleaved, sample_rate_hz, frequency_hz), deque[Frames]()
        self.settings = {"snapshots": snapshots, "overlap": overlap, "average": average, "bursts": bursts}
        self.settings |= {"sample_rate_hz": sample_rate_hz, "frequency_hz": frequency_hz}
        compile_now()

    def adopt(self, settings: dict[str, Any], changes: Mapping[str, Any]) -> None:
        own = untagged(settings.pop("sample_rate_hz"), settings.pop("frequency_hz"))
        framer = Framer(self.channels, **settings)

        def swap() -> None:
            self._reader.assume(own)
            if changes.keys() & settings.keys():
                self._waiting.extend(self._framer.flush())
                self._framer = framer
                self._reader.restart()

        self.soon(swap)

    def begin(self) -> None:
        self._reader.restart()

    def forecast(self, outputs: int, inputs: int) -> list[int]:
        """Partial frames are kept here, so a frame may be longer than any buffer."""
        return [0 if self._waiting else 1] * inputs

    def process(self, inputs: Sequence[NDArray], outputs: Sequence[NDArray]) -> int:
        room = len(outputs[0])
        if not self._waiting:
            chunk = self._reader.read(self, inputs, self._framer.samples_for(room))
            self._waiting.extend(self.bank.push(self._integrity.push(chunk), self._framer))
            self.consume_each(chunk.size)
        if not self._waiting:
            return 0
        frames = self._waiting.popleft()
        if frames.size > room:
            self._waiting.appendleft(frames.take(slice(room, None)))
            frames = frames.take(slice(room))
        outputs[0][: frames.size] = frames.covariances.reshape(frames.size, -1)
        write_metadata(self, frames)
        return frames.size
