"""What can be noticed of a false statement that an array's cables are matched and wired as drawn."""

import numpy as np

from ..bearings import Bearings, Status
from ..radio_state import RadioState

_FRAMES = 100  # with a signal, before a verdict
_NOT_ALIGNED = (
    "this radio does not align its receivers, so matched cables say nothing of its phases. Give it a reference."
)
_SUSPECT = (
    "most signals do not fit this array. Check that its cables are alike and in the stated order, its size, "
    "and its model; or else calibrate it."
)
_UNFITTING = [Status.MISFIT, Status.AMBIGUOUS, Status.PHASES_CHANGED]


class Vouching:
    """Stands for the calibration of a matched array."""

    def __init__(self) -> None:
        self._frames, self._said = np.zeros(len(Status), int), False

    @staticmethod
    def doubt(settings: str) -> str:
        """As `Calibration.doubt`."""
        return _NOT_ALIGNED * bool(RadioState.of(settings).phase_epoch)

    def suspicion(self, found: Bearings) -> str:
        """Advice, once, if most of the frames so far do not fit."""
        self._frames += np.bincount(found.status_code, minlength=len(Status))
        unfitting, fitting = self._frames[_UNFITTING].sum(), self._frames[Status.OK]
        if self._said or unfitting <= max(fitting, _FRAMES - fitting):
            return ""
        self._said = True
        return _SUSPECT
