"""A calibration in a sentence or two."""

import numpy as np

from ..calibration import Calibration
from ..learning.band import learn
from ..learning.checking import APART_DEG
from ..learning.frequencies import swept_frequencies
from .grading import FEWEST_JUDGED, Grade, grade_sweep, shortfall


def describe(calibration: Calibration) -> str:
    """How well its points predict each other, at each frequency."""
    return appraise(calibration)[1]


def appraise(calibration: Calibration) -> tuple[Grade, str]:
    """Its grade at its worst frequency, and `describe`."""
    grade, sentences = Grade.GOOD, []
    for frequency_hz in swept_frequencies(calibration.measurements):
        model = learn(calibration.measurements, frequency_hz)
        points = len(model.held_out_deg) + len(model.outliers)
        said = f"{points} point{'s' * (points != 1)} at {model.frequency_hz / 1e6:g} MHz"
        if points >= FEWEST_JUDGED:
            said += f", median held-out error {np.median(abs(model.held_out_deg)):.2f}°"
        sentences.append(f"{said}.")
        grade = max(grade, grade_sweep(calibration, model))
        if why := shortfall(calibration, model):
            sentences.append(f"That is poor: {why}.")
        if len(model.outliers):
            angles = ", ".join(f"{angle:g}°" for angle in calibration.angles_deg[model.outliers])
            sentences.append(f"These do not fit the rest, and are left out until you retake them: {angles}.")
        if len(calibration.verification):
            sentences.append(f"Verified: {calibration.measurements.verified_error_deg:.2f}° RMS.")
    return grade, " ".join(filter(None, [*sentences, caution(calibration)]))


def caution(calibration: Calibration | None) -> str:
    """What its user must be told, if it has been realigned and not checked."""
    if not (calibration and calibration.realignment and calibration.unchecked):
        return ""
    angle_deg, sigma_deg, _ = calibration.realignment
    return (
        f"Realigned at {angle_deg:g}° and unchecked, so sigma allows for {sigma_deg:.0f}° of misplacement. "
        f"Move the transmitter {APART_DEG:g}° or more and check a second angle."
    )
