"""Monte Carlo trials on a calibration's held-out points: their measured responses, in fresh noise.

A point's response is the principal eigenvector of its covariance, once the channels' noise floors are equal. So it
keeps the sweep's own noise and echoes. No fitted response makes a test signal.
"""

from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from ..estimators.base import Estimator
from ..learning.model import ArrayModel
from ..simulation.fullwave import FullWaveArray
from ..simulation.trials import Trials
from .comparison import Comparison, Fold
from .scoring import INNER_DEG

_SLOPE_STEP_DEG = 0.5
_BOUND_SIGMAS = 3.0  # an error bar that reaches a line's axis is folded there, and then a biased bearing can beat it
_MOST_PAIRED = 200  # of a fold's points, so that the pairs of a long walk stay few
_SEPARATIONS_DEG = (1.0, 60.0)
_SEPARATION_RATIO = 1.15  # within a group. It is under 6 / 5, so an even sweep's first six separations stay apart


class Scenes(NamedTuple):
    """Which points stand for the K sources of each of F frames, and which fold has seen none of them."""

    points: NDArray  # (F, K)
    fold: NDArray  # (F,)

    def select(self, chosen: NDArray) -> "Scenes":
        return Scenes(self.points[chosen], self.fold[chosen])

    def repeated(self, frames: int) -> "Scenes":
        """So many frames, spread evenly over these."""
        return self.select(np.arange(frames) * len(self.fold) // frames)


class HeldOutTrials:
    """SNR is for each source, on the mean element. The same ``seed`` gives every method the same frames.

    Attributes:
        inner: whether each point is away from a line's axis. All are, on other arrays.
        singles: each scored point as a scene.
    """

    def __init__(self, comparison: Comparison, snapshots: int, seed: int) -> None:
        self._comparison, self._snapshots, self._seed = comparison, snapshots, seed
        whole, points = comparison.whole, comparison.points
        self._antennas = cast(FullWaveArray, _LearnedAntennas(whole))
        vectors = whole.receivers.decompose(points.covariances, points.snapshots).vectors[:, 0]
        self._arrivals = vectors * np.sqrt(whole.array.channels)
        self._gains = np.sqrt(whole.receivers.floor or 1.0) / whole.receivers.whitening
        self._to_axis_deg = np.full(len(points), 180.0)
        if whole.coverage.front_deg is not None:
            self._to_axis_deg = 90 - abs(comparison.angles_deg - np.mean(whole.coverage.span_deg))
        self.inner = self._to_axis_deg.round(6) >= 90 - INNER_DEG
        singles = _joined([fold.held_out[:, None] for fold in comparison.folds])
        self.singles = singles.select(np.argsort(comparison.angles_deg[singles.points[:, 0]], kind="stable"))

    def pairs(self) -> dict[float, Scenes]:
        """Pairs of held-out points away from a line's axis, in groups by their mean separation."""
        rng, each_fold = np.random.default_rng(self._seed), []
        for fold in self._comparison.pair_folds:
            held = rng.permutation(fold.held_out[self.inner[fold.held_out]])[:_MOST_PAIRED]
            each_fold.append(held[np.transpose(np.triu_indices(len(held), 1))])
        pairs = _joined(each_fold)
        apart_deg = abs(np.diff(self._comparison.angles_deg[pairs.points])[:, 0])
        apart_deg = np.minimum(apart_deg, 360 - apart_deg).round(6)
        usable = (apart_deg >= _SEPARATIONS_DEG[0]) & (apart_deg <= _SEPARATIONS_DEG[1])
        pairs, apart_deg = pairs.select(usable), apart_deg[usable]
        group = np.round(np.log(apart_deg) / np.log(_SEPARATION_RATIO))
        return {round(float(apart_deg[group == n].mean()), 2): pairs.select(group == n) for n in np.unique(group)}

    def bearings_deg(
        self, folds: Sequence[Fold], estimators: Sequence[Estimator], scenes: Scenes, snr_db: float
    ) -> tuple[NDArray, NDArray]:
        """What the estimators find when they are told the number of sources, and the truth. Both are (F, K)."""
        trials = Trials(self._antennas, self._gains, self._seed)
        found, truth = np.empty((2, *scenes.points.shape))
        for index, (fold, estimator) in enumerate(zip(folds, estimators, strict=True)):
            if (own := scenes.fold == index).any():
                points = scenes.points[own]
                frames = trials.received(self._arrivals[points], snr_db, self._snapshots)
                found[own] = estimator.estimate(frames, self._snapshots, points.shape[1]).angles_deg
                truth[own] = fold.model.coverage.present(self._comparison.points.angles_deg[points])
        return found, truth

    def bound_deg(self, points: NDArray, snr_db: float) -> NDArray:
        """The Cramér-Rao bound for one source at each of these points (P,), or NaN where it does not apply.

        No one measurement shows the response's slope, so that is the whole calibration's.
        """
        angles_deg = self._comparison.points.angles_deg[points, None]
        bound_deg = np.full(len(points), np.nan)
        inner = self.inner[points]
        bound_deg[inner] = Trials(self._antennas).bound_deg(angles_deg[inner], snr_db, self._snapshots)[:, 0]
        return np.where(_BOUND_SIGMAS * bound_deg < self._to_axis_deg[points], bound_deg, np.nan)


class _LearnedAntennas:
    """As much of a `FullWaveArray` as `Trials` needs for its bound."""

    def __init__(self, model: ArrayModel) -> None:
        self.array, self._model = model.array, model

    def response(self, angles_deg: NDArray, order: int) -> NDArray:
        """(..., M) with a mean power of 1 on each element, or its slope for each degree."""
        here, before, after = (
            self._model.response(angles_deg.ravel() + step).reshape(*angles_deg.shape, self.array.channels)
            for step in (0, -_SLOPE_STEP_DEG, _SLOPE_STEP_DEG)
        )
        return np.sqrt(self.array.channels) * ((after - before) / (2 * _SLOPE_STEP_DEG) if order else here)


def _joined(each_fold: Sequence[NDArray]) -> Scenes:
    folds = np.repeat(np.arange(len(each_fold)), [len(each) for each in each_fold])
    return Scenes(np.concatenate(each_fold or [np.zeros((0, 2), int)]), folds)
