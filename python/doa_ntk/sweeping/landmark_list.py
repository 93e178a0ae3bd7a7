"""A list of transmitters at known positions or true bearings, as people type one."""

import math
from functools import partial
from typing import NamedTuple

from ..errors import InputError
from ..geo.earth import bearing_and_range
from ..learning.frequencies import POOLED
from ..learning.landmarks import FEWEST, MOST_MATCHED
from ..station import Station
from ..util.files import PathLike
from ..util.sheets import FILE, FREQUENCY, IN_DEGREES, IN_HERTZ, Cell, Sheet, beside
from ..util.typed import coordinate, degrees

_HEADINGS = {
    "name": r"names?|landmarks?|call ?signs?|sites?",
    "frequency": f"{FREQUENCY}|output{IN_HERTZ}",
    "width": r"(band)?width" + IN_HERTZ,
    "latitude": r"(lat|latitude)" + IN_DEGREES,
    "longitude": r"(lon|long|lng|longitude)" + IN_DEGREES,
    "bearing": r"(true[ _])?(bearings?|azimuth)" + IN_DEGREES,
    "file": FILE,
}
_PLACE_M = 10.0  # how far out the two positions are, together, from a phone or a map
_BEARING_DEG = 1.0  # and a bearing, from a map or a good compass
_NEAREST_M, _FURTHEST_M = 50.0, 500e3


class Landmark(NamedTuple):
    name: str
    bearing_deg: float
    sigma_deg: float
    frequency_hz: float | None = None  # a recording may say it instead
    width_hz: float | None = None
    file: str = ""

    def __str__(self) -> str:
        return f"{self.name} ({self.bearing_deg:.1f}°)"


def read_landmarks(path: PathLike, station: Station) -> list[Landmark]:
    """Each row has a ``bearing``, or a ``latitude`` and a ``longitude``; and a ``frequency``, a ``file`` or both."""
    needed = [("bearing",), ("latitude", "longitude")]
    landmarks = Sheet("landmark list", _HEADINGS, needed, partial(_landmark, station)).rows(path)
    if not FEWEST <= len(landmarks) <= MOST_MATCHED:
        raise InputError(f"{path} must list {FEWEST} to {MOST_MATCHED} landmarks, not {len(landmarks)}")
    check_nearby([each.frequency_hz for each in landmarks if each.frequency_hz])
    return landmarks


def check_nearby(frequencies_hz: list[float]) -> None:
    if frequencies_hz and max(frequencies_hz) > (1 + POOLED) * min(frequencies_hz):
        raise InputError(
            f"landmarks must be within {POOLED:.0%} of one another in frequency, unlike "
            f"{min(frequencies_hz) / 1e6:g} and {max(frequencies_hz) / 1e6:g} MHz"
        )


def _landmark(station: Station, path: PathLike, line: int, cells: dict[str, Cell]) -> Landmark:
    frequency_hz, width_hz, file = (
        cells["frequency"].hertz("the frequency"),
        cells["width"].hertz("the width"),
        cells["file"].text,
    )
    if frequency_hz is None and not file:
        raise InputError("it has no frequency to listen on, and no file")
    name = "".join(filter(str.isprintable, " ".join(cells["name"].text.split())))[:60] or f"line {line}"
    return Landmark(name, *_bearing(station, cells), frequency_hz, width_hz, file and beside(path, file))


def _bearing(station: Station, cells: dict[str, Cell]) -> tuple[float, float]:
    """Its true bearing, and the sigma of that."""
    bearing, latitude, longitude = (cells[name].text for name in ("bearing", "latitude", "longitude"))
    if bool(bearing) == bool(latitude or longitude):
        raise InputError("give either its bearing, or its latitude and longitude")
    if bearing:
        return degrees("the bearing", bearing, 360) % 360, _BEARING_DEG
    if station.latitude_deg is None or station.longitude_deg is None:
        raise InputError("a landmark's position needs a --station file with latitude and longitude")
    place = coordinate("the latitude", latitude, "ns"), coordinate("the longitude", longitude, "ew")
    bearing_deg, range_m = map(float, bearing_and_range((station.latitude_deg, station.longitude_deg), place))
    if range_m < _NEAREST_M:
        raise InputError(f"it is {range_m:.0f} m away, too near for positions to fix its direction: give its bearing")
    if range_m > _FURTHEST_M:
        raise InputError(f"it is {range_m / 1e3:.0f} km away: are its latitude and longitude swapped, or a sign lost?")
    return bearing_deg, math.degrees(_PLACE_M / range_m)
