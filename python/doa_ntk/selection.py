"""Picking one narrow channel out of the band, on every antenna alike."""

import logging
import math
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from .alignment.correction import independent_share
from .alignment.slips import SlipMonitor
from .dsp.covariance import clipped
from .dsp.status import Status
from .errors import InputError, number
from .framing import Stretch
from .radios.base import Chunk

log = logging.getLogger(__name__)

MAX_NARROWING = 4096
_TAPS = 32  # for each time that the channel fits in the band: about 75 dB down from its edges outwards
_CUTOFF = 0.42  # of its width, from its middle
_SPECTRUM_BINS = 1024


class Selector:
    """Passes ``width_hz`` around ``offset_hz`` from the centre, at a lower rate and with no DC. Width 0 passes all.

    Noise keeps its level, so a signal that fits in the channel rises above it.
    """

    def __init__(self, offset_hz: float = 0.0, width_hz: float = 0.0) -> None:
        self.offset_hz, self.width_hz = (
            number("a channel's offset in Hz", offset_hz),
            number("a channel's width in Hz", width_hz, 0),
        )

    def begin(self, stretch: Stretch) -> None:
        self._next: Stretch | None = stretch
        self._held: NDArray | None = None
        if not self.width_hz:
            return
        self._rate_hz = rate_hz = stretch.sample_rate_hz
        if math.isnan(rate_hz):
            raise InputError("the sample rate is unknown, so no channel can be selected")
        if abs(self.offset_hz) + self.width_hz / 2 > rate_hz / 2 or self.width_hz * MAX_NARROWING < rate_hz:
            raise InputError(
                f"a channel must lie within the ±{rate_hz / 2:g} Hz that is sampled and be at least "
                f"{rate_hz / MAX_NARROWING:g} Hz wide, not {self.width_hz:g} Hz wide at {self.offset_hz:+g} Hz"
            )
        share = self.width_hz / rate_hz
        taps = np.arange(2 * int(_TAPS / share / 2) + 1.0)
        taps = np.sinc(2 * _CUTOFF * share * (taps - taps.mean())) * np.kaiser(len(taps), 7.5)
        self._size = size = 2 ** math.ceil(math.log2(4 * len(taps)))
        # Blocks overlap by a quarter, so a shift by a multiple of four bins keeps the phase running on between them.
        kept = min(2 ** math.ceil(math.log2(share * size + 4)), size)
        shift, near = 4 * round(self.offset_hz / rate_hz * size / 4), np.fft.fftfreq(kept, 1 / kept).astype(int)
        left_over = self.offset_hz / rate_hz - shift / size
        response = np.fft.fft(taps * np.exp(2j * np.pi * left_over * np.arange(len(taps))), size)[near]
        self._bins = (near + shift) % size
        self._response = (response * np.sqrt(kept / size / np.mean(abs(response) ** 2))).astype(np.complex64)
        self._stretch = self._next = stretch._replace(
            time_s=stretch.time_s + (size // 4 - len(taps) // 2) / rate_hz,
            sample_rate_hz=rate_hz * kept / size,
            frequency_hz=stretch.frequency_hz + self.offset_hz,
            bandwidth=independent_share(response),
        )
        self._made, self._fault = 0, stretch.fault

    def push(self, streams: Sequence[NDArray] | NDArray) -> Chunk:
        """The channel's next samples. Clipping and slips show best before the filter, so they are looked for here."""
        samples = np.asarray(streams, np.complex64)
        if self.width_hz:
            if self._held is None:
                self._slips = SlipMonitor(len(samples))
                self._slips.restart(self._rate_hz)
            slipped = self._slips.feed(samples, samples.shape[1])
            held = samples if self._held is None else np.concatenate([self._held, samples], 1)
            size, kept = self._size, len(self._bins)
            blocks = max((held.shape[1] - size // 4) // (size * 3 // 4), 0)
            self._held = held[:, blocks * size * 3 // 4 :].copy()
            if not blocks:
                return Chunk(held[:, :0])
            fault = self._stretch.fault or (Status.SLIP if slipped else Status.CLIPPING if clipped(held) else Status.OK)
            if fault != self._fault:
                if fault == Status.SLIP != self._stretch.fault:
                    log.warning("sample slip: %s", self._slips.description)
                time_s = self._stretch.time_s + self._made / self._stretch.sample_rate_hz
                self._fault, self._next = fault, self._stretch._replace(time_s=time_s, fault=fault)
            spectra = np.fft.fft(sliding_window_view(held, size, 1)[:, :: size * 3 // 4])
            # This subtracts the mean under a Hann window. A plain mean would hold a little of a strong neighbour.
            spectra[:, :, 0] = (spectra[:, :, 1] + spectra[:, :, -1]) / 2
            spectra = spectra[:, :, self._bins] * self._response
            samples = np.fft.ifft(spectra)[:, :, kept // 4 :].astype(np.complex64).reshape(len(held), -1)
            self._made += samples.shape[1]
        stretch, self._next = self._next, None
        return Chunk(samples, stretch)


def band_spectrum(streams: Sequence[NDArray] | NDArray) -> NDArray | None:
    """Power in dB across the band, lowest frequency first, from the newest samples; None if there are too few."""
    blocks = min(len(streams[0]) // _SPECTRUM_BINS, 4)
    if not blocks:
        return None
    newest = np.array([stream[-blocks * _SPECTRUM_BINS :] for stream in streams]).reshape(-1, _SPECTRUM_BINS)
    spectra = np.fft.fft((newest - newest.mean(1, keepdims=True)) * np.hanning(_SPECTRUM_BINS) / (_SPECTRUM_BINS / 2))
    return 10 * np.log10(np.fft.fftshift(np.nan_to_num(abs(spectra) ** 2).mean(0)) + 1e-20)


def strongest_tone(spectrum_db: NDArray, sample_rate_hz: float, near_hz: float, within_hz: float) -> float | None:
    """Offset of the highest peak in that range, if one stands 10 dB clear."""
    offsets_hz = np.fft.fftshift(np.fft.fftfreq(len(spectrum_db), 1 / sample_rate_hz))
    candidates = np.where(abs(offsets_hz - near_hz) <= within_hz, spectrum_db, -np.inf)
    return float(offsets_hz[candidates.argmax()]) if candidates.max() > np.median(spectrum_db) + 10 else None
