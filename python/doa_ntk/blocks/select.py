"""Channel Select: one narrow channel out of the band."""

import logging
import time
from collections.abc import Sequence

import numpy as np
from gnuradio import gr
from numpy.typing import NDArray

from ..array import MAX_CHANNELS, check_channels
from ..errors import InputError, number, whole
from ..stream.channels import Selector, band_spectrum, compile_now, strongest_tone
from .gateway import Message
from .samples import SampleBlock, sample_ports
from .tags import SegmentReader

log = logging.getLogger(__name__)

_SPECTRUM_PERIOD_S = 0.1
_CLICKED_SHARE = 1 / 20  # of the band, for a click while all of it is selected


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
    """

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
        channels, selector = check_channels(channels), Selector(offset_hz, width_hz)
        super().__init__("Channel Select", sample_ports(channels, interleaved), channels, interleaved)
        self.set_tag_propagation_policy(gr.TPP_DONT)
        self._selector, self._begun = selector, False
        self._number = whole("the channel's number", channel, 0, MAX_CHANNELS - 1)
        self._follow = selector.offset_hz, number("follow_hz", follow_hz, 0)
        self._reader, self._spectrum_due = SegmentReader(0, sample_rate_hz, frequency_hz), 0.0
        self.listen("command", self._command)
        self.offer("band")
        compile_now()

    def _command(self, command: Message) -> None:
        if "select_hz" in command and command.get("number", self._number) == self._number:
            rate_hz = self._reader.segment.sample_rate_hz
            try:
                selector = Selector(command["select_hz"], self._selector.width_hz or _CLICKED_SHARE * rate_hz)
                selector.begin(self._reader.segment)
                self._selector, self._begun = selector, False
            except InputError as error:
                log.error("Channel Select: %s", error)

    def forecast(self, outputs: int, inputs: int) -> list[int]:
        return [0 if self.holding else 1] * inputs

    def process(self, inputs: Sequence[NDArray], outputs: Sequence[NDArray]) -> int:
        if not self.holding:
            streams, began = self._reader.take(self, inputs, self._interleaved)
            self._watch(streams)
            if began or not self._begun:
                self._selector.begin(self._reader.now(self)._replace(channel=self._number))
                self._begun = True
            # The whole band is held as it comes, and the input's memory is about to be reused.
            self.hold(self._selector.push(streams if self._selector.width_hz else np.array(streams)))
            self.consume_each(len(streams[0]))
        return self.emit(outputs)

    def _watch(self, streams: Sequence[NDArray] | NDArray) -> None:
        following, selector = self._follow[1] > 0, self._selector
        if time.monotonic() < self._spectrum_due or not (following or self.heard("band")):
            return
        if (spectrum_db := band_spectrum(streams)) is None:
            return
        self._spectrum_due = time.monotonic() + _SPECTRUM_PERIOD_S
        rate_hz, frequency_hz = self._reader.segment.sample_rate_hz, self._reader.segment.frequency_hz
        tone_hz = strongest_tone(spectrum_db, rate_hz, *self._follow) if following else None
        if tone_hz is not None and abs(tone_hz - selector.offset_hz) > selector.width_hz / 5:
            self._command({"select_hz": tone_hz})
        message = {"number": self._number, "offset_hz": selector.offset_hz, "width_hz": selector.width_hz}
        self.send(
            "band", message | {"spectrum_db": spectrum_db, "sample_rate_hz": rate_hz, "frequency_hz": frequency_hz}
        )
