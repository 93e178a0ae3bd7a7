"""A calibration: what the array received from a transmitter at known angles. It holds no fitted weights."""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from .array import Array, check_frequency
from .errors import InputError, number
from .util.files import PathLike, expanded, replacing

FORMAT = "gr-doa_ntk calibration"
VERSION = 1
MAX_POINTS = 20_000
_MAX_BYTES = 512 * 2**20
_PER_POINT = ("frequency_hz", "angles_deg", "covariances", "snapshots", "times_s", "radio_settings")
_OPTIONAL = ("turning", "verification")
COUNTER_CLOCKWISE, CLOCKWISE = "counter-clockwise", "clockwise"


class Calibration:
    """N measurements of one array. Each argument but the array has a value for every point; scalars broadcast.

    Args:
        array: the elements as drawn.
        frequency_hz: radio frequency.
        angles_deg: (N,) where the transmitter was, in any order and in the convention that bearings should use.
        covariances: (N, M, M) with ``R[i, j] = mean(x_i * conj(x_j))``, or (N, M) single snapshots.
        snapshots: independent samples behind each covariance.
        times_s: Unix time of each capture, NaN if unknown.
        radio_settings: the radio's settings, as JSON text.
        alignment_error: variance that realignment has added to each element of the unit response.
        turning: which way the angles rise, seen from above: ``counter-clockwise``, ``clockwise``, or empty if unknown.
        verification: (V, 3) known angle, bearing error and unexplained share of power, for captures from elsewhere.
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
    ) -> None:
        self.array = Array.parse(array)
        points = np.size(angles_deg)
        if not 1 <= points <= MAX_POINTS:
            raise InputError(f"a calibration holds 1 to {MAX_POINTS} points, not {points}")
        self.angles_deg = _per_point("angles_deg", angles_deg, points, float)
        self.frequency_hz = _per_point("frequency_hz", frequency_hz, points, float)
        self.snapshots = _per_point("snapshots", snapshots, points, float)
        self.times_s = _per_point("times_s", times_s, points, float)
        self.radio_settings = _per_point("radio_settings", radio_settings, points, str)
        self.alignment_error = number("alignment_error", alignment_error, 0, 1e3)
        self.turning, self.verification = check_turning(turning), np.array(verification, float).reshape(-1, 3)
        if not ((self.verification >= [-720, -180, 0]) & (self.verification <= [720, 180, 1])).all():
            raise InputError("each row of the verification must be an angle, an error in degrees and a share")
        for extreme in (np.min, np.max):
            number("each calibration angle", extreme(self.angles_deg), -720, 720)
            number("snapshots", extreme(self.snapshots), 1, 1e15)
            self.array.in_wavelengths(check_frequency(extreme(self.frequency_hz)))
        self.covariances = self._checked(np.array(covariances, dtype=complex))

    def _checked(self, covariances: NDArray) -> NDArray:
        points, channels = len(self), self.array.channels
        if covariances.shape == (points, channels):
            covariances = covariances[:, :, None] * covariances[:, None].conj()
        if covariances.shape != (points, channels, channels):
            raise InputError(
                f"{points} angles on an array of {channels} channels need covariances of shape "
                f"{(points, channels, channels)}, not {covariances.shape}"
            )

        def refuse(bad: NDArray, cause: str) -> None:
            if bad.any():
                raise InputError(f"the calibration point at {self.angles_deg[bad.argmax()]:g}° {cause}")

        refuse(~np.isfinite(covariances).all((1, 2)), "has NaN or infinite samples")
        size = abs(covariances).max((1, 2))
        refuse(size == 0, "has all-zero samples")
        refuse((size < 1e-60) | (size > 1e60), "has a power that no receiver gives")
        skew = abs(covariances - covariances.conj().swapaxes(1, 2)).max((1, 2))
        negative = (np.einsum("nmm->nm", covariances).real < 0).any(1)
        refuse((skew > 1e-3 * size) | negative, "is not a covariance: it must be Hermitian, with a positive diagonal")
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
        return {name: getattr(self, name) for name in (*_PER_POINT, "alignment_error", *_OPTIONAL)}

    def replace(self, **fields: Any) -> Calibration:
        """This calibration with other values for some of its arguments."""
        return Calibration(self.array, **self._fields() | fields)

    @property
    def fingerprint(self) -> str:
        """Names this calibration in logs. Anything that changes its bearings changes this."""
        parts = (self.array.positions_m, self.angles_deg, self.frequency_hz, self.covariances, self.verification)
        return (
            "cal-" + hashlib.sha256(b"".join(part.tobytes() for part in parts) + self.turning.encode()).hexdigest()[:10]
        )

    def select(self, points: Any) -> Calibration:
        """The calibration made of these points: indices, a slice or a mask."""
        chosen = {name: getattr(self, name)[points] for name in _PER_POINT}
        return self.replace(**chosen)

    def merged(self, other: Calibration) -> Calibration:
        """This calibration's points, then the other's. The receivers' phases must not have changed between them."""
        if other.array != self.array:
            raise InputError("the two calibrations are of different arrays")
        joined = {name: np.concatenate([getattr(self, name), getattr(other, name)]) for name in _PER_POINT}
        if self.turning and other.turning not in ("", self.turning):
            raise InputError("the two calibrations' angles turn opposite ways")
        error = max(self.alignment_error, other.alignment_error)
        verification = np.concatenate([self.verification, other.verification])
        return self.replace(
            **joined, alignment_error=error, turning=self.turning or other.turning, verification=verification
        )

    def realigned(self, covariance: ArrayLike, angle_deg: float, snapshots: float | None = None) -> Calibration:
        """This calibration as the receivers would measure it now, after a power cycle changed their phases.

        ``covariance`` is (M, M), from one transmitter at ``angle_deg``; ``snapshots`` defaults to the sweep's. One
        capture cannot check itself, so estimate a second known angle with the result.
        """
        from .learning.realignment import receiver_change

        change, error = receiver_change(self, covariance, angle_deg, snapshots)
        changed = {"covariances": self.covariances * np.outer(change, change.conj()), "alignment_error": error}
        return self.replace(**changed)

    def save(self, path: PathLike) -> None:
        """Write a versioned ``.npz`` without pickle to exactly ``path``, replacing any file there atomically."""
        with replacing(path) as file:
            np.savez(file, format=FORMAT, version=VERSION, positions_m=self.array.positions_m, **self._fields())

    @classmethod
    def load(cls, path: PathLike | Calibration) -> Calibration:
        """Read a file. A Calibration passes through."""
        if isinstance(path, Calibration):
            return path
        stored = _read(expanded(path))
        if str(stored.get("format")) != FORMAT:
            raise InputError(f"{path} is not a calibration: it is an archive from another program")
        try:
            for name in stored.keys() - {"covariances"}:
                if np.iscomplexobj(stored[name]):
                    raise InputError(f"its {name} is complex")
            if number("its version", stored["version"], 1) > VERSION:
                raise InputError(f"it has format version {stored['version']}: upgrade gr-doa_ntk to open it")
            fields = {name: stored[name] for name in (*_PER_POINT, "alignment_error")}
            fields |= {name: stored[name] for name in _OPTIONAL if name in stored}
            return cls(Array(stored["positions_m"]), **fields)
        except KeyError as error:
            raise InputError(f"the calibration {path} is damaged: it has no {error}") from None
        except (TypeError, ValueError) as error:
            raise InputError(f"cannot use the calibration {path}: {error}") from None


