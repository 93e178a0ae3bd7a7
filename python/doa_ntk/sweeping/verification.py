"""Scoring a calibration on known angles from another range or site.

A sweep learns the room as well as the array, and its own held-out error cannot show that.
"""

import logging

import numpy as np

from ..bearings import Status
from ..calibration import Calibration
from ..errors import InputError
from ..estimators import fit
from ..util.angles import wrap

log = logging.getLogger(__name__)


class Verifier:
    def __init__(self, calibration: Calibration) -> None:
        self.calibration, self._estimator = calibration, fit(calibration)

    @property
    def frequency_hz(self) -> float:
        """The calibration's middle one."""
        return self._estimator.model.frequency_hz

    def covers(self, angle_deg: float, frequency_hz: float) -> bool:
        model = self._estimator.at(frequency_hz).model
        return bool(model.holds_at(np.array(frequency_hz)) and model.coverage.swept(angle_deg))

    def verified(self, elsewhere: Calibration) -> Calibration:
        """The calibration with its error on each point of ``elsewhere`` added to those it has.

        However large an error is, it counts. A point that gives no bearing to score is named and left out.
        """
        if doubt := next(filter(None, map(self.calibration.doubt, set(elsewhere.radio_settings.tolist()))), ""):
            raise InputError(f"cannot verify: {doubt}")
        calibration, estimator, rows, misfits, left_out = self.calibration, self._estimator, [], 0, []
        for angle_deg, frequency_hz, covariance, snapshots in zip(
            elsewhere.angles_deg, elsewhere.frequency_hz, elsewhere.covariances, elsewhere.snapshots, strict=True
        ):
            tuned = estimator.at(frequency_hz)
            model, found = tuned.model, tuned.estimate(covariance, snapshots, 1, frequency_hz)
            if not self.covers(angle_deg, frequency_hz):
                left_out.append(f"{angle_deg:g}° at {frequency_hz:g} Hz, which the sweep did not cover")
            elif found.status_code[0] == Status.NO_SIGNAL or not found.count[0]:
                left_out.append(f"{angle_deg:g}°, which has no signal")
            else:
                heard = model.receivers.decompose(covariance[None], np.array([snapshots])).vectors[0, 0]
                residual = 1 - abs(np.vdot(model.response(found.angles_deg[0])[0], heard)) ** 2
                rows.append(
                    (angle_deg, wrap(found.angles_deg[0, 0] - model.coverage.present(angle_deg)), max(residual, 0))
                )
                misfits += found.status_code[0] == Status.MISFIT
        if not rows:
            raise InputError(f"there is nothing to verify on: {'; '.join(left_out)}")
        if left_out:
            log.warning("not scored: %s", "; ".join(left_out))
        if 2 * misfits > len(rows):
            log.warning("most of these captures do not fit the sweep. If the receivers have restarted, realign first")
        return calibration.replace(verification=np.r_[calibration.verification, rows])
