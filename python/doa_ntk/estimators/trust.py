"""One verdict for every method, from the covariance, the method's angles and the learned response."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..angles import wrap
from ..bearings import Bearings, Status
from ..dsp.explain import Explanation
from ..dsp.status import BAD_SAMPLES
from ..learning.model import ArrayModel

MAX_SIGMA_DEG = 2.0
_MAX_DISAGREEMENT_DEG = 2.0  # between a method and the maximum-likelihood fit
_NO_IDEA_DEG = 90.0

_NOTHING_THERE = np.isin(np.arange(len(Status)), [Status.NO_SIGNAL, *BAD_SAMPLES])


def known_faults(model: ArrayModel, frequency_hz: NDArray, faults: NDArray) -> NDArray:
    """What is wrong with each frame before its covariance is looked at."""
    status = faults.astype(np.uint8)
    _mark(status, ~model.holds_at(frequency_hz), Status.WRONG_FREQUENCY)
    _mark(status, not model.calibrated, Status.UNCALIBRATED)
    return status


def tidy(model: ArrayModel, found: Explanation, asked: int) -> Bearings:
    """The fit in the user's convention: the ``asked`` strongest sources, or all of them, ascending."""
    angles, variance, snr, count, status = found
    width = asked or angles.shape[1]
    used = max(int(count.max(initial=0)), 1)
    columns = np.stack([angles[:, :used], variance[:, :used], snr[:, :used]])
    if used > width:
        columns = np.take_along_axis(columns, np.argsort(-columns[2], 1)[None, :, :width], 2)
        count, used = np.minimum(count, width), width
    outside = ~model.coverage.swept(columns[0]) & ~np.isnan(columns[0])
    if model.coverage.two_sided:
        outside &= ~model.coverage.swept(2 * model.table.mirror_deg - columns[0])
    status[outside.any(1) & np.isin(status, [Status.OK, Status.AMBIGUOUS])] = Status.OUTSIDE_SECTOR
    columns[0] = model.coverage.present(columns[0])
    if used > 1:
        columns = np.take_along_axis(columns, np.argsort(columns[0], 1)[None], 2)
    out = np.full((3, len(count), width), np.nan)
    out[0, :, :used] = columns[0]
    out[1, :, :used] = np.minimum(np.sqrt(abs(columns[1]) + model.site_error_deg**2), _NO_IDEA_DEG)
    out[2, :, :used] = 10 * np.log10(np.maximum(columns[2], 1e-12))
    return Bearings(out[0], out[1], out[2], count, status)


def judge(
    model: ArrayModel, fitted: Bearings, angles_deg: NDArray | None, known: NDArray, max_sigma_deg: float
) -> Bearings:
    """The final result for a method's ``angles_deg``, or for the fit's own if None.

    A method's distance from the fit is added to its sigma, and withdraws trust when it is large.
    """
    status = np.where((known != 0) & ~_NOTHING_THERE[fitted.status_code], known, fitted.status_code)
    angles, sigma, snr = fitted.angles_deg, fitted.sigma_deg, fitted.snr_db
    if angles_deg is not None:
        absent = np.arange(angles.shape[1]) >= fitted.count[:, None]
        angles = np.sort(np.where(absent, np.nan, model.coverage.present(angles_deg[:, : angles.shape[1]])), 1)
        used = max(int(fitted.count.max(initial=0)), 1)
        gaps = np.nan_to_num(abs(wrap(angles[:, :used, None] - fitted.angles_deg[:, None, :used])), nan=360.0)
        nearest = np.broadcast_to(np.arange(angles.shape[1]), angles.shape).copy()
        nearest[:, :used] = np.where(absent[:, :used], nearest[:, :used], gaps.argmin(2))
        sigma, snr = np.take_along_axis(sigma, nearest, 1), np.take_along_axis(snr, nearest, 1)
        sigma[:, :used] = np.minimum(np.hypot(sigma[:, :used], gaps.min(2)), _NO_IDEA_DEG)
        apart = (np.maximum(gaps.min(1), gaps.min(2)) > _MAX_DISAGREEMENT_DEG) & ~absent[:, :used]
        _mark(status, apart.any(1), Status.METHOD_DISAGREES)
    _mark(status, (sigma > max_sigma_deg).any(1), Status.UNCERTAIN)
    return Bearings(angles, sigma, snr, fitted.count, status)


def _mark(status: NDArray, where: ArrayLike, cause: Status) -> None:
    """Give a cause to the frames that have none yet."""
    status[np.logical_and(status == 0, where)] = cause
