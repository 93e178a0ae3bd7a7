"""One measurement of the reference.

A probe finds the whole samples by which channels are apart and skips them in the backlog. It returns the fractions and
gains that are left. When it returns, a switched reference is gone from the backlog.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from . import measure
from .backlog import Backlog, Waiting
from .measure import Fit
from .reference import period

BLOCK = 16384
GLANCE = 4096
_PATIENCE_S = 3.5  # for the reference to come or go, through every buffer on the way, on a computer that lags by 2 s
_PAUSE_S = 0.5  # after a failure
NO_SHARED_CLOCK = "these receivers do not share a clock with the rest"


class NotMeasured(Exception):
    """The reference could not be measured. The message says why, and on which channels."""

    def __init__(self, bad: NDArray, cause: str) -> None:
        channels = np.flatnonzero(bad)
        super().__init__(f"channel{'s' * (len(channels) > 1)} {', '.join(map(str, channels))}: {cause}")


class Probe(ABC):
    size = BLOCK  #: samples that a measurement takes when nothing has changed

    def __init__(self, backlog: Backlog, sample_rate_hz: float, turn: Callable[[bool], None] | None) -> None:
        self._backlog, self._rate_hz, self._turn = backlog, sample_rate_hz, turn
        self._period = period(sample_rate_hz)

    @abstractmethod
    def measure(self) -> Waiting[Fit]:
        """Raises `NotMeasured`."""

    def _deadline(self) -> Callable[[], bool]:
        end = self._backlog.positions[0] + max(_PATIENCE_S * self._rate_hz, 4 * BLOCK)
        return lambda: bool(self._backlog.positions[0] > end)

    def _line_up(self, starts: NDArray) -> None:
        """Skip samples until every channel has reached the one that is furthest into the reference."""
        ahead = (starts - starts[0] + self._period // 2) % self._period - self._period // 2
        self._backlog.skip(ahead.max() - ahead)

    def _give_up(self) -> None:
        assert self._turn
        self._turn(False)
        self._backlog.skip(int(_PAUSE_S * self._rate_hz))

    def _until(self, waiting: Callable[[], Waiting[NDArray]], cause: str) -> Waiting[NDArray]:
        """Until no channel is ``waiting``. Returns the samples by which each was later than the first to stop."""
        expired, ends = self._deadline(), np.full(len(self._backlog.positions), self._backlog.positions[0])
        while (still := (yield from waiting())).any():
            ends[still] = self._backlog.positions[0]
            if expired():
                raise NotMeasured(still, cause)
        return ends - ends.min()

    def _until_gone(self, present: Callable[[], Waiting[NDArray]]) -> Waiting[NDArray]:
        assert self._turn
        self._turn(False)
        return (yield from self._until(present, "the reference does not switch off"))

    @staticmethod
    def _missing(found: NDArray, block: NDArray, template: NDArray) -> NotMeasured:
        adrift = ~found & measure.heard(block, template)
        if adrift.any():
            return NotMeasured(adrift, f"the reference is there but off frequency, so {NO_SHARED_CLOCK}")
        return NotMeasured(~found, "no reference is heard; check its cables and level")
