"""Channel Select: one narrow channel out of the band."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gnuradio import gr
from numpy.typing import NDArray

from ..array import check_channels
from ..errors import number
from ..stream import integrity
from ..stream.channels import Selector, compile_now
from ..stream.steering import SteeredChannel
from .samples import SampleBlock, sample_ports
from .tags import ChunkReader, untagged


class ChannelSelect(SampleBlock):
    """Passes one channel of the band to a Covariance block. Use a block, and a chain after it, for each channel.

    Inputs:
        ``channels`` complex streams.
        ``command``: ``select_hz`` moves the channel whose ``number`` it gives, as a click on the display does.

    Outputs:
        The streams at a lower rate, tagged with the channel's frequency and its share of independent samples.
        ``band``: the whole band's spectrum, for the display.

    Args:
        offset_hz: from the centre of the band.
        width_hz: 0 passes the whole band.
        channel: tells this chain's bearings from the others'.
        follow_hz: keep to the strongest tone within this of ``offset_hz``.
        sample_rate_hz, frequency_hz: for a source that does not tag them.
        interleaved: one input and one output, a vector a sample.

    All but ``channels``, ``channel`` and ``interleaved`` can `change`.
    """

    title = "Channel Select"

    def __init__(
        self,
        channels: int = 6,
        offset_hz: float = 0.0,
        width_hz: float = 0.0,
        channel: int = 0,
        follow_hz: float = 0.0,
        sample_rate_hz: float | None = None,
        frequency_hz: float | None = None,
        interleaved: bool = False,
    ) -> None:
        channels, steered = check_channels(channels), SteeredChannel(Selector(offset_hz, width_hz, channel), follow_hz)
        super().__init__(sample_ports(channels, interleaved), channels, interleaved)
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self._reader = ChunkReader(interleaved, sample_rate_hz, frequency_hz)
        self._integrity, self._channel = integrity.Integrity(channels), steered
        self.obey(steered.command)
        self.settings = {"offset_hz": offset_hz, "width_hz": width_hz, "follow_hz": follow_hz}
        self.settings |= {"sample_rate_hz": sample_rate_hz, "frequency_hz": frequency_hz}
        integrity.compile_now()
        compile_now()

    def adopt(self, settings: dict[str, Any], changes: Mapping[str, Any]) -> None:
        """What has not changed stays where a click has put it."""
        now, own = self._channel.selector, untagged(settings["sample_rate_hz"], settings["frequency_hz"])
        width_hz, follow_hz = changes.get("width_hz", now.width_hz), number("follow_hz", settings["follow_hz"], 0)
        offset_hz = now.offset_hz if width_hz and "offset_hz" not in changes else settings["offset_hz"]
        selector = Selector(offset_hz, width_hz, now.channel)
        if changes.keys() & {"offset_hz", "width_hz", "follow_hz"}:
            self._channel.check(selector)
            self._channel.put(selector, follow_hz)
        self.soon(lambda: self._reader.assume(own))

    def forecast(self, outputs: int, inputs: int) -> list[int]:
        return [0 if self.holding else 1] * inputs

    def process(self, inputs: Sequence[NDArray], outputs: Sequence[NDArray]) -> int:
        if not self.holding:
            whole = self._integrity.push(self._reader.read(self, inputs))
            chunk, band = self._channel.push(whole, self.heard("band"))
            # The whole band passes uncopied, and the input's memory is about to be reused.
            self.hold(chunk._replace(samples=np.array(chunk.samples)) if chunk.samples is whole.samples else chunk)
            self.consume_each(whole.size)
            if band:
                self.send("band", band)
        return self.emit(outputs)
