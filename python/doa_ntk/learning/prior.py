"""How a real array may differ from the ideal one, as kernels on angle.

The regression works on each channel's response over its ideal response, which is 1 on a perfect array. Each term
below is one physical cause of a difference. The sweep decides how much of each there is.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..array import ideal_response
from ..errors import InputError
from ..util.angles import unit_vectors
from .kernels import smooth_ntk

KernelFn = Callable[..., Any]  # as neural-tangents: kernel_fn(x1, x2, "ntk")

_PATTERN_WIDTHS_DEG = (60.0, 20.0)
_SCATTER_WIDTHS_DEG = (30.0, 14.0, 7.0)
_SAME_ANGLE_WIDTH_DEG = 0.3
_GAIN_VARIANCE = 0.01


class Prior:
    """Kernels for an array at ``positions_wl``. A neural-tangents ``kernel_fn`` replaces the smooth NTKs."""

    def __init__(self, positions_wl: NDArray, kernel_fn: KernelFn | None = None) -> None:
        self.positions_wl = positions_wl
        distances = np.linalg.norm(positions_wl[:, None] - positions_wl, axis=2)
        near = (1 - np.eye(len(distances))) / (0.1 + distances**2)
        # Row m says how strongly each element couples into channel m: falling with distance, or all alike.
        self._couplings = np.stack([near / near.sum(1, keepdims=True), np.full_like(near, 1 / len(near))])
        if kernel_fn is None:
            patterns = [partial(smooth_ntk, width_deg=width) for width in _PATTERN_WIDTHS_DEG]
            scatters = [partial(smooth_ntk, width_deg=width) for width in _SCATTER_WIDTHS_DEG]
        else:
            patterns = scatters = [partial(_user_kernel, kernel_fn)]
        # The last pattern is detail too fine for the sweep to follow, which repeats of one angle share all the same.
        self._patterns = [*patterns, partial(smooth_ntk, width_deg=_SAME_ANGLE_WIDTH_DEG)]
        self._scatters = scatters
        #: a first guess at each term's variance
        self.start = np.array([3e-2, 1e-3, *[3e-3] * len(patterns), 1e-5, *[1e-3] * len(scatters)])

    def _circle(self, a_deg: NDArray, b_deg: NDArray) -> NDArray:
        """Each pattern's kernel and then each scatterer's, scaled to a variance of about 1, (terms, A, B)."""
        a, b, east = unit_vectors(a_deg), unit_vectors(b_deg), unit_vectors([0.0])
        return np.stack([kernel(a, b) / kernel(east, east) for kernel in (*self._patterns, *self._scatters)])

    def terms(self, angles_deg: NDArray) -> Iterator[NDArray]:
        """Each term's covariance among these angles, (M, N, N)."""
        circle = self._circle(angles_deg, angles_deg)
        for variances in np.eye(len(self.start)):
            yield self._combine(variances, circle, angles_deg, angles_deg)

    def covariance(self, variances: NDArray, a_deg: NDArray, b_deg: NDArray) -> NDArray:
        """The terms' weighted sum between two sets of angles, with each channel's unknown gain, (M, A, B)."""
        return self._combine(variances, self._circle(a_deg, b_deg), a_deg, b_deg) + _GAIN_VARIANCE

    def _combine(self, variances: NDArray, circle: NDArray, a_deg: NDArray, b_deg: NDArray) -> NDArray:
        split = len(self._patterns)
        a, b = ideal_response(self.positions_wl, a_deg), ideal_response(self.positions_wl, b_deg)
        # Coupling and scatterers add waves from other places; an element's own pattern multiplies its own wave.
        coupling = np.tensordot(variances[:2], self._couplings, 1)
        added = (coupling[:, None] * a) @ b.conj().T + np.tensordot(variances[2 + split :], circle[split:], 1)
        added *= a.T.conj()[:, :, None]
        added *= b.T[:, None]
        return added + np.tensordot(variances[2 : 2 + split], circle[:split], 1)


def _user_kernel(kernel_fn: KernelFn, a: NDArray, b: NDArray) -> NDArray:
    kernel = np.asarray(kernel_fn(a, b, "ntk"), float)
    if kernel.shape != (len(a), len(b)) or not np.isfinite(kernel).all():
        raise InputError(
            'kernel_fn(x1, x2, "ntk") must return a finite matrix, a row for each x1 and a column for each x2'
        )
    return kernel
