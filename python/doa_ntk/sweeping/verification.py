"""Scoring a calibration on known angles from another range or site.

A sweep learns the room as well as the array, and its own held-out error cannot show that.
"""

import numpy as np

from ..angles import wrap
from ..calibration import Calibration
from ..errors import InputError
from ..estimators import fit

_MOST_ERROR_DEG, _MOST_MISFIT = 15.0, 0.25


def verified(calibration: Calibration, elsewhere: Calibration) -> Calibration:
    """The calibration with its error on each point of ``elsewhere``, which sigma and trust then allow for."""
    estimator, rows = fit(calibration), []
    for angle_deg, frequency_hz, covariance, snapshots in zip(
        elsewhere.angles_deg, elsewhere.frequency_hz, elsewhere.covariances, elsewhere.snapshots, strict=True
    ):
        tuned = estimator.at(frequency_hz)
        model = tuned.model
        if not (model.holds_at(frequency_hz) and model.coverage.swept(angle_deg)):
            raise InputError(f"cannot verify at {angle_deg:g}° and {frequency_hz:g} Hz: the sweep did not cover that")
        found_deg = tuned.estimate(covariance, snapshots, 1, frequency_hz).angles_deg[0]
        error_deg = float(wrap(found_deg[0] - model.coverage.present(angle_deg)))
        heard = model.receivers.decompose(covariance[None], np.array([snapshots])).vectors[0, 0]
        misfit = 1 - abs(np.vdot(model.response(np.array([angle_deg]))[0], heard)) ** 2
        if not (abs(error_deg) <= _MOST_ERROR_DEG and misfit <= _MOST_MISFIT):
            raise InputError(
                f"the capture at {angle_deg:g}° is nothing like the sweep's: check the angle, or realign first"
            )
        rows.append((angle_deg, error_deg, max(misfit, 0)))
    return calibration.replace(verification=rows)
