"""Calibration Recorder: covariances in, a calibration file out."""

import queue
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..array import Array
from ..calibration import CLOCKWISE, COUNTER_CLOCKWISE, Calibration
from ..devices.radios.base import Health
from ..devices.rotator import Rotator
from ..devices.transmitter import ToneTransmitter
from ..dsp.covariance import MAX_SNAPSHOTS, MIN_SNAPSHOTS, levels_db
from ..errors import InputError, whole
from ..sweeping.capture import SNAPSHOTS, Capture
from ..sweeping.sweep import Progress, Sweep, describe
from ..util.files import PathLike
from .base import WORK_DONE, Block, vector
from .capture import Capturing
from .gateway import Message
from .messages import read_health
from .tags import MetadataReader

_RETAKES = 4  # of one point, when nobody is there to decide


class CalibrationRecorder(Block):
    """Takes a point each time the user presses Capture, and writes the file after every one.

    Inputs:
        Covariances.
        ``command``: ``capture`` takes the next planned angle, or the angle that it gives. ``drop`` removes one.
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
        resume: add to an existing file, as `Sweep` describes.
        turning: which way your angles rise, seen from above. Maps need it.
        rotator: sweep unattended on this `Rotator`.
        transmitter: send a tone from this `ToneTransmitter` while the flowgraph runs.
        verifies: write this calibration, verified on the points, in place of the points.
    """

    def __init__(
        self,
        path: PathLike,
        array: Array | str,
        angles: str | Sequence[float] | None = None,
        snapshots: int = SNAPSHOTS,
        overwrite: bool = False,
        automatic: bool = False,
        on_progress: Callable[[Progress], None] | None = None,
        resume: bool = False,
        turning: str = "",
        rotator: str = "",
        transmitter: str = "",
        verifies: PathLike = "",
    ) -> None:
        if rotator and turning == CLOCKWISE:
            raise InputError("with a rotator the angles always turn counter-clockwise")
        sweep = Sweep(
            path, Array.parse(array), angles, overwrite, resume, COUNTER_CLOCKWISE if rotator else turning, verifies
        )
        devices = Rotator(rotator) if rotator else None, ToneTransmitter(transmitter) if transmitter else None
        super().__init__("Calibration Recorder", [vector(sweep.array.channels**2)])
        self.sweep, self.channels, (self._rotator, self._transmitter) = sweep, sweep.array.channels, devices
        self._snapshots = whole("snapshots", snapshots, MIN_SNAPSHOTS, MAX_SNAPSHOTS)
        self.automatic, self._on_progress = automatic or bool(rotator), on_progress
        self._metadata = MetadataReader(1000)
        self._heading_for_deg: float | None = None
        self._capturing: Capturing | None = None
        self._refusals, self._windowed = 0, False
        self._requests: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self.progress = sweep.progress("")  #: replaced whole, so any thread may read it
        self._health: Health | None = None
        self.levels_db = np.full(self.channels, np.nan)
        Capture(0.0, np.ones((2, 2), complex) + np.eye(2), 1000, halves=np.ones((2, 2, 2))).objection()  # compile now
        self.listen("command", self._command)
        self.listen("status", lambda message: setattr(self, "_health", read_health(message)))
        self.offer("radio")

    def qwidget(self) -> Any:
        """The window that guides the sweep."""
        from ..display.sweep_window import SweepWindow

        self._windowed = True
        return SweepWindow(self.sweep, lambda: (self.progress, self.levels_db, self._health), self.capture, self.drop)

    def capture(self, angle_deg: float | None = None) -> None:
        """Take a point at this angle, or at the next planned one. A request during a capture is ignored."""
        self._request(lambda: self._go_to(angle_deg))

    def drop(self, angle_deg: float) -> None:
        self._request(
            lambda: self._say(f"Dropped {angle_deg:g}°." if self.sweep.drop(angle_deg) else "Nothing was dropped.")
        )

    def _request(self, action: Callable[[], None]) -> None:
        if not self.progress.busy:
            self.progress = self.progress._replace(busy=True)
            self._requests.put(action)

    def _command(self, command: Message) -> None:
        if "capture" in command:
            angle = command["capture"]
            self.capture(None if angle is None or isinstance(angle, bool) else angle)
        if "drop" in command:
            self.drop(command["drop"])

    def begin(self) -> None:
        if self._transmitter:
            self._transmitter.start()

    def end(self) -> None:
        for device in (self._transmitter, self._rotator):
            if device:
                device.close()

    def process(self, inputs: Sequence[NDArray], outputs: Sequence[NDArray]) -> int:
        frames = inputs[0].reshape(-1, self.channels, self.channels)
        metadata = self._metadata.read(self, len(frames), time.time())
        self.levels_db = levels_db(frames[-1])
        if np.isfinite(frequency_hz := float(metadata["frequency_hz"][-1])):
            before_hz = self.sweep.frequency_hz
            self.sweep.tune(frequency_hz)
            if self.sweep.frequency_hz != before_hz:
                self.progress = self.sweep.progress("")._replace(busy=self.progress.busy)
        if self._capturing:
            if capture := self._capturing.feed(frames, metadata, self._metadata.settings):
                self._capturing = None
                self._keep(capture)
        elif self._heading_for_deg is not None:
            if not self._rotator or self._rotator.arrived:
                self._capturing, self._heading_for_deg = Capturing(self, self._heading_for_deg, self._snapshots), None
        elif not self._requests.empty():
            self._requests.get()()
        elif self.automatic and self.sweep.remaining_deg:
            self._go_to(None)
        elif self.automatic:
            self.send("radio", {"end": True})  # GNU Radio would run the source until every buffer was full
            return WORK_DONE
        self.consume_each(len(frames))
        return 0

    def _go_to(self, angle_deg: float | None) -> None:
        self._heading_for_deg = next(iter(self.sweep.remaining_deg), None) if angle_deg is None else angle_deg
        self.progress = self.progress._replace(busy=self._heading_for_deg is not None)
        if self._rotator and self._heading_for_deg is not None:
            self._rotator.aim(self._heading_for_deg)

    def _keep(self, capture: Capture) -> None:
        turning = self._rotator and self._rotator.has_moved()
        objection = "the rotator was still turning." if turning else self.sweep.objection(capture)
        self._refusals = self._refusals + 1 if objection else 0
        if objection:
            said = f"{capture.angle_deg:g}° was not kept: {objection}"
            if self.automatic and self._refusals > _RETAKES:
                raise InputError(said)
        else:
            self.sweep.add(capture)
            said = (
                f"Saved {capture.angle_deg:g}°."
                if self.sweep.remaining_deg
                else f"Saved {describe(Calibration.load(self.sweep.path))}"
            )
        self._say(said, bool(objection))

    def _say(self, message: str, refused: bool = False) -> None:
        self.progress = self.sweep.progress(message, refused, judge=self._windowed)
        if self._on_progress:
            self._on_progress(self.progress)
