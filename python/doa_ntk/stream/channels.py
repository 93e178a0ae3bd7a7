"""Picking one narrow channel out of the band, on every antenna alike."""

import logging
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..devices.radios.base import Chunk
from ..dsp.covariance import clipped
from ..dsp.filters import Decimator
from ..errors import InputError, number
from ..status import Status
from .alignment.correction import independent_share
from .framing import Segment
from .slips import SlipMonitor

log = logging.getLogger(__name__)

MAX_NARROWING = 4096
_TAPS = 32  # for each time that the channel fits in the band: about 75 dB down from its edges outwards
_CUTOFF = 0.42  # of its width, from its middle
_LEAST_EXAMINED = 4096  # samples, for clipping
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

    def begin(self, segment: Segment) -> None:
        self._next: Segment | None = segment
        self._decimator: Decimator | None = None
        if not self.width_hz:
            return
        self._rate_hz = rate_hz = segment.sample_rate_hz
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
        self._taps, self._step = taps / np.linalg.norm(taps), 2 ** max(math.floor(-math.log2(1.02 * share)), 0)
        self._segment = self._next = segment._replace(
            time_s=segment.time_s + len(taps) // 2 / rate_hz,
            sample_rate_hz=rate_hz / self._step,
            frequency_hz=segment.frequency_hz + self.offset_hz,
            bandwidth=independent_share(np.fft.fft(taps[:: self._step], 16 * _TAPS)),
        )
        self._fault = segment.fault

    def push(self, streams: Sequence[NDArray] | NDArray) -> Chunk:
        """The channel's next samples. The whole band's may be ``streams`` themselves."""
        samples = self._narrowed(streams) if self.width_hz else np.asarray(streams, np.complex64)
        if not samples.size:
            return Chunk(samples)
        segment, self._next = self._next, None
        return Chunk(samples, segment)

    def _narrowed(self, streams: Sequence[NDArray] | NDArray) -> NDArray:
        """Clipping and slips show best before the filter, so they are looked for here."""
        channels, size = len(streams), len(streams[0])
        if self._decimator is None:
            holds_dc = abs(self.offset_hz) < self.width_hz / 2
            self._decimator = Decimator(channels, self._taps, self.offset_hz / self._rate_hz, self._step, holds_dc)
            self._slips = SlipMonitor(channels)
            self._slips.restart(self._rate_hz)
        time_s = self._segment.time_s + self._decimator.made / self._segment.sample_rate_hz
        slipped, samples = self._slips.feed(streams, size), self._decimator.push(streams)
        if samples.size:
            examined = streams if size > _LEAST_EXAMINED else self._decimator.newest(_LEAST_EXAMINED)
            fault = self._segment.fault or (Status.SLIP if slipped else Status.CLIPPING if clipped(examined) else 0)
            if fault != self._fault:
                if fault == Status.SLIP != self._segment.fault:
                    log.warning("sample slip: %s", self._slips.description)
                self._fault, self._next = fault, self._segment._replace(time_s=time_s, fault=fault)
        return samples


def compile_now() -> None:
    """Load the kernels before samples flow."""
    selector = Selector(0, 0.5)
    selector.begin(Segment(0.0, 1.0))
    selector.push(np.ones((2, _LEAST_EXAMINED), np.complex64))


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
