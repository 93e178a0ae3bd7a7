"""From a GPS track to the direction that the array should have seen at each moment, and how far to believe that."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.signal import fftconvolve

from ..errors import InputError
from ..util.angles import wrap
from .earth import bearing_and_range
from .tracks import Track

GPS_SIGMA_M = 3.0  # of a phone in the open, each way
_STEP_S = 0.25
_GAP_S, _LONGEST_GAP_S, _LONGEST_DRIVEN_GAP_S = 10.0, 60.0, 6.0  # between fixes; a car goes round in half a minute
_FARTHEST_M = 200e3  # beyond any radio horizon
_CORNER_SIGMAS = 2.0  # smoothing that moves a walker further than this has cut a corner
_WIDTHS_S = (1.0, 2.0, 4.0, 8.0, 16.0, 32.0)
# Velocity is smoothed for long enough that a phone's wandering is about a third of the speed that counts as stopped.
_WALKED_S, _DRIVEN_S = 5.0, 1.5
_WALKING_M_S, _DRIVING_M_S = 0.5, 1.5
_WANDER_S = 30.0  # over which a receiver's error changes
_OTHER_COURSE_DEG = 20.0  # a logged course that is often further from the path's is a compass's, or a blank
_DOPPLER_M_S = 0.2  # the error of the velocity that a receiver itself gives


class Sights(NamedTuple):
    """At N times. Directions are NaN where the track has no fix."""

    bearings_deg: NDArray  # unwrapped and clockwise: from north on a walk, and from the vehicle's nose on a drive
    sigmas_deg: NDArray
    places_m: NDArray  # east + j north, of the end that moves from the end that is fixed
    moving: NDArray


class Route:
    """A track around the ``fixed`` latitude and longitude: the station's, or if it is ``driven`` the transmitter's.

    ``sigma_m`` takes the place of the errors that the track gives.
    """

    def __init__(self, track: Track, fixed: tuple[float, float], driven: bool, sigma_m: float | None = None) -> None:
        self.driven, fixes_s = driven, track.times_s
        bearings_deg, ranges_m = bearing_and_range(fixed, (track.latitudes_deg, track.longitudes_deg))
        if np.median(ranges_m) > _FARTHEST_M:
            raise InputError(
                f"the track is {np.median(ranges_m) / 1e3:,.0f} km from the {'beacon' if driven else 'station'}, at "
                f"{fixed[0]:g}, {fixed[1]:g}. Latitude comes first, and south and west are negative"
            )
        self._interval_s = float(np.median(np.diff(fixes_s)))
        longest_s = _LONGEST_DRIVEN_GAP_S if driven else np.clip(3 * self._interval_s, _GAP_S, _LONGEST_GAP_S)
        if self._interval_s > longest_s:
            raise InputError(f"the track has a fix only every {self._interval_s:.0f} s: log one every second")
        self._times_s = times_s = np.arange(fixes_s[0], fixes_s[-1], _STEP_S)
        self._known = np.diff(fixes_s)[np.searchsorted(fixes_s, times_s, "right") - 1] <= longest_s
        sigmas_m = np.where(track.sigmas_m > 0, track.sigmas_m, GPS_SIGMA_M) if sigma_m is None else sigma_m
        self._sigmas_m = np.interp(times_s, fixes_s, np.broadcast_to(sigmas_m, fixes_s.shape))
        self._places_m = np.interp(times_s, fixes_s, ranges_m * 1j * np.exp(-1j * np.radians(bearings_deg)))
        width_s = max(_DRIVEN_S if driven else _WALKED_S, self._interval_s)
        self._velocities = _local_line(self._places_m, self._known / self._sigmas_m**2, width_s)[1]
        self._moving = abs(self._velocities) > (_DRIVING_M_S if driven else _WALKING_M_S)
        # White noise of this density, through a Gaussian window, is what a wandering position does to velocity.
        self._velocity_sigmas = self._sigmas_m * np.sqrt(2 / _WANDER_S / (2 * np.sqrt(np.pi) * width_s))
        given, self._courses_deg = np.isfinite(track.courses_deg), None
        if driven and given.mean() > 0.5:
            courses_deg = np.interp(times_s, fixes_s[given], np.unwrap(track.courses_deg[given], period=360))
            apart_deg = abs(wrap(courses_deg - _compass(self._velocities)))
            if np.sum(apart_deg[self._moving] < _OTHER_COURSE_DEG) > 0.75 * self._moving.sum():
                self._courses_deg = courses_deg
        self._aim(_WIDTHS_S[0])

    def _aim(self, width_s: float) -> None:
        courses_deg = self._courses_deg
        sigmas = self._sigmas_m / np.maximum(abs(self._places_m), self._sigmas_m)
        raw_deg, weights = _compass(self._places_m), self._known / sigmas**2
        self._bearings_deg = _local_line(raw_deg, weights, width_s)[0]
        if self.driven:
            spread = self._velocity_sigmas if courses_deg is None else _DOPPLER_M_S
            sigmas = np.hypot(sigmas, spread / np.maximum(abs(self._velocities), spread))
            courses_deg = _compass(self._velocities) if courses_deg is None else courses_deg
            self._bearings_deg = _local_line(raw_deg, weights, _DRIVEN_S)[0] + 180
            self._bearings_deg -= self._along_the_path(courses_deg, self._known / sigmas**2, width_s)
        self._sigmas_deg = np.degrees(sigmas)

    def _along_the_path(self, courses_deg: NDArray, weights: NDArray, width_s: float) -> NDArray:
        """Smoothed over distance and not time, since a driver holds the wheel more steadily than the speed."""
        if not (rolling := self._moving & self._known).any():
            return courses_deg
        paces = abs(self._velocities) / np.median(abs(self._velocities[rolling]))
        steps = np.cumsum(np.clip(paces * (paces > 0.1), 1e-6, 10))
        even = np.arange(steps[0], steps[-1] + 1)
        courses_deg = np.interp(even, steps[rolling], np.unwrap(courses_deg[rolling], period=360))
        return np.interp(steps, even, _local_line(courses_deg, np.interp(even, steps, weights * rolling), width_s)[0])

    def readings(self) -> Iterator[Route]:
        """The same track smoothed less and more. Only a radio can choose. A receiver's own courses need no more."""
        for width_s in _WIDTHS_S if self._courses_deg is None else _WIDTHS_S[:1]:
            (other := copy(self))._aim(width_s)
            strayed = abs(other._bearings_deg - self._bearings_deg) > _CORNER_SIGMAS * self._sigmas_deg
            if width_s == _WIDTHS_S[0] or self.driven or np.mean(strayed & self._known) < 0.005:
                yield other

    @property
    def wander_s(self) -> float:
        """For about how long the error of a direction lasts."""
        return 4 * max(_DRIVEN_S, self._interval_s) if self.driven else _WANDER_S

    def bearings_deg(self, times_s: NDArray) -> NDArray:
        """Those of `at`, alone."""
        steps = (times_s - self._times_s[0]) / _STEP_S
        before = np.clip(steps, 0, max(len(self._times_s) - 2, 0)).astype(int)
        first, second = self._bearings_deg[before], self._bearings_deg[(before + 1) % len(self._times_s)]
        known = self._known[before] & (abs(steps - before - 0.5) <= 0.5)
        return np.where(known, first + (steps - before) * (second - first), np.nan)

    def at(self, times_s: NDArray) -> Sights:
        nearest = np.clip(np.round((times_s - self._times_s[0]) / _STEP_S), 0, len(self._times_s) - 1).astype(int)
        others = (each[nearest] for each in (self._sigmas_deg, self._places_m, self._moving))
        return Sights(self.bearings_deg(times_s), *others)

    def rates_deg_s(self, times_s: NDArray) -> NDArray:
        """How fast the direction turns; zero where that is unknown."""
        return np.nan_to_num(wrap(self.bearings_deg(times_s + 1) - self.bearings_deg(times_s - 1)) / 2)

    def shared_sigma_deg(self, times_s: NDArray) -> float:
        """What the error in the fixed end's own position does to a typical bearing. No number of laps reduces it."""
        ranges_m = abs(self.at(times_s).places_m)
        return float(np.degrees(np.median(self._sigmas_m) / np.median(ranges_m) / np.sqrt(2)))


def _compass(east_north: NDArray) -> NDArray:
    return 90 - np.degrees(np.unwrap(np.angle(east_north)))


def _local_line(values: NDArray, weights: NDArray, width_s: float) -> tuple[NDArray, NDArray]:
    """The value and slope of a line that is fitted around each step, through a Gaussian window."""
    lags_s = np.arange(-(reach := int(4 * width_s / _STEP_S)), reach + 1) * _STEP_S
    window, weights = np.exp(-0.5 * (lags_s / width_s) ** 2), weights / (weights.max() or 1) + 1e-5

    def moment(series: NDArray, power: int) -> NDArray:
        return fftconvolve(series, window * (-lags_s) ** power, "same")

    count, first, second = (moment(weights, power) for power in range(3))
    total, leaning = (moment(weights * values, power) for power in range(2))
    slopes = (count * leaning - first * total) / np.maximum(count * second - first**2, 1e-15)
    return (total - slopes * first) / count, slopes
