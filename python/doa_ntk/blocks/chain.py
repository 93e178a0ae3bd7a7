"""Which of the undrawn links each end of a chain needs. docs/blocks.md lists them."""

from ..pipeline.radio_panel import RadioPanel
from .align import Align
from .base import Block, Message
from .messages import read_status
from .select import ChannelSelect
from .source import CoherentSource


def link_captures(block: Block) -> None:
    """Let a block mark its captures at the source. A recording cannot, and is given time as any other source is."""
    for source in block.wiring.upstream(block):
        if isinstance(source, CoherentSource) and not source.is_recording:
            block.wiring.link(block, "radio", source, "command")


class WindowBlock(Block):
    """A block whose window shows the radio and has its controls.

    Inputs:
        ``status``, ``band``: from the blocks that give samples.

    Outputs:
        ``controls``: for the Coherent Source's ``command``.
    """

    def keep(self, panel: RadioPanel) -> None:
        self.panel = panel
        self.listen("status", self._hear_status)
        self.listen("band", panel.set_band)
        self.offer("controls")

    def _hear_status(self, message: Message) -> None:
        self.panel.set_status(*read_status(message))

    def link_radio(self, end: Block) -> None:
        """Link to those before ``end``. Of a source and an Align block after it, the later has the say."""
        wiring, before = self.wiring, self.wiring.upstream(end)
        for block in before:
            if isinstance(block, CoherentSource | Align | ChannelSelect):
                wiring.link(block, "band", self, "band")
        radio = next((block for block in before if isinstance(block, CoherentSource | Align)), None)
        if radio and not wiring.senders(self, "status"):
            wiring.link(radio, "status", self, "status")
        if isinstance(radio, CoherentSource):
            wiring.link(self, "controls", radio, "command")
