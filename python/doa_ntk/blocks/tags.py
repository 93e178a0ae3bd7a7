"""How segments and faults travel beside the samples."""

import copy
import math
from bisect import bisect_left
from collections.abc import Sequence
from itertools import groupby
from typing import Any

import pmt
from numpy.typing import NDArray

from ..array import check_frequency
from ..errors import number
from ..stream.decimation import COUNTED, Decimation
from ..stream.integrity import changes
from ..stream.records import Chunk, Fault, Segment, within
from .base import BUFFER_SAMPLES

RX_TIME, RX_RATE, RX_FREQ, RADIO, COUNT = map(pmt.intern, ("rx_time", "rx_rate", "rx_freq", "doa_radio", "doa_count"))
_RADIO_KEYS = ("mark", "settings", "bandwidth", "channel", "offset_hz", "length", "inspected")
_MOST_SAMPLES = BUFFER_SAMPLES // 2  # in a call, so that the source can fill the other half meanwhile
_TIME_SLACK_S = 1e-6  # Unix time in a float is this coarse


def segment_tags(segment: Segment, fault: int = 0, slip: str = "") -> list[tuple[Any, Any]]:
    """Keys and values for a segment's first sample. The last three are the ones that UHD sends."""
    seconds, fraction = divmod(max(segment.time_s, 0), 1)
    tags = [
        (RADIO, _radio(segment, fault, slip, follows=False)),
        (RX_TIME, pmt.make_tuple(pmt.from_uint64(int(seconds)), pmt.from_double(fraction))),
        (RX_RATE, pmt.from_double(segment.sample_rate_hz)),
    ]
    return tags + [(RX_FREQ, pmt.from_double(segment.frequency_hz))] * math.isfinite(segment.frequency_hz)


def _radio(segment: Segment, fault: int, slip: str, follows: bool) -> Any:
    described = {key: getattr(segment, key) for key in _RADIO_KEYS} | {"length": float(segment.length)}
    return pmt.to_pmt(described | {"fault": int(fault), "slip": slip, "follows": follows})


class ChunkWriter:
    """Tags a block's sample outputs. What only Covariance and Channel Select read goes on the first alone."""

    def __init__(self, ports: int) -> None:
        self._ports, self._segment, self._fault = ports, Segment(), 0

    def write(self, block: Any, chunk: Chunk) -> None:
        """For a chunk that is about to go out."""
        first, changed = block.nitems_written(0), dict(changes(chunk.faults, chunk.size, self._fault))
        if chunk.segment:
            self._segment, self._fault = chunk.segment, changed.pop(0, self._fault)
            for key, value in segment_tags(self._segment, self._fault, chunk.slip):
                for port in range(self._ports):
                    block.add_item_tag(port, first, key, value)
        for offset, self._fault in changed.items():
            block.add_item_tag(0, first + offset, RADIO, _radio(self._segment, self._fault, chunk.slip, follows=True))
        for count in COUNTED[bisect_left(COUNTED, first) : bisect_left(COUNTED, first + chunk.size)]:
            block.add_item_tag(0, count, COUNT, pmt.from_uint64(count))


def untagged(sample_rate_hz: float | None, frequency_hz: float | None) -> Segment:
    """What the user says of a stream that has no tags. None and 0 say nothing."""
    return Segment(
        sample_rate_hz=number("the sample rate in Hz", sample_rate_hz, 1e-3) if sample_rate_hz else math.nan,
        frequency_hz=check_frequency(frequency_hz) if frequency_hz else math.nan,
    )


class ChunkReader:
    """Makes chunks of a block's inputs. The rate and frequency stand in until tags give them.

    A break on any of the first ``ports`` inputs is a break. All else is read from the first.
    """

    def __init__(
        self, interleaved: bool, sample_rate_hz: float | None, frequency_hz: float | None, ports: int = 1
    ) -> None:
        self._interleaved, self._broken = interleaved, True
        self._ports = [_Port(port, untagged(sample_rate_hz, frequency_hz)) for port in range(ports)]

    def assume(self, own: Segment) -> None:
        """Have these `untagged` values stand in from now on."""
        for port in self._ports:
            self._broken |= port.assume(own)

    def restart(self) -> None:
        """The next chunk starts a segment."""
        self._broken = True

    def read(self, block: Any, inputs: Sequence[NDArray], most: float = math.inf) -> Chunk:
        """The next samples that are of one segment. The caller consumes them once it has finished with them."""
        size, first = int(min(most, _MOST_SAMPLES, *map(len, inputs))), self._ports[0]
        if len(self._ports) > 1:
            for port in self._ports:
                size = port.unbroken(block, size)
            for port in self._ports[1:]:
                self._broken |= port.advance(block, size)[1]
        size, broken, faults = first.advance(block, size)
        segment = first.segment.later(first.seen - size) if broken or self._broken else None
        self._broken = False
        return Chunk(
            inputs[0][:size].T if self._interleaved else [row[:size] for row in inputs], segment, faults, first.slip
        )


