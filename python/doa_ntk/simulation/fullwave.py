"""The response of coupled dipoles to plane waves, by the method of moments (NEC-2, through PyNEC)."""

from __future__ import annotations

from copy import copy
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PyNEC import nec_context

from ..array import SPEED_OF_LIGHT_M_S, Array
from ..errors import InputError, number, whole
from ..util.angles import unit_vectors

PAPER_FREQUENCY_HZ = 3.5e9
PAPER_ARRAY = Array.ula(6, 0.3 * SPEED_OF_LIGHT_M_S / PAPER_FREQUENCY_HZ)
MAX_SCATTERERS = 16

# Lengths are in wavelengths, so NEC runs where a wavelength is one metre. It takes light to travel at 299.8 m/µs.
_NEC_MHZ = 299.8
_DIPOLE_WL, _WIRE_RADIUS_WL, _SEGMENTS, _LOAD_OHM = 0.47, 0.004, 11, 50.0
_MIDDLE = _SEGMENTS // 2
_CLEARANCE_WL = 0.25  # between a scatterer and any other wire


class FullWaveArray:
    """Vertical dipoles into 50 Ω at the array's positions.

    Args:
        frequency_hz: what the wires are cut for. `at` solves the same wires at another.
        tolerance: how roughly it was built. At 1, each position is off by 0.01 wavelengths, each length by 2% and
            each load by 10% (standard deviations).
        scatterers: stray vertical rods, within a wavelength or so of the elements.
        seed: chooses the errors and the rods.
        lean_deg: how far each wire is from vertical (a standard deviation), and so hears horizontal polarisation.
    """

    def __init__(
        self,
        array: Array = PAPER_ARRAY,
        frequency_hz: float = PAPER_FREQUENCY_HZ,
        tolerance: float = 0.0,
        scatterers: int = 0,
        seed: int = 0,
        lean_deg: float = 0.0,
    ) -> None:
        self.array, self.built_hz, self.seed = array, frequency_hz, whole("seed", seed, 0)
        tolerance = number("tolerance", tolerance, 0, 5)
        rng, size = np.random.default_rng(self.seed), array.channels
        positions = array.in_wavelengths(frequency_hz) + tolerance * rng.normal(0, 0.01, (size, 2))
        lengths = _DIPOLE_WL * (1 + tolerance * rng.normal(0, 0.02, size))
        loads = _LOAD_OHM * np.exp(tolerance * (rng.normal(0, 0.1, size) + 1j * rng.normal(0, 0.1, size)))
        if Array(positions).distances_m[np.triu_indices(size, 1)].min() < 5 * _WIRE_RADIUS_WL:
            raise InputError(f"cannot simulate elements under {5 * _WIRE_RADIUS_WL} wavelengths apart: the wires touch")
        for _ in range(whole("scatterers", scatterers, 0, MAX_SCATTERERS)):
            positions = np.vstack([positions, _free_spot(positions, size, rng)])
            lengths = np.append(lengths, rng.uniform(0.4, 1.0))

        leans = np.radians(number("lean", lean_deg, 0, 10)) * rng.normal(0, 0.5**0.5, positions.shape)
        self._wires = positions, lengths, loads, leans
        self._tune(frequency_hz)

    def at(self, frequency_hz: float) -> FullWaveArray:
        """The same wires, loads and rods at another frequency."""
        self.array.in_wavelengths(frequency_hz)  # which refuses one that is out of range
        other = copy(self)
        other._tune(frequency_hz)
        return other

    def _tune(self, frequency_hz: float) -> None:
        self.frequency_hz, self._detuning = frequency_hz, frequency_hz / self.built_hz
        # The response is a Fourier series in angle, which dies out just past the structure's size in radians.
        reach_wl = np.linalg.norm(self._wires[0], axis=1).max() * self._detuning
        directions = 2 * (int(2 * np.pi * reach_wl * 1.2) + 12) + 1
        self._orders = np.fft.fftfreq(directions, 1 / directions)
        self._series = lru_cache(maxsize=64)(self._solve)
        self._rms = np.sqrt((abs(self._series(0.0, 0.0)) ** 2).sum() / self.array.channels)

    def _solve(self, elevation_deg: float, tilt_deg: float) -> NDArray:
        nec, directions, loads = _structure(*self._wires, self._detuning), len(self._orders), self._wires[2]
        nec.ex_card(1, 1, directions, 0, 90 - elevation_deg, 0, tilt_deg, 0, 360 / directions, 0)
        return np.fft.fft(_currents(nec, directions, len(loads)) * loads, axis=0) / directions

    def response(
        self, angles_deg: ArrayLike, derivative: int = 0, elevation_deg: float = 0.0, tilt_deg: float = 0.0
    ) -> NDArray:
        """Load voltages (..., M), or their derivative per degree, for a wave that may be tilted from vertical.

        Their mean power round the horizon is 1 at any frequency, for a wave that is not tilted.
        """
        rates, series = 1j * np.radians(self._orders), self._series(elevation_deg, tilt_deg) / self._rms
        return (np.exp(np.asarray(angles_deg, float)[..., None] * rates) * rates**derivative) @ series

    def scattering(self, frequency_hz: float) -> NDArray:
        """The S-parameters (M, M) of the same wires at any frequency, against their loads."""
        loads = self._wires[2]
        columns = []
        for port in range(len(loads)):
            nec = _structure(*self._wires, frequency_hz / self.built_hz)
            nec.ex_card(0, port + 1, _MIDDLE + 1, 0, 1, 0, 0, 0, 0, 0)  # one volt, behind the port's own load
            columns.append(_currents(nec, 1, len(loads))[0])
        root_ohm = np.sqrt(loads.real)
        return np.eye(len(loads)) - 2 * root_ohm[:, None] * np.transpose(columns) * root_ohm


def _free_spot(wires: NDArray, elements: int, rng: np.random.Generator) -> NDArray:
    reach = 1.2
    while True:
        spot = wires[rng.integers(elements)] + rng.uniform(0.3, reach) * unit_vectors(rng.uniform(0, 360))
        if np.linalg.norm(wires - spot, axis=1).min() > _CLEARANCE_WL:
            return spot
        reach *= 1.01


def _structure(positions: NDArray, lengths: NDArray, loads: NDArray, leans: NDArray, detuning: float) -> Any:
    """The wires, the first of them loaded at the middle, at ``detuning`` times the frequency that they were cut for."""
    nec = nec_context()
    geometry = nec.get_geometry()
    for tag, (position, length, lean) in enumerate(zip(positions, lengths, leans, strict=True), 1):
        middle, half = np.r_[position, 0], length / 2 * np.r_[lean, 1] / np.hypot(1, np.hypot(*lean))
        geometry.wire(tag, _SEGMENTS, *middle - half, *middle + half, _WIRE_RADIUS_WL, 1, 1)
    nec.geometry_complete(0)
    for tag, load in enumerate(loads, 1):
        nec.ld_card(4, tag, _MIDDLE + 1, _MIDDLE + 1, load.real, load.imag, 0)
    nec.fr_card(0, 1, _NEC_MHZ * detuning, 0)
    return nec


def _currents(nec: Any, excitations: int, ports: int) -> NDArray:
    """Solve, and return the current in each load, (excitations, ports)."""
    nec.xq_card(0)
    currents = np.array([nec.get_structure_currents(index).get_current() for index in range(excitations)])
    return currents[:, _MIDDLE::_SEGMENTS][:, :ports]
