"""Learn the array's response from an untidy sweep: set wrong points aside, regress, and measure the error left."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..array import line_axis_deg
from ..util.angles import wrap
from .fallbacks import ChannelGains, PhaseTable
from .held_out import Errors, Fit, held_out
from .layout import Layout, crosses, learn_layout
from .outliers import JUDGED_POINTS, plausible, vetted
from .prior import KernelFn, Prior
from .regression import Points, Prediction, Regression, first_guess

_MAX_POINTS = 200  # beyond this, neighbours are merged: the regression's cost is cubic
_TUNING_POINTS = 56
_NARROW_SECTOR_DEG, _AXIS_POINTS = 135.0, 12
_ODD_AXIS = 4.0  # labels mostly count from a line's axis or its broadside, so any other must halve the RMS misfit
_NEARBY_DEG = 20.0
# What looks like scatter in the labels may be the room, which bends live bearings too. Echoes from near the source can
# do so by this many times what they leave across the manifold.
_ROOM_RATIO = 15.0
# A plain fit can win by luck. Unless it also matches the vectors nearly as well, it must win by some standard errors.
_MATCHES, _LUCK_SIGMAS = 1.5, 1.5


class Response:
    """The response learned from ``points``, sorted by angle, on an array drawn at ``drawn_wl``.

    Attributes:
        layout: the ideal array that fits best.
        kept: (N,) false for the outliers.
        held_out_deg: (N,) each point's bearing error when the fit has not seen it.
        misfit: the share of a typical held-out point that is not predicted.
        residual: the share that the rougher held-out points leave at their best bearing.
    """

    def __init__(
        self, drawn_wl: NDArray, points: Points, kernel_fn: KernelFn | None, axis_deg: float | None = None
    ) -> None:
        self._points = points
        self.layout = learn_layout(
            drawn_wl, points.angles_deg, points.vectors, np.ones(len(points.noise), bool), axis_deg
        )
        self.kept = plausible(self.layout, points)
        if not self.kept.all():
            self.layout = learn_layout(drawn_wl, points.angles_deg, points.vectors, self.kept, axis_deg)
        self._prior = Prior(self.layout.positions_wl, kernel_fn)
        self._variances = first_guess(self._prior)
        self._fit: Fit = ChannelGains(self.layout, points.take(self.kept))
        self._regress(_thinned(_merged(self.layout, points.take(self.kept))[0], _TUNING_POINTS), 8)
        # Grow from the plausible points: admit what they predict, drop what stands out, until nothing changes.
        for remaining in range(4, -1, -1):
            training, sources = self._regress_on_kept()
            self.held_out_deg, found = held_out(self._fit, self.layout, points, sources)
            expected = self._expected_held_out(sources)
            kept = vetted(points, self.kept, found, expected)
            if np.array_equal(kept, self.kept) or not remaining:
                break
            self.kept = kept
        for kind in (ChannelGains, PhaseTable) if len(training.angles_deg) >= JUDGED_POINTS else ():
            plain = kind(self.layout, training)
            errors_deg, errors = held_out(plain, self.layout, points, sources)
            matches = (
                kind is ChannelGains and errors.normal[self.kept].mean() < _MATCHES * found.normal[self.kept].mean()
            )
            if self._beats(errors_deg, 0.0 if matches else _LUCK_SIGMAS):
                self._fit, self.held_out_deg, found = plain, errors_deg, errors
        across = found.normal * (len(drawn_wl) - 1.5)
        self.misfit, self.residual = np.median(found.tangent + across), np.quantile(across[self.kept], 0.9)
        self._ratios = Errors(*(a[self.kept] / b[self.kept] for a, b in zip(found, expected, strict=True)))

    def _beats(self, errors_deg: NDArray, margin: float) -> bool:
        """Whether these held-out errors are smaller than ours. No fit can make them small near a line's axis."""
        axis_deg = line_axis_deg(self.layout.positions_wl)
        weights = 1.0 if axis_deg is None else abs(np.sin(np.radians(self._points.angles_deg - axis_deg)))
        gains = ((abs(self.held_out_deg) - abs(errors_deg)) * weights)[self.kept]
        return bool(gains.mean() > margin * gains.std(ddof=1) / np.sqrt(len(gains)))

    def mean(self, angles_deg: NDArray) -> NDArray:
        """The unit response, (T, M)."""
        return self._fit.mean(angles_deg)

    def errors(self, angles_deg: NDArray) -> Errors:
        """Expected errors: the regression's own, scaled by how the held-out points near each angle really fared."""
        tangent, normal, labels = self._expected(angles_deg, self._regression.predict(angles_deg))
        nearness = np.exp(-0.5 * (wrap(angles_deg[:, None] - self._points.angles_deg[self.kept]) / _NEARBY_DEG) ** 2)
        along, across = (
            (nearness @ ratios + 4 * (ratios.sum() + 2) / (len(ratios) + 2)) / (nearness.sum(1) + 4)
            for ratios in self._ratios
        )
        # The labels' mean error cannot be told from the receivers' phases.
        unseen = np.minimum(labels, _ROOM_RATIO * normal * across / along) + labels / self.kept.sum()
        return Errors((tangent + unseen) * along, normal * across)

    def _slopes(self, angles_deg: NDArray, vectors: NDArray) -> NDArray:
        """The response's derivative per degree across itself, in the phase of ``vectors``."""
        before, after = np.split(self.mean(np.r_[angles_deg - 0.01, angles_deg + 0.01]), 2)
        mean, slopes = (before + after) / 2, (after - before) / 0.02
        slopes -= mean * _dot(mean, slopes)[:, None]
        return slopes * np.exp(1j * np.angle(_dot(mean, vectors)))[:, None]

    def _regress(self, points: Points, iterations: int) -> None:
        slopes = self._slopes(points.angles_deg, points.vectors)
        self._fit = self._regression = Regression(self.layout, self._prior, points, slopes, self._variances)
        self._regression.tune(iterations)
        self._variances = self._regression.variances

    def _regress_on_kept(self) -> tuple[Points, NDArray]:
        """Returns the regression's points, and the one that each of ours went into, or -1."""
        sources = np.full(len(self.kept), -1)
        training, sources[self.kept] = _merged(self.layout, self._points.take(self.kept))
        self._regress(_thinned(training, _TUNING_POINTS), 25)
        if len(training.angles_deg) > _TUNING_POINTS:
            self._regress(training, 1)
        return training, sources

    def _expected_held_out(self, sources: NDArray) -> Errors:
        """The errors that the regression expects of each point when it has not seen it."""
        points, regression = self._points, self._regression
        alone = self._expected(regression.points.angles_deg, regression.leave_one_out())
        errors = alone[:, sources]
        if len(left_out := np.flatnonzero(sources < 0)):
            for part in np.array_split(left_out, len(left_out) // 500 + 1):
                errors[:, part] = self._expected(points.angles_deg[part], regression.predict(points.angles_deg[part]))
        if points.label_variance.any():
            errors[2] += points.label_variance * (abs(self._slopes(points.angles_deg, points.vectors)) ** 2).sum(1)
        return Errors(errors[0] + errors[2] + points.noise / 2 + 1e-9, errors[1] + points.noise + 1e-9)

    def _expected(self, angles_deg: NDArray, prediction: Prediction) -> NDArray:
        """The regression's own tangent and normal errors, and the tangent error of a label, (3, T)."""
        mean, covariance = prediction
        slopes = self._slopes(angles_deg, mean)
        steepness = _dot(slopes, slopes).real + 1e-24

        def variance(vectors: NDArray) -> NDArray:
            return _dot(vectors, (covariance @ vectors[:, :, None])[:, :, 0]).real

        tangent = np.maximum(variance(slopes) / steepness, 0) / 2
        across = np.einsum("nmm->n", covariance).real - variance(mean)
        normal = np.maximum(across - tangent, 0) / (mean.shape[1] - 1.5)
        return np.array([tangent, normal, self._variances[-1] * steepness])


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
    allowed = ~crosses(axes_deg, points.angles_deg) | (axes_deg == axis_deg)
    misfits = np.array([Response(drawn_wl, few, kernel_fn, each).misfit for each in axes_deg[allowed]])
    best = (misfits * np.where(axes_deg == plain_deg, 1, _ODD_AXIS)[allowed]).argmin()
    return Response(drawn_wl, points, kernel_fn, axes_deg[allowed][best]) if best else response


def _dot(a: NDArray, b: NDArray) -> NDArray:
    return np.einsum("nm,nm->n", a.conj(), b)


def _thinned(points: Points, most: int) -> Points:
    size = len(points.angles_deg)
    return points if size <= most else points.take(np.linspace(0, size - 1, most).round().astype(int))


def _merged(layout: Layout, points: Points) -> tuple[Points, NDArray]:
    """At most `_MAX_POINTS` points, each the mean of the captures in a narrow bin; and the bin of each capture."""
    if len(points.angles_deg) <= _MAX_POINTS:
        return points, np.arange(len(points.angles_deg))
    travelled = np.cumsum(np.minimum(np.diff(points.angles_deg, prepend=points.angles_deg[0]), 5.0) + 1e-9)
    bins = (travelled / travelled[-1] * (_MAX_POINTS - 0.5)).astype(int)
    _, starts, bins, counts = np.unique(bins, return_index=True, return_inverse=True, return_counts=True)
    ratios = points.vectors / layout.response(points.angles_deg)
    ratios *= np.exp(-1j * np.angle(_dot(np.repeat(ratios[starts], counts, 0), ratios)))[:, None]
    weights = 1 / (points.noise + np.median(points.noise))
    weights /= np.repeat(np.add.reduceat(weights, starts), counts)
    angles = np.add.reduceat(weights * points.angles_deg, starts)
    vectors = np.add.reduceat(weights[:, None] * ratios, starts) * layout.response(angles)
    variances = (np.add.reduceat(weights**2 * field, starts) for field in points[2:])
    return Points(angles, vectors / np.linalg.norm(vectors, axis=1, keepdims=True), *variances), bins
