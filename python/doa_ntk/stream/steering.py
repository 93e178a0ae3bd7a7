"""A channel that can be moved while it runs: by a click on the band, or by following a tone."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import number
from .channels import Selector
from .records import Chunk, Segment

_SPECTRUM_BINS, _SPECTRUM_PERIOD_S = 1024, 0.1
_CLICKED_SHARE = 1 / 20  # of the band, for a click while all of it is selected


class SteeredChannel:
    """With ``follow_hz``, the channel keeps to the strongest tone within that of where it starts."""

    def __init__(self, selector: Selector, follow_hz: float = 0.0) -> None:
        self.selector, self._follow = selector, (selector.offset_hz, number("follow_hz", follow_hz, 0))
        self._segment, self._seen, self._moved = Segment(), 0, False
        self._spectrum_due = 0.0

    def command(self, command: Mapping[str, Any]) -> None:
        """``select_hz`` moves it, if ``number`` is its own or absent."""
        old, rate_hz = self.selector, self._segment.sample_rate_hz
        if "select_hz" in command and number("number", command.get("number", old.channel)) == old.channel:
            offset_hz = number("select_hz", command["select_hz"])
            new = Selector(offset_hz, old.width_hz or np.fmax(_CLICKED_SHARE * rate_hz, 1e-9), old.channel)
            new.check(rate_hz)
            self.selector, self._moved = new, True

    def push(self, chunk: Chunk, watched: bool) -> tuple[Chunk, dict[str, Any] | None]:
        """The channel's samples; and now and then, if the band is ``watched``, the ``band`` message."""
        if chunk.segment:
            self._segment, self._seen = chunk.segment, 0
        band = self._watch(chunk.samples) if watched or self._follow[1] else None
        if self._moved:
            chunk, self._moved = chunk._replace(segment=self._segment.later(self._seen)), False
        self._seen += chunk.size
        return self.selector.push(chunk), band

    def _watch(self, streams: Sequence[NDArray] | NDArray) -> dict[str, Any] | None:
        if time.monotonic() < self._spectrum_due or (spectrum_db := band_spectrum(streams)) is None:
            return None
        self._spectrum_due = time.monotonic() + _SPECTRUM_PERIOD_S
        rate_hz, width_hz = self._segment.sample_rate_hz, self.selector.width_hz
        tone_hz = strongest_tone(spectrum_db, rate_hz, *self._follow) if self._follow[1] else None
        fits = tone_hz is not None and abs(tone_hz) + (width_hz or _CLICKED_SHARE * rate_hz) / 2 <= rate_hz / 2
        if fits and abs((tone_hz or 0) - self.selector.offset_hz) > width_hz / 5:
            self.command({"select_hz": tone_hz})
        return {
            "number": self.selector.channel,
            "offset_hz": self.selector.offset_hz,
            "width_hz": self.selector.width_hz,
            "spectrum_db": spectrum_db,
            "sample_rate_hz": rate_hz,
            "frequency_hz": self._segment.frequency_hz,
        }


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
