"""Time as a screen keeps it, and values that lapse."""

import math
from collections.abc import Callable
from typing import Any

HOLD_S = 0.5  # long enough to see a burst, and to bridge the gaps in a fading signal


class Stopwatch:
    """A clock that can stand still, so that a paused picture does."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._state: tuple[float, float | None] = (0.0, None)  # time lost, and when it stopped

    def __call__(self) -> float:
        lost_s, stopped_s = self._state
        return (self._clock() if stopped_s is None else stopped_s) - lost_s

    def hold(self, still: bool) -> None:
        lost_s, stopped_s = self._state
        if still and stopped_s is None:
            self._state = lost_s, self._clock()
        elif not still and stopped_s is not None:
            self._state = lost_s + self._clock() - stopped_s, None


class Fading:
    """A value that lapses."""

    def __init__(self, clock: Callable[[], float], nothing: Any) -> None:
        self._clock, self._nothing = clock, nothing
        self._held = (nothing, -math.inf, 0.0)

    def set(self, value: Any, for_s: float = HOLD_S) -> None:
        self._held = (value, self._clock(), for_s)

    def shorten(self) -> None:
        self._held = (*self._held[:2], HOLD_S)

    def get(self) -> Any:
        value, since_s, for_s = self._held
        return value if self._clock() - since_s < for_s else self._nothing
