"""What the live window shows at this moment. Any thread may add to it: each field is replaced whole."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..bearings import Bearings, Status
from ..devices.radios.base import Health
from ..errors import number
from .batch import Batch

HOLD_S = 0.5  # long enough to see a burst, and to bridge the gaps in a fading signal


class Needle(NamedTuple):
    angle_deg: float
    sigma_deg: float
    snr_db: float
    clutter_db: float
    trusted: bool
    number: int  # its track's identity, or else its place from the lowest angle; from 1
    channel: int = 0
    frequency_hz: float = math.nan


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
        self._signals: dict[int, _Fading] = {}  # by channel
        self._quiet = _Fading(clock, Shown())
        self.bands: dict[int, dict[str, Any]] = {}
        self._truth, self._baseline = _Fading(clock, ()), _Fading(clock, ())
        self._streaming = _Fading(clock, False)
        self.health: Health | None = None
        self.view: dict[str, Any] | None = None
        self.views: dict[int, dict[str, Any]] = {}  # by channel
        self.frequencies_hz: dict[int, float] = {}

    def write(self, batch: Batch, period_s: float = 0.0) -> None:
        """``period_s`` is the time between frames, so that a bearing is held until the next is due."""
        _, found, identities, origin = batch
        frequency_hz, channel = origin.frequency_hz, origin.channel
        self.frequencies_hz = self.frequencies_hz | {channel: frequency_hz}
        if channel not in self._signals:
            self._signals = self._signals | {channel: _Fading(self.clock, None)}
        lasts_s = HOLD_S + 1.5 * period_s
        frame = _typical(found)
        if frame is None:
            self._quiet.set(Shown((), Status(found.status_code[-1])), lasts_s)
            self._signals[channel].shorten()
            return
        count = int(found.count[frame])
        tracks = [0] * count if identities is None else identities[frame, :count].tolist()
        spare = (place for place in range(1, 2 * count + 1) if place not in tracks)
        numbers = [track or next(spare) for track in tracks]
        tables = found.angles_deg, found.sigma_deg, found.snr_db, found.clutter_db, found.trusted_sources
        columns = (table[frame, :count].tolist() for table in tables)
        needles = tuple(Needle._make((*row, channel, frequency_hz)) for row in zip(*columns, numbers, strict=True))
        self._signals[channel].set(Shown(needles, Status(found.status_code[frame])), lasts_s)

    def add_baseline(self, found: Bearings) -> None:
        frame = _typical(found)
        if frame is not None:
            self._baseline.set(tuple(found.angles_deg[frame, : found.count[frame]].tolist()))

    def add_truth(self, angles_deg: Sequence[float]) -> None:
        if len(angles_deg):
            self._truth.set(tuple(map(float, angles_deg)))

    def set_view(self, view: dict[str, Any]) -> dict[str, Any] | None:
        """The lowest channel with a signal has the small plots. Returns a command for the other channels, if any."""
        channel = view["channel"]
        self.views = self.views | {channel: view}
        if channel == min((number for number, signal in self._signals.items() if signal.get()), default=channel):
            self.view = view
        return {"capture": view["capture"]} if "capture" in view else None

    def set_band(self, band: dict[str, Any]) -> None:
        self.bands = self.bands | {band["number"]: band}

    @property
    def shown(self) -> Shown:
        """Every channel's needles, with the status of any that is not trusted."""
        heard = [shown for _, signal in sorted(self._signals.items()) if (shown := signal.get())]
        if heard:
            return Shown(sum((shown.needles for shown in heard), ()), max(shown.status for shown in heard))
        quiet = self._quiet.get()
        # Between bursts there are no frames at all.
        return Shown((), Status.NO_SIGNAL) if quiet.status is None and self._streaming.get() else quiet

    def set_health(self, health: Health) -> None:
        self.health = health
        self._streaming.set(health.well, 2 * HOLD_S)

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
