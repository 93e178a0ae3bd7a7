"""Scoring methods on a calibration's own points, each of which is estimated by a fit that has not seen its angle."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..calibration import Calibration
from ..errors import InputError
from ..estimators import METHODS, method_class
from ..estimators.base import Estimator
from ..estimators.options import OPTIONS, options_of
from ..learning.band import learn
from ..learning.frequencies import near
from ..learning.model import ArrayModel
from ..util.table import printed
from .scoring import error_sizes_deg, rms_deg

FOLDS = 4
# A Golomb ruler. Four angles in sixteen are held out, as in the other folds, but they lie 1, 2, ... 6 steps apart.
_RULER, _RULER_PERIOD = (0, 1, 4, 6), 16
_SAME_ANGLE_DEG = 0.05
_TIMED_FRAMES = 2000


class Candidate(NamedTuple):
    """A method with its options."""

    method: str
    options: Mapping[str, Any] = {}

    @classmethod
    def parse(cls, text: str) -> Candidate:
        """Read ``music`` or ``music:response=ideal,smoothing=4,forward_backward``."""
        method, _, listed = (part.strip() for part in text.partition(":"))
        if method not in METHODS:
            raise InputError(f"there is no method {method!r}: choose from {', '.join(METHODS)}")
        given: dict[str, Any] = {}
        for pair in listed.split(",") if listed else ():
            name, equals, value = (part.strip() for part in pair.partition("="))
            if (name := name.replace("-", "_")) in given:
                raise InputError(f"{text!r} gives {name} twice")
            given[name] = value
            if name in OPTIONS and OPTIONS[name].kind is bool:
                if equals and value.lower() not in ("true", "false"):
                    raise InputError(f"{name} is true or false, not {value!r}")
                given[name] = value.lower() != "false"
        checked = options_of(method, given)
        return cls(method, {name: checked[name] for name in given})

    def __str__(self) -> str:
        listed = ",".join(f"{name}={str(value).lower().removesuffix('.0')}" for name, value in self.options.items())
        return f"{self.method}:{listed}" if listed else self.method


DEFAULT_CANDIDATES = (*map(Candidate, METHODS), Candidate("music", {"response": "ideal"}))


class Score(NamedTuple):
    method: str
    rms_deg: float
    median_deg: float
    worst_deg: float
    trusted: float  # share of the points
    fit_s: float
    frame_us: float


class Fold(NamedTuple):
    model: ArrayModel
    learning_s: float
    held_out: NDArray  # indices of the points that it has not seen


class Fitted(NamedTuple):
    candidate: Candidate
    estimators: list[Estimator]  # one for each fold
    fit_s: float  # their median


def fitted_to(folds: Sequence[Fold], candidate: Candidate) -> Fitted:
    """Raises `InputError` if the method does not suit the array, or is not installed."""
    kind, estimators, fits_s = method_class(candidate.method), [], []
    for fold in folds:
        start = time.perf_counter()
        estimators.append(kind(fold.model, **candidate.options))
        fits_s.append(fold.learning_s + time.perf_counter() - start)
    return Fitted(candidate, estimators, float(np.median(fits_s)))


class Comparison:
    """Deals one frequency's angles into `FOLDS` folds. Outliers, and the ends of a sector, are not scored.

    Attributes:
        whole: the model of all the points, which is never scored.
        angles_deg: of each of ``points``, as a bearing would give it, on an axis with no jump.
        place: for each point, the rank of its angle among the different ones.
    """

    def __init__(self, calibration: Calibration, frequency_hz: float | None = None) -> None:
        if frequency_hz and not near(calibration.frequency_hz, frequency_hz).any():
            raise InputError(f"the calibration has no sweep at {frequency_hz:g} Hz")
        self.whole = whole = learn(calibration.measurements, frequency_hz)
        assert whole.points
        self.points = whole.points
        self.angles_deg = whole.coverage.unrolled(self.points.angles_deg)
        places, self.place = np.unique((self.angles_deg / _SAME_ANGLE_DEG).round(), return_inverse=True)
        if len(places) < FOLDS + 2:
            raise InputError(f"a comparison needs at least {FOLDS + 2} different angles, not {len(places)}")
        has_ends = whole.coverage.front_deg is not None or whole.coverage.arcs_deg[0, 1] < 360
        self.scored = ~(np.isin(self.place, (0, len(places) - 1)) & has_ends)
        self.folds = [self._fold(self.place % FOLDS == index) for index in range(FOLDS)]

    @cached_property
    def pair_folds(self) -> list[Fold]:
        """Folds that hold out neighbouring angles too, so that neither of two close sources has been seen."""
        shifts = range(0, _RULER_PERIOD, _RULER_PERIOD // FOLDS)
        held = (np.isin((self.place - shift) % _RULER_PERIOD, _RULER) & self.scored for shift in shifts)
        return [self._fold(each) for each in held if len(set(self.place[each])) > 1]

    def _fold(self, held: NDArray) -> Fold:
        held, start = held & self.scored, time.perf_counter()
        model = learn(self.points.select(~held))
        return Fold(model, time.perf_counter() - start, np.flatnonzero(held))

    def score(self, fitted: Fitted) -> Score:
        """On the held-out points as they were measured."""
        errors, trusted = [], []
        for fold, estimator in zip(self.folds, fitted.estimators, strict=True):
            held_out = self.points.select(fold.held_out)
            found = estimator.estimate(held_out.covariances, held_out.snapshots, 1)
            errors.append(error_sizes_deg(found.angles_deg[:, 0] - fold.model.coverage.present(held_out.angles_deg)))
            trusted.append(found.trusted)
        timed = held_out.select(np.arange(_TIMED_FRAMES) % len(held_out))
        start = time.perf_counter()
        estimator.estimate(timed.covariances, timed.snapshots, 1)
        frame_us = (time.perf_counter() - start) / _TIMED_FRAMES * 1e6
        error, share = np.concatenate(errors), float(np.concatenate(trusted).mean())
        figures = rms_deg(error), float(np.median(error)), float(error.max())
        return Score(str(fitted.candidate), *figures, share, fitted.fit_s, frame_us)


def ranked(scores: Sequence[Score]) -> list[Score]:
    """By the RMS, median and worst errors as they are printed, and by time only where all three are the same."""

    def key(score: Score) -> list[float]:
        return [float(printed(each)) for each in (score.rms_deg, score.median_deg, score.worst_deg, score.frame_us)]

    return sorted(scores, key=key)
