"""A calibration: what the array received from a transmitter at known angles. It holds no fitted weights."""

from __future__ import annotations

import hashlib
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .array import Array, check_frequency
from .errors import InputError, number
from .learning.frequencies import middle_frequency
from .learning.measurements import Measurements, Realignment
from .radio_state import RadioState
from .util.angles import wrap
from .util.archives import add_rows, identity, read_arrays
from .util.files import PathLike, replacing

FORMAT = "gr-doa_ntk calibration"
VERSION = 2
MAX_POINTS = 20_000
_PER_POINT: tuple[str, ...] = ("frequency_hz", "angles_deg", "covariances", "snapshots", "times_s", "radio_settings")
_PER_POINT += ("receiver_gains", "label_sigma_deg", "stretch")
_OF_ALL: tuple[str, ...] = ("alignment_error", "turning", "verification", "realignment", "phase_epoch")
_OF_ALL += ("heading_deg", "heading_sigma_deg", "route", "notes", "matched_cables")
_OF_SURVEYS = ("label_sigma_deg", "stretch", *_OF_ALL[_OF_ALL.index("heading_deg") :])  # stored if known
_UNHASHED = ("times_s", "radio_settings", "turning", "phase_epoch", "route", "notes")
_SINCE_VERSION_2 = ("receiver_gains", "realignment", "phase_epoch")
_OPTIONAL = ("turning", "verification", *_SINCE_VERSION_2, *_OF_SURVEYS)
_MOST_REWRITTEN = 500  # points, for the sake of one more. A sweep every degree has fewer, and so stays version 1
_CHECKED_AT_ONCE = 256  # points, so that the working memory stays small
_UNKNOWN_PHASES = "the receivers' phases are unknown, for no reference ties them to the sweep's. Realign."
COUNTER_CLOCKWISE, CLOCKWISE = "counter-clockwise", "clockwise"


