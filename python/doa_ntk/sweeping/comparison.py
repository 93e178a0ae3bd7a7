"""Scoring methods on a calibration's own points, each of which is estimated by a fit that has not seen its angle."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..calibration import Calibration
from ..errors import InputError
from ..estimators import method_class
from ..learning.frequencies import near
from ..learning.measurements import Measurements
from ..learning.model import ArrayModel
from ..util.angles import wrap

FOLDS = 4
_MISSED_DEG = 90.0  # the error of a point that gets no bearing
_SAME_ANGLE_DEG = 0.05
_TIMED_FRAMES = 2000


class Score(NamedTuple):
    method: str
    rms_deg: float
    median_deg: float
    worst_deg: float
    trusted: float  # share of the points
    fit_s: float
    frame_us: float


class _Fold(NamedTuple):
    model: ArrayModel
    learning_s: float
    held_out: Measurements


class Comparison:
    """Deals one frequency's angles into `FOLDS` folds. Outliers, and the ends of a sector, are not scored."""

    def __init__(self, calibration: Calibration, frequency_hz: float | None = None) -> None:
        if frequency_hz and not near(calibration.frequency_hz, frequency_hz).any():
            raise InputError(f"the calibration has no sweep at {frequency_hz:g} Hz")
        whole = ArrayModel.learn(calibration.measurements, frequency_hz)
        points = whole.points
        assert points
        angles_deg = whole.coverage.unrolled(points.angles_deg)
        places, place = np.unique((angles_deg / _SAME_ANGLE_DEG).round(), return_inverse=True)
        if len(places) < FOLDS + 2:
            raise InputError(f"a comparison needs at least {FOLDS + 2} different angles, not {len(places)}")
        fold = place % FOLDS
        if whole.coverage.front_deg is not None or whole.coverage.arcs_deg[0, 1] < 360:
            fold[(place == 0) | (place == len(places) - 1)] = -1
        self.points, self.frequency_hz = int((fold >= 0).sum()), whole.frequency_hz
        self._folds = []
        for held in (fold == index for index in range(FOLDS)):
            start = time.perf_counter()
            model = ArrayModel.learn(points.select(~held))
            self._folds.append(_Fold(model, time.perf_counter() - start, points.select(held)))

    def score(self, method: str) -> Score:
        """Raises `InputError` if the method does not suit the array, or is not installed."""
        kind, errors, trusted, fits_s = method_class(method), [], [], []
        for model, learning_s, held_out in self._folds:
            start = time.perf_counter()
            estimator = kind(model)
            fits_s.append(learning_s + time.perf_counter() - start)
            found = estimator.estimate(held_out.covariances, held_out.snapshots, 1)
            missed = wrap(found.angles_deg[:, 0] - model.coverage.present(held_out.angles_deg))
            errors.append(np.nan_to_num(abs(missed), nan=_MISSED_DEG))
            trusted.append(found.trusted)
        timed = held_out.select(np.arange(_TIMED_FRAMES) % len(held_out))
        start = time.perf_counter()
        estimator.estimate(timed.covariances, timed.snapshots, 1)
        frame_us = (time.perf_counter() - start) / _TIMED_FRAMES * 1e6
        error = np.concatenate(errors)
        figures = np.sqrt(np.mean(error**2)), np.median(error), error.max(), np.concatenate(trusted).mean()
        return Score(method, *map(float, figures), float(np.median(fits_s)), frame_us)  # type: ignore[call-arg]


def ranked(scores: Sequence[Score]) -> list[Score]:
    """By RMS error and, where that is the same to a hundredth of a degree, by time."""
    return sorted(scores, key=lambda score: (round(score.rms_deg, 2), score.frame_us))
