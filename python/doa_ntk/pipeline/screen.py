"""What the live window shows at this moment. Any thread may add to it: each field is replaced whole."""

import math
import time
from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..bearings import Bearings, Status
from ..errors import number
from ..geo.compass import Orientation
from ..station import Station
from .batch import Batch
from .fading import HOLD_S, Fading
from .radio_panel import RadioPanel
from .rose import Rose

_MOST_IN_TRAIL = 200_000  # an hour of one source, at a bearing for each message


class Needle(NamedTuple):
    angle_deg: float
    sigma_deg: float
    snr_db: float
    clutter_db: float
    trusted: bool
    number: int  # its track's identity, or else its place from the lowest angle; from 1
    channel: int = 0
    frequency_hz: float = math.nan
    time_s: float = math.nan  # of its frame


class Shown(NamedTuple):
    needles: tuple[Needle, ...] = ()
    status: Status | None = None  # None when no frames arrive


class _Sighting(NamedTuple):
    needle: Needle
    at_s: float
    sure: bool = True  # unless it has been seen once, beside another: one odd frame can do that


class LiveState:
    """``station`` may be replaced at any time."""

    def __init__(
        self, history_s: float = 30.0, baseline_name: str = "baseline", clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.history_s, self.baseline_name = number("history_s", history_s, 1, 86400), baseline_name
        self.radio, self.station, self._orientation = RadioPanel(clock), Station(), Orientation()
        self.clock = self.radio.clock
        self._signals: dict[int, Fading] = {}  # by channel
        self._quiet, self._baseline = Fading(self.clock, Shown()), Fading(self.clock, ())
        self._last: dict[int, dict[int, _Sighting]] = {}  # trusted ones, by channel and number
        self._trail: deque[_Sighting] = deque(maxlen=_MOST_IN_TRAIL)
        self.view: dict[str, Any] | None = None
        self.views: dict[int, dict[str, Any]] = {}  # by channel
        self.frequencies_hz: dict[int, float] = {}

    def write(self, batch: Batch, period_s: float = 0.0) -> None:
        """``period_s`` is the time between frames, so that a bearing is held until the next is due."""
        times_s, found, identities, origin = batch
        frequency_hz, channel, self._orientation = origin.frequency_hz, origin.channel, origin.orientation
        if abs(frequency_hz - self.frequencies_hz.get(channel, frequency_hz)) > 0:
            self._last = self._last | {channel: {}}
        self.frequencies_hz = self.frequencies_hz | {channel: frequency_hz}
        if channel not in self._signals:
            self._signals = self._signals | {channel: Fading(self.clock, None)}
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
        shared = channel, frequency_hz, float(times_s[frame])
        needles = tuple(Needle._make((*row, *shared)) for row in zip(*columns, numbers, strict=True))
        self._signals[channel].set(Shown(needles, Status(found.status_code[frame])), lasts_s)
        self._remember(needles, tracked=identities is not None)

    def _remember(self, needles: tuple[Needle, ...], tracked: bool) -> None:
        now_s, channel = self.clock(), needles[0].channel
        self._trail.extend(_Sighting(needle, now_s) for needle in needles)
        while self._trail[0].at_s < now_s - self.history_s:
            self._trail.popleft()
        before = self._last.get(channel, {})
        seen = {n.number: _Sighting(n, now_s, len(needles) == 1 or n.number in before) for n in needles if n.trusted}
        if seen:
            kept = {key: each for key, each in before.items() if tracked and each.at_s > now_s - self.history_s}
            self._last = self._last | {channel: kept | seen}

    def add_baseline(self, found: Bearings) -> None:
        frame = _typical(found)
        if frame is not None:
            self._baseline.set(tuple(found.angles_deg[frame, : found.count[frame]].tolist()))

    def set_view(self, view: dict[str, Any]) -> dict[str, Any] | None:
        """The lowest channel with a signal has the small plots. Returns a command for the other channels, if any."""
        channel = view["channel"]
        self.views = self.views | {channel: view}
        if channel == min((number for number, signal in self._signals.items() if signal.get()), default=channel):
            self.view = view
        return {"capture": view["capture"]} if "capture" in view else None

    @property
    def shown(self) -> Shown:
        """Every channel's needles, with the status of any that is not trusted."""
        if self.radio.ended:
            return Shown()
        heard = [shown for _, signal in sorted(self._signals.items()) if (shown := signal.get())]
        if heard:
            return Shown(sum((shown.needles for shown in heard), ()), max(shown.status for shown in heard))
        quiet = self._quiet.get()
        # Between bursts there are no frames at all.
        return Shown((), Status.NO_SIGNAL) if quiet.status is None and self.radio.streaming else quiet

    @property
    def held(self) -> list[tuple[Needle, float]]:
        """The last trusted bearing of each source that has stopped, and its age. The newest comes first.

        A channel's very last stays until it is retuned, and the others for the length of the history.
        """
        now_s, live, held = self.clock(), self.shown.needles, []
        for channel, sightings in self._last.items():
            heard = [needle for needle in live if needle.channel == channel]
            newest_s = max((each.at_s for each in sightings.values()), default=0)
            for needle, at_s, sure in sightings.values():
                last = at_s == newest_s and not heard
                recent = sure and HOLD_S < now_s - at_s < self.history_s
                if last or (recent and not any(each.trusted and each.number == needle.number for each in heard)):
                    held.append((needle, now_s - at_s))
        return sorted(held, key=lambda each: each[1])

    @property
    def trail(self) -> list[Needle]:
        """Each bearing that has been shown, back to the length of the history before the last."""
        return [each.needle for each in self._trail.copy()]

    @property
    def rose(self) -> Rose | None:
        return Rose(self.station, self._orientation, self.view) if self.view else None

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
