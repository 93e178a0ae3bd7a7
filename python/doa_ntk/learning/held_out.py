"""Held-out errors: the bearing of each point of a sweep, searched for on a response that has not seen it."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ..array import line_axis_deg
from ..util.angles import wrap
from .coverage import Coverage
from .layout import Layout
from .regression import Points


class Errors(NamedTuple):
    """Errors of the unit response at some angles: along the manifold, which moves a bearing, and across it."""

    tangent: NDArray  # squared error in that one real direction
    normal: NDArray  # squared error in each of the other complex directions


class Fit(Protocol):
    """A response that was fitted to some points."""

    def mean(self, angles_deg: NDArray) -> NDArray:
        """The unit response, (T, M). Its phase is smooth in angle."""

    def without_each(self, angles_deg: NDArray) -> Iterator[NDArray]:
        """The response (T, M), of any length, as it is when each point in turn is left out."""


def held_out(fit: Fit, layout: Layout, points: Points, sources: NDArray) -> tuple[NDArray, Errors]:
    """Each point's bearing error in degrees, and the errors of the response that it shows.

    ``sources`` gives the fit's point that each one went into, or -1 if it went into none.
    """
    coverage = Coverage.of(points.angles_deg, line_axis_deg(layout.positions_wl))
    step_deg, size = 360 / layout.steps, len(sources)
    grid_deg = np.arange(layout.steps) * step_deg
    # The search goes a little past the ends of the sector, as a refit's would, but not to the guesses beyond.
    searched = np.any([coverage.swept(grid_deg + shift) for shift in (-10, -5, 0, 5, 10)], 0)
    if coverage.front_deg is not None and not coverage.two_sided:
        searched &= wrap(grid_deg - coverage.front_deg + step_deg / 2, 0) <= 180 + step_deg
    labels, peaks = np.round(points.angles_deg / step_deg).astype(int), np.zeros(size, int)
    at_label, at_peak = np.empty((2, size, 3, points.vectors.shape[1]), complex)

    def search(response: NDArray, index: NDArray) -> None:
        response = response / np.linalg.norm(response, axis=1, keepdims=True)
        peaks[index] = (abs(points.vectors[index].conj() @ response.T) * searched).argmax(1)
        for around, rows in ((at_label, labels), (at_peak, peaks)):
            around[index] = response[(rows[index, None] + [-1, 0, 1]) % len(response)]

    if (sources < 0).any():
        search(fit.mean(grid_deg), np.flatnonzero(sources < 0))
    for source, response in enumerate(fit.without_each(grid_deg)):
        search(response, np.flatnonzero(sources == source))

    before, top, after = abs(np.einsum("nim,nm->in", at_peak.conj(), points.vectors)) ** 2
    offsets = np.clip((after - before) / np.maximum(2 * (2 * top - before - after), 1e-15), -1, 1)
    found, labelled = _between(at_peak, offsets), _between(at_label, points.angles_deg / step_deg - labels)
    errors_deg = wrap(coverage.folded((peaks + offsets) * step_deg) - coverage.folded(points.angles_deg))
    along, across = (np.minimum(abs((found.conj() * other).sum(1)), 1) for other in (labelled, points.vectors))
    return errors_deg, Errors(np.arccos(along) ** 2, (1 - across**2) / (found.shape[1] - 1.5))


def _between(around: NDArray, offsets: NDArray) -> NDArray:
    """Unit vectors on the parabola through each three steps (N, 3, M)."""
    weights = np.stack([offsets * (offsets - 1) / 2, 1 - offsets**2, offsets * (offsets + 1) / 2], 1)
    vectors = np.einsum("ni,nim->nm", weights, around)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
