"""The antenna array as drawn, and its ideal response.

::

              90°  +y                 Azimuth counts counter-clockwise from +x.
               |                      A line array lies along x, channel 0 first,
    180° -- 0 1 2 3 4 5 -- 0°  +x     so broadside is 90°.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import InputError, number, whole
from .util.angles import unit_vectors

SPEED_OF_LIGHT_M_S = 299_792_458.0
MAX_CHANNELS = 32
MAX_APERTURE_WAVELENGTHS = 40.0
ARRAY_MODELS = ("full-wave", "ideal")  # of an array with no calibration; the first is the default
_LINE_WIDTH_WAVELENGTHS = 0.03  # any thinner, and a source and its mirror image look alike
_ROUNDING = 0.05  # of a radius: positions typed to the millimetre, on a circle of 20 mm
_SPEC_HELP = "write ula:COUNT:SPACING_M, uca:COUNT:RADIUS_M[:cw] or xy:X,Y:X,Y:... in metres, such as ula:6:0.0257"


def check_channels(channels: object) -> int:
    return whole("the number of channels", channels, 2, MAX_CHANNELS)


def check_frequency(frequency_hz: object) -> float:
    return number("the frequency in Hz", frequency_hz, 1e3, 1e12)


def check_array_model(model: object) -> str:
    if (plain := str(model).strip().lower().replace("_", "-").replace(" ", "-")) not in ARRAY_MODELS:
        raise InputError(f"the array's model is {' or '.join(ARRAY_MODELS)}, not {model!r}")
    return plain


def leaves_wiring_open(spec: object) -> bool:
    """Whether this is the text of a circle that does not say which way round it is numbered."""
    return isinstance(spec, str) and spec.strip().lower().startswith("uca") and spec.count(":") == 2


def check_wiring(spec: str | Array) -> str | Array:
    """The wrong way round mirrors every bearing, and no signal can show it. So without a sweep it has no default."""
    if leaves_wiring_open(spec):
        raise InputError(
            f"with matched cables, say which way the channels are numbered, seen from above: {spec}:cw for clockwise, "
            f"as on a stock KrakenSDR, or {spec}:ccw"
        )
    return spec


class Array:
    """Element positions in the horizontal plane: ``positions_m`` is (M, 2), a row a channel."""

    def __init__(self, positions_m: ArrayLike) -> None:
        try:
            positions = np.array(positions_m, dtype=float)
        except (TypeError, ValueError):
            raise InputError("element positions must be an (M, 2) table of numbers") from None
        if positions.ndim != 2 or positions.shape[1] != 2:
            raise InputError(f"element positions must have shape (M, 2), not {positions.shape}")
        check_channels(len(positions))
        if not (abs(positions) < 1e9).all():
            raise InputError("element positions contain NaN, infinity or something as large")
        self.positions_m = positions
        positions.flags.writeable = False
        same = np.argwhere(np.triu(self.distances_m == 0, 1))
        if len(same):
            raise InputError(f"elements {same[0, 0]} and {same[0, 1]} are at the same position")

    @classmethod
    def ula(cls, channels: int, spacing_m: float) -> Array:
        """A uniform line along x, centred on the origin."""
        steps = np.arange(check_channels(channels), dtype=float)
        return cls(np.outer(steps - steps.mean(), [number("the spacing in metres", spacing_m, 1e-6), 0]))

    @classmethod
    def uca(cls, channels: int, radius_m: float, clockwise: bool = False) -> Array:
        """A uniform circle, with channel 0 on +x and the rest counter-clockwise from above, or ``clockwise``."""
        angles_deg = np.linspace(0, -360 if clockwise else 360, check_channels(channels), endpoint=False)
        return cls(number("the radius in metres", radius_m, 1e-6) * unit_vectors(angles_deg))

    @classmethod
    def parse(cls, spec: str | Array) -> Array:
        """Read ``ula:6:0.0257``, ``uca:5:0.24``, ``uca:5:0.24:cw`` or ``xy:0,0:0.04,0``. An Array passes through."""
        if isinstance(spec, Array):
            return spec
        kind, *fields = (field.strip() for field in str(spec).lower().split(":"))
        try:
            if kind in ("ula", "uca") and len(fields) == 2:
                return getattr(cls, kind)(*fields)
            if kind == "uca" and fields[2:] in (["cw"], ["ccw"]):
                return cls.uca(fields[0], fields[1], fields[2] == "cw")  # type: ignore[arg-type]
            if kind == "xy":
                return cls([[number("a coordinate", text) for text in field.split(",")] for field in fields])
        except InputError as error:
            raise InputError(f"array {spec!r}: {error}; {_SPEC_HELP}") from None
        raise InputError(f"cannot read the array {spec!r}: {_SPEC_HELP}")

    @property
    def channels(self) -> int:
        return len(self.positions_m)

    @property
    def distances_m(self) -> NDArray:
        """Distance between each pair of elements, (M, M)."""
        return np.linalg.norm(self.positions_m[:, None] - self.positions_m, axis=2)

    @property
    def radius_m(self) -> float | None:
        """Of the circle that three or more elements are evenly spread on, in any order; None if there is none."""
        places = (self.positions_m - self.positions_m.mean(0)) @ [1, 1j]
        radius_m, angles = abs(places).mean(), np.sort(np.angle(places))
        even = radius_m * np.exp(1j * (angles[0] + np.linspace(0, 2 * np.pi, self.channels, endpoint=False)))
        apart_m = abs(places[:, None] - even).min(0).max()
        return float(radius_m) if self.channels > 2 and apart_m < _ROUNDING * radius_m else None

    def in_wavelengths(self, frequency_hz: float) -> NDArray:
        """Positions about the array's centre, in wavelengths, (M, 2)."""
        scale = check_frequency(frequency_hz) / SPEED_OF_LIGHT_M_S
        aperture = self.distances_m.max() * scale
        if not 0.01 <= aperture <= MAX_APERTURE_WAVELENGTHS:
            raise InputError(
                f"the array is {aperture:.3g} wavelengths across at {frequency_hz:g} Hz, outside the supported 0.01 to "
                f"{MAX_APERTURE_WAVELENGTHS:g}: positions are in metres and the frequency in Hz"
            )
        return (self.positions_m - self.positions_m.mean(0)) * scale

    def steering(self, angles_deg: ArrayLike, frequency_hz: float) -> NDArray:
        """Ideal response, with its phase centre at the array's centre, (..., M)."""
        return ideal_response(self.in_wavelengths(frequency_hz), angles_deg)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Array) and np.array_equal(self.positions_m, other.positions_m)

    def __hash__(self) -> int:
        return hash((self.positions_m + 0.0).tobytes())

    def __str__(self) -> str:
        """Text that `parse` reads back exactly."""
        return ":".join(["xy", *(f"{x!r},{y!r}" for x, y in self.positions_m.tolist())])

    def __repr__(self) -> str:
        return f"Array({self.positions_m.tolist()})"


def ideal_response(positions_wl: NDArray, angles_deg: ArrayLike) -> NDArray:
    """``exp(+j 2π (x cos θ + y sin θ))`` for positions (..., M, 2) in wavelengths, (..., angles, M)."""
    return np.exp(2j * np.pi * (unit_vectors(angles_deg) @ positions_wl.swapaxes(-1, -2)))


def line_axis_deg(positions_wl: NDArray) -> float | None:
    """Direction, from -90 to 90, of the line that the centred positions lie on; None if they lie on none."""
    along, across = np.linalg.svd(positions_wl)[2]
    width = min(_LINE_WIDTH_WAVELENGTHS, 0.1 * abs(positions_wl @ along).max())
    if abs(positions_wl @ across).max() > width:
        return None
    return round((float(np.degrees(np.arctan2(along[1], along[0]))) + 90) % 180 - 90, 6)
