"""How metadata travel with the streams: segments beside the samples, and metadata beside the frames.

A tag costs more than a frame does, so frames are tagged at the start of each batch and where something changes.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pmt
from numpy.typing import NDArray

from ..array import check_frequency
from ..errors import number
from ..stream.framing import METADATA, NO_MARK, Segment
from .base import BUFFER_SAMPLES

RX_TIME, RX_RATE, RX_FREQ, RADIO, FRAME = map(pmt.intern, ("rx_time", "rx_rate", "rx_freq", "doa_radio", "doa_frame"))
_RADIO_KEYS = ("mark", "settings", "bandwidth", "channel")
_FREQUENCY = (METADATA.names or ()).index("frequency_hz")
_MOST_SAMPLES = BUFFER_SAMPLES // 2  # in a call, so that the source can fill the other half meanwhile
_TIME_SLACK_S = 1e-6  # Unix time in a float is this coarse


def segment_tags(segment: Segment) -> list[tuple[Any, Any]]:
    """Keys and values for a segment's first sample. The first three are the ones that UHD sends."""
    seconds, fraction = divmod(max(segment.time_s, 0), 1)
    tags = [
        (RX_TIME, pmt.make_tuple(pmt.from_uint64(int(seconds)), pmt.from_double(fraction))),
        (RX_RATE, pmt.from_double(segment.sample_rate_hz)),
        (RADIO, pmt.to_pmt({"fault": int(segment.fault)} | {key: getattr(segment, key) for key in _RADIO_KEYS})),
    ]
    return tags + [(RX_FREQ, pmt.from_double(segment.frequency_hz))] * math.isfinite(segment.frequency_hz)


def _next_segment(current: Segment, elapsed: int, tags: Iterable[Any]) -> Segment | None:
    """The segment that these tags begin, ``elapsed`` samples into the current one; None if they only confirm it."""
    period_s = 0.0 if math.isnan(current.sample_rate_hz) else 1 / current.sample_rate_hz
    segment, broken = current._replace(time_s=current.time_s + elapsed * period_s), False
    for tag in tags:
        if pmt.eq(tag.key, RX_TIME):
            time_s = float(sum(pmt.to_python(tag.value)))
            broken |= abs(time_s - segment.time_s) > period_s / 2 + _TIME_SLACK_S
            segment = segment._replace(time_s=time_s)
        elif pmt.eq(tag.key, RX_RATE):
            segment = segment._replace(sample_rate_hz=pmt.to_double(tag.value))
            broken |= segment.sample_rate_hz != current.sample_rate_hz
        elif pmt.eq(tag.key, RX_FREQ):
            segment = segment._replace(frequency_hz=pmt.to_double(tag.value))
            broken |= segment.frequency_hz != current.frequency_hz
        elif pmt.eq(tag.key, RADIO):
            segment, broken = segment._replace(**pmt.to_python(tag.value)), True
    return segment if broken else None


class SegmentReader:
    """Follows the segments on one input. The rate and frequency stand in until tags give them."""

    def __init__(self, port: int, sample_rate_hz: float | None, frequency_hz: float | None) -> None:
        self._port, self._began = port, 0
        self.segment = Segment(
            sample_rate_hz=number("the sample rate in Hz", sample_rate_hz, 1e-3) if sample_rate_hz else math.nan,
            frequency_hz=check_frequency(frequency_hz) if frequency_hz else math.nan,
        )

    def advance(self, block: Any, size: int) -> tuple[int, bool]:
        """How many of the next ``size`` samples are of one segment, and whether that segment begins with them."""
        read, began = block.nitems_read(self._port), False
        tags = block.get_tags_in_window(self._port, 0, size)
        for offset in sorted({tag.offset for tag in tags}):
            segment = _next_segment(self.segment, offset - self._began, [tag for tag in tags if tag.offset == offset])
            if segment and offset > read:
                return offset - read, began
            if segment:
                self.segment, self._began, began = segment, read, True
        return size, began

    def take(self, block: Any, inputs: Sequence[NDArray], interleaved: bool) -> tuple[Any, bool]:
        """`advance`, giving the samples themselves, a row a channel. The caller consumes them."""
        size, began = self.advance(block, min(_MOST_SAMPLES, *map(len, inputs)))
        return inputs[0][:size].T if interleaved else [stream[:size] for stream in inputs], began

    def now(self, block: Any) -> Segment:
        """The segment, with the time of the next sample."""
        elapsed_s = (block.nitems_read(self._port) - self._began) / self.segment.sample_rate_hz
        return self.segment._replace(time_s=self.segment.time_s + np.nan_to_num(elapsed_s))


def write_metadata(block: Any, metadata: NDArray, period_s: float, settings: str, slip: str) -> None:
    """Tag the frames that ``block`` is about to produce, which are all of one segment."""
    faults, times_s = metadata["fault"], metadata["time_s"]
    changes = faults[1:] != faults[:-1]
    if not period_s:  # bursts, each with its own time and length
        changes |= times_s[1:] != times_s[:-1]
    for index in (0, *(before + 1 for before in changes.nonzero()[0].tolist())):
        numbers = [*metadata[index].item(), period_s]
        values = pmt.init_f64vector(len(numbers), numbers)
        block.add_item_tag(
            0, block.nitems_written(0) + index, FRAME, pmt.make_tuple(values, pmt.intern(settings), pmt.intern(slip))
        )


class MetadataReader:
    """Gives every input frame its metadata. Until a tag arrives, frames have ``snapshots`` and no time."""

    def __init__(self, snapshots: float) -> None:
        self._values = [math.nan, snapshots, snapshots, math.nan, 0, NO_MARK, 0, 0.0]
        self._offset, self.settings, self.slip = 0, "{}", ""

    @property
    def period_s(self) -> float:
        return self._values[-1]

    def read(self, block: Any, frames: int, now_s: float, one_frequency: bool = False) -> NDArray:
        """Facts of the next input frames, or of those before a retune. Frames with no time get ``now_s``."""
        first = block.nitems_read(0)
        metadata, start = np.empty(frames, METADATA), first
        for tag in (*block.get_tags_in_window(0, 0, frames, FRAME), None):
            end = first + frames if tag is None else tag.offset
            time_s, *rest, period_s = self._values
            run = metadata[start - first : end - first]
            run[:] = (now_s, *rest)
            if not math.isnan(time_s):
                run["time_s"] = time_s + np.arange(start - self._offset, end - self._offset) * period_s
            if tag is not None:
                values = list(pmt.f64vector_elements(pmt.tuple_ref(tag.value, 0)))
                if one_frequency and end > first and abs(values[_FREQUENCY] - self._values[_FREQUENCY]) > 0:
                    return metadata[: end - first]
                self._values, self._offset = values, end
                self.settings, self.slip = (pmt.symbol_to_string(pmt.tuple_ref(tag.value, i)) for i in (1, 2))
            start = end
        return metadata
