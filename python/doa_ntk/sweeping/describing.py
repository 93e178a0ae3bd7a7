"""A calibration in a sentence or two."""

from collections.abc import Iterator

import numpy as np

from ..calibration import Calibration
from ..learning.band import Band
from ..learning.checking import APART_DEG
from ..learning.model import ArrayModel
from .grading import FEWEST_JUDGED, Grade, grade_sweep, shortfall
from .walks.sectors import advice

_MOST_LISTED = 3  # frequencies, which fill the sweep window's message


def describe(calibration: Calibration) -> str:
    """How well its points predict each other, at each frequency."""
    return appraise(calibration)[1]


def appraise(calibration: Calibration) -> tuple[Grade, str]:
    """Its grade at its worst frequency, and `describe`."""
    band = Band(calibration.measurements)
    models = [band.sweep(swept_hz) for swept_hz in band.swept_hz]
    grades = [grade_sweep(calibration, model) for model in models]
    if len(models) <= _MOST_LISTED:
        sentences = [each for model in models for each in (_counted(model), *_faults(calibration, model))]
    else:
        worst = models[np.lexsort(([_median_deg(model) for model in models], grades))[-1]]
        span = f"{band.swept_hz[0] / 1e6:g} to {band.swept_hz[-1] / 1e6:g} MHz"
        sentences = [f"{len(calibration)} points at {len(models)} frequencies from {span}."]
        sentences += [f"The worst has {_counted(worst)}", *_faults(calibration, worst)]
    if len(calibration.verification):
        sentences.append(f"Verified: {calibration.measurements.verified_error_deg:.2f}° RMS.")
    return max(grades), " ".join(filter(None, [*sentences, caution(calibration)]))


def _median_deg(model: ArrayModel) -> float:
    return float(np.median(abs(model.held_out_deg)))


def _counted(model: ArrayModel) -> str:
    points = len(model.held_out_deg) + len(model.outliers)
    judged = f", median held-out error {_median_deg(model):.2f}°" * (points >= FEWEST_JUDGED)
    return f"{points} point{'s' * (points != 1)} at {model.frequency_hz / 1e6:g} MHz{judged}."


def _faults(calibration: Calibration, model: ArrayModel) -> Iterator[str]:
    if why := shortfall(calibration, model):
        yield f"That is poor: {why}."
    yield advice(calibration, model)
    if len(model.outliers) and not calibration.stretch.any():
        angles = ", ".join(f"{angle:g}°" for angle in calibration.angles_deg[model.outliers])
        yield f"These do not fit the rest, and are left out until you retake them: {angles}."


def caution(calibration: Calibration | None) -> str:
    """What its user must be told, if it has been realigned and not checked."""
    if not (calibration and calibration.realignment and calibration.unchecked):
        return ""
    angle_deg, sigma_deg, _ = calibration.realignment
    return (
        f"Realigned at {angle_deg:g}° and unchecked, so sigma allows for {sigma_deg:.0f}° of misplacement. "
        f"Move the transmitter {APART_DEG:g}° or more and check a second angle."
    )
