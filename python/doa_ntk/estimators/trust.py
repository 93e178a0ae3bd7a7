"""One verdict for every method, from the covariance, the method's angles and the learned response."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..bearings import Bearings, Status
from ..dsp.sources import ANGLE, CLUTTER, SNR, STATUS, VARIANCE, Sources
from ..learning.model import ArrayModel
from ..status import BAD_SAMPLES
from ..util.angles import wrap

# A method may be this far from the maximum-likelihood fit: in degrees, or in the fit's sigmas.
_MAX_DISAGREEMENT_DEG, _MAX_DISAGREEMENT_SIGMAS = 2.0, 3.0
_LEAST_RATIO = 1e-6  # of powers: -60 dB stands for none
_NO_IDEA_DEG = 90.0

_NOTHING_THERE = np.isin(np.arange(len(Status)), [Status.NO_SIGNAL, *BAD_SAMPLES])


def known_faults(model: ArrayModel, frequency_hz: NDArray, faults: NDArray) -> NDArray:
    """What is wrong with each frame before its covariance is looked at."""
    status = faults.astype(np.uint8)
    _mark(status, ~model.holds_at(frequency_hz), Status.WRONG_FREQUENCY)
    _mark(status, not (model.calibrated or model.vouched), Status.UNCALIBRATED)
    return status


def tidy(model: ArrayModel, found: Sources, asked: int) -> Bearings:
    """The fit in the user's convention: the ``asked`` strongest sources, or all of them, ascending."""
    columns, count, status = found
    width = asked or columns.shape[2]
    used = max(int(count.max(initial=0)), 1)
    columns = columns[:, :, :used]
    if used > width:
        columns = np.take_along_axis(columns, np.argsort(-columns[SNR], 1)[None, :, :width], 2)
        count, used = np.minimum(count, width), width
    columns[ANGLE] = model.coverage.present(columns[ANGLE])
    if used > 1:
        columns = np.take_along_axis(columns, np.argsort(columns[ANGLE], 1)[None], 2)
    out = np.full((4, len(count), width), np.nan)
    out[0, :, :used] = columns[ANGLE]
    out[1, :, :used] = np.minimum(np.sqrt(columns[VARIANCE] + model.site_variance), _NO_IDEA_DEG)
    out[2:, :, :used] = 10 * np.log10(np.maximum(columns[SNR : CLUTTER + 1], _LEAST_RATIO))
    codes = np.full((len(count), width), Status.NO_SIGNAL.value, np.uint8)
    np.copyto(codes[:, :used], status[:, None], where=columns[STATUS] >= 0)
    fitted = Bearings(out[0], out[1], out[2], count, status, out[3], codes)
    if not (columns[STATUS] > 0).any():
        return fitted
    own = np.zeros_like(codes)
    own[:, :used] = np.fmax(columns[STATUS], 0)
    return fitted.doubting(own != 0, own)


def judge(
    model: ArrayModel, fitted: Bearings, angles_deg: NDArray | None, known: NDArray, max_sigma_deg: float
) -> Bearings:
    """The final result for a method's ``angles_deg``, or for the fit's own if None."""
    found = fitted if angles_deg is None else _compared(fitted, model.coverage.present(angles_deg))
    if known.any():
        found = found.overruled(known * ~_NOTHING_THERE[found.status_code])
    return found.doubting(found.sigma_deg > max_sigma_deg, Status.UNCERTAIN.value)


def _compared(fitted: Bearings, angles_deg: NDArray) -> Bearings:
    """A method's angles, each with what the fit knows of its nearest source.

    The distance between the two is added to sigma, and withdraws trust when it is large.
    """
    used = max(int(fitted.count.max(initial=0)), 1)
    angles, sigma, snr, clutter = np.full((4, *fitted.angles_deg.shape), np.nan)
    angles[:, : min(used, angles_deg.shape[1])] = angles_deg[:, :used]
    expected = np.arange(used) < fitted.count[:, None]
    own = angles[:, :used] = np.sort(np.where(expected, angles[:, :used], np.nan), 1)
    gaps = np.nan_to_num(abs(wrap(own[:, :, None] - fitted.angles_deg[:, None, :used])), nan=360.0)
    nearest, given = (np.arange(len(own))[:, None], gaps.argmin(2)), ~np.isnan(own)
    sigma[:, :used] = np.where(
        given, np.minimum(np.hypot(fitted.sigma_deg[nearest], gaps.min(2)), _NO_IDEA_DEG), np.nan
    )
    snr[:, :used], clutter[:, :used] = np.where(given, [fitted.snr_db[nearest], fitted.clutter_db[nearest]], np.nan)
    codes = np.full(angles.shape, Status.NO_SIGNAL.value, np.uint8)
    codes[:, :used] = np.where(given, fitted.source_status_code[nearest], Status.NO_SIGNAL.value)
    allowed = np.fmax(_MAX_DISAGREEMENT_SIGMAS * fitted.sigma_deg[:, None, :used], _MAX_DISAGREEMENT_DEG)
    near, status = gaps <= allowed, fitted.status_code.copy()
    _mark(status, (expected & ~(near.any(1) & given)).any(1), Status.METHOD_DISAGREES)  # it has missed a source
    apart = np.zeros(angles.shape, bool)
    apart[:, :used] = ~near.any(2)
    found = Bearings(angles, sigma, snr, given.sum(1), status, clutter, codes)
    return found.doubting(apart, Status.METHOD_DISAGREES.value)


def _mark(status: NDArray, where: ArrayLike, cause: Status) -> None:
    """Give a cause to the frames that have none yet."""
    status[np.logical_and(status == 0, where)] = cause
