"""Why a track and a recording seem not to be of the same walk."""

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ...geo.routes import Route
from ...geo.tracks import Track
from ...util.times import span_text
from .clock import REACH_S
from .gauge import RigidFit

WIDEST_ZONE_S = 14 * 3600
_ZONES_H = sorted({*np.arange(-14, 14.1, 0.5).tolist(), *(sign * each for sign in (1, -1) for each in (5.75, 12.75))})
_ALIKE = 0.9  # of the best zone's merit


def check_same_day(track: Track, times_s: NDArray) -> None:
    nearest_s = np.min(abs(track.times_s - np.clip(track.times_s, times_s[0], times_s[-1])))
    if nearest_s > WIDEST_ZONE_S:
        raise InputError(f"the track is from another day: {spans(track, times_s)}")


def check_zone(track: Track, route: Route, times_s: NDArray, rigid: RigidFit, given_h: float) -> None:
    """Raise if the track fits what was heard at ``times_s`` far better in another time zone.

    ``given_h`` is what has been taken off its times already.
    """

    def merit(zone_h: float) -> float:
        merits = [0.0]
        if np.isfinite(route.bearings_deg(times_s[:: -(-len(times_s) // 50)] + 3600 * zone_h)).any():
            for ahead_s in np.linspace(-REACH_S, REACH_S, 9) if not zone_h else [0]:
                bearings_deg = route.bearings_deg(times_s + 3600 * zone_h + ahead_s)
                merits.append(np.isfinite(bearings_deg).mean() * rigid.score(bearings_deg))
        return max(merits)

    merits = {zone_h: merit(zone_h) for zone_h in _ZONES_H}
    best = max(merits.values())
    if merits[0] < 0.6 * best:
        zone_h = min((each for each in merits if merits[each] > _ALIKE * best), key=lambda each: (each % 1, abs(each)))
        raise InputError(
            f"the track's times are {abs(zone_h):g} h {'ahead of' if zone_h > 0 else 'behind'} the recording's, as if "
            f"one were in another time zone: {spans(track, times_s)}. If so, give --time-zone={given_h + zone_h:+g}"
        )


def spans(track: Track, times_s: NDArray) -> str:
    tracked, heard = (span_text(each[0], each[-1]) for each in (track.times_s, times_s))
    return f"it runs from {tracked}, and the beacon was heard from {heard}"
