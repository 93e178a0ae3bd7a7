"""One verdict for every method, from the covariance, the method's angles and the learned response."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..angles import wrap
from ..bearings import Bearings, Status
from ..dsp.explain import Explanation
from ..dsp.status import BAD_SAMPLES
from ..learning.model import ArrayModel

_MAX_DISAGREEMENT_DEG = 2.0  # between a method and the maximum-likelihood fit
_NO_IDEA_DEG = 90.0

_SECTOR_MATTERS = np.isin(np.arange(len(Status)), [Status.OK, Status.AMBIGUOUS])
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
    status[outside.any(1) & _SECTOR_MATTERS[status]] = Status.OUTSIDE_SECTOR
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
    found = fitted if angles_deg is None else _compared(fitted, model.coverage.present(angles_deg), status)
    _mark(status, (found.sigma_deg > max_sigma_deg).any(1), Status.UNCERTAIN)
    return Bearings(found.angles_deg, found.sigma_deg, found.snr_db, found.count, status)


def _compared(fitted: Bearings, angles_deg: NDArray, status: NDArray) -> Bearings:
    """A method's angles, each with the SNR and sigma of the fit's nearest. Marks ``status`` where the two differ."""
    used = max(int(fitted.count.max(initial=0)), 1)
    angles, sigma, snr = np.full((3, *fitted.angles_deg.shape), np.nan)
    angles[:, : min(used, angles_deg.shape[1])] = angles_deg[:, :used]
    expected = np.arange(used) < fitted.count[:, None]
    own = angles[:, :used] = np.sort(np.where(expected, angles[:, :used], np.nan), 1)
    gaps = np.nan_to_num(abs(wrap(own[:, :, None] - fitted.angles_deg[:, None, :used])), nan=360.0)
    nearest, given = gaps.argmin(2), ~np.isnan(own)
    widened = np.hypot(np.take_along_axis(fitted.sigma_deg, nearest, 1), gaps.min(2))
    sigma[:, :used] = np.where(given, np.minimum(widened, _NO_IDEA_DEG), np.nan)
    snr[:, :used] = np.where(given, np.take_along_axis(fitted.snr_db, nearest, 1), np.nan)
    apart = np.maximum(gaps.min(1), gaps.min(2)) > _MAX_DISAGREEMENT_DEG
    _mark(status, (apart & expected).any(1), Status.METHOD_DISAGREES)
    return Bearings(angles, sigma, snr, given.sum(1), status)


def _mark(status: NDArray, where: ArrayLike, cause: Status) -> None:
    """Give a cause to the frames that have none yet."""
    status[np.logical_and(status == 0, where)] = cause
