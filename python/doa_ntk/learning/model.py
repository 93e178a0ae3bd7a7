"""Everything that an estimator knows of an array, learned from a calibration or assumed from the drawing."""

from __future__ import annotations

import logging
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..angles import wrap
from ..array import Array, check_frequency, line_axis_deg
from ..blas import one_thread
from ..calibration import Calibration
from ..dsp.status import Status
from ..dsp.subspace import principal_variance
from ..dsp.table import Table, responses
from ..errors import InputError
from . import frequencies
from .coverage import Coverage
from .layout import Layout
from .prior import KernelFn
from .receivers import Receivers, learn_receivers
from .regression import Points
from .response import Errors, learn_response

log = logging.getLogger(__name__)

_IDEAL_ERROR = 0.03  # share of the response by which an array that nobody has swept is taken to be wrong
_GRID_RADIANS = 0.2  # how far the response turns between two angles of the coarse search
_ERROR_STEP_DEG = 2.0


@dataclass(frozen=True)
class ArrayModel:
    """An array and its receivers at one frequency.

    Attributes:
        points: the calibration's points that the fit used; None for an ideal array.
        outliers: indices into the calibration of the points that it left out.
        held_out_deg: bearing error of each of ``points`` when the fit has not seen it.
    """

    array: Array
    frequency_hz: float
    receivers: Receivers
    layout: Layout
    coverage: Coverage
    table: Table
    points: Calibration | None
    outliers: NDArray
    held_out_deg: NDArray

    @classmethod
    def ideal(cls, array: Array, frequency_hz: float) -> ArrayModel:
        channels = array.channels
        layout = Layout(array.in_wavelengths(frequency_hz), np.ones(channels, complex))
        coverage = Coverage.everywhere(line_axis_deg(layout.positions_wl))

        def errors(angles_deg: NDArray) -> Errors:
            variance = np.full(len(angles_deg), _IDEAL_ERROR / channels)
            return Errors(variance / 2, variance)

        table = _tabulate(layout, coverage, lambda angles: layout.response(angles) / np.sqrt(channels), errors, 0.0)
        nothing = np.zeros(0, int)
        return cls(
            array, frequency_hz, Receivers(np.ones(channels), 0.0), layout, coverage, table, None, nothing, nothing
        )

    @classmethod
    def learn(
        cls, calibration: Calibration, frequency_hz: float | None = None, kernel_fn: KernelFn | None = None
    ) -> ArrayModel:
        """Fit the sweep at ``frequency_hz``, between the two around it, or the nearest; by default the middle one."""
        swept_hz = frequencies.swept_frequencies(calibration)
        wanted_hz = swept_hz[len(swept_hz) // 2] if frequency_hz is None else check_frequency(frequency_hz)
        chosen_hz = frequencies.neighbours(swept_hz, wanted_hz)
        if len(chosen_hz) == 2:
            low, high = (cls.learn(calibration, each_hz, kernel_fn) for each_hz in chosen_hz)
            return cls.learn(frequencies.interpolated(low, high, wanted_hz), None, kernel_fn)
        index = np.flatnonzero(frequencies.near(calibration.frequency_hz, chosen_hz[0]))
        index = index[np.argsort(wrap(calibration.angles_deg[index], 0), kind="stable")]
        sweep = calibration.select(index)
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
            table = _tabulate(response.layout, coverage, response.mean, response.errors, sweep.alignment_error)
        if len(sweep.verification):  # the room may leave as much again, across the curve and unseen along it
            misfit = sweep.verification[:, 2].mean() / (sweep.array.channels - 1)
            table = table._replace(
                normal=table.normal + misfit, tangent=table.tangent + misfit / 2, usual_error=table.usual_error + misfit
            )
        outliers = np.setdiff1d(index, index[used])
        if len(outliers):
            named = ", ".join(f"{angle:g}°" for angle in calibration.angles_deg[outliers[:20]])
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
        )

    @property
    def calibrated(self) -> bool:
        return self.points is not None

    @property
    def site_error_deg(self) -> float:
        """RMS error on known angles from another range or site; zero if it is unverified."""
        errors = self.points.verification[:, 1] if self.points else ()
        return float(np.sqrt(np.mean(np.square(errors)))) if len(errors) else 0.0

    def response(self, angles_deg: NDArray) -> NDArray:
        """The unit response after whitening, (T, M)."""
        return responses(self.table, angles_deg)

    def holds_at(self, frequency_hz: NDArray) -> NDArray:
        """Whether the model is valid at each frequency. An unknown one, NaN, is taken to be right."""
        return np.isnan(frequency_hz) | frequencies.near(frequency_hz, self.frequency_hz)


def _check_channels_live(sweep: Calibration) -> None:
    power = np.einsum("nmm->m", sweep.covariances).real
    dead = np.flatnonzero(power < 1e-9 * power.max())
    if len(dead):
        raise InputError(f"channel {dead[0]} is silent throughout the calibration. {Status.DEAD_CHANNEL.advice}")


def _tabulate(
    layout: Layout,
    coverage: Coverage,
    mean: Callable[[NDArray], NDArray],
    errors: Callable[[NDArray], Errors],
    extra_variance: float,
) -> Table:
    turning = 2 * np.pi * np.linalg.norm(layout.positions_wl, axis=1)  # radians of phase per radian of bearing
    steps = 360 * max(1, int(np.ceil(np.radians(turning.max()) / 0.15)))
    angles = np.arange(steps) * 360 / steps
    response = np.concatenate([mean(part) for part in np.split(angles, steps // 360)])
    coarse = np.arange(0, 360, _ERROR_STEP_DEG) + 0.7  # off the usual sweep angles, where the error is least
    tangent, normal = (np.interp(angles, coarse, error, period=360) for error in errors(coarse))

    front_only = coverage.front_deg is not None and not coverage.two_sided
    low, span = (coverage.front_deg or 0.0, 180.0) if front_only else (0.0, 360.0)
    steepest = np.linalg.norm(np.diff(response, axis=0), axis=1)[coverage.swept(angles[1:])].max() * steps / 360
    stride = int(np.clip(_GRID_RADIANS / steepest, 0, 4) * steps / 360) or 1
    # The grid starts off a line array's axis, where the slope is zero and Gauss-Newton would not move.
    rows = round(low * steps / 360) + np.arange(
        max(stride // 2, 1), round(span * steps / 360) + (not front_only), stride
    )
    grid = response[rows % steps].T
    return Table(
        response[np.arange(-1, steps + 2) % steps],
        normal + extra_variance,
        tangent + extra_variance / 2,
        coverage.swept(angles).astype(float),
        rows * 360 / steps,
        np.ascontiguousarray(np.stack([grid.real, grid.imag])),
        float(np.median(normal[coverage.swept(angles)])) + extra_variance,
        low if front_only else -np.inf,
        low + span if front_only else np.inf,
        np.nan if coverage.front_deg is None else coverage.front_deg,
    )
