"""Calibration Recorder: covariances in, a calibration file out."""

import queue
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..array import Array
from ..dsp.covariance import MAX_SNAPSHOTS, MIN_SNAPSHOTS, levels_db
from ..errors import InputError, whole
from ..files import PathLike
from ..radios.base import Health
from ..sweep import CAPTURE_SNAPSHOTS, Capture, Progress, Sweep, describe
from .base import WORK_DONE, Block, Message, vector
from .capture import Capturing
from .messages import read_health
from .tags import FactsReader


class CalibrationRecorder(Block):
    """Takes a point each time the user presses Capture, and writes the file after every one.

    Inputs:
        Covariances.
        ``command``: ``capture`` takes the next planned angle, or the angle that it gives.
        ``status``: optional, from the Coherent Source or Align, for the window.

    Outputs:
        ``radio``: for the Coherent Source's ``command``, so that no stale sample enters a point and the simulator moves
        its transmitter.

    Args:
        path: the calibration to write.
        array: such as ``ula:6:0.0257``.
        angles: ``FIRST:LAST:STEP``, or a list; by default every 10°.
        snapshots: samples in each point.
        overwrite: replace an existing file at the first capture. Otherwise one is an error.
        automatic: capture every angle without waiting, then end the flowgraph. For the simulator.
        on_progress: called on the block's thread after each capture.
    """

    def __init__(
        self,
        path: PathLike,
        array: Array | str,
        angles: str | Sequence[float] | None = None,
        snapshots: int = CAPTURE_SNAPSHOTS,
        overwrite: bool = False,
        automatic: bool = False,
        on_progress: Callable[[Progress], None] | None = None,
    ) -> None:
        sweep = Sweep(path, Array.parse(array), angles, overwrite)
        super().__init__("Calibration Recorder", [vector(sweep.array.channels**2)])
        self.sweep, self.channels = sweep, sweep.array.channels
        self._snapshots = whole("snapshots", snapshots, MIN_SNAPSHOTS, MAX_SNAPSHOTS)
        self._automatic, self._on_progress = automatic, on_progress
        self._facts = FactsReader(1000)
        self._capturing: Capturing | None = None
        self._requests: queue.SimpleQueue[float | None] = queue.SimpleQueue()
        self.progress = sweep.progress("")  #: replaced whole, so any thread may read it
        self._health: Health | None = None
        self.levels_db = np.full(self.channels, np.nan)
        Capture(0.0, np.eye(self.channels, dtype=complex), 1000).objection()  # compile now
        self.listen("command", self._command)
        self.listen("status", lambda message: setattr(self, "_health", read_health(message)))
        self.offer("radio")

    def qwidget(self) -> Any:
        """The window that guides the sweep."""
        from ..display.sweep_window import SweepWindow

        return SweepWindow(self.sweep, lambda: (self.progress, self.levels_db, self._health), self.capture)

    def capture(self, angle_deg: float | None = None) -> None:
        """Take a point at this angle, or at the next planned one. A request during a capture is ignored."""
        if not self.progress.busy:
            self.progress = self.progress._replace(busy=True)
            self._requests.put(angle_deg)

    def _command(self, command: Message) -> None:
        if "capture" in command:
            angle = command["capture"]
            self.capture(None if angle is None or isinstance(angle, bool) else angle)

    def forecast(self, outputs: int, inputs: int) -> list[int]:
        return [1]

    def process(self, inputs: Sequence[NDArray], outputs: Sequence[NDArray]) -> int:
        frames = inputs[0].reshape(-1, self.channels, self.channels)
        facts = self._facts.read(self, len(frames), time.time())
        self.levels_db = levels_db(frames[-1])
        if self._capturing:
            if capture := self._capturing.feed(frames, facts, self._facts.settings):
                self._capturing = None
                self._keep(capture)
        elif self._automatic and not self.sweep.remaining_deg:
            self.send("radio", {"end": True})  # GNU Radio would run the source until every buffer was full
            return WORK_DONE
        elif self._automatic or not self._requests.empty():
            self._begin_capture(None if self._requests.empty() else self._requests.get())
        self.consume_each(len(frames))
        return 0

    def _begin_capture(self, angle_deg: float | None) -> None:
        if angle_deg is None:
            angle_deg = next(iter(self.sweep.remaining_deg), None)
        if angle_deg is not None:
            self._capturing = Capturing(self, angle_deg, self._snapshots)
        self.progress = self.progress._replace(busy=angle_deg is not None)

    def _keep(self, capture: Capture) -> None:
        objection = capture.objection()
        if objection:
            said = f"{capture.angle_deg:g}° was not kept: {objection}"
            if self._automatic:
                raise InputError(said)
        else:
            calibration = self.sweep.add(capture)
            said = f"Saved {capture.angle_deg:g}°." if self.sweep.remaining_deg else f"Saved {describe(calibration)}"
        self.progress = self.sweep.progress(said, refused=bool(objection))
        if self._on_progress:
            self._on_progress(self.progress)
