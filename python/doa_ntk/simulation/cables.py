"""Cables of unequal length. A delay τ turns a signal at frequency f by exp(-j 2π f τ)."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..array import SPEED_OF_LIGHT_M_S
from ..errors import number

MAX_SPREAD_M = 30.0
_VELOCITY_FACTOR = 0.66  # of solid polyethylene, as in RG-58 and RG-174


def cable_delays_s(channels: int, spread_m: float, seed: int = 0) -> NDArray:
    """Delays (M,) about their mean, of cables whose lengths have a standard deviation of ``spread_m``."""
    spread_m = number("the cables' spread in metres", spread_m, 0, MAX_SPREAD_M)
    lengths_m = np.random.default_rng([seed, 5]).normal(0, spread_m, channels)
    return (lengths_m - lengths_m.mean()) / (_VELOCITY_FACTOR * SPEED_OF_LIGHT_M_S)


def cable_response(delays_s: ArrayLike, frequency_hz: ArrayLike) -> NDArray:
    """(M, ...) at frequencies (...)."""
    return np.exp(-2j * np.pi * np.multiply.outer(delays_s, frequency_hz))


def delayed(noise: NDArray, delays_s: NDArray, sample_rate_hz: float) -> NDArray:
    """Baseband noise (M, ...), each channel delayed. The delay is cyclic, which leaves noise's statistics exact."""
    spectra = np.fft.fft(noise.reshape(len(noise), -1))
    spectra *= cable_response(delays_s, np.fft.fftfreq(spectra.shape[1], 1 / sample_rate_hz))
    return np.fft.ifft(spectra).astype(np.complex64).reshape(noise.shape)
