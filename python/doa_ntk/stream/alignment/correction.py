"""Applying an alignment to samples, and taking an always-on reference out of them."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from ...dsp.filters import inner_products, subtract_mixtures
from .. import integrity
from ..independence import independent_share
from .measure import Fit, inside
from .reference import looped

REACH = 64  # samples either side of each output that the filter reads
_FFT_S, _FFT_SIZES = 0.012, (2**9, 2**12)  # samples wait for a whole block
_EDGE = 0.46  # no filter can delay the band's very edge by a fraction, so it is cut off
_TRANSITION = 0.02
_ECHO_TAPS = 4  # either side, for the shape that the reference's path gives it


class Correction:
    """Delays, rotates and levels each channel so that the reference would be the same in all of them.

    Attributes:
        bandwidth: the share of output samples that are independent.
        hop: samples that come out of each block.
    """

    def __init__(self, found: Fit, notch: tuple[float, float] | None, sample_rate_hz: float) -> None:
        size = int(np.clip(2 ** np.floor(np.log2(_FFT_S * sample_rate_hz)), *_FFT_SIZES))
        self.hop, frequencies, taps = size - 2 * REACH, np.fft.fftfreq(size), np.arange(-REACH, REACH + 1)
        passed = abs(frequencies) < _EDGE
        if notch:
            for sign in (1, -1):  # a receiver's image of the reference must go too
                passed &= ~inside((notch[0] - _TRANSITION, notch[1] + _TRANSITION), sign * frequencies)
        scales = abs(found.gains).mean() / found.gains
        wanted = passed * scales[:, None] * np.exp(2j * np.pi * np.outer(found.delays, frequencies))
        self._response = np.fft.fft(np.fft.ifft(wanted)[:, taps] * np.kaiser(len(taps), 7), size).astype(np.complex64)
        self.bandwidth = independent_share(self._response[0])

    def apply(self, block: NDArray) -> NDArray:
        """Filter (M, hops * hop + 2 * REACH) samples by overlap-save, into (M, hops * hop)."""
        spectrum = np.fft.fft(sliding_window_view(block, self.hop + 2 * REACH, 1)[:, :: self.hop])
        spectrum *= self._response[:, None]
        return np.fft.ifft(spectrum)[:, :, 2 * REACH :].astype(np.complex64, "C").reshape(len(block), -1)


def cancel(block: NDArray, code: NDArray, start: int) -> None:
    """Subtract from each channel its best fit by the cyclic ``code``, whose sample ``start`` begins the block."""
    segment = looped(code, start - _ECHO_TAPS, block.shape[1] + 2 * _ECHO_TAPS)
    copies = list(sliding_window_view(segment, block.shape[1]))
    copies.append(copies[_ECHO_TAPS].conj())  # the receiver's image of it
    among, heard = np.split(inner_products([*copies, *block], copies), [len(copies)])
    subtract_mixtures(block, np.linalg.solve(among.T, heard.T).T, copies)


def compile_now() -> None:
    """Load the kernels that aligning needs before samples flow."""
    block = np.ones((2, 64), np.complex64)
    integrity.compile_now()
    subtract_mixtures(block, inner_products(list(block), list(block)), list(block))
