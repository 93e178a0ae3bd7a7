"""The state machine that runs a sweep: it takes frames and commands, and works the rotator and the transmitter."""

import queue
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

import numpy as np

from ..array import Array
from ..calibration import CLOCKWISE, COUNTER_CLOCKWISE
from ..devices.rotator import Rotator
from ..devices.transmitter import ToneTransmitter
from ..dsp.covariance import MAX_SNAPSHOTS, MIN_SNAPSHOTS, levels_db
from ..errors import InputError, whole
from ..stream.records import Frames
from ..util.files import PathLike
from ..util.typed import degrees
from .capture import SNAPSHOTS, WAIT_S, Capture, Capturing, TellRadio
from .sweep import Progress, Sweep

_RETAKES = 4  # of one point, when nobody is there to decide
WAITING = f"Waiting up to {WAIT_S:g} s for the transmitter…"
STILL_TURNING = "the rotator was still turning."


class Sweeper:
    """Idle, then heading for an angle, then capturing it. `capture` and `drop` may be called from any thread.

    Args:
        tell_radio: see `Capturing`.
        automatic: capture every angle without waiting, and then be `finished`. A rotator implies it.
        rotator, transmitter: their URIs, if there are any.
        on_progress: called after each capture.
        options: for the `Sweep`.

    Attributes:
        progress: replaced whole, so any thread may read it.
        judging: whether the progress has held-out errors, which take a fit after each point.
    """

    _frequencies_hz: tuple[float, ...] = ()  # those to step through, if the radio is not left where it is

    def __init__(
        self,
        path: PathLike,
        array: Array,
        angles: str | Sequence[float] | None,
        tell_radio: TellRadio,
        snapshots: int | None = None,
        automatic: bool = False,
        turning: str = "",
        rotator: str = "",
        transmitter: str = "",
        on_progress: Callable[[Progress], None] | None = None,
        **options: Any,
    ) -> None:
        if rotator and turning == CLOCKWISE:
            raise InputError("with a rotator the angles always turn counter-clockwise")
        self._rotator = Rotator(rotator) if rotator else None
        if self._rotator:
            turning, options["slack_deg"] = COUNTER_CLOCKWISE, self._rotator.within_deg
        self.sweep = self._make_sweep(path, array, angles, turning=turning, **options)
        self._transmitter = ToneTransmitter(transmitter, self._frequencies_hz) if transmitter else None
        self._snapshots = None if snapshots is None else whole("snapshots", snapshots, MIN_SNAPSHOTS, MAX_SNAPSHOTS)
        self.automatic, self._tell_radio, self._on_progress = automatic or bool(rotator), tell_radio, on_progress
        self._heading_for_deg: float | None = None
        self._capturing: Capturing | None = None
        self._requests: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._refusals, self.judging, self.finished = 0, False, False
        self.progress, self.levels_db = self.sweep.progress(""), np.full(array.channels, np.nan)
        Capture(0.0, np.ones((2, 2), complex) + np.eye(2), 1000, halves=np.ones((2, 2, 2))).objection()  # compile now

    def _make_sweep(self, path: PathLike, array: Array, angles: Any, **options: Any) -> Sweep:
        return Sweep(path, array, angles, **options)

    def open(self) -> None:
        self.sweep.open()
        if self._transmitter:
            self._transmitter.start()

    def close(self) -> None:
        with ExitStack() as stack:  # each is closed, whatever the others do
            for part in filter(None, (self.sweep, self._rotator, self._transmitter)):
                stack.callback(part.close)  # type: ignore[attr-defined]

    def command(self, command: Mapping[str, Any]) -> None:
        """``capture`` takes an angle, or true for the next planned one. ``drop`` takes an angle."""
        if "capture" in command:
            self.capture(None if isinstance(command["capture"], bool) else command["capture"])
        if "drop" in command:
            self.drop(command["drop"])

    def capture(self, angle_deg: float | None = None) -> None:
        """Take a point at this angle, or at the next planned one. A request during a capture is ignored."""
        wanted_deg = None if angle_deg is None else degrees("the angle to capture", angle_deg)
        self._request(lambda: self._go_to(wanted_deg))

    def drop(self, angle_deg: float) -> None:
        angle_deg = degrees("the angle to drop", angle_deg)
        self._request(
            lambda: self._say(f"Dropped {angle_deg:g}°." if self.sweep.drop(angle_deg) else "Nothing was dropped.")
        )

    def _request(self, action: Callable[[], None]) -> None:
        if not self.progress.busy:
            self.progress = self.progress._replace(busy=True)
            self._requests.put(action)

    def push(self, frames: Frames) -> None:
        self.levels_db = levels_db(frames.covariances[-1])
        frequency_hz = float(frames.metadata["frequency_hz"][-1])
        if np.isfinite(frequency_hz) and self.sweep.tune(frequency_hz, frames.settings):
            self.progress = self.sweep.progress("")._replace(busy=self.progress.busy)
        self._advance(frames)

    def _advance(self, frames: Frames | None) -> None:
        if self._capturing_now:
            self._feed(frames)
        elif self._heading_for_deg is not None:
            angle_deg = self._rotator.settled_deg() if self._rotator else self._heading_for_deg
            if angle_deg is not None:
                self._begin(angle_deg)
        elif not self._requests.empty():
            self._requests.get()()
        elif self.automatic and self.sweep.remaining_deg:
            self._go_to(None)
        elif self.automatic:
            self._tell_radio({"end": True})  # GNU Radio would run the source until every buffer was full
            self.finished = True

    def _go_to(self, angle_deg: float | None) -> None:
        self._heading_for_deg = next(iter(self.sweep.remaining_deg), None) if angle_deg is None else angle_deg
        self.progress = self.progress._replace(busy=self._heading_for_deg is not None)
        if self._rotator and self._heading_for_deg is not None:
            self._rotator.aim(self._heading_for_deg)

    @property
    def _capturing_now(self) -> bool:
        return bool(self._capturing)

    def _begin(self, angle_deg: float) -> None:
        self._capturing = Capturing(self._tell_radio, angle_deg, self._snapshots or SNAPSHOTS)

    def _feed(self, frames: Frames | None) -> None:
        assert self._capturing and frames
        if not (capture := self._capturing.feed(frames)):
            self.progress = self.progress._replace(waiting=WAITING * self._capturing.waiting)
            return
        aimed_deg, self._heading_for_deg, self._capturing = self._heading_for_deg, None, None
        if self._rotator and self._rotator.has_moved():
            self._answer(False, f"{capture.angle_deg:g}° was not kept: {STILL_TURNING}")
        else:
            self._answer(*self.sweep.offer(capture, aimed_deg))

    def _answer(self, taken: bool, said: str) -> None:
        self._refusals = 0 if taken else self._refusals + 1
        if self.automatic and self._refusals > _RETAKES:
            raise InputError(said)
        self._say(said, not taken)

    def _say(self, message: str, refused: bool = False) -> None:
        self.progress = self.sweep.progress(message, refused, judge=self.judging)
        if self._on_progress:
            self._on_progress(self.progress)
