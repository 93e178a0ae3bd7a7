"""DoA Display: messages in, a window out."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from ..pipeline.screen import LiveState
from ..station import Station
from ..util.files import PathLike
from .bearing_block import BearingBlock
from .chain import WindowBlock
from .gateway import Message
from .messages import read_bearings
from .select import ChannelSelect


class Display(WindowBlock):
    """Shows live bearings. It has only message ports, so it cannot hold the chain back: handlers store, a timer paints.

    Inputs:
        ``bearings``: from an estimator, or from one for each channel. It finds the rest of their chains by itself.
        ``baseline``: optional ``bearings`` of a second estimator, to compare with.
        ``view``, ``status``, ``band``: for a chain that is in another flowgraph.

    Outputs:
        ``command``: for the estimators, from the Realign and Check buttons; and for Channel Select, from clicks.

    Args:
        history_s: length of the plot against time.
        baseline_name: what to call the second estimator.
        station: with a heading, it gives true bearings on a north-up dial. It can `change`.
    """

    title = "DoA Display"

    def __init__(
        self, history_s: float = 30.0, baseline_name: str = "baseline", station: Station | PathLike | None = None
    ) -> None:
        state = LiveState(history_s, baseline_name)
        super().__init__()
        self.state, self.settings = state, {"station": None}
        self.change(station=station)
        self.keep(state.radio)
        self.listen("bearings", lambda message: state.write(read_bearings(message), message["period_s"]))
        self.listen("baseline", lambda message: state.add_baseline(read_bearings(message).found))
        self.listen("view", self._view)
        self.offer("command")

    def adopt(self, settings: dict[str, Any], changes: Mapping[str, Any]) -> None:
        self.state.station = Station.load(settings["station"] or Station())

    def begin(self) -> None:
        wiring, self.panel.ended = self.wiring, False
        for estimator in wiring.senders(self, "bearings"):
            if isinstance(estimator, BearingBlock):
                wiring.link(estimator, "view", self, "view")
                self.link_radio(estimator)
                for block in (estimator, *wiring.upstream(estimator)):
                    if isinstance(block, BearingBlock | ChannelSelect):
                        wiring.link(self, "command", block, "command")

    def end(self) -> None:
        self.panel.ended = True

    def _view(self, message: Message) -> None:
        if command := self.state.set_view(message):
            self.send("command", command)

    def qwidget(self) -> Any:
        """The window, or a widget to embed."""
        from ..display.live_window import LiveWindow

        return LiveWindow(self.state, partial(self.send, "command"), partial(self.send, "controls"))
