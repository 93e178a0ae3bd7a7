"""How the receivers have changed since a sweep, from one capture at a known angle."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..calibration import Calibration
from ..dsp.subspace import principal_variance
from ..errors import InputError, number
from ..status import Status
from .frequencies import swept_frequencies
from .model import ArrayModel

_MAX_GAIN_CHANGE_DB = 10.0
_MAX_PHASE_ERROR_DEG = 10.0


def receiver_change(
    calibration: Calibration, covariance: ArrayLike, angle_deg: float, snapshots: float | None
) -> tuple[NDArray, float]:
    """Each channel's complex change (M,), and the variance of the error that applying it leaves in the response."""
    if len(swept_frequencies(calibration)) > 1:
        raise InputError("one capture cannot realign several frequencies: keep one with doa-ntk edit --keep-frequency")
    model = ArrayModel.learn(calibration)
    angle_deg = number("the known angle", angle_deg, -720, 720)
    if not model.coverage.swept(angle_deg):
        raise InputError(f"cannot realign at {angle_deg:g}°: the sweep did not cover that angle")
    channels = calibration.array.channels
    covariance = np.asarray(covariance, complex)
    if covariance.shape not in ((channels, channels), (1, channels, channels)):
        raise InputError(f"realignment needs one covariance of {channels} channels, not shape {covariance.shape}")
    snapshots = number("snapshots", np.median(calibration.snapshots) if snapshots is None else snapshots, 1)
    found = model.receivers.decompose(covariance.reshape(1, channels, channels), np.array([snapshots]))
    if found.status[0] != Status.OK:
        raise InputError(f"cannot realign on this capture: {Status(found.status[0]).label}")
    values = found.values[0]
    if found.rank[0] > 1 and values[1] > max(0.05 * values[0], 4 * values[-1]):
        raise InputError("cannot realign on this capture: it holds more than one signal")

    expected = model.response(np.array([angle_deg]))[0]
    change = found.vectors[0, 0] / expected
    change /= np.median(abs(change))
    error = principal_variance(found)[0] + model.table.normal[model.rows(angle_deg)]
    error -= calibration.alignment_error  # the last realignment's error cancels
    spread = np.sqrt(max(error, 0) / 2) / abs(expected)  # of each channel's phase, and of its log gain
    if np.degrees(spread.max()) > _MAX_PHASE_ERROR_DEG:
        raise InputError(f"cannot realign on this capture: channel {spread.argmax()} is too weak at {angle_deg:g}°")
    gains_db = 20 * np.log10(abs(change))
    if abs(gains_db).max() > _MAX_GAIN_CHANGE_DB:
        worst = abs(gains_db).argmax()
        raise InputError(f"cannot realign: channel {worst} has changed by {gains_db[worst]:+.0f} dB. Check its cable.")
    # A power cycle leaves gains alone, so only a change far beyond this capture's own error is believed.
    if (abs(np.log(abs(change))) < 5 * spread).all():
        change /= abs(change)
    return change, float(max(np.mean(spread**2) * 2 / channels, 0))
