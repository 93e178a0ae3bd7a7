"""NTK-PRF, Algorithm 1 of "DoA Estimation Using Neural Tangent Kernel under Electromagnetic Mutual Coupling".

Coupling moves the roots of the root-MUSIC polynomial, so kernel regression learns the map from a root to its angle.
"""

import numpy as np
from numpy.typing import NDArray

from ..bearings import Bearings
from ..dsp.subspace import Subspaces
from ..errors import InputError, whole
from ..learning.kernels import relu_ntk
from ..learning.model import ArrayModel
from .base import Estimator
from .line import UniformLine
from .trust import MAX_SIGMA_DEG

_MAX_POINTS = 400  # the cost of the regression is cubic, and its error stops falling well before this
_RIDGES = np.logspace(-9, 0, 28)
_SMALLEST_RADIUS = 0.3  # a root further in is no source, and its partner would fly off to infinity
_PHASES = np.linspace(-np.pi, np.pi, 361)
_RADII = np.linspace(_SMALLEST_RADIUS, 1, 29)


def features(roots: NDArray) -> NDArray:
    """Line 3: real and imaginary parts of each inner root and of its partner 1/conj(z), (..., 4)."""
    radius, direction = np.maximum(abs(roots), _SMALLEST_RADIUS), np.exp(1j * np.angle(roots))
    inner, outer = direction * radius, direction / radius
    return np.stack([inner.real, inner.imag, outer.real, outer.imag], -1)


def ridge_weights(kernel: NDArray, targets: NDArray) -> tuple[NDArray, float]:
    """``(K + ridge I)^-1 targets``, and that ridge: the one with the least leave-one-out error."""
    values, vectors = np.linalg.eigh(kernel)
    inverses = 1 / (np.maximum(values, 0)[:, None] + _RIDGES)
    weights = vectors @ (inverses * (vectors.T @ targets)[:, None])
    best = ((weights / (vectors**2 @ inverses)) ** 2).sum(0).argmin()
    return weights[:, best], float(_RIDGES[best])


class NtkPrf(Estimator):
    """``depth`` is the number of hidden ReLU layers."""

    method = "ntk-prf"

    def __init__(self, model: ArrayModel, depth: int = 3, max_sigma_deg: float = MAX_SIGMA_DEG) -> None:
        super().__init__(model, max_sigma_deg)
        self.line = UniformLine.required(model, self.method)
        self.depth = whole("the depth", depth, 1, 20)
        if model.points is None or len(model.points) < 3:
            raise InputError("ntk-prf needs a calibration of at least 3 points")
        sweep = model.points.select(slice(None, None, -(-len(model.points) // _MAX_POINTS)))

        # Lines 1 to 5: each point's noise subspace, polynomial and root pair.
        subspaces = model.receivers.decompose(sweep.covariances, sweep.snapshots)
        self._training = features(self.line.roots(subspaces, np.ones(len(sweep)))[:, 0])
        # Lines 7 and 8: the kernel among them, and the part of equation 4 that no test frame changes.
        angles_deg = model.coverage.folded(sweep.angles_deg)
        self._mean_deg = angles_deg.mean()
        kernel = relu_ntk(self._training, self._training, self.depth)
        self._weights, self.ridge = ridge_weights(kernel, angles_deg - self._mean_deg)
        # The map has only two inputs, a root's radius and phase, so live frames read it from a table.
        self._table = np.stack([self.regress(radius * np.exp(1j * _PHASES)) for radius in _RADII])

    def regress(self, roots: NDArray) -> NDArray:
        """Lines 8 and 9, equation 4: the angle of each of P roots."""
        return relu_ntk(features(roots), self._training, self.depth) @ self._weights + self._mean_deg

    def angles_deg(self, roots: NDArray) -> NDArray:
        """`regress` by bilinear interpolation, for roots of any shape. NaN stays NaN."""
        angles, found = np.full(roots.shape, np.nan), ~np.isnan(roots)
        (i, x), (j, y) = _cell(_RADII, abs(roots[found])), _cell(_PHASES, np.angle(roots[found]))
        inner, outer = (self._table[row, j] * (1 - y) + self._table[row, j + 1] * y for row in (i, i + 1))
        angles[found] = np.clip(inner * (1 - x) + outer * x, self.line.axis_deg, self.line.axis_deg + 180)
        return angles

    def locate(self, subspaces: Subspaces, fitted: Bearings) -> NDArray:
        # Lines 6 and 10.
        return self.angles_deg(self.line.roots(subspaces, fitted.count))


def _cell(axis: NDArray, values: NDArray) -> tuple[NDArray, NDArray]:
    position = np.clip((values - axis[0]) / (axis[1] - axis[0]), 0, len(axis) - 1.000001)
    index = position.astype(int)
    return index, position - index
