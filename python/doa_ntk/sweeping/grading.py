"""What a bearing error, and a sweep with such errors, is worth. The report and the sweep share these limits."""

from enum import IntEnum

import numpy as np

from ..calibration import Calibration
from ..learning.model import ArrayModel

FEWEST_JUDGED = 5  # fewer points predict nothing
GOOD_DEG, FAIR_DEG = 0.5, 2.0
SHARE = 2 / 3  # of the errors that must be within those, as for a sigma
_INDOORS = 0.2  # share of a point's power that the fit leaves: echoes at about -8 dB


class Grade(IntEnum):
    GOOD = 0
    FAIR = 1
    POOR = 2


def grade_error(error_deg: float) -> Grade:
    return Grade.GOOD if abs(error_deg) <= GOOD_DEG else Grade.FAIR if abs(error_deg) <= FAIR_DEG else Grade.POOR


def usual_error_deg(model: ArrayModel) -> float:
    """What `SHARE` of the held-out errors are within. The points that were left out count among the worst."""
    errors_deg = np.r_[abs(model.held_out_deg), np.full(len(model.outliers), 180)]
    return float(np.quantile(errors_deg, SHARE, method="higher"))


def shortfall(calibration: Calibration, model: ArrayModel) -> str:
    """Why a sweep is poor, if it is."""
    if len(model.held_out_deg) < FEWEST_JUDGED:
        return "there are too few points to judge it by"
    if grade_error(usual_error_deg(model)) == Grade.POOR:
        return f"a third of the points or more are out by over {FAIR_DEG:g}°"
    if grade_error(calibration.measurements.verified_error_deg) == Grade.POOR:
        return f"it is out by over {FAIR_DEG:g}° elsewhere"
    return "echoes are strong here" if model.residual > _INDOORS else ""


def grade_sweep(calibration: Calibration, model: ArrayModel) -> Grade:
    if shortfall(calibration, model):
        return Grade.POOR
    by_errors = grade_error(max(usual_error_deg(model), calibration.measurements.verified_error_deg))
    return max(by_errors, Grade.FAIR) if len(model.outliers) else by_errors
