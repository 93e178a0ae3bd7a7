"""How the receivers have changed since a sweep, from one capture at a known angle."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..dsp.subspace import Subspaces, principal_variance
from ..errors import InputError, number
from ..status import Status
from .band import Band
from .measurements import Measurements
from .model import ArrayModel

BY_EYE_DEG = 5.0  # how far out a transmitter is taken to be until that is measured: 10° is then two sigma
_MAX_GAIN_CHANGE_DB = 10.0
_MAX_PHASE_ERROR_DEG = 10.0
_SECOND_SIGNAL = 0.05  # of the first one's power; receivers leave less of their own


def has_second_signal(found: Subspaces) -> NDArray:
    """For each of these frames."""
    values = found.values
    return (found.rank > 1) & (values[:, 1] > np.maximum(_SECOND_SIGNAL * values[:, 0], 4 * values[:, -1]))


def model_for_capture(band: Band, frequency_hz: float | None, purpose: str) -> ArrayModel:
    if frequency_hz is None and len(band.swept_hz) > 1:
        raise InputError(f"cannot {purpose}: the calibration holds several frequencies, so give the capture's")
    model = band.at(frequency_hz)
    if frequency_hz is not None and not model.holds_at(np.array(frequency_hz)):
        nearest_hz = band.nearest_hz(frequency_hz)
        raise InputError(f"cannot {purpose} at {frequency_hz:g} Hz: the nearest sweep is at {nearest_hz:g} Hz")
    return model


def known_source(
    model: ArrayModel, covariance: ArrayLike, angle_deg: float, snapshots: float | None, purpose: str
) -> tuple[float, Subspaces]:
    """The angle and subspaces of a capture, if it holds one transmitter where the sweep went."""
    assert model.points
    angle_deg, channels = number("the known angle", angle_deg, -720, 720), model.array.channels
    if not model.coverage.swept(angle_deg):
        raise InputError(f"cannot {purpose} at {angle_deg:g}°: the sweep did not cover that angle")
    covariance = np.asarray(covariance, complex)
    if covariance.shape not in ((channels, channels), (1, channels, channels)):
        raise InputError(f"a capture is one covariance of {channels} channels, not shape {covariance.shape}")
    snapshots = number("snapshots", np.median(model.points.snapshots) if snapshots is None else snapshots, 1)
    found = model.receivers.decompose(covariance.reshape(1, channels, channels), np.array([snapshots]))
    if found.status[0] != Status.OK:
        raise InputError(f"cannot {purpose} on this capture: {Status(found.status[0]).label}")
    if has_second_signal(found)[0]:
        raise InputError(f"cannot {purpose} on this capture: it holds more than one signal")
    return angle_deg, found


def receiver_change(
    measured: Measurements, covariance: ArrayLike, angle_deg: float, snapshots: float | None, frequency_hz: float | None
) -> tuple[NDArray, float]:
    """Each channel's complex change (M,), and the variance of the error that applying it leaves in the response."""
    band = Band(measured)
    model = model_for_capture(band, frequency_hz, "realign")
    angle_deg, found = known_source(model, covariance, angle_deg, snapshots, "realign")
    expected = model.response(np.array([angle_deg]))[0]
    change = found.vectors[0, 0] / expected
    change /= np.median(abs(change))
    error = principal_variance(found)[0] + model.table.normal[model.rows(angle_deg)]
    error -= measured.alignment_error  # the last realignment's error cancels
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
    # Off the swept frequency the change takes in what unknown cables do, and so puts that into the sweep.
    swept = band.sweep(band.nearest_hz(model.frequency_hz))
    along = model.table.tangent[model.rows(angle_deg)] - swept.table.tangent[swept.rows(angle_deg)]
    return change, float(max(np.mean(spread**2) * 2 / len(change), 2 * along, 0))