def check_turning(turning: object) -> str:
    if str(turning) not in ("", COUNTER_CLOCKWISE, CLOCKWISE):
        raise InputError(f"angles turn {COUNTER_CLOCKWISE} or {CLOCKWISE}, not {turning}")
    return str(turning)


def _per_point(name: str, values: ArrayLike, points: int, dtype: DTypeLike) -> NDArray:
    try:
        return np.broadcast_to(np.array(values, dtype=dtype), (points,))
    except (TypeError, ValueError):
        raise InputError(f"{name} must be one value, or one for each of the {points} points") from None


def _read(path: Path) -> dict[str, Any]:
    """Every array in an ``.npz`` file."""
    if not path.is_file():
        raise InputError(f"calibration file not found: {path}")
    with path.open("rb") as file:
        start = file.read(2)
        if start != b"PK":
            raise InputError(f"{path} is not a calibration: it is {'not an .npz archive' if start else 'empty'}")
        file.seek(0)
        try:
            with np.load(file, allow_pickle=False) as archive:
                if sum(member.file_size for member in archive.zip.infolist()) <= _MAX_BYTES:
                    return dict(archive) if "format" in archive else {}
        except Exception as error:  # zipfile, zlib and NumPy let many kinds through from a damaged file
            raise InputError(f"the calibration {path} is truncated or damaged ({error})") from None
    raise InputError(f"{path} is too large for a calibration: it unpacks to over {_MAX_BYTES >> 20} MiB")
