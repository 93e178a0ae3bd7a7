"""Tracks in GPX 1.0 and 1.1."""

import math
import re
from collections.abc import Iterator
from typing import Any

import gpxpy
from gpxpy.gpx import GPXException

from ...errors import InputError
from ...util.times import as_unix
from .fixes import METRES_PER_HDOP, Fix, optional

# GPX 1.1 has no course or accuracy, so each app puts its own in the extensions.
_ACCURACY, _COURSE = ("accuracy", "hacc", "accuracy_horizontal"), ("course", "bearing")


def gpx_fixes(text: str) -> Iterator[Fix]:
    """Those of its tracks, or else of its routes and waypoints."""
    if "<!ENTITY" in text:
        raise InputError("it declares XML entities, which no GPX track needs")
    text = re.sub(r"^\s*(<\?xml.*?\?>)?", "", text)  # it has been decoded already
    try:
        gpx = gpxpy.parse(text if "</gpx" in text[-4096:] else _closed(text))
    except (GPXException, ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"it is damaged GPX: {error}") from None
    points = [point for track in gpx.tracks for segment in track.segments for point in segment.points]
    others: list[Any] = [*(point for route in gpx.routes for point in route.points), *gpx.waypoints]
    timed: list[Any] = [point for point in points or others if point.time and point.type_of_gpx_fix != "none"]
    if (points or others) and not timed:
        raise InputError("its points have no times: export the recorded track, and not a route")
    for point in timed:
        more = {str(each.tag).rpartition("}")[2].lower(): each.text for own in point.extensions for each in own.iter()}
        accuracy_m, course_deg = (next(filter(None, map(more.get, names)), None) for names in (_ACCURACY, _COURSE))
        sigma_m = optional(accuracy_m or METRES_PER_HDOP * (point.horizontal_dilution or math.nan))
        course_deg = getattr(point, "course", None) if course_deg is None else course_deg
        yield Fix(as_unix(point.time), point.latitude, point.longitude, sigma_m, optional(course_deg))


def _closed(text: str) -> str:
    """A file whose logger stopped before it had ended it, up to its last whole point."""
    whole, end, _ = text.rpartition("</trkpt>")
    return f"{whole}{end}</trkseg></trk></gpx>" if end else text
