"""The model that one sweep, at one frequency, gives."""

import logging

import numpy as np

from ..array import line_axis_deg
from ..dsp.subspace import principal_variance
from ..errors import InputError
from ..status import Status
from ..util.angles import wrap
from ..util.blas import one_thread
from .allowances import tabulate_measured
from .averaging import AveragedResponse
from .coverage import Coverage
from .measurements import Measurements
from .model import ArrayModel
from .prior import KernelFn
from .receivers import learn_receivers
from .regression import Points
from .response import learn_response
from .tabulation import amid_ambient_noise

log = logging.getLogger(__name__)


def learn_sweep(unsorted: Measurements, kernel_fn: KernelFn | None = None) -> ArrayModel:
    order = np.argsort(wrap(unsorted.angles_deg, 0), kind="stable")
    sweep = unsorted.select(order)
    frequency_hz = float(np.median(sweep.frequency_hz))
    check_channels_live(sweep)
    receivers = learn_receivers(sweep.covariances, sweep.snapshots)
    found = receivers.decompose(sweep.covariances, sweep.snapshots)
    heard = found.rank > 0
    if not heard.any():
        raise InputError("no point of the calibration holds a signal: was the transmitter on, and in the band?")
    variances = principal_variance(found), np.ones(len(sweep)), sweep.label_sigma_deg**2
    points = Points(wrap(sweep.angles_deg, 0), found.vectors[:, 0], *variances).take(heard)
    drawn_wl, stretches = sweep.array.in_wavelengths(frequency_hz), sweep.stretch[heard]
    with one_thread():
        response = (
            AveragedResponse(drawn_wl, points, stretches, kernel_fn)
            if stretches.any()
            else learn_response(drawn_wl, points, kernel_fn)
        )
        used = np.flatnonzero(heard)[response.kept]
        coverage = Coverage.of(sweep.angles_deg[used], line_axis_deg(response.layout.positions_wl))
        table = tabulate_measured(sweep, response.layout, coverage, response.mean, response.errors, response.residual)
        receivers = amid_ambient_noise(receivers, response.layout, coverage, table)
    outliers = np.sort(np.delete(order, used))
    if len(outliers):
        named = ", ".join(f"{angle:g}°" for angle in unsorted.angles_deg[outliers[:20]])
        log.warning(
            "left out %d of %d calibration points that do not fit the rest: %s", len(outliers), len(order), named
        )
    held_out = response.held_out_deg[response.kept]
    return ArrayModel(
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


def check_channels_live(sweep: Measurements) -> None:
    power = np.einsum("nmm->m", sweep.covariances).real
    dead = np.flatnonzero(power < 1e-9 * power.max())
    if len(dead):
        raise InputError(f"channel {dead[0]} is silent throughout the calibration. {Status.DEAD_CHANNEL.advice}")
