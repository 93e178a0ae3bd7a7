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
        ``command``: for the estimators, from the Realign and Check buttons; and for Channel Select, from clicks.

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
        self.listen("view", self._view)
        self.listen("band", state.set_band)
        self.offer("command")

    def _bearings(self, message: Message) -> None:
        self.state.write(read_bearings(message), message["period_s"])

    def _view(self, message: Message) -> None:
        if command := self.state.set_view(message):
            self.send("command", command)

    def _status(self, message: Message) -> None:
        self.state.set_health(read_health(message))
        self.state.add_truth(message.get("truth_deg", ()))

    def qwidget(self) -> Any:
        """The window, or a widget to embed."""
        from ..display.live_window import LiveWindow

        return LiveWindow(self.state, lambda command: self.send("command", command))
