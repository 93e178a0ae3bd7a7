"""The DNN of Liu, Zhang and Yu (2018), as section 2.4 of the NTK paper sets it up.

A linear multitask auto-encoder splits the covariance's upper triangle among 10 subregions. A classifier for each draws
its part of a spatial spectrum, whose peaks are the bearings.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...bearings import Bearings
from ...dsp.subspace import Subspaces
from ...learning.model import ArrayModel
from ...util.angles import wrap
from ..base import Estimator
from ..training import step_deg, training_set, upper_triangle
from .perceptrons import initial, linear, relu, train

_SUBREGIONS, _HIDDEN, _WIDEST_CODE, _BATCH = 10, (48, 32, 32), 64, 32
_FINEST_DEG = 0.9
_LOBE_DEG = 10.0  # a source is drawn as a triangle this wide either side: a spike in one cell is not learned
_EXAMPLES, _JITTER = 8400, 0.03  # repeats with fresh noise, or the classifiers learn the noise of the sweep
_SEPARATIONS_DEG = 1.8 * np.arange(21)  # the paper's pairs, and none for single sources
_ITERATIONS = 30_000


class Dnn(Estimator):
    """``iterations`` train the classifiers, and a tenth as many the auto-encoder."""

    method = "dnn"

    def __init__(self, model: ArrayModel, **options: Any) -> None:
        super().__init__(model, **options)
        iterations = self.options["iterations"] or _ITERATIONS
        subspaces, angles_deg = training_set(model, self.method)
        covariances, span_deg = subspaces.covariances(), np.ptp(angles_deg)
        # The spectrum's cells are as wide as the sweep's steps, and as many in each subregion.
        self._cell_deg = max(step_deg(angles_deg), _FINEST_DEG, span_deg / 399)
        cells = int(round(span_deg / self._cell_deg) // _SUBREGIONS) + 1
        self._grid_deg = angles_deg[0] + self._cell_deg * np.arange(_SUBREGIONS * cells)
        self._swept = self._grid_deg < angles_deg[-1] + self._cell_deg / 2
        self._circular = span_deg + 1.5 * self._cell_deg > 360
        self._lobe = max(round(_LOBE_DEG / self._cell_deg), 1)  # in cells
        cells_away = abs(wrap(angles_deg[:, None] - self._grid_deg)) / self._cell_deg
        lobes = np.maximum(1 - cells_away / self._lobe, 0) * self._swept
        lobes = lobes.reshape(-1, _SUBREGIONS, cells).swapaxes(0, 1)  # (subregions, points, cells)

        x = self._features(covariances)
        code, size = min(x.shape[1] // 2 + 1, _WIDEST_CODE), x.shape[1]
        start = initial([size, code]) + initial([code, size], (_SUBREGIONS,))
        self._coder = train(
            linear, start, x, lobes.sum(2, keepdims=True) / self._lobe * x, -(-iterations // 10), _BATCH
        )

        # Two independent sources give the sum of their covariances.
        apart = np.unique(np.searchsorted(angles_deg - angles_deg[0], _SEPARATIONS_DEG - 1e-6))
        first, second = (np.add.outer(shifts, np.arange(len(x))).ravel() for shifts in (0 * apart, apart))
        first, second = (points[self._circular | (second < len(x))] % len(x) for points in (first, second))
        weights, biases = self._coder[-1]
        scale = linear(self._coder, x).std((1, 2), keepdims=True) + 1e-9
        self._coder[-1] = weights / scale, biases / scale
        first, second = np.resize(first, _EXAMPLES), np.resize(second, _EXAMPLES)
        pairs = self._features(covariances[first] + covariances[second])
        pairs = linear(self._coder, pairs + np.random.default_rng(0).normal(0, _JITTER, pairs.shape))
        start = initial([size, *_HIDDEN, cells], (_SUBREGIONS,))
        self._classifiers = train(relu, start, pairs, np.maximum(lobes[:, first], lobes[:, second]), iterations, _BATCH)

    @staticmethod
    def _features(covariances: NDArray) -> NDArray:
        features = upper_triangle(covariances)
        return features * np.sqrt(features.shape[1])

    def locate(self, subspaces: Subspaces, fitted: Bearings) -> NDArray:
        parts = relu(self._classifiers, linear(self._coder, self._features(subspaces.covariances())))
        spectrum = np.maximum(np.concatenate(parts, 1)[:, self._swept], 0)
        padded = np.pad(spectrum, ((0, 0), (self._lobe, self._lobe)), "wrap" if self._circular else "constant")
        around = np.lib.stride_tricks.sliding_window_view(padded, 2 * self._lobe + 1, 1)
        # A bearing is the centre of a lobe, which may lie between cells.
        mass = np.where((spectrum > 0) & (around.argmax(2) == self._lobe), around.sum(2), np.nan)
        shifts = around @ np.arange(-self._lobe, self._lobe + 1.0) / mass
        angles_deg = self._grid_deg[self._swept] + self._cell_deg * shifts
        return np.take_along_axis(angles_deg, np.argsort(-mass, 1)[:, : self.channels - 1], 1)
