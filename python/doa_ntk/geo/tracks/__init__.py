"""GPS tracks, as phones and loggers save them. A file's content, not its name, says which format it is."""

import re
import time

import numpy as np

from ...errors import InputError
from ...util.files import PathLike
from ...util.times import is_real
from ...util.typed import read_text
from .fixes import Track
from .gpx import gpx_fixes
from .nmea import SENTENCE, nmea_fixes
from .tables import table_fixes

_MAX_BYTES = 2**26  # two days of GPX, at a fix a second
_FEWEST = 4


def read_track(path: PathLike, near_s: float | None = None) -> Track:
    """``near_s`` is about when it was made, for dates that are missing or ambiguous. By default that is now."""
    text, near_s = read_text(path, "track", _MAX_BYTES), time.time() if near_s is None else near_s
    try:
        if re.search(r"<(\w+:)?gpx\b", text[:4096]):
            fixes = gpx_fixes(text)
        elif text.lstrip().startswith(("<", "{")):
            raise InputError("it is not GPX, NMEA or CSV: export the track as one of those")
        else:
            fixes = nmea_fixes(text, near_s) if SENTENCE.search(text) else table_fixes(text, near_s)
        rows = np.array([fix for fix in fixes if is_real(fix.time_s)], float).reshape(-1, len(Track._fields))
    except InputError as error:
        raise InputError(f"cannot read the track {path}: {error}") from None
    track = Track(*rows.T)
    latitudes, longitudes = abs(track.latitudes_deg), abs(track.longitudes_deg)
    track = track.take((latitudes <= 90) & (longitudes <= 180) & (latitudes + longitudes > 0))  # 0, 0 is no fix
    found, (times_s, firsts) = len(track.times_s), np.unique(track.times_s, return_index=True)
    if found > _FEWEST and not (times_s % 60).any() and len(times_s) < found / 2:
        raise InputError(f"the times in the track {path} have lost their seconds: was it saved by a spreadsheet?")
    if len(times_s) < _FEWEST:
        raise InputError(f"the track {path} has {len(times_s)} fixes with a time and a position, which is too few")
    return track.take(firsts)
