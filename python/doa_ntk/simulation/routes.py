"""Something that moves in a scene: a beacon that is carried along a track, or an array that is driven along one."""

from datetime import UTC, datetime

import numpy as np
from gpxpy.gpx import GPX, GPXTrack, GPXTrackPoint, GPXTrackSegment
from numpy.typing import ArrayLike, NDArray
from scipy.interpolate import CubicSpline
from scipy.signal import lfilter

from ..geo.compass import clockwise
from ..geo.earth import bearing_and_range, destination
from ..geo.tracks import Track

_STEP_S = 0.1
_WANDER_S, _JITTER = 30.0, 0.3  # a receiver's error lasts this long, but for this share that is new in each fix
_PACE, _PACE_S = 0.1, 15.0  # a person's speed and a driver's steering vary by this share, over this time
_DOPPLER_M_S, _DOPPLER_STEPS = 0.15, 2.0
_SPEEDING_S = 4.0


class Motion:
    """A ``track`` that is taken as the truth, around the ``fixed`` latitude and longitude. Time counts from its start.

    The array's 0° has the true bearing ``heading_deg``; or if it is ``driven``, is so far right of the vehicle's nose.
    """

    def __init__(self, track: Track, fixed: tuple[float, float], driven: bool, heading_deg: float = 0.0) -> None:
        self.start_s, self.duration_s = float(track.times_s[0]), float(np.ptp(track.times_s))
        self._path = path = _path(track, fixed)
        self._times_s = np.linspace(0, self.duration_s, min(int(self.duration_s / _STEP_S), 10**6) + 2)
        places, velocities = path(self._times_s), path(self._times_s, 1)
        rolling = abs(velocities) >= min(0.5, abs(velocities).max())  # a vehicle that stands still keeps its course
        courses_deg = np.interp(self._times_s, self._times_s[rolling], _unwrapped(velocities[rolling]))
        self.driven, self._yaws_deg = driven, clockwise(courses_deg * driven + heading_deg)
        self._angles_deg = clockwise(_unwrapped(places) + 180 * driven) - self._yaws_deg
        self._gains = np.median(abs(places)) / np.maximum(abs(places), 1)

    def angles_deg(self, times_s: ArrayLike) -> NDArray:
        """Of the transmitter, as the array sees it."""
        return np.interp(np.asarray(times_s, float), self._times_s, self._angles_deg)

    def poses(self, times_s: ArrayLike) -> tuple[NDArray, NDArray]:
        """The place of what moves as x + jy, with x to the north, and how far the array has turned from there."""
        times_s = np.clip(np.asarray(times_s, float), 0, self.duration_s)
        return self._path(times_s).conj(), np.interp(times_s, self._times_s, self._yaws_deg)

    def gains(self, times_s: ArrayLike) -> NDArray:
        """The signal's amplitude, over that at the usual range."""
        return np.interp(np.asarray(times_s, float), self._times_s, self._gains)


def _path(track: Track, origin: tuple[float, float]) -> CubicSpline:
    """Metres north + j east, by the time since its start."""
    bearings_deg, ranges_m = bearing_and_range(origin, (track.latitudes_deg, track.longitudes_deg))
    return CubicSpline(track.times_s - track.times_s[0], ranges_m * np.exp(1j * np.radians(bearings_deg)))


def _unwrapped(places: NDArray) -> NDArray:
    return np.degrees(np.unwrap(np.angle(places)))


def _wandering(count: int, steps: float, rng: np.random.Generator) -> NDArray:
    """Complex Gauss-Markov noise with a variance of 1 each way, which lasts for so many steps."""
    kept, noise = np.exp(-1 / steps), rng.standard_normal((count + 1, 2)).view(complex)[:, 0]
    return lfilter([np.sqrt(1 - kept**2)], [1, -kept], noise[1:], zi=kept * noise[:1])[0]


