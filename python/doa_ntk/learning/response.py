"""Learn the array's response from an untidy sweep: set wrong points aside, regress, and measure the error left."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..angles import wrap
from ..array import line_axis_deg
from .layout import Layout, learn_layout
from .prior import KernelFn, Prior
from .regression import Points, Prediction, Regression, first_guess

_MAX_POINTS = 200  # beyond this, neighbours are merged: the regression's cost is cubic
_TUNING_POINTS = 56
_MAX_OUTLIER_SHARE = 0.3
_HARMLESS = 1e-3  # a point that leaves less than this share of its power unexplained is never an outlier
_OUTLIER_SIGMAS = 6.0  # along the response's curve
_OUTLIER_RATIO = 10.0  # of the expected power across it
_NARROW_SECTOR_DEG, _AXIS_POINTS = 135.0, 12
_NEARBY_DEG = 20.0
_ROOM_SHARE = 0.12  # of what looks like scatter in the labels may be the room, which bends live bearings too


class Errors(NamedTuple):
    """Errors of the unit response at some angles: along its curve, which moves a bearing, and across it."""

    tangent: NDArray  # squared error in that one real direction
    normal: NDArray  # squared error in each of the other complex directions


class Response:
    """The response learned from ``points``, sorted by angle, on an array drawn at ``drawn_wl``.

    Attributes:
        layout: the ideal array that fits best.
        kept: (N,) false for the outliers.
        held_out_deg: (N,) each point's bearing error when the regression has not seen it, to first order.
        misfit: the share of a typical held-out point that is not predicted.
    """

    def __init__(
        self, drawn_wl: NDArray, points: Points, kernel_fn: KernelFn | None, axis_deg: float | None = None
    ) -> None:
        self._points = points
        self.layout = learn_layout(drawn_wl, points.angles_deg, points.vectors, axis_deg)
        self.kept = _plausible(self.layout, points)
        if not self.kept.all():
            self.layout = learn_layout(drawn_wl, points.angles_deg[self.kept], points.vectors[self.kept], axis_deg)
        self._prior = Prior(self.layout.positions_wl, kernel_fn)
        self._variances = first_guess(self._prior)
        self._regression: Regression | None = None
        self._regress(_thinned(_merged(self.layout, points.take(self.kept)), _TUNING_POINTS), 8)
        # Grow from the plausible points: admit what they predict, drop what stands out, until nothing changes.
        for remaining in range(4, -1, -1):
            found, expected = self._fit()
            kept = self._vet(found, expected)
            if np.array_equal(kept, self.kept) or not remaining:
                break
            self.kept = kept
        self.misfit = float(np.median(found.tangent + found.normal * (len(drawn_wl) - 1.5)))
        self._surprises = Errors(*(a[self.kept] / b[self.kept] for a, b in zip(found, expected, strict=True)))

    def mean(self, angles_deg: NDArray) -> NDArray:
        """The unit response, (T, M)."""
        if self._regression is None:
            return self.layout.response(angles_deg) / np.sqrt(len(self.layout.gains))
        return self._regression.mean(angles_deg)

    def errors(self, angles_deg: NDArray) -> Errors:
        """Expected errors: the regression's own, scaled by how the held-out points near each angle really fared."""
        assert self._regression is not None
        prediction = self._regression.predict(angles_deg)
        expected = self._expected(prediction, self._slopes(angles_deg, prediction.mean), 0.0, _ROOM_SHARE)
        nearness = np.exp(-0.5 * (wrap(angles_deg[:, None] - self._points.angles_deg[self.kept]) / _NEARBY_DEG) ** 2)
        scaled = []
        for variance, surprises in zip(expected, self._surprises, strict=True):
            overall = (surprises.sum() + 2) / (len(surprises) + 2)
            scaled.append(variance * (nearness @ surprises + 4 * overall) / (nearness.sum(1) + 4))
        return Errors(*scaled)

    def _slopes(self, angles_deg: NDArray, vectors: NDArray) -> NDArray:
        """The response's derivative per degree across itself, in the phase of ``vectors``."""
        before, after = np.split(self.mean(np.r_[angles_deg - 0.01, angles_deg + 0.01]), 2)
        mean, slopes = (before + after) / 2, (after - before) / 0.02
        slopes -= mean * _dot(mean, slopes)[:, None]
        return slopes * np.exp(1j * np.angle(_dot(mean, vectors)))[:, None]

    def _regress(self, points: Points, iterations: int) -> Regression:
        slopes = self._slopes(points.angles_deg, points.vectors)
        self._regression = Regression(self.layout, self._prior, points, slopes, self._variances)
        if iterations:
            self._regression.tune(iterations)
        self._variances = self._regression.variances
        return self._regression

    def _fit(self) -> tuple[Errors, Errors]:
        """Regress on the kept points. Returns every point's held-out error, and what was expected of it."""
        points = self._points
        training = _merged(self.layout, points.take(self.kept))
        regression = self._regress(_thinned(training, _TUNING_POINTS), 25)
        if len(training.angles_deg) > _TUNING_POINTS:
            regression = self._regress(training, 1)
        # A merged point is a small part of its bin, so it counts as unseen.
        seen = self.kept & (len(training.angles_deg) == self.kept.sum())
        channels = points.vectors.shape[1]
        mean, covariance = np.empty_like(points.vectors), np.empty((len(seen), channels, channels), complex)
        if seen.any():
            mean[seen], covariance[seen] = regression.leave_one_out()
        unseen = np.flatnonzero(~seen)
        for start in range(0, len(unseen), 500):
            part = unseen[start : start + 500]
            mean[part], covariance[part] = regression.predict(points.angles_deg[part])
        slopes = self._slopes(points.angles_deg, mean)
        overlap = _dot(mean, points.vectors)
        residual = points.vectors * np.exp(-1j * np.angle(overlap))[:, None] - mean * abs(overlap)[:, None]
        steepness = np.linalg.norm(slopes, axis=1) + 1e-12
        along = _dot(slopes, residual).real / steepness
        # On a line's axis the slope vanishes, and then the response's bend limits the error.
        either_side = np.split(self.mean(np.r_[points.angles_deg - 1, points.angles_deg + 1, points.angles_deg]), 3)
        bend = np.linalg.norm(either_side[0] + either_side[1] - 2 * either_side[2], axis=1) + 1e-12
        most_deg = np.minimum(np.sqrt(2 * np.linalg.norm(residual, axis=1) / bend), 180)
        self.held_out_deg = np.clip(along / steepness, -most_deg, most_deg)
        found = Errors(along**2, (_dot(residual, residual).real - along**2) / (channels - 1.5))
        return found, self._expected(Prediction(mean, covariance), slopes, points.noise + 1e-9, 1.0)

    def _expected(self, prediction: Prediction, slopes: NDArray, noise: NDArray | float, label_share: float) -> Errors:
        mean, covariance = prediction
        steepness = _dot(slopes, slopes).real + 1e-24

        def variance(vectors: NDArray) -> NDArray:
            return _dot(vectors, (covariance @ vectors[:, :, None])[:, :, 0]).real

        tangent = np.maximum(variance(slopes) / steepness, 0) / 2
        across = np.einsum("nmm->n", covariance).real - variance(mean)
        normal = np.maximum(across - tangent, 0) / (mean.shape[1] - 1.5)
        return Errors(tangent + noise / 2 + label_share * self._variances[-1] * steepness, normal + noise)

    def _vet(self, found: Errors, expected: Errors) -> NDArray:
        """The points to keep next."""
        if len(self.kept) < 6:
            return np.ones_like(self.kept)
        channels = self._points.vectors.shape[1]
        tangent, normal = found.tangent / expected.tangent, found.normal / expected.normal
        ratio = _OUTLIER_RATIO + 15 / channels**2 * 4  # few channels leave few directions to average over
        score = np.maximum(
            tangent / max(np.median(tangent) / 0.455, 0.1) / _OUTLIER_SIGMAS**2,
            normal / max(np.median(normal), 0.1) / ratio,
        )
        score[found.tangent + found.normal * (channels - 1.5) < _HARMLESS] = 0
        # The ends of a sweep are predicted from one side only, which the regression is apt to be too sure of.
        gaps = wrap(np.diff(self._points.angles_deg, append=self._points.angles_deg[0]), 0) > 2 * _NEARBY_DEG
        score[gaps | np.roll(gaps, 1)] /= _OUTLIER_RATIO
        kept = score < 1
        # One wrong point spoils its neighbours' predictions, so of those in the fit only the worst around goes.
        inside = np.flatnonzero(self.kept)
        worst = np.max([np.roll(score[inside], shift) for shift in (-2, -1, 1, 2)], 0)
        kept[inside[score[inside] < worst]] = True
        kept[np.argsort(score)[: int(np.ceil((1 - _MAX_OUTLIER_SHARE) * len(kept)))]] = True
        return kept


