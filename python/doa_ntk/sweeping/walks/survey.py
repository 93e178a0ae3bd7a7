"""A calibration from what was heard and a GPS track."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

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
        with one_thread():
            self._match(track)

    def _match(self, track: Track) -> None:
        times_s, prior_s, some = self._heard.times_s, self.clock.sigma_s, few(len(self._vectors))
        rigid = RigidFit(self._positions_wl, self._vectors[some])
        zones.check_zone(self._track, self._route, times_s[some] + self.clock.ahead_s, rigid, self._outing.zone_h)
        if prior_s:
            self.clock = Clock(roughly_ahead_s(self._route, times_s[some], rigid), prior_s)
        for _ in range(2 if prior_s else 1):
            matcher = self._sift()
            self.clock = matcher.clock(self._route, prior_s) if prior_s else self.clock
        self._route = self._best_reading()
        self._sift()
        bearings_deg = np.where(self.fates == Fate.USED, self._sights.bearings_deg, np.nan)[some]
        if rigid.score(bearings_deg) <= rigid.score(0 * bearings_deg):
            raise self._mismatch()

    def _best_reading(self) -> Route:
        """Judged on the ideal array. A learned one would take up whatever a reading gets wrong on every lap."""
        used = np.flatnonzero(self.fates == Fate.USED)
        used = used[few(len(used))]
        rigid, times_s = (
            RigidFit(self._positions_wl, self._vectors[used]),
            self._heard.times_s[used] + self.clock.ahead_s,
        )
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
        errors_deg = abs(gauged.bearings_deg - sights.bearings_deg)[used]
        seeing = gauged.weights[used] > 0
        if np.median(gauged.misfits[used]) > _MISMATCH or not seeing.any():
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
        if 10 * len(np.unique(wrap(self._sights.bearings_deg[used], 0) // 10)) < _NARROWEST_DEG:
            raise InputError(
                f"the beacon stayed within {_NARROWEST_DEG}° of one direction from the array. "
                + (
                    "Drive circles beside it, not round it"
                    if self._outing.driven
                    else "Is the station's position right?"
                )
            )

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

    def calibration(self) -> Calibration:
        used, sights = self.fates == Fate.USED, self._sights
        times_s, covariances, snapshots, frequency_hz, settings = self._heard.take(used)
        drawn = np.flatnonzero(self.fates != Fate.NO_FIX)
        drawn = drawn[:: -(-len(drawn) // _MOST_DRAWN)]
        points = Calibration(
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
        points, said = self._headed(points, times_s + self.clock.ahead_s)
        return points.replace(notes=" ".join([self._tally(), self._clock_text(), said]))

    def _clock_text(self) -> str:
        ahead_s, sigma_s, found = self.clock
        if found:
            return f"The track's clock is {ahead_s:.1f} ± {sigma_s:.1f} s ahead of the radio's."
        return bool(sigma_s) * (
            f"The offset between the two clocks cannot be found, and is taken as 0 ± {sigma_s:g} s: on so steady a "
            "circle it looks just like a turned array. That harms the heading, but not the angles. Going round once "
            "each way shows it, or give --clock-offset."
        )

    def _headed(self, points: Calibration, times_s: NDArray) -> tuple[Calibration, str]:
        """Relabel the points, and say where 0° is: ahead of a vehicle, at the station's heading, or as it is drawn."""
        turning, _, found_deg = find_heading(points, self._outing.turning)
        # An error in the clock turns every label by the mean rate. Laps in opposite ways cancel.
        sigma_deg = abs(float(self._route.rates_deg_s(times_s).mean())) * self.clock.sigma_s
        driven, shared_deg = self._outing.driven, self._route.shared_sigma_deg(times_s)
        own_deg, zero_deg = 0.0 if driven else self._outing.heading_deg, found_deg
        if own_deg is None:
            heading_deg, error_deg = found_deg, float(np.hypot(sigma_deg, shared_deg))
            said = f"a heading of {found_deg:.1f}° ± {error_deg:.1f}°."
        else:
            # The array was probably set up to point there, so its mounting and the track share any small difference.
            apart_deg, share = float(wrap(own_deg - found_deg)), _MOUNTED_DEG**2 / (_MOUNTED_DEG**2 + sigma_deg**2)
            said = "the vehicle's nose." if driven else f"the station's heading of {own_deg:g}°."
            if abs(apart_deg) > 3 * np.hypot(_MOUNTED_DEG, sigma_deg):
                share, said = 1.0, f"{said} The array as drawn points {wrap(-apart_deg):+.0f}° clockwise from that."
            elif sigma_deg > _LOST_HEADING_DEG:
                said += " The array is taken to point there, which this track cannot check."
            heading_deg, zero_deg = np.nan if driven else own_deg, found_deg + share * apart_deg
            error_deg = float(np.hypot(np.sqrt(share) * sigma_deg, shared_deg))
        if error_deg > np.hypot(_LOST_HEADING_DEG, shared_deg):
            said = f"the array's own 0°. Where that points is only known to ± {error_deg:.0f}°, so true bearings need "
            said += "a heading for it in the station file."
            heading_deg, zero_deg, error_deg = np.nan, found_deg, shared_deg
        made = oriented(points, zero_deg, turning).replace(heading_deg=heading_deg, heading_sigma_deg=error_deg)
        return made, f"Angles turn {turning}, from {said}"