def laps(
    centre: tuple[float, float],
    radius_m: float,
    turns: ArrayLike,
    speed_m_s: float,
    start_s: float,
    seed: int | None,
    driven: bool = False,
) -> Track:
    """A fix a second round a circle. Each of ``turns`` is so many laps clockwise, or if negative the other way.

    With a ``seed`` each starts and ends at rest, and the pace and the radius vary. Without, it is perfectly steady.
    A walker turns back on the same circle. What is ``driven`` changes lock instead, and makes a figure of eight.
    """
    rng, around = np.random.default_rng(seed), [np.zeros(1)]
    for each in np.atleast_1d(turns):
        times_s = np.arange(abs(each) * 2 * np.pi * radius_m / speed_m_s + _SPEEDING_S * (seed is not None))
        paces = np.ones(len(times_s))
        if seed is not None:
            paces += _PACE * _wandering(len(times_s), _PACE_S, rng).real
            paces *= np.minimum(np.minimum(times_s, times_s[::-1]) / _SPEEDING_S, 1)
        around.append(around[-1][-1] + 360 * (abs(each) if driven else each) * np.cumsum(paces) / paces.sum())
    bearings_deg = np.concatenate(around)
    bulges = np.sin(np.outer(np.radians(bearings_deg), [0.6, 1.3, 2.2]) + rng.uniform(0, 7, 3)) @ [0.6, 0.3, 0.1]
    path = radius_m * (1 + _PACE * bulges * (seed is not None)) * np.exp(1j * np.radians(bearings_deg))
    changes = np.diff(np.sign(turns), prepend=1) != 0
    for at in np.cumsum([len(each) for each in around[:-1]])[changes & driven]:
        tangent = path[at + 2] - path[at - 1]
        path[at:] = path[at - 1] + (path[at:] - path[at - 1]).conj() * tangent / tangent.conj()
    places = destination(centre, np.degrees(np.angle(path)), abs(path))
    unknown = np.full(len(bearings_deg), np.nan)
    return Track(start_s + np.arange(len(bearings_deg)), *places, unknown, unknown)


def as_logged(truth: Track, sigma_m: float, ahead_s: float, seed: int, courses: bool = False) -> Track:
    """What a phone makes of a track: ``sigma_m`` of error each way, on a clock that is ``ahead_s`` ahead.

    Its ``courses`` come from the satellites' Doppler shifts, and so have errors of their own.
    """
    rng, count = np.random.default_rng([seed, 5]), len(truth.times_s)
    slow = _wandering(count, _WANDER_S / np.median(np.diff(truth.times_s)), rng)
    errors_m = sigma_m * (np.sqrt(1 - _JITTER**2) * slow + _JITTER * _wandering(count, 1e-3, rng))
    latitudes, longitudes = destination(truth[1:3], np.degrees(np.angle(errors_m)), abs(errors_m))
    if courses:
        velocities = _path(truth, (truth.latitudes_deg[0], truth.longitudes_deg[0]))(
            truth.times_s - truth.times_s[0], 1
        )
        velocities += _DOPPLER_M_S * _wandering(count, _DOPPLER_STEPS, rng)
        truth = truth._replace(courses_deg=np.degrees(np.angle(velocities)) % 360)
    return truth._replace(times_s=truth.times_s + ahead_s, latitudes_deg=latitudes, longitudes_deg=longitudes)


def as_gpx(track: Track) -> str:
    points = [
        GPXTrackPoint(round(latitude, 8), round(longitude, 8), time=datetime.fromtimestamp(time_s, UTC))
        for time_s, latitude, longitude in np.transpose(track[:3]).tolist()
    ]
    for point, course_deg in zip(points, track.courses_deg.round(1).tolist(), strict=True):
        point.course = None if np.isnan(course_deg) else course_deg
    gpx = GPX()
    gpx.tracks.append(GPXTrack())
    gpx.tracks[0].segments.append(GPXTrackSegment(points))
    return gpx.to_xml("1.1" if np.isnan(track.courses_deg).all() else "1.0")
