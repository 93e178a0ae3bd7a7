"""The one place where the array's angles meet the compass, which runs clockwise from north."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..calibration import CLOCKWISE
from ..errors import InputError
from ..station import Station
from ..util.angles import wrap

_LEAST_FACING_DEG = 10.0  # from a line's axis


class Orientation(NamedTuple):
    """What a calibration says of how its angles lie."""

    turning: str = ""  # of its labels, if recorded
    axis_deg: float = np.nan  # of a line array
    heading_deg: float = np.nan  # the true bearing of its 0°, if it was made from true bearings


def heading(station: Station, orientation: Orientation) -> float | None:
    """The true bearing of 0°: the station's own, or else the calibration's, if either has one."""
    if station.heading_deg is None and not np.isnan(orientation.heading_deg):
        return orientation.heading_deg
    return station.heading_deg


def gives_true_bearings(station: Station, orientation: Orientation) -> bool:
    """Whether they are asked for, by a station's heading, or are there for the taking. A line needs ``faces`` too."""
    sided = np.isnan(orientation.axis_deg) or station.faces_deg is not None
    return station.heading_deg is not None or (sided and heading(station, orientation) is not None)


def clockwise(angles_deg: ArrayLike) -> NDArray:
    """Counter-clockwise angles as clockwise ones, or the other way round."""
    return -np.asarray(angles_deg, float)


def check_orientation(station: Station, orientation: Orientation) -> None:
    """Raise unless these bearings can be put on the compass with no risk of a mirror image."""
    if heading(station, orientation) is None:
        raise InputError("true bearings need the station's heading: the compass bearing of the array's 0°")
    if not orientation.turning:
        raise InputError(
            "true bearings need to know which way the sweep's angles turned, seen from above. "
            "Record it with: doa-ntk edit FILE --turning counter-clockwise (or clockwise)"
        )
    if not np.isnan(orientation.axis_deg):
        if station.faces_deg is None:
            raise InputError(
                "a line array cannot tell front from back: give the station faces, the side that it watches"
            )
        if abs(_side(station, orientation, station.faces_deg)) < np.sin(np.radians(_LEAST_FACING_DEG)):
            raise InputError(
                f"faces = {station.faces_deg:g} lies along the line of the array, so it names neither side"
            )


def as_compass(station: Station, orientation: Orientation, angles_deg: ArrayLike) -> NDArray:
    """Each direction's compass bearing, unwrapped, on whichever side of a line array it lies."""
    turned = np.asarray(angles_deg) if orientation.turning == CLOCKWISE else clockwise(angles_deg)
    return (heading(station, orientation) or 0.0) + turned


def from_compass(station: Station, orientation: Orientation, bearings_deg: ArrayLike) -> NDArray:
    """The inverse of `as_compass`."""
    turned = np.asarray(bearings_deg, float) - (heading(station, orientation) or 0.0)
    return turned if orientation.turning == CLOCKWISE else clockwise(turned)


def _side(station: Station, orientation: Orientation, bearings_deg: ArrayLike) -> NDArray:
    return np.sin(np.radians(bearings_deg - as_compass(station, orientation, orientation.axis_deg)))


def true_bearings(station: Station, orientation: Orientation, angles_deg: ArrayLike) -> NDArray:
    """Compass bearings, 0 to 360."""
    check_orientation(station, orientation)
    bearings = as_compass(station, orientation, angles_deg)
    if station.faces_deg is not None and not np.isnan(orientation.axis_deg):
        behind = _side(station, orientation, bearings) * _side(station, orientation, station.faces_deg) < 0
        bearings = np.where(behind, 2 * as_compass(station, orientation, orientation.axis_deg) - bearings, bearings)
    return wrap(bearings, 0)