class Calibration:
    """N measurements of one array. Each argument up to the settings has a value for every point; scalars broadcast.

    Args:
        array: the elements as drawn.
        frequency_hz: radio frequency.
        angles_deg: (N,) where the transmitter was, in any order and in the convention that bearings should use.
        covariances: (N, M, M) with ``R[i, j] = mean(x_i * conj(x_j))``, or (N, M) single snapshots. Nothing ever
            changes them.
        snapshots: independent samples behind each covariance.
        times_s: Unix time of each capture, NaN if unknown.
        radio_settings: the radio's settings, as JSON text.
        alignment_error: variance that realignment has added to each element of the unit response.
        turning: which way the angles rise, seen from above: ``counter-clockwise``, ``clockwise``, or empty if unknown.
        verification: (V, 3) known angle, bearing error and unexplained share of power, for captures from elsewhere.
        receiver_gains: (N, M) the complex factor by which each receiver has changed since each point was measured.
        realignment: the three values of a `Realignment`, or none.
        phase_epoch: for a radio that cannot measure its phases, the `RadioState`'s that the calibration holds in.
        label_sigma_deg: (N,) the standard error of each angle; zero if unknown.
        stretch: (N,) for the points of a walk or a drive, a number from 1 that neighbours in time share, as they
            share their errors. Zero for a point that stands alone.
        heading_deg: the true bearing of 0°; NaN if unknown.
        heading_sigma_deg: an error that all the true bearings share. It is added to every bearing's sigma.
        route: (R, 3) metres east and north along a walk or a drive, and what became of each place: a `Fate`.
        notes: what was found on the way, for the report.
        matched_cables: whether the cables are known to be alike, so that a few points speak for every direction.
    """

    def __init__(
        self,
        array: Array,
        frequency_hz: ArrayLike,
        angles_deg: ArrayLike,
        covariances: ArrayLike,
        snapshots: ArrayLike,
        times_s: ArrayLike = np.nan,
        radio_settings: ArrayLike = "{}",
        alignment_error: float = 0.0,
        turning: str = "",
        verification: ArrayLike = (),
        receiver_gains: ArrayLike = 1.0,
        realignment: ArrayLike | None = None,
        phase_epoch: str = "",
        label_sigma_deg: ArrayLike = 0.0,
        stretch: ArrayLike = 0,
        heading_deg: float = np.nan,
        heading_sigma_deg: float = 0.0,
        route: ArrayLike = (),
        notes: str = "",
        matched_cables: bool = False,
    ) -> None:
        self.array = Array.parse(array)
        points = np.size(angles_deg)
        if not 1 <= points <= MAX_POINTS:
            raise InputError(f"a calibration holds 1 to {MAX_POINTS} points, not {points}")
        self.angles_deg = _per_point("angles_deg", angles_deg, float, points)
        self.frequency_hz = _per_point("frequency_hz", frequency_hz, float, points)
        self.snapshots = _per_point("snapshots", snapshots, float, points)
        self.times_s = _per_point("times_s", times_s, float, points)
        self.radio_settings = _per_point("radio_settings", radio_settings, str, points)
        self.receiver_gains = _per_point("receiver_gains", receiver_gains, complex, points, self.array.channels)
        self.alignment_error = number("alignment_error", alignment_error, 0, 1e3)
        self.turning, self.verification = check_turning(turning), np.array(verification, float).reshape(-1, 3)
        self.realignment, self.phase_epoch = _checked_realignment(realignment), str(phase_epoch)
        self.label_sigma_deg = _per_point("label_sigma_deg", label_sigma_deg, float, points)
        stretch = _per_point("stretch", stretch, float, points)
        known = heading_deg == heading_deg
        self.heading_deg = float(wrap(number("the heading", heading_deg, -720, 720), 0)) if known else np.nan
        self.heading_sigma_deg = number("the heading's sigma", heading_sigma_deg, 0, 180)
        self.route, self.notes = np.array(route, float).reshape(-1, 3), str(notes)
        self.matched_cables = bool(matched_cables)
        if known and not self.turning:
            raise InputError("a calibration with a heading must say which way its angles turn")
        if not (abs(self.route) < 1e8).all():
            raise InputError("each row of the route must be metres east, metres north and a code")
        if not ((self.verification >= [-720, -180, 0]) & (self.verification <= [720, 180, 1])).all():
            raise InputError("each row of the verification must be an angle, an error in degrees and a share")
        for extreme in (np.min, np.max):
            number("each calibration angle", extreme(self.angles_deg), -720, 720)
            number("snapshots", extreme(self.snapshots), 1, 1e15)
            number("each receiver's gain", extreme(abs(self.receiver_gains)), 1e-6, 1e6)
            self.array.in_wavelengths(check_frequency(extreme(self.frequency_hz)))
            number("each angle's sigma", extreme(self.label_sigma_deg), 0, 180)
            number("each stretch", extreme(stretch), 0, 1e9)
        self.stretch = stretch.astype(int)
        self.covariances = self._checked(np.array(covariances, dtype=complex))
        self._file: tuple[int, ...] | None = None  # the `identity` of the one that it was last saved to or read from

    def _checked(self, covariances: NDArray) -> NDArray:
        points, channels = len(self), self.array.channels
        if covariances.shape == (points, channels):
            covariances = covariances[:, :, None] * covariances[:, None].conj()
        if covariances.shape != (points, channels, channels):
            raise InputError(
                f"{points} angles on an array of {channels} channels need covariances of shape "
                f"{(points, channels, channels)}, not {covariances.shape}"
            )
        for first in range(0, points, _CHECKED_AT_ONCE):
            _check_points(self.angles_deg[first:], covariances[first : first + _CHECKED_AT_ONCE])
        covariances.flags.writeable = False
        return covariances

    def __len__(self) -> int:
        return len(self.angles_deg)

    def __repr__(self) -> str:
        return (
            f"<Calibration: {len(self)} points from {self.angles_deg.min():g}° to {self.angles_deg.max():g}°, "
            f"{self.array.channels} channels, {np.median(self.frequency_hz) / 1e6:g} MHz>"
        )

    def _fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in (*_PER_POINT, *_OF_ALL)}

    def _known_fields(self) -> dict[str, Any]:
        """Without those of walks and landmarks that say nothing."""
        known = {
            "label_sigma_deg": self.label_sigma_deg.any(),
            "stretch": self.stretch.any(),
            "heading_deg": not np.isnan(self.heading_deg),
            "heading_sigma_deg": self.heading_sigma_deg,
            "route": len(self.route),
            "notes": self.notes,
            "matched_cables": self.matched_cables,
        }
        return {name: value for name, value in self._fields().items() if known.get(name, True)}

    def replace(self, **fields: Any) -> Calibration:
        """This calibration with other values for some of its arguments."""
        if "receiver_gains" not in fields and (self.receiver_gains == 1).all():
            fields["receiver_gains"] = 1.0  # which suits any number of points
        return Calibration(self.array, **self._known_fields() | fields)

    @cached_property
    def measurements(self) -> Measurements:
        """What estimators learn from: the points as the receivers would measure them now."""
        covariances, gains = self.covariances, self.receiver_gains
        if (gains != 1).any():
            covariances = covariances * gains[:, :, None]
            covariances *= gains[:, None].conj()
        points = self.frequency_hz, self.angles_deg, covariances, self.snapshots
        errors = self.label_sigma_deg, self.stretch, self.heading_sigma_deg, self.matched_cables
        return Measurements(self.array, *points, self.alignment_error, self.verification, self.realignment, *errors)

    @property
    def usual_frequency_hz(self) -> float:
        """The one that it is used at unless another is asked for: the middle one of those swept."""
        return middle_frequency(self.measurements)

    @property
    def unchecked(self) -> bool:
        """Whether it was realigned on one angle, and no second has shown that the transmitter really stood there."""
        return bool(self.realignment and not self.realignment.checked)

    def swapped(self, settings: str) -> str:
        """See `RadioState.swapped`."""
        return RadioState.of(settings).swapped(RadioState.of(str(self.radio_settings[-1])))

    def doubt(self, settings: str) -> str:
        """Why it cannot be taken to hold for a radio with these settings, if there is a reason."""
        unknown = RadioState.of(settings).has_other_phases(self.phase_epoch)
        return self.swapped(settings) or _UNKNOWN_PHASES * unknown

    @cached_property
    def fingerprint(self) -> str:
        """Names this calibration in logs. Anything that changes a bearing, its sigma or its trust changes this."""
        digest = hashlib.sha256(
            self.array.positions_m.tobytes() + f"{self.turning} {self.phase_epoch}".encode(errors="replace")
        )
        for name, value in self._known_fields().items():
            if name not in _UNHASHED and value is not None:
                digest.update(np.ascontiguousarray(value).ravel().data)
        return f"cal-{digest.hexdigest()[:10]}"

    def select(self, points: Any) -> Calibration:
        """The calibration made of these points: indices, a slice or a mask."""
        chosen = {name: getattr(self, name)[points] for name in _PER_POINT}
        return self.replace(**chosen)

    def merged(self, other: Calibration) -> Calibration:
        """This calibration's points, then the other's. The receivers' phases must not have changed between them.

        If both have a heading, the array is taken not to have moved, and the other's angles count from this one's.
        """
        if other.array != self.array:
            raise InputError("the two calibrations are of different arrays")
        headed = other if np.isnan(self.heading_deg) else self
        if self.turning == other.turning and abs(turn_deg := wrap(other.heading_deg - self.heading_deg)) > 0:
            turn_deg = turn_deg if self.turning == CLOCKWISE else -turn_deg
            other = other.replace(angles_deg=wrap(other.angles_deg + turn_deg, 0))
        other = other.replace(stretch=np.where(other.stretch, other.stretch + self.stretch.max(), 0))
        joined = {name: np.concatenate([getattr(self, name), getattr(other, name)]) for name in _PER_POINT}
        if self.turning and other.turning not in ("", self.turning):
            raise InputError("the two calibrations' angles turn opposite ways")
        realignments = filter(None, (self.realignment, other.realignment))
        return self.replace(
            **joined,
            alignment_error=max(self.alignment_error, other.alignment_error),
            turning=self.turning or other.turning,
            verification=np.concatenate([self.verification, other.verification]),
            realignment=max(realignments, key=lambda each: (not each.checked, each.sigma_deg), default=None),
            heading_deg=headed.heading_deg,
            heading_sigma_deg=max(self.heading_sigma_deg, other.heading_sigma_deg),
            route=np.concatenate([self.route, other.route]),
            notes=f"{self.notes} {other.notes}".strip(),
        )

    def realigned(
        self, covariance: ArrayLike, angle_deg: float, snapshots: float | None = None, frequency_hz: float | None = None
    ) -> Calibration:
        """This calibration for the receivers as they are now, after a power cycle changed their phases.

        ``covariance`` is (M, M), from one transmitter at ``angle_deg``; ``snapshots`` defaults to the sweep's. One
        capture cannot check itself, so until `checked`, sigma allows for a transmitter that was placed by eye.
        ``frequency_hz`` is the capture's, and is needed if several were swept. The new phases apply to them all.
        """
        from .learning.realignment import BY_EYE_DEG, receiver_change

        change, error = receiver_change(self.measurements, covariance, angle_deg, snapshots, frequency_hz)
        unchecked = Realignment(angle_deg, BY_EYE_DEG, False)
        return self.replace(receiver_gains=self.receiver_gains * change, alignment_error=error, realignment=unchecked)

    def checked(
        self, covariance: ArrayLike, angle_deg: float, snapshots: float | None = None, frequency_hz: float | None = None
    ) -> Calibration:
        """This realigned calibration, confirmed on a second known angle. Raises `InputError` if that disagrees."""
        from .learning.checking import check_realignment

        verdict = check_realignment(self.measurements, covariance, angle_deg, snapshots, frequency_hz)
        if not verdict.passed or (self.unchecked and verdict.realignment is self.realignment):
            raise InputError(verdict.text)
        return self.replace(realignment=verdict.realignment)

    def save(self, path: PathLike, before: Calibration | None = None) -> None:
        """Write a versioned ``.npz`` without pickle to exactly ``path``, replacing any file there atomically.

        It has the lowest version that can hold it. If the file still holds a large calibration, ``before``, that this
        one only adds points to, just those are written.
        """
        fields = self._stored_fields()
        if not (before and self._added_to(path, before, fields)):
            with replacing(path) as file:
                np.savez(file, format=FORMAT, **fields)
        self._file = identity(path)

    def _stored_fields(self) -> dict[str, Any]:
        fields = self._known_fields() | {"realignment": np.array(self.realignment or (), float)}
        surveyed = fields.keys() & _OF_SURVEYS
        plain = not (self.realignment or self.phase_epoch or (self.receiver_gains != 1).any() or surveyed)
        fields = {name: value for name, value in fields.items() if not (plain and name in _SINCE_VERSION_2)}
        return {"version": 1 if plain else VERSION, "positions_m": self.array.positions_m, **fields}

    def _added_to(self, path: PathLike, before: Calibration, fields: dict[str, Any]) -> bool:
        if not (_MOST_REWRITTEN <= len(before) < len(self) and before._file and before._file == identity(path)):
            return False
        old, rows = (
            before._stored_fields(),
            {name: fields[name][len(before) :] for name in _PER_POINT if name in fields},
        )
        first = fields | {name: fields[name][: len(before)] for name in rows}
        if old.keys() != first.keys() or not all(_same(old[name], first[name]) for name in old):
            return False
        # Version 1's readers would miss the new points, so they must refuse the file.
        unsaid = {"version": VERSION, "receiver_gains": 1.0, "realignment": (), "phase_epoch": ""}
        return add_rows(path, rows, unsaid if fields["version"] == 1 else {})

    @classmethod
    def load(cls, path: PathLike | Calibration) -> Calibration:
        """Read a file. A Calibration passes through."""
        if isinstance(path, Calibration):
            return path
        file, stored = identity(path), read_arrays(path, "calibration")
        if str(stored.get("format")) != FORMAT:
            raise InputError(f"{path} is not a calibration: it is an archive from another program")
        try:
            for name in stored.keys() - {"covariances", "receiver_gains"}:
                if np.iscomplexobj(stored[name]):
                    raise InputError(f"its {name} is complex")
            if number("its version", stored["version"], 1) > VERSION:
                raise InputError(f"it has format version {stored['version']}: upgrade gr-doa_ntk to open it")
            optional = set(_OPTIONAL) - set(_SINCE_VERSION_2 if stored["version"] > 1 else ())
            fields = {name: stored[name] for name in (*_PER_POINT, *_OF_ALL) if name in stored or name not in optional}
            loaded = cls(Array(stored["positions_m"]), **fields)
        except KeyError as error:
            raise InputError(f"the calibration {path} is damaged: it has no {error}") from None
        except (TypeError, ValueError) as error:
            raise InputError(f"cannot use the calibration {path}: {error}") from None
        loaded._file = file
        return loaded