def learn_response(drawn_wl: NDArray, points: Points, kernel_fn: KernelFn | None) -> Response:
    """The `Response`, with a line's axis chosen by held-out error where the ideal array leaves it in doubt.

    Over a narrow sector, coupling can look like a line that is turned a little, and can hide one that is.
    """
    response = Response(drawn_wl, points, kernel_fn)
    axis_deg = line_axis_deg(response.layout.positions_wl)
    widest_gap_deg = np.diff(points.angles_deg, append=points.angles_deg[0] + 360).max()
    if axis_deg is None or widest_gap_deg < 360 - _NARROW_SECTOR_DEG or len(points.angles_deg) < 5:
        return response
    plain_deg = axis_deg - (axis_deg - (line_axis_deg(drawn_wl) or 0) + 45) % 90 + 45  # whole quarter turns
    if abs(axis_deg - plain_deg) < 0.1 and np.median(abs(response.held_out_deg)) < 0.5:
        return response
    few = _thinned(points.take(response.kept), _AXIS_POINTS)
    axes_deg = np.r_[axis_deg, plain_deg, axis_deg + np.arange(-18, 19, 4)]
    sides = np.sin(np.radians(few.angles_deg - axes_deg[:, None]))
    # A sweep that seemed to cross the axis would have its bearings mirrored.
    allowed = (sides.min(1) > -0.01) | (sides.max(1) < 0.01) | (axes_deg == axis_deg)
    misfits = np.array([Response(drawn_wl, few, kernel_fn, each).misfit for each in axes_deg[allowed]])
    best = (misfits * np.r_[1, 0.5, np.full(len(axes_deg) - 2, 4)][allowed]).argmin()  # the odd ones must earn it
    return Response(drawn_wl, points, kernel_fn, axes_deg[allowed][best]) if best else response


