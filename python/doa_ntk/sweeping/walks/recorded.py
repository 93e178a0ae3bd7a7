"""What a recording of a walk holds, on the clock that it was made by."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import groupby

from ...devices.radios.recording import Recording
from ...errors import InputError
from ...stream.records import Chunk
from ...util.times import unix_time
from .listening import Listener


def listener_for(recording: Recording, selected: Sequence[tuple[float, float]]) -> Listener:
    if not recording.timed:
        raise InputError(f"{recording.name} gives no sample rate, and a walk needs times: give --sample-rate")
    unbroken = recording.length / max(len(recording.stamps), 1)
    return Listener(recording.channels, recording.sample_rate_hz, selected, unbroken)


def origins_s(recording: Recording, start_s: float | None) -> list[tuple[float, float]]:
    """For each capture that gives the time: where it starts in the recording, and the Unix time of zero by it.

    ``start_s`` is the Unix time of the first sample, and comes before what the recording says.
    """
    stamps = (next(same) for _, same in groupby(recording.stamps, lambda each: each[1]))  # a copy is no new time
    try:
        own = [(at_s, unix_time("core:datetime", text) - at_s) for at_s, text in stamps]
    except InputError as error:
        if start_s is None:
            raise InputError(f"{recording.name}: {error}. Give the time of its first sample with --start") from None
        own = []
    if start_s is not None:
        return [(at_s, origin_s - own[0][1] + start_s) for at_s, origin_s in own] or [(0.0, start_s)]
    if not own:
        raise InputError(
            f"{recording.name} does not say when it was made (SigMF's core:datetime), so no track can be matched with "
            "it. Give the time of its first sample, to within a minute, as in --start 2026-05-01T14:30:00+02:00"
        )
    return own


def dated(recording: Recording, origins: Sequence[tuple[float, float]]) -> Iterator[Chunk]:
    """Its chunks, in Unix time."""
    starts_s = [at_s for at_s, _ in origins]
    for chunk in recording:
        if segment := chunk.segment:
            origin_s = origins[max(bisect_right(starts_s, segment.time_s) - 1, 0)][1]
            chunk = chunk._replace(segment=segment._replace(time_s=segment.time_s + origin_s))
        yield chunk
