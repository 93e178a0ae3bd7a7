"""A uniform line array, as the polynomial methods need it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..dsp.roots import polynomial_roots
from ..dsp.subspace import Subspaces
from ..errors import InputError
from ..learning.model import ArrayModel
from ..util.angles import unit_vectors


class UniformLine(NamedTuple):
    """A source at θ puts a root at ``exp(j 2π spacing cos(θ - axis))`` on the ideal array."""

    axis_deg: float
    spacing_wl: float
    order: NDArray  # the channels, along the axis
    gains: NDArray  # their complex gains, which the polynomial equalises

    @classmethod
    def of(cls, model: ArrayModel) -> UniformLine | None:
        axis_deg = model.coverage.front_deg
        if axis_deg is None:
            return None
        along = model.layout.positions_wl @ unit_vectors(axis_deg)
        steps = np.diff(np.sort(along))
        if abs(steps / steps.mean() - 1).max() > 0.1:
            return None
        return cls(axis_deg, float(steps.mean()), np.argsort(along), model.layout.gains)

    @classmethod
    def required(cls, model: ArrayModel, method: str) -> UniformLine:
        line = cls.of(model)
        if line is None:
            raise InputError(f"{method} needs a line of evenly spaced elements; use ntk-ml for this array")
        return line

    def roots(self, subspaces: Subspaces, count: NDArray) -> NDArray:
        """Each frame's inner roots, (F, M - 1), nearest the unit circle first."""
        return polynomial_roots(subspaces, count, self.gains, self.order)

    def angles_deg(self, roots: NDArray) -> NDArray:
        return self.axis_deg + np.degrees(np.arccos(np.clip(np.angle(roots) / (2 * np.pi * self.spacing_wl), -1, 1)))
