"""Everything that an estimator knows of an array, learned from a calibration or assumed from the drawing."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import NDArray

from ..array import Array, check_frequency, line_axis_deg
from ..dsp.subspace import principal_variance
from ..dsp.table import Table, responses
from ..errors import InputError
from ..status import Status
from ..util.angles import wrap
from ..util.blas import one_thread
from . import frequencies
from .coverage import Coverage
from .held_out import Errors
from .layout import Layout
from .measurements import Measurements
from .prior import KernelFn
from .receivers import Receivers, learn_receivers
from .regression import Points
from .response import learn_response
from .tabulation import diffuse_covariance, tabulate

log = logging.getLogger(__name__)

_IDEAL_ERROR = 0.03  # share of the response by which an array that nobody has swept is taken to be wrong
_SKY_DEG = (15.0, 30.0, 45.0)  # elevations that ambient noise comes from, besides the horizon


@dataclass(frozen=True)
class ArrayModel:
    """An array and its receivers at one frequency.

    Attributes:
        points: the calibration's points that the fit used; None for an ideal array.
        outliers: indices into the calibration of the points that it left out.
        held_out_deg: bearing error of each of ``points`` when the fit has not seen it.
        residual: the share of their power that nine in ten of them leave at most, held out.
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

    @classmethod
    def learn(
        cls, measured: Measurements, frequency_hz: float | None = None, kernel_fn: KernelFn | None = None
    ) -> ArrayModel:
        """Fit the sweep at ``frequency_hz``, between the two around it, or the nearest; by default the middle one."""
        swept_hz = frequencies.swept_frequencies(measured)
        wanted_hz = frequencies.middle_frequency(measured) if frequency_hz is None else check_frequency(frequency_hz)
        chosen_hz = frequencies.neighbours(swept_hz, wanted_hz)
        if len(chosen_hz) == 2:
            low, high = (cls.learn(measured, each_hz, kernel_fn) for each_hz in chosen_hz)
            if between := frequencies.interpolated(low, high, wanted_hz):
                return cls.learn(between, None, kernel_fn)
            return min(low, high, key=lambda model: abs(model.frequency_hz - wanted_hz))
        index = np.flatnonzero(frequencies.near(measured.frequency_hz, chosen_hz[0]))
        index = index[np.argsort(wrap(measured.angles_deg[index], 0), kind="stable")]
        sweep = measured.select(index)
        frequency_hz = float(np.median(sweep.frequency_hz))
        _check_channels_live(sweep)
        receivers = learn_receivers(sweep.covariances, sweep.snapshots)
        found = receivers.decompose(sweep.covariances, sweep.snapshots)
        heard = found.rank > 0
        if not heard.any():
            raise InputError("no point of the calibration holds a signal: was the transmitter on, and in the band?")
        points = Points(wrap(sweep.angles_deg, 0), found.vectors[:, 0], principal_variance(found), np.ones(len(sweep)))
        with one_thread():
            response = learn_response(sweep.array.in_wavelengths(frequency_hz), points.take(heard), kernel_fn)
            used = np.flatnonzero(heard)[response.kept]
            coverage = Coverage.of(sweep.angles_deg[used], line_axis_deg(response.layout.positions_wl))
            # Another room may leave as much as the verification did, across the manifold and unseen along it.
            elsewhere = sweep.verification[:, 2] if len(sweep.verification) else np.zeros(1)
            extra = sweep.alignment_error + elsewhere.mean() / (sweep.array.channels - 1)
            residual = max(response.residual, np.median(elsewhere))
            table = tabulate(response.layout, coverage, response.mean, response.errors, extra, residual)
            if sweep.realignment:  # its transmitter's place is an error along the manifold, of one size everywhere
                moved = sweep.realignment.sigma_deg * _speed(table, np.array([sweep.realignment.angle_deg]))
                table = table._replace(tangent=table.tangent + moved**2)
            around = partial(diffuse_covariance, response.layout, coverage, partial(responses, table))
            receivers = receivers.among(around([0.0]), around(_SKY_DEG))
        outliers = np.setdiff1d(index, index[used])
        if len(outliers):
            named = ", ".join(f"{angle:g}°" for angle in measured.angles_deg[outliers[:20]])
            log.warning(
                "left out %d of %d calibration points that do not fit the rest: %s", len(outliers), len(index), named
            )
        held_out = response.held_out_deg[response.kept]
        return cls(
            sweep.array,
            frequency_hz,
            receivers,
            response.layout,
            coverage,
            table,
            sweep.select(used),
            outliers,
            held_out,
            float(response.residual),
        )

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
        return _speed(self.table, angles_deg)

    def rows(self, angles_deg: NDArray | float) -> NDArray:
        """The rows of the table's errors at these angles."""
        steps = len(self.table.normal)
        return np.round(np.asarray(angles_deg) / 360 * steps).astype(int) % steps

    def response(self, angles_deg: NDArray) -> NDArray:
        """The unit response after whitening, (T, M)."""
        return responses(self.table, angles_deg)

    def holds_at(self, frequency_hz: NDArray) -> NDArray:
        """Whether the model is valid at each frequency. An unknown one, NaN, is taken to be right."""
        return np.isnan(frequency_hz) | frequencies.near(frequency_hz, self.frequency_hz)


def _speed(table: Table, angles_deg: NDArray) -> NDArray:
    overlaps = abs((responses(table, angles_deg - 0.5).conj() * responses(table, angles_deg + 0.5)).sum(1))
    return np.sqrt(np.maximum(1 - overlaps**2, 1e-12))


def _check_channels_live(sweep: Measurements) -> None:
    power = np.einsum("nmm->m", sweep.covariances).real
    dead = np.flatnonzero(power < 1e-9 * power.max())
    if len(dead):
        raise InputError(f"channel {dead[0]} is silent throughout the calibration. {Status.DEAD_CHANNEL.advice}")