def check_turning(turning: object) -> str:
    if str(turning) not in ("", COUNTER_CLOCKWISE, CLOCKWISE):
        raise InputError(f"angles turn {COUNTER_CLOCKWISE} or {CLOCKWISE}, not {turning}")
    return str(turning)


def _same(first: ArrayLike, second: ArrayLike) -> bool:
    return np.array_equal(first, second, equal_nan=np.asarray(first).dtype.kind == "f")


def _per_point(name: str, values: ArrayLike, dtype: DTypeLike, *shape: int) -> NDArray:
    try:
        return np.broadcast_to(np.array(values, dtype=dtype), shape)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be one value, or one for each of the {shape[0]} points") from None


def _checked_realignment(values: ArrayLike | None) -> Realignment | None:
    if values is None or not np.size(values):
        return None
    if np.shape(values) != (3,):
        raise InputError("a realignment is an angle, its sigma, and whether it has been checked")
    angle_deg, sigma_deg, checked = np.asarray(values, float)
    return Realignment(
        number("the realignment's angle", angle_deg, -720, 720), number("its sigma", sigma_deg, 0, 180), bool(checked)
    )


def _check_points(angles_deg: NDArray, covariances: NDArray) -> None:
    def refuse(bad: NDArray, cause: str) -> None:
        if bad.any():
            raise InputError(f"the calibration point at {angles_deg[bad.argmax()]:g}° {cause}")

    refuse(~np.isfinite(covariances).all((1, 2)), "has NaN or infinite samples")
    size = abs(covariances).max((1, 2))
    refuse(size == 0, "has all-zero samples")
    refuse((size < 1e-60) | (size > 1e60), "has a power that no receiver gives")
    skew = abs(covariances - covariances.conj().swapaxes(1, 2)).max((1, 2))
    negative = (np.einsum("nmm->nm", covariances).real < 0).any(1)
    refuse((skew > 1e-3 * size) | negative, "is not a covariance: it must be Hermitian, with a positive diagonal")
