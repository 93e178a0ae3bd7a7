"""What the live window shows at this moment. Any thread may add to it: each field is replaced whole."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..bearings import Bearings, Status
from ..errors import number
from ..radios.base import Health

HOLD_S = 0.5  # long enough to see a burst, and to bridge the gaps in a fading signal


class Needle(NamedTuple):
    angle_deg: float
    sigma_deg: float
    snr_db: float
    number: int  # its track's identity, or else its place from the lowest angle; from 1


class Shown(NamedTuple):
    needles: tuple[Needle, ...] = ()
    status: Status | None = None  # None when no frames arrive


class _Fading:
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


class LiveState:
    def __init__(
        self, history_s: float = 30.0, baseline_name: str = "baseline", clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.history_s, self.baseline_name, self.clock = number("history_s", history_s, 1, 86400), baseline_name, clock
        self._signal, self._quiet = _Fading(clock, None), _Fading(clock, Shown())
        self._truth, self._baseline = _Fading(clock, ()), _Fading(clock, ())
        self.health: Health | None = None
        self.view: dict[str, Any] | None = None

    def add_bearings(self, found: Bearings, identities: NDArray | None, period_s: float) -> None:
        lasts_s = HOLD_S + 1.5 * period_s
        frame = _typical(found)
        if frame is None:
            self._quiet.set(Shown((), Status(found.status_code[-1])), lasts_s)
            self._signal.shorten()
            return
        count = int(found.count[frame])
        numbers = range(1, count + 1) if identities is None or not found.trusted[frame] else identities[frame].tolist()
        columns = (table[frame, :count].tolist() for table in (found.angles_deg, found.sigma_deg, found.snr_db))
        needles = tuple(Needle(*values) for values in zip(*columns, numbers, strict=False))
        self._signal.set(Shown(needles, Status(found.status_code[frame])), lasts_s)

    def add_baseline(self, found: Bearings) -> None:
        frame = _typical(found)
        if frame is not None:
            self._baseline.set(tuple(found.angles_deg[frame, : found.count[frame]].tolist()))

    def add_truth(self, angles_deg: Sequence[float]) -> None:
        if len(angles_deg):
            self._truth.set(tuple(map(float, angles_deg)))

    def set_view(self, view: dict[str, Any]) -> None:
        self.view = view

    @property
    def shown(self) -> Shown:
        return self._signal.get() or self._quiet.get()

    @property
    def truth_deg(self) -> tuple[float, ...]:
        return self._truth.get()

    @property
    def baseline_deg(self) -> tuple[float, ...]:
        return self._baseline.get()


def _typical(found: Bearings) -> int | None:
    """The newest frame with a signal and the batch's commonest status, so that one odd frame causes no flicker."""
    frames = np.flatnonzero((found.count > 0) & (found.status_code != Status.NO_SIGNAL.value))
    if not len(frames):
        return None
    codes = found.status_code[frames]
    return int(frames[codes == np.bincount(codes).argmax()][-1])
