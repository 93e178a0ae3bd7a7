"""What passes between the stages: chunks of samples in, frames out. NaN stands for unknown."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

NO_MARK = -1

#: What is known of each frame. ``time_s`` is its first sample's, and ``fresh`` counts samples that the last lacked.
METADATA = np.dtype(
    [
        (name, float)
        for name in ("time_s", "snapshots", "fresh", "frequency_hz", "fault", "mark", "channel", "offset_hz")
    ]
)


class Segment(NamedTuple):
    """An unbroken run of samples. No frame spans two."""

    time_s: float = 0.0  # of its first sample
    sample_rate_hz: float = math.nan
    frequency_hz: float = math.nan
    mark: int = NO_MARK  # the last capture that the source has been told of
    settings: str = "{}"  # the radio's, as JSON
    bandwidth: float = 1.0  # the share of its samples that are independent, after filtering
    channel: int = 0  # which of those selected in the band
    offset_hz: float = 0.0  # of that channel from the centre. A known frequency includes it
    length: float = math.inf  # in samples, if its end is known beforehand
    inspected: bool = False  # whether clipping and slips have been looked for

    def later(self, samples: int) -> Segment:
        """What is left of it after so many samples."""
        elapsed_s = 0.0 if math.isnan(self.sample_rate_hz) else samples / self.sample_rate_hz
        return self._replace(time_s=self.time_s + elapsed_s, length=self.length - samples)


class Fault(NamedTuple):
    """Something wrong with the samples from ``start`` up to ``end``. It is no break in the stream."""

    start: int
    end: int
    status: int


def within(faults: Iterable[Fault], start: int, end: int) -> tuple[Fault, ...]:
    """The parts of these faults that lie in a range of samples, counted from its start."""
    return tuple(
        Fault(max(first, start) - start, min(last, end) - start, status)
        for first, last, status in faults
        if max(first, start) < min(last, end)
    )


class Chunk(NamedTuple):
    samples: Any  # (M, T) complex64, or M rows; sample-aligned. T is zero when nothing has arrived
    segment: Segment | None = None  # set where these samples do not follow on from the last
    faults: tuple[Fault, ...] = ()
    slip: str = ""  # the channels that are out of step, by name
    truth_deg: Sequence[float] | None = None  # where the sources are, if the radio knows
    levels_db: NDArray | None = None  # of the converters, if the samples have been levelled since

    @property
    def size(self) -> int:
        return len(self.samples[0])

    def cut(self, start: int, end: int) -> Chunk:
        """A range of these samples, which must be an array."""
        samples = self.samples[:, start:end]
        faults = within(self.faults, start, start + samples.shape[1])
        return self._replace(samples=samples, segment=None if start else self.segment, faults=faults)

    def faulty(self, status: int) -> Chunk:
        """This chunk with a fault on all of it, unless ``status`` is OK."""
        return self._replace(faults=(*self.faults, Fault(0, self.size, status))) if status else self


class Frames(NamedTuple):
    """Frames of one channel at one frequency, and one set of the radio's settings."""

    covariances: NDArray  # (F, M, M)
    metadata: NDArray  # (F,) of METADATA
    period_s: float = 0.0  # between them; zero if they are not regular, or the sample rate is unknown
    settings: str = "{}"
    slip: str = ""

    @property
    def size(self) -> int:
        return len(self.metadata)

    @property
    def tuning(self) -> tuple[Any, ...]:
        """Its channel, frequency, offset and settings, with zero for unknown so that they can be compared."""
        *_, frequency_hz, _, _, channel, offset_hz = self.metadata[0].item()
        return channel, frequency_hz if frequency_hz > 0 else 0.0, offset_hz, self.settings

    def around(self, centre_hz: float) -> Frames:
        """With their frequency, if it is unknown, from the centre of the band."""
        if not math.isnan(self.metadata["frequency_hz"][0]):
            return self
        metadata = self.metadata.copy()
        metadata["frequency_hz"] = centre_hz + metadata["offset_hz"]
        return self._replace(metadata=metadata)

    def take(self, chosen: Any) -> Frames:
        return self._replace(covariances=self.covariances[chosen], metadata=self.metadata[chosen])
