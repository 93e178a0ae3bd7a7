"""Align: any receivers that share a clock, made into one coherent array."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gnuradio import gr
from numpy.typing import NDArray

from ..array import check_channels
from ..devices.radios.base import Health
from ..stream.alignment.correction import compile_now
from ..stream.alignment.reference import Reference
from ..stream.alignment.stage import AlignmentStage
from ..stream.records import Chunk
from . import hang_up
from .samples import RadioBlock
from .tags import ChunkReader, untagged


class Align(RadioBlock):
    """Measures each channel's delay, phase and gain on a reference, removes them, and keeps the reference out.

    Inputs:
        ``channels`` complex streams. A jump of ``rx_time`` or a new ``rx_freq`` on any of them starts a new alignment.
        ``command``: ``realign`` starts one too. Send it after anything else that moves phases, such as a gain change.

    Outputs:
        The aligned streams, with gaps while a switched reference is on.
        ``status``, ``band``: for a window.

    Args:
        reference: ``code`` or ``noise``; with ``switch``, ``band`` and ``recheck_s`` as in `Reference`.
        sample_rate_hz, frequency_hz: for a source that does not tag them.
        interleaved: one output, a vector a sample.
    """

    title = "Align"

    def __init__(
        self,
        channels: int,
        reference: str = "code",
        switch: str = "",
        band: str = "",
        recheck_s: float = 10.0,
        sample_rate_hz: float | None = None,
        frequency_hz: float | None = None,
        interleaved: bool = False,
    ) -> None:
        channels = check_channels(channels)
        parsed = Reference.parse({"reference": reference, "switch": switch, "band": band, "recheck": recheck_s})
        stage = AlignmentStage(channels, parsed)
        super().__init__([np.complex64] * channels, channels, interleaved)
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self._stage, self._reader = stage, ChunkReader(False, sample_rate_hz, frequency_hz, channels)
        self._waiting: deque[Chunk] = deque()
        self.settings = {"sample_rate_hz": sample_rate_hz, "frequency_hz": frequency_hz}
        self.obey(stage.command)
        hang_up.guard(self)
        compile_now()

    def adopt(self, settings: dict[str, Any], changes: Mapping[str, Any]) -> None:
        own = untagged(**settings)
        self.soon(lambda: self._reader.assume(own))

    def end(self) -> None:
        self._stage.close()

    def forecast(self, outputs: int, inputs: int) -> list[int]:
        return [0 if self._waiting or self.holding else 1] * inputs

    def process(self, inputs: Sequence[NDArray], outputs: Sequence[NDArray]) -> int:
        stage = self._stage
        if not (self._waiting or self.holding):
            chunk = self._reader.read(self, inputs)
            self.watch(chunk)
            self._waiting.extend(stage.push(chunk))
            self.consume_each(chunk.size)
        if self._waiting and not self.holding:
            self.hold(self._waiting.popleft())
        self.report(Health(stage.state, stage.state == "streaming", stage.drops))
        return self.emit(outputs)
