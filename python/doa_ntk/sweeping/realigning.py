"""Realigning on one known angle and checking on a second, as the CLI and the live window both do."""

import numpy as np

from ..calibration import Calibration
from ..errors import InputError
from ..estimators.base import Estimator
from ..util.angles import wrap
from .capture import Capture

INVITATION = "One capture cannot check itself: move the transmitter 30° or more and check a second angle."
_PASS_DEG = (2.0, 6.0)  # the least and most of 3 sigma. A wrong realignment widens sigma, which must not excuse it


def realign(calibration: Calibration, estimator: Estimator, capture: Capture) -> Calibration:
    """The calibration that ``estimator`` was fitted on, restored by a capture."""
    if objection := capture.objection():
        raise InputError(f"cannot realign: {objection}")
    if not estimator.model.holds_at(np.array(capture.frequency_hz)):
        raise InputError(
            f"cannot realign at {capture.frequency_hz:g} Hz: the sweep was at {estimator.model.frequency_hz:g} Hz"
        )
    return calibration.realigned(capture.covariance, capture.angle_deg, capture.snapshots)


def check(estimator: Estimator, capture: Capture) -> tuple[bool, str]:
    """Whether the estimator finds the capture's known angle, and a sentence that gives its error."""
    if objection := capture.objection():
        raise InputError(f"cannot check: {objection}")
    found = estimator.estimate(capture.covariance, capture.snapshots, 1, capture.frequency_hz)
    error_deg = float(wrap(found.angles_deg[0, 0] - estimator.model.coverage.present(capture.angle_deg)))
    passed = bool(found.trusted[0] and abs(error_deg) <= np.clip(3 * found.sigma_deg[0, 0], *_PASS_DEG))
    verdict = "Passed." if passed else "Failed: realign again, and make sure of both angles."
    status = "" if found.trusted[0] else f" ({found.status[0]})"
    return passed, f"Check at {capture.angle_deg:g}°: error {error_deg:+.2f}°{status}. {verdict}"
