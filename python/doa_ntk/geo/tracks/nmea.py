"""Tracks as NMEA 0183 sentences, from any constellation, among whatever else a logger writes."""

import contextlib
import math
import re
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby
from typing import Any

import pynmea2

from ...util.times import DAY_S, as_unix
from .fixes import METRES_PER_HDOP, Fix, optional

SENTENCE = re.compile(r"\$[A-Z]{2}(?:RMC|GGA|GLL|GNS|ZDA),[^$*\r\n]{0,120}(?:\*[0-9A-Fa-f]{2})?")
_GPS_WEEKS_S = 1024 * 7 * DAY_S  # an old receiver's dates are early by this


def nmea_fixes(text: str, near_s: float) -> Iterator[Fix]:
    """One for each time of day. Sentences with no date take the last that was given, or else that of ``near_s``."""
    epochs = [(seconds, list(own)) for seconds, own in groupby(_sentences(text), lambda each: each["seconds"])]
    time_s = next((each["unix_s"] for _, own in epochs for each in own if "unix_s" in each), near_s)
    for seconds, own in epochs:
        said = {key: value for each in own for key, value in each.items() if value == value}
        time_s = said.get("unix_s", seconds + DAY_S * round((time_s - seconds) / DAY_S))
        if "place" in said:
            dated_s = time_s + _GPS_WEEKS_S * round((near_s - time_s) / _GPS_WEEKS_S)
            latitude_deg, longitude_deg = said["place"]
            yield Fix(
                dated_s, latitude_deg, longitude_deg, said.get("sigma_m", math.nan), said.get("course_deg", math.nan)
            )


def _sentences(text: str) -> Iterator[dict[str, Any]]:
    """What each says. One that is damaged is passed over; so is one that has lost its checksum, if most have one."""
    found = SENTENCE.findall(text)
    checked = 2 * sum("*" in each for each in found) > len(found)
    for line in found:
        with contextlib.suppress(ValueError, TypeError, AttributeError, OverflowError):
            yield _said(pynmea2.parse(line, check=checked))


def _said(sentence: Any) -> dict[str, Any]:
    clock = sentence.timestamp
    said: dict[str, Any] = {"seconds": 3600 * clock.hour + 60 * clock.minute + clock.second + clock.microsecond / 1e6}
    if getattr(sentence, "is_valid", True):
        if day := getattr(sentence, "datestamp", None):
            said["unix_s"] = as_unix(datetime.combine(day, clock))
        if getattr(sentence, "lat", "") and sentence.lon and sentence.lat_dir and sentence.lon_dir:
            said["place"] = sentence.latitude, sentence.longitude
            said["sigma_m"] = METRES_PER_HDOP * optional(getattr(sentence, "horizontal_dil", None))
            said["course_deg"] = optional(getattr(sentence, "true_course", None))
    return said
