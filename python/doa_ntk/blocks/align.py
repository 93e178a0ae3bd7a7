"""Align: any receivers that share a clock, made into one coherent array."""

import logging
from collections.abc import Sequence

import numpy as np
from gnuradio import gr
from numpy.typing import NDArray

from ..array import check_channels
from ..devices.radios.base import Chunk, Health
from ..errors import InputError
from ..status import Status
from ..stream.alignment.aligner import Aligner
from ..stream.alignment.correction import compile_now
from ..stream.alignment.reference import Reference
from ..stream.framing import Segment
from ..stream.slips import SlipMonitor
from .gateway import Message
from .samples import SampleBlock
from .tags import SegmentReader

log = logging.getLogger(__name__)


class Align(SampleBlock):
    """Measures each channel's delay, phase and gain on a reference, removes them, and keeps the reference out.

    Inputs:
        ``channels`` complex streams. A jump of ``rx_time`` or a new ``rx_freq`` on any of them starts a new alignment.
        ``command``: ``realign`` starts one too. Send it after anything else that moves phases, such as a gain change.

    Outputs:
        The aligned streams, with gaps while a switched reference is on.
        ``status``: for the display.

    Args:
        reference: ``code`` or ``noise``; with ``switch``, ``band`` and ``recheck_s`` as in `Reference`.
        sample_rate_hz, frequency_hz: for a source that does not tag them.
        interleaved: one output, a vector a sample.
    """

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
        if parsed.kind == "internal":
            raise InputError("the Align block has no transmitter of its own: its reference is code or noise")
        super().__init__("Align", [np.complex64] * channels, channels, interleaved)
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self._reference = parsed
        self._readers = [SegmentReader(port, sample_rate_hz, frequency_hz) for port in range(channels)]
        self._aligner: Aligner | None = None
        self._origin = Segment()
        self._waiting: list[Chunk] = []
        self._slips = SlipMonitor(channels)
        self._last: tuple[int, int] | None = None  # where the last piece ended, and its fault
        self._proven, self._drops, self._state = False, 0, "aligning"
        self.listen("command", self._command)
        compile_now()

    def _command(self, command: Message) -> None:
        if "realign" in command:
            self.end()

    def end(self) -> None:
        if self._aligner:
            self._aligner.close()
        self._aligner = None

    def forecast(self, outputs: int, inputs: int) -> list[int]:
        return [0 if self._waiting or self.holding else 1] * inputs

    def process(self, inputs: Sequence[NDArray], outputs: Sequence[NDArray]) -> int:
        if not (self._waiting or self.holding):
            self._take(inputs)
        if self._waiting and not self.holding:
            self.hold(self._waiting.pop(0))
        self.report(Health(self._state, self._state == "streaming", self._drops))
        return self.emit(outputs)

    def _take(self, inputs: Sequence[NDArray]) -> None:
        size, broken = min(len(stream) for stream in inputs), False
        for reader in self._readers:
            before_hz = reader.segment.frequency_hz
            size, began = reader.advance(self, size)
            if began and self._aligner:
                broken = True
                self._drops += reader is self._readers[0] and not abs(reader.segment.frequency_hz - before_hz) > 0
        if broken:
            self.end()
        if not self._aligner:
            self._origin, self._last = self._readers[0].now(self), None
            if np.isnan(self._origin.sample_rate_hz):
                raise InputError(
                    "the sample rate is unknown: the source does not tag it, so give it to the Align block"
                )
            self._aligner = Aligner(self.channels, self._origin.sample_rate_hz, self._reference, patient=self._proven)
        origin, aligner = self._origin, self._aligner
        for samples, position, fault, bandwidth in aligner.push([stream[:size] for stream in inputs]):
            if not self._last or self._last[0] != position:
                self._slips.restart(origin.sample_rate_hz)
            if self._slips.feed(samples, samples.shape[1]):
                fault = Status.SLIP
                aligner.recheck()
            time_s = origin.time_s + position / origin.sample_rate_hz
            segment = origin._replace(
                time_s=time_s, fault=origin.fault or fault, bandwidth=origin.bandwidth * bandwidth
            )
            self._waiting.append(Chunk(samples, None if self._last == (position, fault) else segment))
            self._last, self._proven = (position + samples.shape[1], fault), True
        self.consume_each(size)
        state = aligner.problem or "streaming"
        if state not in (self._state, "streaming", "aligning"):
            log.warning("Align: %s", state)
        self._state = state