def _dot(a: NDArray, b: NDArray) -> NDArray:
    return np.einsum("nm,nm->n", a.conj(), b)


def _plausible(layout: Layout, points: Points) -> NDArray:
    """The points that are not much further from the ideal array than most."""
    ideal = layout.response(points.angles_deg)
    misfit = 1 - abs(_dot(ideal, points.vectors)) ** 2 / ideal.shape[1]
    usual = np.quantile(misfit, [0.5, 1 - _MAX_OUTLIER_SHARE])
    return (misfit <= max(min(3 * usual[0], 0.25 + usual[0]), usual[1], _HARMLESS)) | (len(misfit) < 6)


def _thinned(points: Points, most: int) -> Points:
    size = len(points.angles_deg)
    return points if size <= most else points.take(np.linspace(0, size - 1, most).round().astype(int))


def _merged(layout: Layout, points: Points) -> Points:
    """At most `_MAX_POINTS` points, each the mean of the captures in a narrow bin."""
    if len(points.angles_deg) <= _MAX_POINTS:
        return points
    travelled = np.cumsum(np.minimum(np.diff(points.angles_deg, prepend=points.angles_deg[0]), 5.0) + 1e-9)
    bins = (travelled / travelled[-1] * (_MAX_POINTS - 0.5)).astype(int)
    _, starts, counts = np.unique(bins, return_index=True, return_counts=True)
    ratios = points.vectors / layout.response(points.angles_deg)
    ratios *= np.exp(-1j * np.angle(_dot(np.repeat(ratios[starts], counts, 0), ratios)))[:, None]
    weights = 1 / (points.noise + np.median(points.noise))
    weights /= np.repeat(np.add.reduceat(weights, starts), counts)
    angles = np.add.reduceat(weights * points.angles_deg, starts)
    vectors = np.add.reduceat(weights[:, None] * ratios, starts) * layout.response(angles)
    noise, share = (np.add.reduceat(weights**2 * field, starts) for field in (points.noise, points.share))
    return Points(angles, vectors / np.linalg.norm(vectors, axis=1, keepdims=True), noise, share)
