"""What a GPS receiver has logged."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from numpy.typing import NDArray

METRES_PER_HDOP = 3.0  # a consumer receiver's range error


class Fix(NamedTuple):
    time_s: float  # Unix time
    latitude_deg: float
    longitude_deg: float
    sigma_m: float = math.nan
    course_deg: float = math.nan  # over the ground, from true north


class Track(NamedTuple):
    """Each field of `Fix`, (N,), in order of time."""

    times_s: NDArray
    latitudes_deg: NDArray
    longitudes_deg: NDArray
    sigmas_m: NDArray
    courses_deg: NDArray

    def take(self, chosen: Any) -> Track:
        return Track(*(field[chosen] for field in self))


def optional(value: Any) -> float:
    """A field that a logger may leave empty, or fill with a negative number, when it does not know."""
    try:
        return found if 0 <= (found := float(str(value).replace(",", "."))) < 1e6 else math.nan
    except ValueError:
        return math.nan
