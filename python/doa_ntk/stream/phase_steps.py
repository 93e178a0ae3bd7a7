"""Seeing a slip on a steady narrow signal, where it is no more than a step in phase.

Some channels then step together, the rest keep their phases, and no level changes. A source that moves, or a new one,
does none of that. It shows only as it happens, so it is for radios that can be aligned again at once.
"""

import itertools
from collections import deque

import numpy as np
from numpy.typing import NDArray

from ..dsp.covariance import covariances

_BLOCKS = (8192, 1024, 256)  # at a chunk's end: a long one shows a small step, and a short one a late one
_LEAST_STEP = np.radians(8)  # any less moves a bearing by about a degree
_STEADY = np.radians(0.7)  # of phase or of log level, for the oscillators' own noise
_SIGMAS = 4.0
_LEAST_CHANNELS = 4  # with fewer, a new source would too often look like a step


class PhaseSteps:
    """Compares the end of each chunk with the ends of the last two, for a step may fall inside one of those."""

    def __init__(self) -> None:
        self._before: deque[tuple[NDArray, float]] = deque(maxlen=2)

    def restart(self) -> None:
        self._before.clear()

    def feed(self, samples: NDArray) -> str:
        """The channels that have stepped during these samples (M, T), in words; or nothing."""
        if len(samples) < _LEAST_CHANNELS or samples.shape[1] < _BLOCKS[-1]:
            return ""
        ends = [end for size in _BLOCKS if (end := _response(samples[:, -size:]))]
        for (response, sigma), (before, sigma_before) in itertools.product(ends, self._before):
            if said := _stepped(response / before, _STEADY + _SIGMAS * np.hypot(sigma, sigma_before)):
                self.restart()
                return said
        self._before.extend(ends[:1])
        return ""


def _response(block: NDArray) -> tuple[NDArray, float] | None:
    """That of the strongest signal, and the standard error of its weakest channel's phase."""
    covariance = covariances(block, block.shape[1])[0].astype(complex)
    if not (np.isfinite(covariance).all() and covariance.diagonal().real.all()):
        return None
    values, vectors = np.linalg.eigh(covariance)
    response = vectors[:, -1] + 1e-30
    return response, np.sqrt(abs(values[-2] / values[-1]) / (2 * block.shape[1])) / abs(response).min()


def _stepped(changes: NDArray, slack: float) -> str:
    turns = np.angle(changes * changes[0].conj())
    step = turns[abs(turns).argmax()]
    if abs(step) < max(_LEAST_STEP, 6 * slack) or slack > _LEAST_STEP:
        return ""
    moved = abs(turns) > abs(step) / 2
    if any(abs(np.log(group / group.mean())).max() > slack for group in (changes[moved], changes[~moved])):
        return ""
    if abs(np.log(abs(changes))).max() > slack:
        return ""
    named = np.flatnonzero(moved if 2 * moved.sum() <= len(moved) else ~moved)
    return f"channel {' and '.join(map(str, named))} stepped in phase by {abs(np.degrees(step)):.0f}°"
