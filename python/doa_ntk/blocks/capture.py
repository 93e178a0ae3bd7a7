"""Taking one capture from a stream of frames, with no sample from before the transmitter stood still."""

import itertools
import time

from numpy.typing import NDArray

from ..errors import InputError
from ..stream.framing import NO_MARK
from ..sweeping.capture import SNAPSHOTS, Averager, Capture
from .base import Block

_SETTLE_S = 0.5  # for another source's buffers to drain
_PATIENCE_S = 15.0
_marks = itertools.count(1)


class Capturing:
    """Averages the frames that follow a request.

    Buffers hold old samples. So the request goes to the Coherent Source, through ``block``'s ``radio`` port, and the
    source marks the first sample taken after it. Any other source is simply given time.
    """

    def __init__(self, block: Block, angle_deg: float, snapshots: int = SNAPSHOTS) -> None:
        self._averager = Averager(angle_deg, snapshots)
        self._mark, self._asked_s, self._told = next(_marks), time.monotonic(), block.heard("radio")
        block.send("radio", {"known_deg": self._averager.angle_deg, "mark": self._mark})

    def feed(self, covariances: NDArray, metadata: NDArray, settings: str) -> Capture | None:
        """Take these frames, and return the capture once it is whole."""
        waited_s = time.monotonic() - self._asked_s
        unmarked = (metadata["mark"] == NO_MARK) | (not self._told)
        fresh = (metadata["mark"] >= self._mark) | (unmarked & (waited_s > _SETTLE_S))
        self._averager.add(covariances[fresh], metadata[fresh])
        if not self._averager.frames and waited_s > _PATIENCE_S:
            raise InputError("the source did not answer: is it live, and is the radio port connected to its command?")
        return self._averager.capture(settings) if self._averager.full else None
