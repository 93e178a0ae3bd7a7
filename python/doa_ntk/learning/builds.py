"""Arrays that a workshop might have built from one drawing: what is known of an array before anyone measures it.

Each is a set of vertical wires, coupled by the mutual impedance of half-wave dipoles side by side. The load voltages
are ``Z_L (Z + Z_L)⁻¹ a`` for the ideal response ``a`` of all the wires, which include a mast and stray metal.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import sici

from ..array import ideal_response, line_axis_deg
from ..util.angles import unit_vectors

_RADIATION_OHM = 73.1
_LOADS_OHM = (50.0, 100.0)  # a monopole has half a dipole's impedances, so 50 Ω loads it twice as much
# Standard deviations. A wire that is 2% too long gains 20 Ω of reactance.
_TUNING_OHM, _LENGTH_OHM, _LOAD = 25.0, 20.0, 0.1
_POSITION_WL, _SIZE = 0.01, 0.015
_CABLE_DEG, _RECEIVER_DB = 5.0, 0.7  # 5° is 6 mm of coaxial cable at 434 MHz
_PATTERN, _PATTERN_ORDERS = 0.06, 3  # of each element's own pattern, which feed lines and ground planes bend
_OFF_RESONANCE, _DETUNED_OHM = 0.35, 200.0  # the share of arrays whose elements hardly couple, and their reactance
_STRAYS, _STRAY_RANGE_WL, _STRAY_OHM = (
    3,
    (0.3, 1.2),
    (-30.0, 270.0),
)  # the first is the mast; each is there half the time
_CLEARANCE_WL = 0.1
_ABSENT_OHM = 1e9


def mutual_impedance(distances_wl: NDArray) -> NDArray:
    """In ohms, of two parallel half-wave dipoles side by side, by the induced-EMF method."""
    reach = np.hypot(distances_wl, 0.5)
    sines, cosines = sici(2 * np.pi * np.array([distances_wl, reach + 0.5, distances_wl**2 / (reach + 0.5)]))
    return 30 * np.tensordot([2, -1, -1], cosines - 1j * sines, 1)


def sample_angles(positions_wl: NDArray) -> NDArray:
    """Equal steps round the circle, enough to fix the response of these elements and the metal near them."""
    radians = 2 * np.pi * (np.linalg.norm(positions_wl, axis=1).max() + _STRAY_RANGE_WL[1])
    return np.linspace(0, 360, 2 * int(1.1 * radians + 6) + 1, endpoint=False)


def interpolate(samples: NDArray, angles_deg: NDArray) -> NDArray:
    """Responses (..., T, M) at any angles, from those (..., G, M) at `sample_angles`."""
    size = samples.shape[-2]
    offsets = np.asarray(angles_deg, float)[:, None] / 360 - np.arange(size) / size
    offsets -= np.round(offsets)
    return (np.sinc(size * offsets) / np.sinc(offsets)).astype(samples.dtype) @ samples


def plausible_builds(positions_wl: NDArray, count: int) -> NDArray:
    """The responses (count, G, M) at `sample_angles`, behind matched cables, in the phase of the ideal one."""
    rng, channels, angles_deg = np.random.default_rng(0), len(positions_wl), sample_angles(positions_wl)
    shape = (count, channels)
    elements = positions_wl * rng.normal(1, _SIZE, (count, 1, 1)) + rng.normal(0, _POSITION_WL, (*shape, 2))
    strays, stray_ohm = _strays(positions_wl, count, rng)
    wires = np.concatenate([elements, strays], 1)
    detuned = rng.random((count, 1)) < _OFF_RESONANCE
    reactance = rng.normal(0, np.where(detuned, _DETUNED_OHM, _TUNING_OHM)) + rng.normal(0, _LENGTH_OHM, shape)
    loads = rng.choice(_LOADS_OHM, (count, 1)) * np.exp(_LOAD * _complex_normal(rng, shape))
    impedance = mutual_impedance(np.linalg.norm(wires[:, :, None] - wires[:, None], axis=3) + 1e-6)
    own = np.arange(wires.shape[1])
    impedance[:, own, own] = _RADIATION_OHM + np.concatenate([loads + 1j * reactance, stray_ohm], 1)
    responses = ideal_response(wires, angles_deg) @ np.linalg.inv(impedance)[:, :, :channels] * loads[:, None]

    orders = np.arange(-_PATTERN_ORDERS, _PATTERN_ORDERS + 1)
    harmonics = np.exp(1j * np.outer(np.radians(angles_deg), orders)) / np.sqrt(2 * len(orders))
    responses *= 1 + _PATTERN * harmonics @ _complex_normal(rng, (count, len(orders), channels))
    gains = 10 ** (rng.normal(0, _RECEIVER_DB, shape) / 20) * np.exp(1j * np.radians(rng.normal(0, _CABLE_DEG, shape)))
    responses *= gains[:, None]
    turns = np.angle((responses * ideal_response(positions_wl, angles_deg).conj()).mean((1, 2), keepdims=True))
    return responses * np.exp(-1j * turns) / np.sqrt((abs(responses) ** 2).mean((1, 2), keepdims=True))


def _complex_normal(rng: np.random.Generator, shape: tuple[int, ...]) -> NDArray:
    return rng.standard_normal((*shape, 2)).view(complex)[..., 0]


def _strays(positions_wl: NDArray, count: int, rng: np.random.Generator) -> tuple[NDArray, NDArray]:
    """Where each build's other metal is, and the impedance that it adds to a dipole's. A mast is amid a circle."""
    shape = (count, _STRAYS)
    places = positions_wl[rng.integers(len(positions_wl), size=shape)]
    places += rng.uniform(*_STRAY_RANGE_WL, (*shape, 1)) * unit_vectors(rng.uniform(0, 360, shape))
    if line_axis_deg(positions_wl) is None:
        places[:, 0] = rng.normal(0, _POSITION_WL, (count, 2))
    clear = np.linalg.norm(places[:, :, None] - positions_wl, axis=3).min(2) > _CLEARANCE_WL
    return places, np.where(clear & (rng.random(shape) < 0.5), 1j * rng.uniform(*_STRAY_OHM, shape), _ABSENT_OHM)
