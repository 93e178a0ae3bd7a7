"""A calibration in the making: the angles to visit, and the points taken so far, each on disk at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..array import Array, line_axis_deg
from ..calibration import MAX_POINTS, Calibration, check_turning
from ..errors import InputError, number, whole
from ..learning.frequencies import near, swept_frequencies
from ..learning.model import ArrayModel
from ..util.files import PathLike, check_writable, expanded
from .capture import Capture, as_calibration
from .verification import verified

_STEP_DEG = 10.0
_JUDGED_POINTS = (5, 200)  # fewer predict nothing, and more would keep the user waiting
_SAME_PHASES = 0.02  # share of a repeated capture's power that may differ because the transmitter was moved


class Progress(NamedTuple):
    captured_deg: list[float]
    remaining_deg: list[float]
    message: str
    refused: bool = False  # whether the message says why the last capture was not kept
    busy: bool = False
    held_out: tuple[NDArray, NDArray] | None = None  # angles and their errors
    suggested_deg: float | None = None  # where the response is least certain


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
    """With ``resume``, an existing file is added to: the angles that it lacks at this frequency, or a new frequency.

    The receivers may have restarted since, so the last angle is taken again first, and the stored points follow its
    phases. With ``verifies``, the file is that calibration, verified on the points.
    """

    def __init__(
        self,
        path: PathLike,
        array: Array,
        angles: str | Sequence[float] | None = None,
        overwrite: bool = False,
        resume: bool = False,
        turning: str = "",
        verifies: PathLike = "",
    ) -> None:
        self.path, self.array, self.planned_deg = path, array, plan(angles, array)
        self._overwrite, self._turning = overwrite, check_turning(turning)
        self.calibration = Calibration.load(path) if resume and expanded(path).exists() else None
        check_writable(path, overwrite or resume, "choose another name, or ask to resume or overwrite it")
        if self.calibration and self.calibration.array != array:
            raise InputError(f"cannot resume {path}: it is of another array")
        if verifies and resume:
            raise InputError("a verification cannot be resumed")
        self._verifies = Calibration.load(verifies) if verifies else None
        self._anchor_deg: float | None = None
        self.frequency_hz: float | None = None

    def tune(self, frequency_hz: float) -> None:
        """Say what frequency the frames are at."""
        if self.frequency_hz is None or not near(frequency_hz, self.frequency_hz):
            self.frequency_hz = frequency_hz
            self._anchor_deg = next(reversed(self.captured_deg), None)

    def _here(self) -> NDArray:
        assert self.calibration
        return near(self.calibration.frequency_hz, self.frequency_hz or np.nan)

    @property
    def captured_deg(self) -> list[float]:
        return [] if self.calibration is None else self.calibration.angles_deg[self._here()].tolist()

    @property
    def remaining_deg(self) -> list[float]:
        captured = set(self.captured_deg)
        anchor = [] if self._anchor_deg is None else [self._anchor_deg]
        return anchor + [angle for angle in self.planned_deg if angle not in captured]

    def progress(self, message: str, refused: bool = False, judge: bool = False) -> Progress:
        """``judge`` adds the held-out errors and a suggestion, which takes a fit."""
        progress = Progress(self.captured_deg, self.remaining_deg, message, refused)
        if not (judge and self.calibration and _JUDGED_POINTS[0] <= len(progress.captured_deg) <= _JUDGED_POINTS[1]):
            return progress
        model = ArrayModel.learn(self.calibration, self.frequency_hz)
        assert model.points
        candidates = np.setdiff1d(
            np.arange(np.ceil(min(self.planned_deg)), max(self.planned_deg) + 0.5), progress.captured_deg
        )
        doubt = model.table.normal[model.rows(candidates)]
        suggested_deg = float(candidates[doubt.argmax()]) if len(candidates) else None
        return progress._replace(held_out=(model.points.angles_deg, model.held_out_deg), suggested_deg=suggested_deg)

    def objection(self, capture: Capture) -> str | None:
        if self._anchor_deg not in (None, capture.angle_deg):
            return f"take {self._anchor_deg:g}° again first, in case the receivers' phases have changed."
        return capture.objection()

    def add(self, capture: Capture) -> None:
        """Keep a capture, in place of any earlier one at its angle, and write the file."""
        point = as_calibration([capture], self.array).replace(turning=self._turning)
        self.frequency_hz = self.frequency_hz or capture.frequency_hz
        if self.calibration is None:
            check_writable(self.path, self._overwrite)  # another program may have written it since the start
        else:
            stored, same = self.calibration, self._here() & (self.calibration.angles_deg == capture.angle_deg)
            if self._anchor_deg is not None:
                stored = self._rephased(stored, stored.covariances[same][0], capture.covariance)
            point = point if same.all() else stored.select(~same).merged(point)
        self._save(point)
        self.calibration, self._anchor_deg = point, None

    def _save(self, points: Calibration) -> None:
        (verified(self._verifies, points) if self._verifies else points).save(self.path)

    def _rephased(self, stored: Calibration, before: NDArray, after: NDArray) -> Calibration:
        old, new = np.linalg.eigh(np.array([before, after]))[1][:, :, -1]
        if 1 - abs(np.vdot(old, new)) ** 2 < _SAME_PHASES:
            return stored
        turns = np.exp(1j * np.angle(new * old.conj()))
        factors = np.where(self._here()[:, None, None], np.outer(turns, turns.conj()), 1)
        return stored.replace(covariances=stored.covariances * factors)

    def drop(self, angle_deg: float) -> bool:
        """Take a point out of the file, unless it is the only one. Returns whether it went."""
        if self.calibration is None or angle_deg not in self.captured_deg or len(self.calibration) == 1:
            return False
        kept = self.calibration.select(~self._here() | (self.calibration.angles_deg != angle_deg))
        self._save(kept)
        self.calibration = kept
        if angle_deg == self._anchor_deg:
            self._anchor_deg = next(reversed(self.captured_deg), None)
        return True


def describe(calibration: Calibration) -> str:
    """How well a calibration's points predict each other, in a sentence or two for each frequency."""
    sentences = []
    for frequency_hz in swept_frequencies(calibration):
        model = ArrayModel.learn(calibration, frequency_hz)
        points = len(model.held_out_deg) + len(model.outliers)
        said = f"{points} point{'s' * (points != 1)} at {model.frequency_hz / 1e6:g} MHz"
        said += (
            f", median held-out error {np.median(abs(model.held_out_deg)):.2f}°."
            if points >= _JUDGED_POINTS[0]
            else "."
        )
        if len(model.outliers):
            angles = ", ".join(f"{angle:g}°" for angle in calibration.angles_deg[model.outliers])
            said += f" These do not fit the rest, and are left out until you retake them: {angles}."
        if len(calibration.verification):
            said += f" Verified: {model.site_error_deg:.2f}° RMS."
        sentences.append(said)
    return " ".join(sentences)
