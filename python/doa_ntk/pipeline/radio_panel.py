"""What any window shows of the radio. Any thread may add to it: each field is replaced whole."""

import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from numpy.typing import NDArray

from ..devices.radios.base import Health, Tuning
from .fading import HOLD_S, Fading, Stopwatch

NOTICE_S = 10.0  # time enough to read two lines


class Controls(NamedTuple):
    tuning: Tuning = Tuning()
    paused: bool = False
    refusal: str = ""  # of the last command


class RadioPanel:
    """Its ``clock`` stands still while the stream is paused, and once it has ended.

    Attributes:
        channels: the last ``band`` message of each channel that is selected, by its number.
    """

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.clock, self.wall_clock = Stopwatch(clock), clock
        self.health: Health | None = None
        self.controls, self._ended = Controls(), False
        self.channels: dict[int, dict[str, Any]] = {}
        self._whole: dict[str, Any] | None = None
        self._truth, self._streaming = Fading(self.clock, ()), Fading(self.clock, False)
        self._levels, self._notice = Fading(self.clock, None), Fading(clock, "")

    def set_status(self, health: Health, controls: Controls, truth_deg: Sequence[float] = ()) -> None:
        if controls.refusal and controls.refusal != self.controls.refusal:
            self.notify(f"The radio refused: {controls.refusal}.")
        self.health, self.controls = health, controls
        self.clock.hold(controls.paused or self._ended)
        self._streaming.set(health.well, 2 * HOLD_S)
        if len(truth_deg):
            self._truth.set(tuple(map(float, truth_deg)))

    def set_band(self, band: dict[str, Any]) -> None:
        """From the radio, or from a channel's selector, which may have filters before it."""
        if "number" in band:
            self.channels = self.channels | {band["number"]: band}
        else:
            self._whole = band
        if "levels_db" in band and band is (self._whole or band):
            self._levels.set(band["levels_db"], 2 * HOLD_S)

    def notify(self, text: str) -> None:
        """Show for a while why something that the user asked for was not done."""
        self._notice.set(text, NOTICE_S)

    @property
    def notice(self) -> str:
        problems = (band.get("problem") for band in self.channels.values())
        return self._notice.get() or next((f"No samples: {problem}." for problem in problems if problem), "")

    @property
    def ended(self) -> bool:
        return self._ended

    @ended.setter
    def ended(self, ended: bool) -> None:
        self._ended = ended
        self.clock.hold(ended)

    @property
    def band(self) -> dict[str, Any] | None:
        """The one that the channels are selected from."""
        return self.channels[min(self.channels)] if self.channels else self._whole

    @property
    def levels_db(self) -> NDArray | None:
        """The converters' own, if they are known."""
        return self._levels.get()

    @property
    def streaming(self) -> bool:
        return self._streaming.get()

    @property
    def truth_deg(self) -> tuple[float, ...]:
        return self._truth.get()
