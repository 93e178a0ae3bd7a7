"""Learn the response from a walk: thousands of points among echoes, whose neighbours share their errors.

Each stretch is cut into pieces a few degrees wide, and the regression sees the mean of all the pieces in each
direction. Held-out error is that of a piece, on a response that has seen nothing of its stretch.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..util.angles import wrap
from .fallbacks import ChannelGains
from .held_out import Errors, held_out
from .layout import Layout, learn_layout
from .prior import KernelFn, Prior
from .regression import Points, Regression, first_guess
from .response import Response

_FOLLOWED = 5  # the labels' mean error and its two lowest harmonics look like the array's own, whatever the prior
_FOLDS = 7  # a prime, so that the same sector seldom goes from every lap
_BIN_RADIANS, _FEWEST_BINS, _MOST_BINS = 0.35, 60, 180  # of any element's phase


class AveragedResponse(Response):
    """As `Response`, for ``points`` in ``stretches``. All are kept: the walk has set the blocked ones aside."""

    def __init__(self, drawn_wl: NDArray, points: Points, stretches: NDArray, kernel_fn: KernelFn | None) -> None:
        self.kept = np.ones(len(stretches), bool)
        self.layout = layout = learn_layout(drawn_wl, points.angles_deg, points.vectors, self.kept, None)
        self._prior = Prior(layout.positions_wl, kernel_fn)
        self._variances, self._fit = first_guess(self._prior), ChannelGains(layout, points)
        count = np.clip(4 * np.pi**2 * np.linalg.norm(drawn_wl, axis=1).max() / _BIN_RADIANS, _FEWEST_BINS, _MOST_BINS)
        bins = (points.angles_deg / 360 * int(count)).astype(int)
        walked = stretches > 0
        stretches = np.where(walked, stretches, stretches.max() + 1 + np.arange(len(stretches)))
        _, firsts, members = np.unique(stretches * _MOST_BINS + bins, return_index=True, return_inverse=True)
        bins = bins[firsts]

        pieces = _means(layout, points, members, 1 / (points.noise + np.median(points.noise)), together=True)
        # The regression takes labels' errors to be independent, so one that several pieces share must count for more.
        _, own, sharing = np.unique(stretches[firsts], return_inverse=True, return_counts=True)
        pieces, weights = pieces._replace(label_variance=pieces.label_variance * sharing[own]), np.ones(len(bins))
        folds = own % _FOLDS
        self._followed = _FOLLOWED / np.sum(1 / (pieces.label_variance + 1e-9), where=walked[firsts])
        for iterations in (8, 25):  # how far each piece is from the first fit says how strong its echoes were
            self._regress(self._binned(pieces, bins, weights), iterations)
            weights = self._weights(pieces)
        whole, self._without = self._regression, []
        errors_deg, across = np.zeros((2, len(bins)))
        for out in (folds == fold for fold in np.unique(folds)):
            rest = self._binned(pieces.take(~out), bins[~out], weights[~out]) if not out.all() else whole.points
            fit = Regression(layout, self._prior, rest, self._slopes(rest.angles_deg, rest.vectors), self._variances)
            found_deg, found = held_out(fit, layout, pieces, np.full(len(bins), -1))
            errors_deg[out], across[out] = found_deg[out], found.normal[out] * (len(drawn_wl) - 1.5)
            self._without.append(fit)
        self.held_out_deg, self.misfit, self.residual = errors_deg[members], np.median(across), np.quantile(across, 0.9)

    def _weights(self, pieces: Points) -> NDArray:
        """The inverse of each piece's squared error along the manifold."""
        misfits = 1 - abs((self.mean(pieces.angles_deg).conj() * pieces.vectors).sum(1)) ** 2
        echoes = (misfits + 3 * np.median(misfits) + 1e-9) / 4 / (2 * pieces.vectors.shape[1] - 3)
        steepness = (abs(self._slopes(pieces.angles_deg, pieces.vectors)) ** 2).sum(1)
        return 1 / (echoes + pieces.label_variance * steepness)

    def _binned(self, pieces: Points, bins: NDArray, weights: NDArray) -> Points:
        return _means(self.layout, pieces, np.unique(bins, return_inverse=True)[1], weights, together=False)

    def errors(self, angles_deg: NDArray) -> Errors:
        """The regression's own, and the jackknife's over the folds, which sees the errors that neighbours share."""
        prediction = self._regression.predict(angles_deg)
        tangent, normal, _ = self._expected(angles_deg, prediction)
        mean, slopes = prediction.mean, self._slopes(angles_deg, prediction.mean)
        others = np.array([fit.mean(angles_deg) for fit in self._without])
        others *= np.exp(-1j * np.angle((mean.conj() * others).sum(2, keepdims=True)))
        moves = (others - others.mean(0)) * np.sqrt(1 - 1 / len(others))
        steepness = (abs(slopes) ** 2).sum(1) + 1e-24
        along = ((slopes.conj() * moves).sum(2).real ** 2).sum(0) / steepness
        across = np.maximum((abs(moves) ** 2).sum((0, 2)) - along, 0) / (mean.shape[1] - 1.5)
        return Errors(tangent + np.maximum(along, self._followed * steepness), normal + across)


def _means(layout: Layout, points: Points, groups: NDArray, weights: NDArray, together: bool) -> Points:
    """The weighted mean of each group, numbered from 0. Points that were taken ``together`` share a label's error."""
    weights = weights / np.bincount(groups, weights)[groups]
    ratios = points.vectors / layout.response(points.angles_deg)
    heaviest = np.lexsort((weights, groups))[np.cumsum(np.bincount(groups)) - 1]
    means = ratios[heaviest]
    for _ in range(2):
        turned = ratios * np.exp(-1j * np.angle((means[groups].conj() * ratios).sum(1, keepdims=True)))
        means = np.zeros_like(means)
        np.add.at(means, groups, weights[:, None] * turned)
    angles_deg = np.bincount(groups, weights * points.angles_deg)
    vectors = means * layout.response(angles_deg)
    shared = weights if together else weights**2
    return Points(
        wrap(angles_deg, 0),
        vectors / np.linalg.norm(vectors, axis=1, keepdims=True),
        np.bincount(groups, weights**2 * points.noise),
        np.bincount(groups, shared * points.share),
        np.bincount(groups, shared * points.label_variance),
    )
