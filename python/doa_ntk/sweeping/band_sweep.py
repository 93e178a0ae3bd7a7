"""A sweep that takes several frequencies at each angle."""

import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..array import Array
from ..calibration import MAX_POINTS
from ..errors import InputError
from ..learning.frequencies import near
from ..util.files import PathLike
from ..util.frequency_list import middle, named
from .capture import Capture
from .grading import Grade
from .resuming import Anchors
from .sweep import Sweep

log = logging.getLogger(__name__)

GIVE_UP = 3  # angles, after which a frequency that has given no point at all is no longer waited for


class BandSweep(Sweep):
    """At an angle, `take` a capture of each of `wanted_hz`, and then `leave` it.

    A stored point belongs to the nearest of ``frequencies_hz``. The rest is as for `Sweep`, whose ``frequency_hz`` is
    the one in hand.

    Attributes:
        shown_hz: the one whose held-out errors are in the progress.
    """

    def __init__(
        self,
        path: PathLike,
        array: Array,
        angles: str | Sequence[float] | None,
        frequencies_hz: Sequence[float],
        **options: Any,
    ) -> None:
        super().__init__(path, array, angles, **options)
        for frequency_hz in frequencies_hz:
            array.in_wavelengths(frequency_hz)
        if len(frequencies_hz) * len(self.planned_deg) > MAX_POINTS:
            raise InputError(
                f"{len(self.planned_deg)} angles at {len(frequencies_hz)} frequencies are more than the {MAX_POINTS} "
                "points that a calibration holds"
            )
        self.frequencies_hz = self._verifiable(frequencies_hz)
        self.shown_hz = self._anchor_hz = middle(self.frequencies_hz)
        self._missed: dict[float, set[float]] = {}  # for each angle that has been left, the frequencies that it lacks
        self._doubts = defaultdict[float, list[float]](list)  # for each frequency, its doubtful angles
        self._failures, self._working = Counter[float](), set[float]()
        self._news: dict[float, str] = {}  # of the captures that were kept at this angle: a doubt, or nothing
        self._anchored: tuple[bool, str] | None = None  # the outcome, if an anchor was taken at this angle

    def _verifiable(self, frequencies_hz: Sequence[float]) -> list[float]:
        outside = [hz for hz in frequencies_hz if not any(self._holds(angle, hz) for angle in self.planned_deg)]
        if len(outside) == len(frequencies_hz):
            raise InputError(f"there is nothing to verify on: the sweep did not cover those angles at {named(outside)}")
        if outside:
            log.warning("not scored: %s, which the sweep did not cover", named(outside))
        return [hz for hz in frequencies_hz if hz not in outside]

    def _holds(self, angle_deg: float, frequency_hz: float) -> bool:
        return not self._verifier or self._verifier.covers(angle_deg, frequency_hz)

    def _covers(self, angle_deg: float) -> bool:
        return any(self._holds(angle_deg, hz) for hz in self.frequencies_hz)

    def tune(self, frequency_hz: float, settings: str = "{}") -> bool:
        """Only the settings matter, since the radio's frequency is ours to choose."""
        return super().tune(self.frequency_hz or self.shown_hz, settings)

    def _owners_hz(self) -> NDArray:
        """Each stored point's planned frequency, or NaN."""
        stored_hz = self.calibration.frequency_hz if self.calibration else np.zeros(0)
        planned = np.array(self.frequencies_hz)
        nearest_hz = planned[np.searchsorted((planned[1:] + planned[:-1]) / 2, stored_hz)]
        return np.where(near(stored_hz / nearest_hz, 1.0), nearest_hz, np.nan)

    def _here(self) -> NDArray:
        return self._owners_hz() == self.frequency_hz

    def _ours(self) -> NDArray:
        return np.isfinite(self._owners_hz())

    def _shown(self) -> NDArray:
        return self._owners_hz() == self.shown_hz

    def _anchor(self, after_hz: float | None = None) -> None:
        """One frequency shows the phases of all: that with the most points, or the next after one that has failed."""
        owners_hz, self._anchors = self._owners_hz(), None
        ranked = [hz for hz, _ in Counter(owners_hz[self._ours()].tolist()).most_common()]
        if ranked and self.calibration:
            self._anchor_hz = ranked[(ranked.index(after_hz) + 1) % len(ranked) if after_hz in ranked else 0]
            self._anchors = Anchors(self.calibration.measurements.select(owners_hz == self._anchor_hz))

    def _taken_deg(self) -> dict[float, set[float]]:
        """For each frequency, the angles that its points are at or stand for."""
        angles_deg, owners_hz = self.calibration.angles_deg if self.calibration else np.zeros(0), self._owners_hz()
        return {hz: self._standing_for_deg(angles_deg[owners_hz == hz]) for hz in self.frequencies_hz}

    @property
    def captured_deg(self) -> list[float]:
        """Those with a point at any frequency."""
        return list(dict.fromkeys(super().captured_deg))

    def _done_deg(self) -> set[float]:
        return set.intersection(*self._taken_deg().values()) | self._missed.keys()

    @property
    def _given_up_hz(self) -> set[float]:
        dead = {hz for hz, count in self._failures.items() if count >= GIVE_UP} - self._working
        return dead if self._working else set()

    def wanted_hz(self, angle_deg: float) -> list[float]:
        """The frequencies that an angle lacks. If it lacks none or is doubtful, all of them."""
        if self._anchors:
            return [self._anchor_hz]
        possible = [hz for hz in self.frequencies_hz if self._holds(angle_deg, hz)]
        if any(angle_deg in doubted for doubted in self._doubts.values()):
            return possible
        if angle_deg in self._missed:
            return sorted(self._missed[angle_deg]) or possible
        taken_deg, given_up_hz = self._taken_deg(), self._given_up_hz
        lacking = [hz for hz in possible if angle_deg not in taken_deg[hz]]
        return [hz for hz in lacking if hz not in given_up_hz] or lacking or possible

    def take(self, frequency_hz: float, capture: Capture, aimed_deg: float) -> str | None:
        """Keep a capture of one of the frequencies, or say why not."""
        self.open()
        self.frequency_hz = frequency_hz
        self.tune(frequency_hz, capture.settings)
        if objection := self._objection(capture, aimed_deg):
            return objection
        if self._anchors and frequency_hz != self._anchor_hz:
            return "the radio has new phases."
        if self._anchors:
            self._anchored = self._take_anchor(capture, aimed_deg)
            return None
        self._add(capture)
        self._news[frequency_hz] = self._judge(capture.angle_deg, self._doubts[frequency_hz])
        self._working.add(frequency_hz)
        return None

    def leave(self, angle_deg: float, failed: Mapping[float, str]) -> tuple[bool, str]:
        """End the visit to an angle, given why each frequency failed. Returns whether to move on, and a message."""
        news, anchored, self._news, self._anchored = self._news, self._anchored, {}, None
        if anchored:
            return anchored[0], anchored[1] if self.remaining_deg or not self.path else self._conclude(angle_deg)
        causes, taken_deg = _by_cause(failed), self._taken_deg()
        if self._anchors and failed and angle_deg == self._anchors.next_deg:
            self._anchor(self._anchor_hz)
        if self._anchors or not (news or any(angle_deg in taken for taken in taken_deg.values())):
            return False, f"{angle_deg:g}° was not kept{causes or ': the sweep did not cover that angle.'}"
        self._failures.update(failed.keys())
        lacking = {hz for hz in self.frequencies_hz if angle_deg not in taken_deg[hz] and self._holds(angle_deg, hz)}
        self._missed[angle_deg] = self._missed.get(angle_deg, lacking) - news.keys()
        self._note_doubts(angle_deg)
        said, self._grade = (
            f"{'Saved' if self.path else 'Took'} {angle_deg:g}° at {named(news)}." * bool(news),
            Grade.GOOD,
        )
        if self.path and not self.remaining_deg:
            said = self._conclude(angle_deg)
        warnings = [f"{angle_deg:g}° was not kept{causes}"] if failed else []
        if given_up := self._given_up_hz & failed.keys():
            warnings.append(f"No point yet at {named(given_up)}, so only a retake will try there again.")
        if doubted := [hz for hz, doubt in news.items() if doubt]:
            warnings.append(f"But at {named(doubted)}, {news[doubted[0]]}")
        self._grade = Grade.POOR if warnings else self._grade
        return True, " ".join(filter(None, [said, *warnings]))

    def _note_doubts(self, last_deg: float) -> None:
        """An angle is doubtful if one of its points is, or if it lacks a frequency that may yet be had."""
        given_up_hz = self._given_up_hz
        doubtful = {angle for angle, missed in self._missed.items() if missed - given_up_hz}.union(
            *self._doubts.values()
        )
        self._doubtful_deg = sorted(doubtful, key=lambda angle: (angle == last_deg, angle))

    @property
    def lacking(self) -> str:
        if not (missed := [each for each in self._missed.values() if each]):
            return ""
        count, remedy = sum(map(len, missed)), " Resume the sweep to take them." * (not self._verifier)
        return f"{count} point{'s are' if count > 1 else ' is'} missing, at {named(set().union(*missed))}.{remedy}"

    def _conclude(self, last_deg: float) -> str:
        said = super()._conclude(last_deg)
        self._grade = Grade.POOR if self.lacking else self._grade
        return f"{said} {self.lacking}".strip()

    def drop(self, angle_deg: float) -> bool:
        """At every frequency."""
        if not super().drop(angle_deg):
            return False
        taken_deg = set().union(*self._taken_deg().values())
        self._missed = {angle: missed for angle, missed in self._missed.items() if angle in taken_deg}
        for doubted in self._doubts.values():
            doubted[:] = [angle for angle in doubted if angle != angle_deg]
        return True


def _by_cause(failed: Mapping[float, str]) -> str:
    """Such as `` at 430, 432 MHz: no signal.`` The commonest cause is given."""
    if not failed:
        return ""
    cause, count = Counter(failed.values()).most_common(1)[0]
    if count == len(failed):
        return f" at {named(failed)}: {cause}"
    return f" at {named(failed)}. At {named(hz for hz in failed if failed[hz] == cause)}: {cause}"
