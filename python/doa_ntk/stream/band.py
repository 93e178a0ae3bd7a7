"""A look at the whole band, as the converters gave it."""

import time
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .records import Chunk, Segment

_BINS, _BLOCKS, _PERIOD_S = 1024, 4, 0.1


class BandWatch:
    """Gives the band's spectrum and each channel's level, at most every `_PERIOD_S`."""

    def __init__(self) -> None:
        self._segment, self._due_s = Segment(), 0.0
        self._gathered: list[NDArray] = []

    def push(self, chunk: Chunk, wanted: bool = True) -> dict[str, Any] | None:
        """The ``band`` message, if one is due."""
        if chunk.segment:
            self._segment, self._gathered = chunk.segment, []
        if not (wanted and chunk.size) or time.monotonic() < self._due_s:
            return None
        self._gathered.append(np.array([stream[-_BLOCKS * _BINS :] for stream in chunk.samples]))
        if sum(part.shape[1] for part in self._gathered) < _BINS:
            return None
        samples, self._gathered = np.concatenate(self._gathered, 1), []
        self._due_s = time.monotonic() + _PERIOD_S
        return {
            "spectrum_db": _spectrum_db(samples),
            "levels_db": sample_levels_db(samples) if chunk.levels_db is None else chunk.levels_db,
            "sample_rate_hz": self._segment.sample_rate_hz,
            "frequency_hz": self._segment.frequency_hz,
        }


def sample_levels_db(samples: NDArray) -> NDArray:
    """Each channel's power over full scale, in the newest of these samples (M, T)."""
    with np.errstate(all="ignore"):
        return 10 * np.log10(np.mean(abs(samples[:, -_BINS:]) ** 2, 1, dtype=float) + 1e-20)


def _spectrum_db(samples: NDArray) -> NDArray:
    """Lowest frequency first."""
    blocks = samples[:, samples.shape[1] % _BINS :].reshape(-1, _BINS)
    with np.errstate(all="ignore"):
        spectra = np.fft.fft((blocks - blocks.mean(1, keepdims=True)) * np.hanning(_BINS) / (_BINS / 2))
        return 10 * np.log10(np.fft.fftshift(np.nan_to_num(abs(spectra) ** 2, posinf=0).mean(0)) + 1e-20)
