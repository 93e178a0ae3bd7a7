"""A recording as a radio. Its time counts from its first sample."""

import json
import logging
import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...array import check_channels, check_frequency
from ...dsp.dc import remove_dc
from ...errors import InputError, number
from ...learning.frequencies import near
from ...stream.integrity import Integrity
from ...stream.records import Chunk, Fault, Segment, within
from ..recordings import writer
from ..recordings.readers import open_samples
from ..recordings.samples import Section
from .base import Pacer, Radio, Request, Tuning, paced_size

log = logging.getLogger(__name__)

_BLOCK_SAMPLES = 2**18  # of all channels, which stay in cache
_SHORTEST_WITH_DC = 1024  # a recording of fewer samples is taken for measured responses, which are constants
_MOSTLY_DC = 0.01  # of the power, left when DC has gone


class Recording(Radio):
    """``address`` is a file, a pattern, or a file for each channel. The request's rate and frequency stand in for
    any that it lacks. Like a radio's, its samples are inspected and lose their DC.

    Attributes:
        length: samples a channel.
        frequency_hz: the first that the recording gives, if any.
        timed: whether its sample rate is known. If not, time counts in samples.
    """

    def __init__(self, address: str | Sequence[str], request: Request) -> None:
        names = [address] if isinstance(address, str) else address
        self.name, self.request = " ".join(names), request
        self._samples = open_samples(names, request.channels or (request.array.channels if request.array else None))
        self.files, self.length = self._samples.files, self._samples.length
        self._sections = [section for section in self._samples.sections if section.start < self.length]
        self._starts = [section.start for section in self._sections]
        known = (section.frequency_hz for section in self._sections if not math.isnan(section.frequency_hz))
        self.frequency_hz = next(known, None)
        self.timed = bool(self._samples.sample_rate_hz or request.sample_rate_hz)
        if self._samples.channels == 1:
            raise InputError(f"{self.name} holds one channel; give SigMF or a matrix with all, or a file for each")
        try:
            self.channels = check_channels(self._samples.channels)
            rate_hz = self._samples.sample_rate_hz or request.sample_rate_hz or 1
            self.sample_rate_hz = number("the sample rate", rate_hz, 1e-3)
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None
        self._given_hz = check_frequency(request.frequency_hz) if request.frequency_hz else math.nan
        self._now_hz = self._given_hz if self.frequency_hz is None else self.frequency_hz
        self._settings = {"radio": Path(names[0]).name, "sample_rate_hz": self.sample_rate_hz}
        self._keep_dc = request.keep_dc or self.length < _SHORTEST_WITH_DC
        self._pacer = Pacer() if request.pace and self.timed else None
        self._chunks = self._paced() if self._pacer else self._blocks()
        writer.BEING_READ[self] = self.files

    @property
    def tuning(self) -> Tuning:
        return Tuning(self._now_hz, math.nan, self.sample_rate_hz if self.timed else math.nan, ("pause",))

    @property
    def stamps(self) -> list[tuple[float, str]]:
        """The time in the recording of each capture that gives a date, and that date."""
        return [(self._time_s(section), section.stamp) for section in self._sections if section.stamp]

    def _time_s(self, section: Section) -> float:
        return (section.start + section.lost) / self.sample_rate_hz

    def contradiction(self, frequency_hz: float | None = None, sample_rate_hz: float | None = None) -> str:
        """What the recording says against these, if anything."""
        own_hz = np.array([section.frequency_hz for section in self._sections])
        if frequency_hz and not (np.isnan(own_hz) | near(own_hz, frequency_hz)).any():
            return f"{self.name} says that its frequency is {self.frequency_hz:g} Hz, not {frequency_hz:g}"
        if sample_rate_hz and not math.isclose(sample_rate_hz, self.sample_rate_hz, rel_tol=1e-3):
            return f"{self.name} says that its sample rate is {self.sample_rate_hz:g} Hz, not {sample_rate_hz:g}"
        return ""

    def read(self) -> Chunk | None:
        chunk = next(self._chunks, None)
        if chunk and chunk.segment:
            self._now_hz = chunk.segment.frequency_hz
        return chunk

    def close(self) -> None:
        writer.BEING_READ.pop(self, None)

    def expect(self, angle_deg: float | None) -> None:
        raise InputError("a recording cannot capture a transmitter that you place now: use a live radio")

    def _paced(self) -> Iterator[Chunk]:
        assert self._pacer
        size = paced_size(self.sample_rate_hz)
        for block in self._blocks():
            for chunk in (block.cut(start, start + size) for start in range(0, block.size, size)):
                self._pacer.wait(chunk.size / self.sample_rate_hz)
                yield chunk

    def _blocks(self) -> Iterator[Chunk]:
        """They are the same however the recording is read, so its bearings are too."""
        integrity = Integrity(self.channels)
        heads = [self._sections[0], *(after for before, after in pairwise(self._sections) if _breaks(before, after))]
        for head, end in zip(heads, [*(head.start for head in heads[1:]), self.length], strict=True):
            length = end - head.start
            blocks = -(-length * self.channels // _BLOCK_SAMPLES)
            for start, stop in pairwise(head.start + length * n // blocks for n in range(blocks + 1)):
                samples = self._samples.read(start, stop - start)
                segment = self._segment(head, length) if start == head.start else None
                chunk = integrity.push(Chunk(samples, segment, self._faults(start, stop)))
                if not self._keep_dc:
                    self._remove_dc(samples, first=not start)
                if any(head.phases_deg):
                    with np.errstate(invalid="ignore"):
                        samples *= np.exp(-1j * np.radians(head.phases_deg)).astype(np.complex64)[:, None]
                yield chunk

    def _segment(self, head: Section, length: int) -> Segment:
        frequency_hz = self._given_hz if math.isnan(head.frequency_hz) else head.frequency_hz
        settings = json.dumps(self._settings | (head.radio._asdict() if any(head.radio) else {}))
        described = Segment(self._time_s(head), self.sample_rate_hz, frequency_hz, settings=settings)
        return described._replace(bandwidth=head.bandwidth, length=length)

    def _faults(self, start: int, stop: int) -> tuple[Fault, ...]:
        """Those that were stored."""
        own = self._sections[bisect_right(self._starts, start) - 1 : bisect_left(self._starts, stop)]
        ends = [*(section.start for section in own[1:]), stop]
        stored = (Fault(section.start, end, section.fault) for section, end in zip(own, ends, strict=True))
        return within((fault for fault in stored if fault.status), start, stop)

    def _remove_dc(self, samples: NDArray, first: bool) -> None:
        few = samples[:, :_SHORTEST_WITH_DC]
        before = np.abs(few).max() if first else 0
        remove_dc(samples)
        if first and np.abs(few).max() < _MOSTLY_DC**0.5 * before:
            log.warning("%s is nearly all DC, which is removed. If that is the signal, use --keep-dc", self.name)


def _breaks(before: Section, after: Section) -> bool:
    """Any capture may follow a gap, unless all that it says is that the fault has changed."""
    rest = after._replace(start=before.start, fault=before.fault, stamp=before.stamp)
    return after.fault == before.fault or str(rest) != str(before)  # as text, NaN equals NaN
