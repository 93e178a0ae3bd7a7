"""What the textbook methods see: an ideal array, perhaps after forward-backward averaging or spatial smoothing.

Both restore the rank that coherent sources take from a covariance (Pillai and Kwon, 1989). Both rest on symmetries of
the ideal response, which a learned one does not have.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..dsp.subspace import Subspaces, decompose
from ..errors import InputError, whole
from ..learning.layout import Layout
from ..learning.model import ArrayModel
from .line import UniformLine

_SYMMETRY_WL = 0.02


class Subarray:
    """The model's ideal array through its channels' gains, or the mean of several parts of it.

    Args:
        forward_backward: also average with the array turned half round. It must be symmetric about its centre.
        smoothing: average over every run of this many elements of a uniform line; 0 for none.
        trim: leave out this many elements at each end of a uniform line.

    Attributes:
        layout: the positions and gains of the elements that are left.
    """

    def __init__(self, model: ArrayModel, forward_backward: bool = False, smoothing: int = 0, trim: int = 0) -> None:
        self._model, self.layout = model, model.layout
        self.altered = bool(forward_backward or smoothing or trim)
        if not self.altered:
            return
        line = UniformLine.required(model, "spatial smoothing") if smoothing else UniformLine.of(model)
        order = line.order[trim : len(line.order) - trim] if line else np.arange(model.array.channels)
        size = whole("the elements in a smoothed subarray", smoothing or len(order), 2, len(order))
        self._forward = np.lib.stride_tricks.sliding_window_view(order, size)
        positions = model.layout.positions_wl[self._forward[0]]
        self._backward = self._forward[:0]
        if forward_backward:
            self._backward = self._forward[:, np.arange(size)[::-1] if line else _opposites(positions)]
        # Equalising makes the noise unequal, by a known amount.
        noise = abs(model.layout.gains[np.concatenate([self._forward, self._backward])]) ** -2
        self.layout = Layout(positions, noise.mean(0) ** -0.5 + 0j)

    @classmethod
    def of(cls, model: ArrayModel, options: Mapping[str, Any]) -> "Subarray":
        """As a method's options ask, if it has these."""
        return cls(model, options.get("forward_backward", False), options.get("smoothing", 0))

    def line(self, method: str) -> UniformLine:
        line = UniformLine.required(self._model, method)
        return line._replace(order=np.arange(len(self.layout.gains)), gains=self.layout.gains) if self.altered else line

    def seen(self, subspaces: Subspaces, count: NDArray) -> tuple[Subspaces, NDArray]:
        """The subarray's own subspaces, and as many of the ``count`` sources as it can hold."""
        if not self.altered:
            return subspaces, count
        gains = self._model.layout.gains
        equal = subspaces.covariances() / np.outer(gains, gains.conj())
        total = sum(equal[:, rows[:, None], rows] for rows in self._forward)
        total += sum(equal[:, rows[:, None], rows].conj() for rows in self._backward)
        size = len(self.layout.gains)
        return decompose(np.asarray(total), subspaces.snapshots, self.layout.gains.real), np.minimum(count, size - 1)


def _opposites(positions_wl: NDArray) -> NDArray:
    gaps = np.linalg.norm(positions_wl[:, None] + positions_wl, axis=2)
    if gaps.min(1).max() > _SYMMETRY_WL:
        raise InputError("forward-backward averaging needs an array with an element opposite each one")
    return gaps.argmin(1)
