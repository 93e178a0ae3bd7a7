"""A calibration from what was heard and a GPS track."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from ...array import SPEED_OF_LIGHT_M_S, Array
from ...calibration import Calibration
from ...errors import InputError
from ...geo.heading import find_heading, oriented
from ...geo.routes import Route, Sights
from ...geo.tracks import Track
from ...radio_state import RadioState
from ...util.angles import wrap
from ...util.blas import one_thread
from . import sifting, zones
from .clock import REACH_S, USUAL_SIGMA_S, Clock, Matcher, few, roughly_ahead_s
from .gauge import RigidFit, directions, gauge
from .listening import SLOT_S, Heard
from .sifting import Fate

_POINT_DEG, _LONGEST_POINT_S = 1.0, 1.0
_FEWEST_POINTS = 24  # two for each stretch
_NARROWEST_DEG = 50  # of directions, for there to be a response to learn
_FAR_WAVELENGTHS = 10.0
_MISMATCH_DEG, _MISMATCH = 8.0, 0.4  # the usual point's error and misfit, beyond which the track is not the signal's
_LOST_HEADING_DEG = 5.0
_MOUNTED_DEG = 2.0  # the error of an array that has been pointed by a compass or by eye
_EXPLAINED = 0.85  # the track must leave at most this share of the misfit that a transmitter standing still would
_SURROUNDED_DEG = 270  # with less, a station that is misplaced looks like one that is turned
_LOPSIDED_DEG = 15.0  # an error of one cycle round the circle. Rods beside a rough array give up to half of this
_PASSED_DEG = 30  # a sector in which the laps are averaged
_MOST_DRAWN = 2000


@dataclass(frozen=True)
class Outing:
    """What the user knows of a walk or a drive.

    Attributes:
        fixed: the latitude and longitude of the station or, if the array was ``driven``, of the transmitter.
        heading_deg: the station's own.
        turning: which way the angles are to rise, if not as the array is drawn.
        zone_h: hours by which the track's times are ahead of the radio's.
        clock: what is known of the rest of the offset. Unless its sigma is zero, it is searched for.
        gps_sigma_m: in place of the errors that the track gives.
    """

    fixed: tuple[float, float]
    driven: bool = False
    heading_deg: float | None = None
    turning: str = ""
    zone_h: float = 0.0
    clock: Clock = Clock(0.0, USUAL_SIGMA_S)  # noqa: RUF009
    gps_sigma_m: float | None = None

    @property
    def zero_deg(self) -> float | None:
        """The bearing that angles must count from, if any: whoever uses them will give the heading of that."""
        return 0.0 if self.driven else self.heading_deg


class Survey:
    """Matches a track with what was heard. Raises `InputError` if they do not belong together.

    Attributes:
        clock: the offset that is used.
        fates: (N,) what became of each point.
    """

    def __init__(self, array: Array, heard: Heard, track: Track, outing: Outing) -> None:
        if (channels := heard.covariances.shape[1]) != array.channels:
            raise InputError(f"wrong channel count: the recording has {channels}, but the array has {array.channels}")
        self._array, self._outing, self._positions_wl = array, outing, array.in_wavelengths(heard.frequency_hz)
        wavelength_m = SPEED_OF_LIGHT_M_S / heard.frequency_hz
        self._far_field_m = max(2 * array.distances_m.max() ** 2 / wavelength_m, _FAR_WAVELENGTHS * wavelength_m)
        self._track = track = track._replace(times_s=track.times_s - 3600 * outing.zone_h)
        self.clock, times_s = outing.clock, heard.times_s + outing.clock.ahead_s
        zones.check_same_day(track, times_s)
        track = track.take(abs(track.times_s - times_s.mean()) < np.ptp(times_s) + zones.WIDEST_ZONE_S + REACH_S)
        if len(track.times_s) < 2:
            raise InputError(f"the track does not overlap the recording: {zones.spans(self._track, times_s)}")
        self._route = Route(track, outing.fixed, outing.driven, outing.gps_sigma_m)
        rate_deg_s = max(float(np.quantile(abs(self._route.rates_deg_s(track.times_s)), 0.75)), 1e-3)
        self._heard = heard.pooled(SLOT_S * int(np.clip(_POINT_DEG / rate_deg_s, SLOT_S, _LONGEST_POINT_S) / SLOT_S))
        self._vectors = directions(self._heard.covariances)
        self._moved_m = 0j  # how far the station seems to be from where it was said to be
        self._assumed = False  # whether the clock rests mostly on how the array was mounted
        with one_thread():
            self._match()

    def _match(self) -> None:
        times_s, prior_s, some = self._heard.times_s, self.clock.sigma_s, few(len(self._vectors))
        rigid = RigidFit(self._positions_wl, self._vectors[some])
        zones.check_zone(self._track, self._route, times_s[some] + self.clock.ahead_s, rigid, self._outing.zone_h)
        if prior_s:
            self.clock = Clock(roughly_ahead_s(self._route, times_s[some], rigid), prior_s)
        for _ in range(2):
            matcher = self._sift()
            self.clock = matcher.clock(self._route, prior_s) if prior_s else self.clock
            self._route = self._best_reading()
        if prior_s and self._outing.zero_deg is not None:
            self._sift()
            self._consult_mounting(self._outing.zero_deg)
        self._sift()
        tried = np.flatnonzero(np.isin(self.fates, (Fate.USED, Fate.BLOCKED)))
        tried = tried[few(len(tried))]
        rigid, sights = RigidFit(self._wired_wl, self._vectors[tried]), Sights(*(each[tried] for each in self._sights))
        if 1 - rigid.score(sights.bearings_deg) > _EXPLAINED * (1 - rigid.score(np.zeros(len(tried)))):
            raise self._mismatch()
        if not self._outing.driven and _covered_deg(sights.bearings_deg) >= _SURROUNDED_DEG:
            self._moved_m = _displacement(rigid, sights)

    def _best_reading(self) -> Route:
        """Judged on the ideal array. A learned one would take up whatever a reading gets wrong on every lap."""
        used = np.flatnonzero(self.fates == Fate.USED)
        used = used[few(len(used))]
        rigid, times_s = RigidFit(self._wired_wl, self._vectors[used]), self._heard.times_s[used] + self.clock.ahead_s
        return max(self._route.readings(), key=lambda each: rigid.score(each.bearings_deg(times_s)))

    def _sift(self) -> Matcher:
        """Decide each point's fate, by the clock as it is now. Stops say much about that, so the matcher has them."""
        self._sights = self._route.at(self._heard.times_s + self.clock.ahead_s)
        self.fates = sifting.by_track(self._sights, self._far_field_m, self._outing.driven)
        self._check_enough()
        placed = np.flatnonzero(self.fates != Fate.NO_FIX)
        sights, good = Sights(*(each[placed] for each in self._sights)), self.fates[placed] == Fate.USED
        blocked = shadowed = sifting.shadowed(sights, self._heard.covariances[placed], good)
        for _ in range(2):
            used = good & ~blocked if (good & ~blocked).any() else good
            gauged = gauge(self._positions_wl, self._vectors[placed], sights.bearings_deg, sights.sigmas_deg, used)
            blocked = shadowed | sifting.unfit(sights, gauged, used)
        self._wired_wl, errors_deg = gauged.positions_wl, abs(gauged.bearings_deg - sights.bearings_deg)[used]
        seeing = gauged.weights[used] > 0
        if np.median(gauged.misfits[good]) > _MISMATCH or blocked[good].mean() > 0.5 or not seeing.any():
            raise self._mismatch()
        if np.median((errors_deg - sights.sigmas_deg[used])[seeing]) > _MISMATCH_DEG:
            raise self._mismatch()
        self.fates[placed[good & blocked]] = Fate.BLOCKED
        self._check_enough()
        telling = ~blocked & (self.fates[placed] != Fate.TOO_NEAR)
        return Matcher(self._heard.times_s[placed], gauged._replace(weights=gauged.weights * telling))

    def _check_enough(self) -> None:
        used = self.fates == Fate.USED
        if (self.fates == Fate.NO_FIX).all():
            raise InputError(f"the track does not overlap the recording: {zones.spans(self._track, self._heard[0])}")
        if used.sum() < _FEWEST_POINTS:
            advice = " Go further out, or give --gps-error if the GPS is better than a phone's."
            raise InputError(
                f"too little is left to learn from. {self._tally()}{advice * (Fate.TOO_NEAR in self.fates)}"
            )
        if _covered_deg(self._sights.bearings_deg[used]) < _NARROWEST_DEG:
            advice = "Drive circles beside it, not round it" if self._outing.driven else "Check the station's position"
            raise InputError(f"the beacon was seen in under {_NARROWEST_DEG}° of the array's circle. {advice}")

    def _mismatch(self) -> InputError:
        return InputError(
            "the signal does not follow the track. Check the array, the position of the "
            f"{'beacon' if self._outing.driven else 'station'}, that the clocks agree to {REACH_S / 60:g} minutes and "
            "have one time zone, and that the beacon is the strongest signal in the --channel"
        )

    def _tally(self) -> str:
        counts = np.bincount(self.fates, minlength=len(Fate))
        dropped = ", ".join(f"{counts[fate]} {fate.label}" for fate in Fate if fate and counts[fate])
        return f"{counts[Fate.USED]} of {counts.sum()} points are used{f' ({dropped})' * bool(dropped)}."

    def _points(self) -> Calibration:
        """Labelled with their bearings."""
        used, sights = self.fates == Fate.USED, self._sights
        times_s, covariances, snapshots, frequency_hz, settings = self._heard.take(used)
        drawn = np.flatnonzero(self.fates != Fate.NO_FIX)
        drawn = drawn[:: -(-len(drawn) // _MOST_DRAWN)]
        return Calibration(
            self._array,
            frequency_hz,
            wrap(sights.bearings_deg[used], 0),
            covariances,
            snapshots,
            times_s,
            settings,
            phase_epoch=RadioState.of(settings).phase_epoch,
            label_sigma_deg=sights.sigmas_deg[used],
            stretch=sifting.stretches(times_s, sights.bearings_deg[used], self._route.wander_s),
            route=np.c_[sights.places_m[drawn].real, sights.places_m[drawn].imag, self.fates[drawn]],
        )

    def _rates_deg_s(self) -> NDArray:
        """An error in the clock turns each label by this much a second. Laps in opposite ways cancel."""
        return self._route.rates_deg_s(self._heard.times_s[self.fates == Fate.USED] + self.clock.ahead_s)

    def _consult_mounting(self, zero_deg: float) -> None:
        """The array was probably set up to point at ``zero_deg``. If it nearly seems to, the rest may be the clock."""
        apart_deg = float(wrap(zero_deg - find_heading(self._points(), self._outing.turning).heading_deg))
        (ahead_s, sigma_s, found), rate_deg_s = self.clock, float(self._rates_deg_s().mean())
        variance = _MOUNTED_DEG**2 + (rate_deg_s * sigma_s) ** 2
        if apart_deg**2 < 9 * variance:
            ahead_s += apart_deg * rate_deg_s * sigma_s**2 / variance
            self.clock = Clock(ahead_s, sigma_s * _MOUNTED_DEG / np.sqrt(variance), found)
            self._assumed = abs(rate_deg_s * sigma_s) > _MOUNTED_DEG

    def calibration(self) -> Calibration:
        """Its 0° is ahead of a vehicle, or at the station's heading, or else as the array is drawn."""
        points, zero_deg = self._points(), self._outing.zero_deg
        turning, _, drawn_deg = find_heading(points, self._outing.turning)
        rates_deg_s, passed = self._rates_deg_s(), points.angles_deg // _PASSED_DEG
        _, sectors, counts = np.unique(passed, return_inverse=True, return_counts=True)
        rates_deg_s = np.bincount(sectors, rates_deg_s) / counts
        turned_deg, bent_deg = abs(rates_deg_s.mean()) * self.clock.sigma_s, rates_deg_s.std() * self.clock.sigma_s
        sigma_deg = np.hypot(bent_deg, self._route.shared_sigma_deg(points.times_s + self.clock.ahead_s))
        if turned_deg > _LOST_HEADING_DEG:
            zero_deg, heading_deg = drawn_deg, np.nan
            said = f"the array's own 0°. Where that points is known only to ± {turned_deg:.0f}°, so true bearings need "
            said += "a heading for it in the station file."
        elif zero_deg is None:
            zero_deg, heading_deg, sigma_deg = drawn_deg, drawn_deg, np.hypot(sigma_deg, turned_deg)
            said = f"a heading of {drawn_deg:.1f}° ± {sigma_deg:.1f}°."
        else:
            heading_deg, sigma_deg = np.nan if self._outing.driven else zero_deg, np.hypot(sigma_deg, turned_deg)
            said = "the vehicle's nose." if self._outing.driven else f"the station's heading of {zero_deg:g}°."
            if self._assumed:
                said += " The array is taken to point there, which so steady a circle cannot check."
            elif abs(apart_deg := wrap(drawn_deg - zero_deg)) > 3 * _MOUNTED_DEG:
                said += f" That allows for the array as drawn, which points {apart_deg:+.0f}° clockwise from it."
        if (moved_deg := np.degrees(abs(self._moved_m) / np.median(abs(self._sights.places_m)))) > _LOPSIDED_DEG:
            sigma_deg = np.hypot(sigma_deg, moved_deg / np.sqrt(2))
            said += f" The station seems to be roughly {self._moved_m.real:.0f} m east and {self._moved_m.imag:.0f} m "
            said += "north of its given position, and sigma allows for that. Correct it, and run this again."
        notes = " ".join(filter(None, [self._tally(), self._clock_text(), f"Angles turn {turning}, from {said}"]))
        made = oriented(points, zero_deg, turning)
        return made.replace(heading_deg=heading_deg, heading_sigma_deg=min(sigma_deg, 180), notes=notes)

    def _clock_text(self) -> str:
        ahead_s, sigma_s, found = self.clock
        offset = f"{ahead_s:z.1f} ± {sigma_s:.1f} s"
        if found:
            return f"The track's clock is {offset} ahead of the radio's."
        return bool(sigma_s) * (
            f"The offset between the two clocks cannot be found, and is taken as {offset}: on so steady a circle it "
            "looks just like a turned array, which harms the heading. Go round once each way, or give --clock-offset."
        )


def _covered_deg(bearings_deg: NDArray) -> int:
    return 10 * len(np.unique(wrap(bearings_deg, 0) // 10))


def _displacement(rigid: RigidFit, sights: Sights) -> complex:
    """The place, in metres east + j north, from which the ideal array would fit a walk best."""

    def misfit(place_m: NDArray) -> float:
        return -rigid.score(sights.bearings_deg - np.degrees(np.angle(1 - complex(*place_m) / sights.places_m)))

    first = 0.05 * np.median(abs(sights.places_m)) * np.eye(3, 2)
    options = {"initial_simplex": first, "xatol": 0.5, "maxfev": 100}
    return complex(*minimize(misfit, first[-1], method="Nelder-Mead", options=options).x)
