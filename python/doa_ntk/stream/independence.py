"""Measuring the share of samples that are independent, for filters that we are not told of.

The source count and sigma depend on it. It is a property of the noise, so it is measured in the direction of the
weakest eigenvector, where no signal is. For a power spectrum P it is ``mean(P)² / mean(P²)``.
"""

from bisect import bisect_right
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..dsp.covariance import covariances

_BLOCK = 2**14  # samples in a full measurement, which is good to about 1% on white noise
_FEWEST, _LONGEST_PART = 256, 1024
_INTERVAL = 2**25  # between measurements. Filters seldom change, and each costs as much as 200,000 samples
_DOUBT = 8.0  # over the root of the samples: about six standard errors
_LEAST_NOISE = 1e-6  # of the strongest eigenvalue. Below this there is only rounding, which may be periodic


def independent_share(response: NDArray) -> float:
    """The share of white samples that stay independent through a filter with this frequency response."""
    power = abs(response).astype(float) ** 2
    return round(float(power.mean() ** 2 / (power**2).mean()), 2)


class ShareMeter:
    """Follows one segment. It starts from the ``declared`` share, and departs from that only on clear evidence.

    The first measurement is ready with the first frame, of ``window`` samples, and better ones follow. They fall on
    fixed samples, so the result does not depend on how the stream is cut.
    """

    def __init__(self, channels: int, window: int, declared: float) -> None:
        self._block = np.empty((channels, _BLOCK), np.complex64)
        self._window, self._declared = window, declared
        self._seen = self._first = 0  # the block holds the samples from the second of these on
        self._due = min(max(window, _FEWEST), _BLOCK // 4)
        self._since, self._shares = [0], [declared]

    def feed(self, streams: Sequence[NDArray] | NDArray) -> None:
        start, self._seen = self._seen, self._seen + len(streams[0])
        while self._seen > self._first:
            low, high = max(start, self._first), min(self._seen, self._due)
            for row, stream in zip(self._block, streams, strict=True):
                row[low - self._first : high - self._first] = stream[low - start : high - start]
            if high < self._due:
                return
            size = self._due - self._first
            measured = _measure(self._block[:, :size], self._window)
            share = measured if measured < self._declared * (1 - _DOUBT / size**0.5) else self._declared
            if share != self._shares[-1]:
                self._since, self._shares = [*self._since[-7:], self._due], [*self._shares[-7:], share]
            self._first += _INTERVAL * (size == _BLOCK)
            self._due = self._first + min(4 * size, _BLOCK)

    def at(self, end: int) -> float:
        """The share as it was known once ``end`` samples had come."""
        return self._shares[max(bisect_right(self._since, end) - 1, 0)]

    def each(self, ends: NDArray) -> NDArray | float:
        """`at`, for ascending ``ends``."""
        if ends[0] >= self._since[-1]:
            return self._shares[-1]
        return np.take(self._shares, np.searchsorted(self._since, ends, "right") - 1, mode="clip")


def _measure(block: NDArray, window: int) -> float:
    """NaN if the samples do not show it."""
    covariance = covariances(block, block.shape[1])[0].astype(complex)
    if not np.isfinite(covariance).all():
        return np.nan
    values, vectors = np.linalg.eigh(covariance)
    if not values[0] > _LEAST_NOISE * values[-1]:
        return np.nan
    noise = np.einsum("m,mt->t", (vectors[:, 0].conj() / values[0] ** 0.5).astype(np.complex64), block)
    size = min(window, len(noise) // 4, _LONGEST_PART)  # only samples of one frame matter to each other
    powers = abs(np.fft.fft(noise[: len(noise) // size * size].reshape(-1, size))).astype(float) ** 2

    def products(parts: NDArray) -> float:
        """Of different parts only: a periodogram's own square is twice too large."""
        return float(np.mean(parts.sum(0) ** 2 - (parts**2).sum(0)))

    squares = products(powers)
    return products(powers.mean(1)) / squares if squares > 0 else np.nan
