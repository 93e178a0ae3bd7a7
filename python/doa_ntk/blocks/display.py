"""DoA Display: messages in, a window out."""

from typing import Any

from ..pipeline.screen import LiveState
from .base import Block
from .gateway import Message
from .messages import read_bearings, read_health


class Display(Block):
    """Shows live bearings. It has only message ports, so it cannot hold the chain back: handlers store, a timer paints.

    Inputs:
        ``bearings``, ``view``: from an estimator, or from one for each channel.
        ``band``: optional, from Channel Select.
        ``status``: optional, from the Coherent Source or Align.
        ``baseline``: optional ``bearings`` of a second estimator, to compare with.

    Outputs:
        ``command``: for the estimator, from the Realign and Check buttons; and for Channel Select, from clicks.

    Args:
        history_s: length of the plot against time.
        baseline_name: what to call the second estimator.
    """

    def __init__(self, history_s: float = 30.0, baseline_name: str = "baseline") -> None:
        state = LiveState(history_s, baseline_name)
        super().__init__("DoA Display")
        self.state = state
        self.listen("bearings", self._bearings)
        self.listen("baseline", lambda message: state.add_baseline(read_bearings(message).found))
        self.listen("status", self._status)
        self.listen("view", state.set_view)
        self.listen("band", state.set_band)
        self.offer("command")

    def _bearings(self, message: Message) -> None:
        _, found, identities, origin = read_bearings(message)
        self.state.add_bearings(found, identities, message["period_s"], origin.channel, origin.frequency_hz)

    def _status(self, message: Message) -> None:
        self.state.set_health(read_health(message))
        self.state.add_truth(message.get("truth_deg", ()))

    def qwidget(self) -> Any:
        """The window, or a widget to embed."""
        from ..display.live_window import LiveWindow

        return LiveWindow(self.state, lambda command: self.send("command", command))
