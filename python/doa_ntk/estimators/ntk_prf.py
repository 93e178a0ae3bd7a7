"""NTK-PRF, Algorithm 1 of "DoA Estimation Using Neural Tangent Kernel under Electromagnetic Mutual Coupling".

Coupling moves the roots of the root-MUSIC polynomial, so kernel regression learns the map from a root to its angle.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..bearings import Bearings
from ..dsp.subspace import Subspaces
from ..learning.kernels import relu_ntk
from ..learning.model import ArrayModel
from .base import Estimator
from .line import UniformLine
from .training import Targets, ridge_weights, training_set

_SMALLEST_RADIUS = 0.3  # a root further in is no source, and its partner would fly off to infinity
_PHASES = np.linspace(-np.pi, np.pi, 361)
_ENDFIRE_DEG = 12.0  # this near the axis, the map is too steep for the table
_RADII = np.linspace(_SMALLEST_RADIUS, 1, 29)


def features(roots: NDArray) -> NDArray:
    """Line 3: real and imaginary parts of each inner root and of its partner 1/conj(z), (..., 4)."""
    radius, direction = np.maximum(abs(roots), _SMALLEST_RADIUS), np.exp(1j * np.angle(roots))
    inner, outer = direction * radius, direction * (1 / radius)
    return np.stack([inner.real, inner.imag, outer.real, outer.imag], -1)


class NtkPrf(Estimator):
    """``depth`` is the number of hidden ReLU layers."""

    method = "ntk-prf"

    def __init__(self, model: ArrayModel, **options: Any) -> None:
        super().__init__(model, **options)
        self.line = UniformLine.required(model, self.method)
        self.depth = self.options["depth"]
        self._targets = Targets(model)

        # Lines 1 to 5: each point's noise subspace, polynomial and root pair.
        subspaces, angles_deg = training_set(model, self.method)
        self._training = features(self.line.roots(subspaces, np.ones(len(angles_deg)))[:, 0])
        # Lines 7 and 8: the kernel among them, and the part of equation 4 that no test frame changes.
        kernel = relu_ntk(self._training, self._training, self.depth)
        self._weights, self.ridge = ridge_weights(kernel, self._targets.encode(angles_deg))
        # The map has only two inputs, a root's radius and phase, so live frames read it from a table.
        self._table = np.stack([self.regress(radius * np.exp(1j * _PHASES)) for radius in _RADII])

    def regress(self, roots: NDArray) -> NDArray:
        """Lines 8 and 9, equation 4: the angle of each of P roots."""
        return self._targets.decode(relu_ntk(features(roots), self._training, self.depth) @ self._weights)

    def angles_deg(self, roots: NDArray) -> NDArray:
        """`regress` by bilinear interpolation, for roots of any shape. NaN stays NaN."""
        angles, found = np.full(roots.shape, np.nan), ~np.isnan(roots)
        (i, x), (j, y) = _cell(_RADII, abs(roots[found])), _cell(_PHASES, np.angle(roots[found]))
        inner, outer = (self._table[row, j] * (1 - y) + self._table[row, j + 1] * y for row in (i, i + 1))
        angles[found] = inner * (1 - x) + outer * x
        steep = abs(angles - sum(self.model.coverage.span_deg) / 2) > 90 - _ENDFIRE_DEG
        if steep.any():
            angles[steep] = self.regress(roots[steep])
        return angles

    def counted_angles_deg(self, roots: NDArray, count: NDArray) -> NDArray:
        """Line 10: the angles of each frame's first ``count`` roots."""
        most = max(count.max(), 1)
        return self.angles_deg(np.where(np.arange(most) < count[:, None], roots[:, :most], np.nan))

    def locate(self, subspaces: Subspaces, fitted: Bearings) -> NDArray:
        return self.counted_angles_deg(self.line.roots(subspaces, fitted.count), fitted.count)  # line 6


def _cell(axis: NDArray, values: NDArray) -> tuple[NDArray, NDArray]:
    position = np.clip((values - axis[0]) / (axis[1] - axis[0]), 0, len(axis) - 1.000001)
    index = position.astype(int)
    return index, position - index
