"""The one place where the array's angles meet the compass, which runs clockwise from north."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..calibration import CLOCKWISE, Calibration
from ..errors import InputError
from ..learning.model import ArrayModel
from ..station import Station
from ..util.angles import wrap

_LEAST_FACING_DEG = 10.0  # from a line's axis


class Origin(NamedTuple):
    """Where a batch of bearings comes from."""

    calibration: str = ""  # its fingerprint; nothing for an ideal array
    turning: str = ""  # of its labels, if recorded
    axis_deg: float = np.nan  # of a line array
    frequency_hz: float = np.nan
    channel: int = 0  # of those selected in the band

    @classmethod
    def of(cls, model: ArrayModel, calibration: Calibration | None) -> "Origin":
        axis_deg = np.nan if model.coverage.front_deg is None else float(model.coverage.front_deg)
        named = (calibration.fingerprint, calibration.turning) if calibration else ("", "")
        return cls(*named, axis_deg, float(model.frequency_hz))

    def at(self, metadata: NDArray) -> "Origin":
        """With the frequency and channel of the last of these frames."""
        if not len(metadata):
            return self
        frequency_hz = float(np.nan_to_num(metadata["frequency_hz"][-1], nan=self.frequency_hz))
        return self._replace(frequency_hz=frequency_hz, channel=int(metadata["channel"][-1]))


def clockwise(angles_deg: ArrayLike) -> NDArray:
    """Counter-clockwise angles as clockwise ones, or the other way round."""
    return -np.asarray(angles_deg, float)


def check_orientation(station: Station, origin: Origin) -> None:
    """Raise unless these bearings can be put on the compass with no risk of a mirror image."""
    if station.heading_deg is None:
        raise InputError("true bearings need the station's heading: the compass bearing of the array's 0°")
    if not origin.turning:
        raise InputError(
            "true bearings need to know which way the sweep's angles turned, seen from above. "
            "Record it with: doa-ntk edit FILE --turning counter-clockwise (or clockwise)"
        )
    if not np.isnan(origin.axis_deg):
        if station.faces_deg is None:
            raise InputError(
                "a line array cannot tell front from back: give the station faces, the side that it watches"
            )
        if abs(_side(station, origin, station.faces_deg)) < np.sin(np.radians(_LEAST_FACING_DEG)):
            raise InputError(
                f"faces = {station.faces_deg:g} lies along the line of the array, so it names neither side"
            )


def _as_compass(station: Station, origin: Origin, angles_deg: ArrayLike) -> NDArray:
    turned = np.asarray(angles_deg) if origin.turning == CLOCKWISE else clockwise(angles_deg)
    return (station.heading_deg or 0.0) + turned


def _side(station: Station, origin: Origin, bearings_deg: ArrayLike) -> NDArray:
    return np.sin(np.radians(bearings_deg - _as_compass(station, origin, origin.axis_deg)))


def true_bearings(station: Station, origin: Origin, angles_deg: ArrayLike) -> NDArray:
    """Compass bearings, 0 to 360."""
    check_orientation(station, origin)
    bearings = _as_compass(station, origin, angles_deg)
    if station.faces_deg is not None and not np.isnan(origin.axis_deg):
        behind = _side(station, origin, bearings) * _side(station, origin, station.faces_deg) < 0
        bearings = np.where(behind, 2 * _as_compass(station, origin, origin.axis_deg) - bearings, bearings)
    return wrap(bearings, 0)
