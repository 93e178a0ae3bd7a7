"""Seeing, on any wideband signal, that channels have slipped against each other by whole samples."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..dsp.covariance import covariances

_BLOCK = 4096  # slips of up to half this are seen; larger ones only make the calibration not fit
_INTERVAL_S, _LEAST_INTERVAL, _UNTIMED_INTERVAL = 0.2, 2**14, 2**20
_BANDS = 32
_IN_STEP = 0.6  # a coherence this high leaves no room for a higher peak elsewhere
_DETECTION = 30.0
_WINDOW = np.hanning(_BLOCK).astype(np.float32)


class SlipMonitor:
    """Looks at a block of samples now and then. A verdict stands until a wideband signal gives another.

    Attributes:
        lags: (M,) samples by which each channel is late against most of the others.
    """

    def __init__(self, channels: int) -> None:
        self._block = np.empty((channels, _BLOCK), np.complex64)
        self.lags = np.zeros(channels, int)
        self.restart(np.nan)

    def restart(self, sample_rate_hz: float) -> None:
        """A break in the stream may have mended a slip or made one, so look again at once."""
        self._interval = (
            _UNTIMED_INTERVAL if np.isnan(sample_rate_hz) else max(int(_INTERVAL_S * sample_rate_hz), _LEAST_INTERVAL)
        )
        self._filled = self._idle = 0
        self.lags[:] = 0

    @property
    def description(self) -> str:
        """The slipped channels by name, or nothing."""
        named = (
            f"channel {m} is {abs(lag)} samples {'late' if lag > 0 else 'early'}"
            for m, lag in enumerate(self.lags)
            if lag
        )
        return ", ".join(named)

    def feed(self, streams: Sequence[NDArray] | NDArray, count: int) -> bool:
        """Take the first ``count`` samples of each stream. Returns whether channels have slipped."""
        start = min(self._idle, count)
        size = min(count - start, _BLOCK - self._filled)
        self._idle -= start
        if size:
            for row, stream in zip(self._block, streams, strict=True):
                row[self._filled : self._filled + size] = stream[start : start + size]
            self._filled += size
        if self._filled == _BLOCK:
            self._filled, self._idle = 0, max(self._interval - (count - start), 0)
            self._examine(self._block)
        return bool(self.lags.any())

    def _examine(self, block: NDArray) -> None:
        with np.errstate(all="ignore"):
            block -= block.sum(1, keepdims=True) / _BLOCK
        covariance = covariances(block, _BLOCK)[0].astype(complex)
        power = covariance.diagonal().real
        if not 0 < power.sum() < np.inf:
            return
        loudest = power.argmax()
        if not self.lags.any() and (abs(covariance[loudest]) ** 2 > _IN_STEP**2 * power * power[loudest]).all():
            return
        spectrum = np.fft.fft(block * (_WINDOW * np.float32(power[loudest] ** -0.5)))
        cross = spectrum * spectrum[loudest].conj()
        cross /= abs(cross) + 1e-30  # every frequency counts alike, so that tones count for nothing
        level = np.median(abs(spectrum[loudest].reshape(_BANDS, -1)) ** 2, 1)
        weights = level / (level + level.max() / 2 + 1e-30)  # and empty bands for little
        found = {m: _lag(cross[m], weights) if m != loudest else (0, 0) for m in range(len(block))}
        shown = {channel: result for channel, result in found.items() if result}
        if len(shown) > 1:
            # The channels that most others agree with are taken to be right; among equals, the first.
            lags, doubts = np.array(list(shown.values())).T
            alike = abs(lags[:, None] - lags) <= doubts.max()
            most = alike[alike.sum(1).argmax()]
            self.lags[list(shown)] = np.where(most, 0, lags - round(np.median(lags[most])))


def _lag(cross: NDArray, weights: NDArray) -> tuple[int, int] | None:
    """One channel's lag and how far out that may be, or None if the signal does not show it."""
    strength = abs(np.fft.ifft(cross * np.repeat(weights, _BLOCK // _BANDS))) ** 2
    top = int(strength.argmax())
    if not strength[top] > _DETECTION * strength.mean():
        return None
    if strength[0] > strength[top] / 2:
        return 0, 0
    # Signals from different directions can cancel at zero lag. A slip has one peak, with one phase across the band.
    around = np.roll(strength, _BLOCK // 2 - top)
    low = np.flatnonzero(around < strength[top] / 4)
    lobe = slice(low[low < _BLOCK // 2].max(initial=0), low[low > _BLOCK // 2].min(initial=_BLOCK))
    around[lobe] = 0
    bands = (cross * np.exp(2j * np.pi * top * np.fft.fftfreq(_BLOCK))).reshape(_BANDS, -1).sum(1)
    bands = (bands * weights)[abs(bands) > 2.5 * np.sqrt(_BLOCK / _BANDS)]
    if around.max() > strength[top] / 2.5 or abs(bands.sum()) < 0.85 * abs(bands).sum():
        return None
    return (top + _BLOCK // 2) % _BLOCK - _BLOCK // 2, (lobe.stop - lobe.start) // 3
