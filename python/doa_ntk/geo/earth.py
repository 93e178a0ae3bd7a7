"""Bearings and ranges between positions on the WGS 84 ellipsoid. Arguments broadcast."""

from collections.abc import Callable

import numpy as np
from geographiclib.geodesic import Geodesic
from numpy.typing import ArrayLike, NDArray

from ..util.angles import wrap

Position = tuple[ArrayLike, ArrayLike]  # latitude and longitude, in degrees


def bearing_and_range(start: Position, end: Position) -> tuple[NDArray, NDArray]:
    """The true bearing of ``end`` as seen from ``start``, 0 to 360, and its range in metres."""
    bearing_deg, range_m = _solved(Geodesic.WGS84.Inverse, ("azi1", "s12"), *start, *end)
    return wrap(bearing_deg, 0), range_m


def destination(start: Position, bearing_deg: ArrayLike, range_m: ArrayLike) -> tuple[NDArray, NDArray]:
    """The position at this true bearing and range from ``start``."""
    return _solved(Geodesic.WGS84.Direct, ("lat2", "lon2"), *start, bearing_deg, range_m)


def _solved(
    problem: Callable[..., dict[str, float]], keys: tuple[str, str], *given: ArrayLike
) -> tuple[NDArray, NDArray]:
    def solve(*values: float) -> tuple[float, float]:
        solution = problem(*map(float, values))
        return solution[keys[0]], solution[keys[1]]

    return np.vectorize(solve, [float, float])(*given)
