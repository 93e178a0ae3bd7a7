"""What a real site adds to free space: clutter around each source, and noise from all around."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..array import SPEED_OF_LIGHT_M_S
from .fullwave import FullWaveArray

RAYS = 12
_CLUTTER_ELEVATIONS_DEG = (-10.0, 0.0, 10.0, 20.0)
_AMBIENT_ELEVATIONS_DEG = (0.0, 10.0, 20.0, 30.0, 45.0)
_TURNS_A_DEGREE = 0.2  # of an echo's phase against the direct path's, as the source moves
_DRIFT_HZ = 0.2  # and as things in the scene do


def _rays(antennas: FullWaveArray, azimuths_deg: NDArray) -> NDArray:
    """The responses (..., RAYS, M) to echoes from these azimuths (..., RAYS), with a total power of 1."""
    parts = zip(np.split(azimuths_deg, len(_CLUTTER_ELEVATIONS_DEG), -1), _CLUTTER_ELEVATIONS_DEG, strict=True)
    return np.concatenate([antennas.response(part, 0, up_deg) for part, up_deg in parts], -2) / np.sqrt(RAYS)


def random_clutter(antennas: FullWaveArray, shape: tuple[int, ...], rng: np.random.Generator) -> NDArray:
    """Unit clutter (*shape, M), each from scatterers of its own."""
    amplitudes = rng.standard_normal((*shape, RAYS, 2)).view(complex) * 0.5**0.5
    return (amplitudes * _rays(antennas, rng.uniform(0, 360, (*shape, RAYS)))).sum(-2)


def standing_clutter(antennas: FullWaveArray, angles_deg: ArrayLike, times_s: ArrayLike) -> NDArray:
    """Unit clutter (..., M) from scatterers that the antennas' seed places, for a source that may move."""
    azimuths, starts, by_angle, by_time = np.random.default_rng([antennas.seed, 4]).uniform(-1, 1, (4, RAYS))
    turns = np.multiply.outer(angles_deg, np.round(360 * _TURNS_A_DEGREE * by_angle) / 360)
    turns = turns + np.multiply.outer(times_s, _DRIFT_HZ * by_time) + starts
    return np.exp(2j * np.pi * turns) @ _rays(antennas, 180 * azimuths)


def passing_clutter(antennas: FullWaveArray, places_m: NDArray, yaws_deg: NDArray) -> NDArray:
    """Unit clutter (..., M) for an array that has turned by ``yaws_deg``, at x + jy from a source that stands still.

    Each echo is a plane wave over the ground, so its phase against the direct path's follows the array's place.
    """
    azimuths, starts = np.random.default_rng([antennas.seed, 4]).uniform(-1, 1, (2, RAYS))
    nearer_m = (places_m[..., None] * np.exp(-1j * np.pi * azimuths)).real + abs(places_m)[..., None]
    echoes = np.exp(2j * np.pi * (nearer_m * antennas.frequency_hz / SPEED_OF_LIGHT_M_S + starts))
    return (echoes[..., None] * _rays(antennas, 180 * azimuths - yaws_deg[..., None])).sum(-2)


def ambient_covariance(antennas: FullWaveArray) -> NDArray:
    """The covariance (M, M) of noise from the horizon and the low sky, with a mean power of 1 on each element."""
    waves = np.concatenate([antennas.response(np.arange(360), 0, up_deg) for up_deg in _AMBIENT_ELEVATIONS_DEG])
    return waves.T @ waves.conj() / np.mean(abs(waves) ** 2) / len(waves)
