"""A channel that can be moved while it runs: by a click on the band, by a variable, or by following a tone."""

import logging
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, number
from .band import BandWatch
from .channels import Selector
from .records import Chunk, Segment

log = logging.getLogger(__name__)

_CLICKED_SHARE = 1 / 20  # of the band, for a click while all of it is selected


class SteeredChannel:
    """With ``follow_hz``, the channel keeps to the strongest tone within that of where it was put.

    If the band then shrinks from under it, it gives no samples until it is moved or the band grows again.
    """

    def __init__(self, selector: Selector, follow_hz: float = 0.0) -> None:
        self._segment, self._seen, self._watch = Segment(), 0, BandWatch()
        self._problem, self._has_fitted, self._in_use = "", False, selector
        self.put(selector, follow_hz)

    def check(self, selector: Selector) -> None:
        """Raise if the band is known to have no room for this channel."""
        if selector.width_hz and not math.isnan(self._segment.sample_rate_hz):
            selector.check(self._segment.sample_rate_hz)

    def put(self, selector: Selector, follow_hz: float) -> None:
        """Any thread may move it."""
        self._follow = selector.offset_hz, number("follow_hz", follow_hz, 0)
        self.selector = selector

    def command(self, command: Mapping[str, Any]) -> None:
        """``select_hz`` moves it, if ``number`` is its own or absent."""
        old, rate_hz = self.selector, self._segment.sample_rate_hz
        if "select_hz" in command and number("number", command.get("number", old.channel)) == old.channel:
            offset_hz = number("select_hz", command["select_hz"])
            new = Selector(offset_hz, old.width_hz or np.fmax(_CLICKED_SHARE * rate_hz, 1e-9), old.channel)
            new.check(rate_hz)
            self.selector = new

    def push(self, chunk: Chunk, watched: bool) -> tuple[Chunk, dict[str, Any] | None]:
        """The channel's samples; and now and then, if the band is ``watched``, the ``band`` message."""
        if chunk.segment:
            self._segment, self._seen = chunk.segment, 0
        if (band := self._watch.push(chunk, watched or self._follow[1] > 0)) and self._follow[1]:
            self._follow_tone(band["spectrum_db"])
        if (own := self.selector) is not self._in_use:
            chunk, self._in_use = chunk._replace(segment=self._segment.later(self._seen)), own
        if chunk.segment:
            self._see_if_it_fits(own)
        self._seen += chunk.size
        if band:
            band |= {"number": own.channel, "offset_hz": own.offset_hz, "width_hz": own.width_hz}
            band["problem"] = self._problem
        if self._problem:
            return Chunk(np.empty((len(chunk.samples), 0), np.complex64)), band
        return own.push(chunk), band

    def _see_if_it_fits(self, selector: Selector) -> None:
        try:
            self.check(selector)
        except InputError as error:
            if not self._has_fitted:
                raise
            if str(error) != self._problem:
                log.error("channel %d gives no samples: %s", selector.channel, error)
            self._problem = str(error)
        else:
            self._problem, self._has_fitted = "", True

    def _follow_tone(self, spectrum_db: NDArray) -> None:
        rate_hz, width_hz = self._segment.sample_rate_hz, self.selector.width_hz
        tone_hz = strongest_tone(spectrum_db, rate_hz, *self._follow)
        fits = tone_hz is not None and abs(tone_hz) + (width_hz or _CLICKED_SHARE * rate_hz) / 2 <= rate_hz / 2
        if fits and abs((tone_hz or 0) - self.selector.offset_hz) > width_hz / 5:
            self.command({"select_hz": tone_hz})


def strongest_tone(spectrum_db: NDArray, sample_rate_hz: float, near_hz: float, within_hz: float) -> float | None:
    """Offset of the highest peak in that range, if one stands 10 dB clear."""
    offsets_hz = np.fft.fftshift(np.fft.fftfreq(len(spectrum_db), 1 / sample_rate_hz))
    candidates = np.where(abs(offsets_hz - near_hz) <= within_hz, spectrum_db, -np.inf)
    return float(offsets_hz[candidates.argmax()]) if candidates.max() > np.median(spectrum_db) + 10 else None
