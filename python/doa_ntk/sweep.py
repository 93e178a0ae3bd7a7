"""A calibration in the making: the angles to visit, and the points taken so far, each on disk at once."""

import math
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .array import Array, line_axis_deg
from .calibration import MAX_POINTS, Calibration
from .dsp.status import Status
from .dsp.subspace import decompose
from .errors import InputError, number, whole
from .files import PathLike, check_writable
from .learning.model import ArrayModel

CAPTURE_SNAPSHOTS = 20_000
_STEP_DEG = 10.0


class Capture(NamedTuple):
    """What the array received from a transmitter at a known angle."""

    angle_deg: float
    covariance: NDArray
    snapshots: float
    frequency_hz: float = math.nan
    time_s: float = math.nan
    settings: str = "{}"
    fault: int = Status.OK

    def objection(self) -> str | None:
        """Why this capture cannot be used, if it cannot."""
        found = decompose(self.covariance[None], np.array([self.snapshots]), np.ones(len(self.covariance)))
        status = Status(found.status[0] or self.fault)
        if status == Status.DEAD_CHANNEL:
            return f"channel {np.diagonal(self.covariance).real.argmin()} is dead. Check its cable and gain."
        return f"{status.label}. {status.advice}" if status else None


class Averager:
    """Pools frames into one capture of ``snapshots`` independent samples."""

    def __init__(self, angle_deg: float, snapshots: int = CAPTURE_SNAPSHOTS) -> None:
        self.angle_deg, self._wanted = number("the known angle", angle_deg, -720, 720), snapshots
        self.frames, self._snapshots, self._fault, self._frequency_hz = 0, 0.0, 0, math.nan
        self._sum = np.zeros((), complex)

    @property
    def full(self) -> bool:
        return self._snapshots >= self._wanted

    def add(self, covariances: NDArray, facts: NDArray) -> None:
        """Take as many of these frames as are needed. ``facts`` are as in `framing`."""
        if not len(facts):
            return
        each = facts["fresh"][0]
        if not self.frames:
            self._snapshots = facts["snapshots"][0] - each
        taken = min(max(math.ceil((self._wanted - self._snapshots) / each), 1), len(facts))
        self._sum = self._sum + covariances[:taken].sum(0, dtype=complex)
        self.frames += taken
        self._snapshots += taken * each
        self._fault = self._fault or int(facts["fault"][:taken].max())
        self._frequency_hz = float(facts["frequency_hz"][0])

    def capture(self, settings: str) -> Capture:
        covariance = self._sum / self.frames
        return Capture(
            self.angle_deg, covariance, self._snapshots, self._frequency_hz, time.time(), settings, self._fault
        )


class Progress(NamedTuple):
    captured_deg: list[float]
    remaining_deg: list[float]
    message: str
    refused: bool = False  # whether the message says why the last capture was not kept
    busy: bool = False


def plan(angles: str | Sequence[float] | NDArray | None, array: Array) -> list[float]:
    """Angles from ``FIRST:LAST:STEP``, ``A,B,C`` or numbers. By default, every 10° that the array can tell apart."""
    if angles is None or (isinstance(angles, str) and not angles.strip()):
        centred = array.positions_m - array.positions_m.mean(0)
        axis_deg = line_axis_deg(centred / array.distances_m.max())
        angles = f"0:350:{_STEP_DEG}" if axis_deg is None else f"{axis_deg}:{axis_deg + 180}:{_STEP_DEG}"
    if isinstance(angles, str) and angles.count(":") == 2:
        first, last, step = (
            number(f"each part of the angles {angles!r}", part, -720, 720) for part in angles.split(":")
        )
        if step == 0 or not 0 <= (last - first) / step < MAX_POINTS:
            raise InputError(f"the angles {angles!r} must go from FIRST to LAST in under {MAX_POINTS} steps of STEP")
        angles = (first + step * np.arange(int((last - first) / step + 1e-9) + 1)).round(9)
    listed = angles.split(",") if isinstance(angles, str) else angles
    whole("the number of angles", len(listed), 1, MAX_POINTS)
    return list(dict.fromkeys(number("each angle (FIRST:LAST:STEP, or A,B,C)", angle, -720, 720) for angle in listed))


class Sweep:
    def __init__(
        self, path: PathLike, array: Array, angles: str | Sequence[float] | None = None, overwrite: bool = False
    ) -> None:
        check_writable(path, overwrite)
        self.path, self.array, self.planned_deg = path, array, plan(angles, array)
        self.calibration: Calibration | None = None
        self._overwrite = overwrite

    @property
    def captured_deg(self) -> list[float]:
        return [] if self.calibration is None else self.calibration.angles_deg.tolist()

    @property
    def remaining_deg(self) -> list[float]:
        captured = set(self.captured_deg)
        return [angle for angle in self.planned_deg if angle not in captured]

    def progress(self, message: str, refused: bool = False) -> Progress:
        return Progress(self.captured_deg, self.remaining_deg, message, refused)

    def add(self, capture: Capture) -> Calibration:
        """Keep a capture, in place of any earlier one at its angle, and write the file."""
        if math.isnan(capture.frequency_hz):
            raise InputError("the frequency is unknown: the source does not tag it, so give it to the Covariance block")
        point = Calibration(
            self.array,
            capture.frequency_hz,
            [capture.angle_deg],
            capture.covariance[None],
            capture.snapshots,
            capture.time_s,
            capture.settings,
        )
        if self.calibration is None:
            check_writable(self.path, self._overwrite)  # another program may have written it since the start
        elif (others := self.calibration.angles_deg != capture.angle_deg).any():
            point = self.calibration.select(others).merged(point)
        point.save(self.path)
        self.calibration = point
        return point


def describe(calibration: Calibration) -> str:
    """How well a calibration's points predict each other, in a sentence or two."""
    model = ArrayModel.learn(calibration)
    said = f"{len(calibration)} points at {model.frequency_hz / 1e6:g} MHz"
    said += f", median held-out error {np.median(abs(model.held_out_deg)):.2f}°." if len(calibration) >= 5 else "."
    if len(model.outliers):
        angles = ", ".join(f"{angle:g}°" for angle in calibration.angles_deg[model.outliers])
        said += f" These do not fit the rest, and are left out until you retake them: {angles}."
    return said
