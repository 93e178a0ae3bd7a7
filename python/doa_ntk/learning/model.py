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
from .coverage import Coverage
from .layout import Layout
from .prior import KernelFn
from .receivers import Receivers, learn_receivers
from .regression import Points
from .response import Errors, Response

log = logging.getLogger(__name__)

FREQUENCY_TOLERANCE = 0.002  # share of the calibrated frequency within which a calibration holds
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
        """Fit the calibration's points, those nearest ``frequency_hz`` if it holds several frequencies."""
        index = _at_frequency(calibration, frequency_hz)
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
            response = Response(sweep.array.in_wavelengths(frequency_hz), points.take(heard), kernel_fn)
            used = np.flatnonzero(heard)[response.kept]
            coverage = Coverage.of(sweep.angles_deg[used], line_axis_deg(response.layout.positions_wl))
            table = _tabulate(response.layout, coverage, response.mean, response.errors, sweep.alignment_error)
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

    def response(self, angles_deg: NDArray) -> NDArray:
        """The unit response after whitening, (T, M)."""
        return responses(self.table, angles_deg)

    def holds_at(self, frequency_hz: NDArray) -> NDArray:
        """Whether the model is valid at each frequency. An unknown one, NaN, is taken to be right."""
        return ~(abs(frequency_hz / self.frequency_hz - 1) > FREQUENCY_TOLERANCE)


def _at_frequency(calibration: Calibration, frequency_hz: float | None) -> NDArray:
    held = calibration.frequency_hz
    wanted = np.median(held) if frequency_hz is None else held[abs(held - check_frequency(frequency_hz)).argmin()]
    near = abs(held / wanted - 1) <= FREQUENCY_TOLERANCE
    if frequency_hz is None and not near.all():
        raise InputError(f"the calibration holds frequencies from {held.min():g} to {held.max():g} Hz: choose one")
    return np.flatnonzero(near)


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
