"""A calibration in the making: the angles to visit, and the points taken so far, each on disk at once."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..array import Array
from ..calibration import Calibration, check_turning
from ..errors import InputError
from ..learning.band import learn
from ..learning.frequencies import near
from ..radio_state import RadioState
from ..util.files import Claim, PathLike, check_writable, expanded
from .capture import Capture, as_calibration, known_frequency
from .describing import appraise
from .grading import FEWEST_JUDGED, Grade
from .plan import plan
from .plausibility import doubt_last
from .resuming import Anchors
from .verification import Verifier

log = logging.getLogger(__name__)

_MOST_JUDGED = 200  # more points would keep the user waiting


class Progress(NamedTuple):
    captured_deg: list[float]
    remaining_deg: list[float]
    message: str
    refused: bool = False  # whether the message says why the last capture was not kept
    busy: bool = False
    held_out: tuple[NDArray, NDArray] | None = None  # angles and their errors
    suggested_deg: float | None = None  # where the response is least certain
    doubtful_deg: Sequence[float] = ()  # points that are kept, but should be taken again; the latest is last
    left_out_deg: Sequence[float] = ()  # those that the fit leaves out. It comes with ``held_out``
    grade: Grade = Grade.GOOD  # of the news in the message: poor for a refusal, a doubtful point or a poor sweep
    waiting: str = ""  # why a capture is taking long
    taking: str = ""  # which of several frequencies is being captured


class Sweep:
    """With ``resume``, an existing file is added to: the angles that it lacks at this frequency, or a new frequency.

    The receivers may have restarted since, so `Anchors` come first. With ``verifies``, the file is that calibration,
    verified on the points, and there need be no ``path``. No other program can write the file until `close`.

    A stored point stands for the planned angle that is nearest, if that is within ``slack_deg``.

    Attributes:
        calibration: the points so far.
        written: what the file holds.
    """

    def __init__(
        self,
        path: PathLike,
        array: Array,
        angles: str | Sequence[float] | None = None,
        overwrite: bool = False,
        resume: bool = False,
        turning: str = "",
        verifies: Calibration | PathLike = "",
        slack_deg: float = 0.0,
    ) -> None:
        if verifies and resume:
            raise InputError("a verification cannot be resumed")
        if not (path or verifies):
            raise InputError("name the calibration file to write")
        self.path, self.array, self.planned_deg = path, array, plan(angles, array)
        self._overwrite, self._resume, self._turning = overwrite, resume, check_turning(turning)
        self._verifies, self._claim = verifies, Claim(path)
        self.calibration: Calibration | None = None
        self.written: Calibration | None = None
        self._anchors: Anchors | None = None
        self.frequency_hz: float | None = None
        self._slack_deg, self._visited_deg, self._phase_epoch = slack_deg, set[float](), ""
        self._doubtful_deg: list[float] = []
        self._grade = Grade.GOOD  # of the last point, or of the whole sweep if that completed it
        self._load()

    def _load(self) -> None:
        if self.path:
            ours = bool(self.written)
            remedy = "choose another name, or ask to resume or overwrite it"
            check_writable(self.path, self._overwrite or self._resume or ours, remedy)
            if (self._resume or ours) and not self._verifies and expanded(self.path).exists():
                self.calibration = self.written = Calibration.load(self.path)
        if not (self._verifies and self.written):
            self._verifier = Verifier(Calibration.load(self._verifies)) if self._verifies else None
        known = self._verifier.calibration if self._verifier else self.calibration
        if known and known.array != self.array:
            raise InputError(f"cannot {'verify' if self._verifier else 'resume'} {self.path}: it is of another array")

    def open(self) -> None:
        """Claim the file, and read it again in case another program has just finished with it."""
        if self.path and self._claim.take():
            try:
                self._load()
            except InputError:
                self.close()
                raise

    def close(self) -> None:
        self._claim.release()

    def tune(self, frequency_hz: float, settings: str = "{}") -> bool:
        """Say what frequency the frames are at, and the radio's settings. Returns whether that is news."""
        epoch = RadioState.of(settings).phase_epoch
        if self.frequency_hz is not None and near(frequency_hz, self.frequency_hz) and epoch == self._phase_epoch:
            return False
        if self._verifier and (doubt := self._verifier.calibration.doubt(settings)):
            raise InputError(f"cannot verify: {doubt}")
        if self.calibration and (swapped := self.calibration.swapped(settings)):
            raise InputError(f"cannot resume: {swapped}")
        if epoch == self._phase_epoch:
            self._visited_deg.clear()
            self._doubtful_deg.clear()
        self.frequency_hz, self._phase_epoch = frequency_hz, epoch
        self._anchor()
        if self._verifier:
            outside = [angle for angle in self.planned_deg if not self._covers(angle)]
            named = f"{', '.join(f'{angle:g}°' for angle in outside)} at {frequency_hz:g} Hz"
            if outside == self.planned_deg:
                raise InputError(f"there is nothing to verify on: the sweep did not cover {named}")
            if outside:
                log.warning("not scored: %s, which the sweep did not cover", named)
                self.planned_deg = [angle for angle in self.planned_deg if angle not in outside]
        return True

    def _covers(self, angle_deg: float) -> bool:
        """Whether the calibration that is being verified does."""
        return bool(self._verifier and self.frequency_hz and self._verifier.covers(angle_deg, self.frequency_hz))

    def untied(self, settings: str) -> str:
        """Why new points cannot join the stored ones, if no angle can be taken again to show the radio's phases."""
        epoch = RadioState.of(settings).phase_epoch
        if not self.calibration or epoch in ("", self.calibration.phase_epoch) or self._ours().any():
            return ""
        return (
            "a radio with no reference gets new phases at each retune, and nothing ties them to those of the stored "
            "frequencies. Add a reference, or sweep into another file."
        )

    def _anchor(self) -> None:
        stored = self.calibration.measurements.select(self._here()) if self.calibration else None
        self._anchors = Anchors(stored) if stored else None

    def _here(self) -> NDArray:
        """Which stored points are at `frequency_hz`."""
        assert self.calibration
        return near(self.calibration.frequency_hz, self.frequency_hz or np.nan)

    def _ours(self) -> NDArray:
        """Which are at any frequency that this sweep takes."""
        return self._here()

    def _shown(self) -> NDArray:
        """Which give the held-out errors."""
        return self._here()

    @property
    def captured_deg(self) -> list[float]:
        return [] if self.calibration is None else self.calibration.angles_deg[self._ours()].tolist()

    @property
    def remaining_deg(self) -> list[float]:
        anchor, done_deg = [self._anchors.next_deg] if self._anchors else [], self._done_deg()
        return anchor + [angle for angle in self.planned_deg if angle not in done_deg]

    @property
    def lacking(self) -> str:
        """What is missing at the angles that are done, if anything."""
        return ""

    @property
    def complete(self) -> bool:
        return not (self.remaining_deg or self.lacking)

    @property
    def points(self) -> int:
        """How many are stored at the frequencies that it takes."""
        return int(self._ours().sum()) if self.calibration else 0

    def _done_deg(self) -> set[float]:
        return self._standing_for_deg(np.array(self.captured_deg)) | self._visited_deg

    def _standing_for_deg(self, captured: NDArray) -> set[float]:
        """These angles, and the planned ones that they are near enough to."""
        if not (self._slack_deg and captured.size):
            return set(captured.tolist())
        planned = np.sort(self.planned_deg)
        nearest = planned[np.searchsorted((planned[1:] + planned[:-1]) / 2, captured)]
        return {*captured.tolist(), *nearest[abs(nearest - captured) <= self._slack_deg].tolist()}

    def progress(self, message: str, refused: bool = False, judge: bool = False) -> Progress:
        """``judge`` adds the held-out errors and a suggestion, which takes a fit."""
        progress = Progress(self.captured_deg, self.remaining_deg, message, refused)
        progress = progress._replace(doubtful_deg=[*self._doubtful_deg], grade=Grade.POOR if refused else self._grade)
        if not (judge and self.calibration and FEWEST_JUDGED <= self._shown().sum() <= _MOST_JUDGED):
            return progress
        stored = self.calibration.measurements.select(self._shown())
        model = learn(stored)
        assert model.points
        candidates = np.setdiff1d(
            np.arange(np.ceil(min(self.planned_deg)), max(self.planned_deg) + 0.5), progress.captured_deg
        )
        doubt = model.table.normal[model.rows(candidates)]
        suggested_deg = float(candidates[doubt.argmax()]) if len(candidates) else None
        held_out = model.points.angles_deg, model.held_out_deg
        left_out_deg = stored.angles_deg[model.outliers].tolist()
        return progress._replace(held_out=held_out, suggested_deg=suggested_deg, left_out_deg=left_out_deg)

    def offer(self, capture: Capture, aimed_deg: float | None = None) -> tuple[bool, str]:
        """Keep a capture if it will do, in place of any earlier one at its angle. Returns whether, and a message.

        ``aimed_deg`` is the angle that was asked for, if a rotator stopped beside it.
        """
        self.open()
        self.tune(known_frequency(capture), capture.settings)
        angle = capture.angle_deg if aimed_deg is None else aimed_deg
        if objection := self._objection(capture, angle):
            return False, f"{angle:g}° was not kept: {objection}"
        doubt, self._grade = "", Grade.GOOD
        if self._anchors:
            kept, said = self._take_anchor(capture, angle)
            if self._anchors:
                return kept, said
        else:
            said = self._add(capture)
            self._visited_deg |= {angle} - {capture.angle_deg}
            doubt = self._judge(capture.angle_deg, self._doubtful_deg)
        if self.path and not self.remaining_deg:
            said = self._conclude(capture.angle_deg)
        if doubt:
            said, self._grade = f"{said} But {doubt}", Grade.POOR
        return True, said

    def _take_anchor(self, capture: Capture, angle_deg: float) -> tuple[bool, str]:
        assert self._anchors
        if (change := self._anchors.take(capture)) is None:
            self._grade = Grade.POOR
            return self._anchors.misses == 1, self._doubt(capture)
        self._grade = Grade.GOOD
        return True, self._rephase(change, angle_deg)

    def _judge(self, angle_deg: float, doubtful_deg: list[float]) -> str:
        """Note in that list whether the point that was just added is doubtful, and say why."""
        assert self.calibration
        others_deg = [angle for angle in doubtful_deg if angle != angle_deg]
        doubt = doubt_last(self.calibration.measurements.select(self._here()), others_deg)
        doubtful_deg[:] = others_deg + [angle_deg] * bool(doubt)
        return doubt

    def _conclude(self, last_deg: float) -> str:
        assert self.written
        self._grade, described = appraise(self.written)
        if earlier := [f"{angle:g}°" for angle in self._doubtful_deg if angle != last_deg]:
            self._grade = Grade.POOR
            described += f" Still doubtful: {', '.join(earlier)}."
        return f"Saved {described}"

    def _objection(self, capture: Capture, aimed_deg: float) -> str | None:
        if self._anchors and aimed_deg != self._anchors.next_deg:
            return f"take {self._anchors.next_deg:g}° again first, in case the receivers' phases have changed."
        if self._verifier and not self._verifier.covers(aimed_deg, capture.frequency_hz):
            return "the sweep did not cover that angle."
        return self.untied(capture.settings) or capture.objection()

    def _doubt(self, capture: Capture) -> str:
        assert self._anchors
        if capture.radio.phase_epoch and self._anchors.misses == 1:
            return f"The radio has new phases, which two angles must show. Take {self._anchors.next_deg:g}° next."
        cause = (
            "This radio keeps its phases, so check the transmitter's place and the cables"
            if capture.radio.aligns
            else "Either the phases have changed, or the transmitter is misplaced"
        )
        return f"{capture.angle_deg:g}° differs from the stored point. {cause}. Take {self._anchors.next_deg:g}° next."

    def _rephase(self, change: NDArray, angle_deg: float) -> str:
        assert self.calibration
        changed = bool((change != 1).any())
        if changed:
            gains = self.calibration.receiver_gains * np.where(self._ours()[:, None], change, 1)
            self._keep(self.calibration.replace(receiver_gains=gains, phase_epoch=self._phase_epoch))
        self._anchors = None
        return f"{angle_deg:g}° {'confirms new phases, which are allowed for' if changed else 'is as it was'}."

    def _add(self, capture: Capture) -> str:
        points = as_calibration([capture], self.array).replace(turning=self._turning)
        if self.calibration is not None:
            same = self._here() & (self.calibration.angles_deg == capture.angle_deg)
            points = points if same.all() else self.calibration.select(~same).merged(points)
        self._keep(points if points.phase_epoch == self._phase_epoch else points.replace(phase_epoch=self._phase_epoch))
        return f"{'Saved' if self.path else 'Took'} {capture.angle_deg:g}°."

    def _keep(self, points: Calibration) -> None:
        written = self._verifier.verified(points) if self._verifier else points
        if self.path:
            written.save(self.path, self.written)
        self.calibration, self.written = points, written

    def drop(self, angle_deg: float) -> bool:
        """Take an angle out of the file, unless that would empty it. Returns whether it went."""
        self.open()
        if self.calibration is None or angle_deg not in self.captured_deg:
            return False
        if not (kept := ~self._ours() | (self.calibration.angles_deg != angle_deg)).any():
            return False
        self._keep(self.calibration.select(kept))
        self._visited_deg.clear()
        self._doubtful_deg, self._grade = [angle for angle in self._doubtful_deg if angle != angle_deg], Grade.GOOD
        if self._anchors:
            self._anchor()
        return True