class _Port:
    """What one input's tags have said so far."""

    def __init__(self, port: int, own: Segment) -> None:
        self._port, self._decimation = port, Decimation(own.sample_rate_hz)
        self._announced_hz, self._fault, self._tuned = math.nan, 0, False
        self.segment, self.seen, self.slip = own, 0, ""

    def assume(self, own: Segment) -> bool:
        """Take whichever of its rate and frequency no tag has given. Returns whether that changes either."""
        before, self._decimation.own_rate_hz = self.segment.later(self.seen), own.sample_rate_hz
        self.segment, self.seen = before, 0
        if math.isnan(self._announced_hz):
            self.segment = self.segment._replace(sample_rate_hz=own.sample_rate_hz)
        if not self._tuned:
            self.segment = self.segment._replace(frequency_hz=own.frequency_hz)
        return str(self.segment) != str(before)  # as text, NaN equals NaN

    def unbroken(self, block: Any, size: int) -> int:
        """How many of the next samples come before a break, other than one that they begin with."""
        first, tags = block.nitems_read(self._port), block.get_tags_in_window(self._port, 0, size)
        return copy.deepcopy(self).advance(block, size)[0] if any(tag.offset > first for tag in tags) else size

    def advance(self, block: Any, size: int) -> tuple[int, bool, tuple[Fault, ...]]:
        """How many of the next samples are of one segment, whether it begins with them, and their faults."""
        tags = block.get_tags_in_window(self._port, 0, size)
        first, broken, faults, since = block.nitems_read(self._port) if tags else 0, False, [], 0
        if tags:
            tags = sorted(tags, key=lambda tag: tag.offset)
            broken = self._count(tags)
        for offset, together in groupby(tags, lambda tag: tag.offset - first):
            group = list(together)
            segment, announced_hz = self._next_segment(self.seen + offset, group)
            if segment and offset:
                size = offset
                break
            if segment:
                self.segment, self._announced_hz, self.seen, broken = segment, announced_hz, 0, True
            for said in (pmt.to_python(tag.value) for tag in group if pmt.eq(tag.key, RADIO)):
                if self._fault and (offset > since or said.get("follows")):  # decimation may have left it no length
                    faults.append(Fault(since, max(offset, since + 1), self._fault))
                self._fault, self.slip, since = said.get("fault", self._fault), said.get("slip", ""), offset
        if self._fault:
            faults.append(Fault(since, size, self._fault))
        self.seen += size
        return size, broken, within(faults, 0, size)

    def _count(self, tags: Sequence[Any]) -> bool:
        """Take in the source's counts, as far ahead as they have come. Returns whether they change the rate."""
        before = self._decimation.factor
        for tag in tags:
            if pmt.eq(tag.key, COUNT):
                self._decimation.observe(tag.offset, pmt.to_uint64(tag.value))
        if self._decimation.factor == before or math.isnan(self._announced_hz):
            return False
        rate_hz = self._announced_hz / self._decimation.factor
        self.segment = self.segment._replace(sample_rate_hz=rate_hz, length=math.inf).later(self.seen)
        self.seen = 0
        return True

    def _next_segment(self, elapsed: int, tags: Sequence[Any]) -> tuple[Segment | None, float]:
        """The segment that these tags begin, or None if they only confirm this one; and the rate that they announce."""
        current, announced_hz = self.segment, self._announced_hz
        period_s = 0.0 if math.isnan(current.sample_rate_hz) else 1 / current.sample_rate_hz
        segment, broken = current.later(elapsed), False
        for tag in tags:
            if pmt.eq(tag.key, RX_TIME):
                time_s = float(sum(pmt.to_python(tag.value)))
                broken |= abs(time_s - segment.time_s) > period_s / 2 + _TIME_SLACK_S
                segment = segment._replace(time_s=time_s)
            elif pmt.eq(tag.key, RX_RATE):
                announced_hz = pmt.to_double(tag.value)
                self._decimation.announce(announced_hz)
                segment = segment._replace(sample_rate_hz=announced_hz / self._decimation.factor)
                broken |= announced_hz != self._announced_hz
            elif pmt.eq(tag.key, RX_FREQ):
                segment, self._tuned = segment._replace(frequency_hz=pmt.to_double(tag.value)), True
                broken |= segment.frequency_hz != current.frequency_hz
            elif pmt.eq(tag.key, RADIO) and not (said := pmt.to_python(tag.value)).get("follows"):
                segment, broken = segment._replace(**{key: said[key] for key in _RADIO_KEYS if key in said}), True
        if self._decimation.factor != 1:
            segment = segment._replace(length=math.inf)
        return segment if broken else None, announced_hz
