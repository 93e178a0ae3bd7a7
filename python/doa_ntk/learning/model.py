"""Everything that an estimator knows of an array, learned from a calibration or assumed from the drawing."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..array import Array, line_axis_deg
from ..dsp.table import Table, responses
from . import frequencies
from .coverage import Coverage
from .held_out import Errors
from .layout import Layout
from .measurements import Measurements
from .receivers import Receivers
from .tabulation import tabulate

_IDEAL_ERROR = 0.03  # share of the response by which an array that nobody has swept is taken to be wrong


@dataclass(frozen=True)
class ArrayModel:
    """An array and its receivers at one frequency.

    Attributes:
        points: the calibration's points that the fit used; None for an ideal array.
        outliers: indices into the calibration of the points that it left out.
        held_out_deg: bearing error of each of ``points`` when the fit has not seen it.
        residual: the share of their power that nine in ten of them leave at most, held out.
        holds: false if the frequency is too far from every sweep.
        vouched: whether, with no points, its user has stated enough for the table's errors to be believed.
    """

    array: Array
    frequency_hz: float
    receivers: Receivers
    layout: Layout
    coverage: Coverage
    table: Table
    points: Measurements | None
    outliers: NDArray
    held_out_deg: NDArray
    residual: float = 0.0
    holds: bool = True
    vouched: bool = False

    @classmethod
    def ideal(cls, array: Array, frequency_hz: float) -> ArrayModel:
        channels = array.channels
        layout = Layout(array.in_wavelengths(frequency_hz), np.ones(channels, complex))
        coverage = Coverage.everywhere(line_axis_deg(layout.positions_wl))

        def errors(angles_deg: NDArray) -> Errors:
            variance = np.full(len(angles_deg), _IDEAL_ERROR / channels)
            return Errors(variance / 2, variance)

        table = tabulate(layout, coverage, lambda angles: layout.response(angles) / np.sqrt(channels), errors)
        nothing = np.zeros(0, int)
        return cls(array, frequency_hz, Receivers.ideal(channels), layout, coverage, table, None, nothing, nothing)

    @property
    def calibrated(self) -> bool:
        return self.points is not None

    @cached_property
    def site_variance(self) -> float:
        """What the verification's errors add to each bearing's variance: all that the table does not already allow."""
        if not (self.points and len(self.points.verification)):
            return 0.0
        angles_deg = self.points.verification[:, 0]
        allowed = self.table.tangent[self.rows(angles_deg)] / self.speed(angles_deg) ** 2
        return max(self.points.verified_error_deg**2 - float(np.median(allowed)), 0.0)

    def speed(self, angles_deg: NDArray) -> NDArray:
        """How far the unit response moves along the manifold for each degree."""
        return speed(self.table, angles_deg)

    def rows(self, angles_deg: NDArray | float) -> NDArray:
        """The rows of the table's errors at these angles."""
        steps = len(self.table.normal)
        return np.round(np.asarray(angles_deg) / 360 * steps).astype(int) % steps

    def response(self, angles_deg: NDArray) -> NDArray:
        """The unit response after whitening, (T, M)."""
        return responses(self.table, angles_deg)

    def holds_at(self, frequency_hz: NDArray) -> NDArray:
        """Whether the model is valid at each frequency. An unknown one, NaN, is taken to be right."""
        return self.holds & (np.isnan(frequency_hz) | frequencies.near(frequency_hz, self.frequency_hz))


def speed(table: Table, angles_deg: NDArray) -> NDArray:
    overlaps = abs((responses(table, angles_deg - 0.5).conj() * responses(table, angles_deg + 0.5)).sum(1))
    return np.sqrt(np.maximum(1 - overlaps**2, 1e-12))
