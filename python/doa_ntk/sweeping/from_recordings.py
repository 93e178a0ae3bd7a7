"""A sweep's points from a list of recordings, with the same checks as live ones."""

import logging
import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..array import Array
from ..calibration import MAX_POINTS
from ..devices.radios.base import Request
from ..devices.radios.recording import Recording
from ..errors import InputError
from ..learning.measurements import Measurements
from ..status import BAD_SAMPLES
from ..stream.bank import MOST_AT_ONCE
from ..util.files import PathLike, check_distinct
from ..util.frequency_list import named
from .capture import Capture, captures_from, known_frequency
from .plausibility import doubt_last
from .sweep_list import Entry
from .tunings import channel_width_hz

log = logging.getLogger(__name__)

MOST_SNAPSHOTS = 2 * 10**6  # of each recording, by default; more adds nothing
_COMPARED = 100  # earlier points, which keeps the time in proportion to the list
_ROUNDING = 1e-6  # share by which a frequency that is typed may differ from the recording's own centre


class Wanted(NamedTuple):
    """What to take from each recording."""

    select: Callable[[Recording], Sequence[tuple[float, float]]]  # the channel that the user has chosen, if any
    frequencies_hz: Sequence[float] = ()  # or a channel at each of these that lies within its band
    width_hz: float = 0.0  # of those, and of one at a list's frequency that is off centre; 0 chooses it

    def channels(self, recording: Recording, listed_hz: float | None) -> Sequence[tuple[float, float]]:
        """Offsets and widths. ``listed_hz`` is the list's frequency for it."""
        chosen, centre_hz = self.select(recording), recording.tuning.frequency_hz
        if chosen or self.frequencies_hz:
            if said := recording.contradiction(listed_hz):
                raise InputError(said)
        elif not listed_hz or (math.isclose(listed_hz, centre_hz, rel_tol=_ROUNDING) and not self.width_hz):
            return ()
        if chosen:
            return chosen
        wanted_hz, rate_hz = self.frequencies_hz or [listed_hz or 0], recording.tuning.sample_rate_hz
        if math.isnan(centre_hz):
            raise InputError(f"{recording.name} does not give its centre frequency: add a frequency column to the list")
        if math.isnan(rate_hz):
            raise InputError(
                f"{recording.name} gives no sample rate, so no channel can be selected: give --sample-rate"
            )
        width_hz = channel_width_hz(wanted_hz, rate_hz, self.width_hz)
        within = [(hz - centre_hz, width_hz) for hz in wanted_hz if abs(hz - centre_hz) + width_hz / 2 <= rate_hz / 2]
        if not within:
            raise InputError(
                f"{recording.name} holds ±{rate_hz / 2e6:g} MHz around {named([centre_hz])}, "
                f"which has no room for a channel {width_hz:g} Hz wide at {named(wanted_hz)}"
            )
        return within


def captures(
    path: PathLike,
    entries: Sequence[Entry],
    array: Array,
    request: Request,
    wanted: Wanted,
    snapshots: int = MOST_SNAPSHOTS,
    output: PathLike | None = None,
    keep_doubtful: bool = False,
) -> Iterator[list[Capture]]:
    """Each entry's captures, but for those that are named and left out. Doubtful ones are named and kept.

    Args:
        path: of the list, for messages.
        request: its rate and frequency are for recordings that give none.
        output: the file that is to be written, which must not be one of these.
        keep_doubtful: only name a capture that has no fault, but looks weak, unsteady or shared with another signal.
    """
    doubter, seen_hz, points = _Doubter(array), set[int](), 0
    for entry in entries:
        kept = []
        try:
            found = _read(entry, array, request, wanted, snapshots, output)
            for capture in found:
                objection = capture.objection() or ""
                if objection.startswith(tuple(status.label for status in BAD_SAMPLES)):
                    raise InputError(f"{entry.file} has {objection}")
                left_out = bool(objection) and (bool(capture.fault) or not keep_doubtful)
                if said := objection or doubter.doubt(capture):
                    at = f" at {named([capture.frequency_hz])}" if wanted.frequencies_hz or entry.frequency_hz else ""
                    verdict = " is left out" * left_out
                    log.warning("%s, line %d, %g°%s%s: %s", path, entry.line, entry.angle_deg, at, verdict, said)
                kept += [] if left_out else [capture._replace(time_s=math.nan)]
        except InputError as error:
            raise InputError(f"{path}, line {entry.line}: {error}") from None
        seen_hz |= {round(capture.frequency_hz) for capture in found if wanted.frequencies_hz}
        if (points := points + len(kept)) > MAX_POINTS:
            raise InputError(f"{path} gives more than the {MAX_POINTS} points that a calibration holds")
        yield kept
    if absent := [hz for hz in wanted.frequencies_hz if all(abs(hz - seen) > 1 for seen in seen_hz)]:
        raise InputError(f"no recording in {path} holds {named(absent)}")


def _read(
    entry: Entry, array: Array, request: Request, wanted: Wanted, snapshots: int, output: PathLike | None
) -> list[Capture]:
    request, found = request._replace(frequency_hz=entry.frequency_hz or request.frequency_hz), list[Capture]()
    while True:
        with Recording(entry.file, request) as recording:
            if output:
                check_distinct(output, recording.files)
            if recording.channels != array.channels:
                raise InputError(
                    f"wrong channel count: {entry.file} has {recording.channels}, but the array has {array.channels}"
                )
            selected = wanted.channels(recording, entry.frequency_hz)
            found += captures_from(recording, entry.angle_deg, snapshots, selected[len(found) :][:MOST_AT_ONCE])
        if len(found) >= len(selected):
            return found


class _Doubter:
    """Compares each point with those before it at its frequency, as a live sweep does."""

    def __init__(self, array: Array) -> None:
        self._array = array
        self._earlier = defaultdict[str, deque[tuple[Capture, bool]]](lambda: deque(maxlen=_COMPARED))

    def doubt(self, capture: Capture) -> str:
        earlier = self._earlier[f"{known_frequency(capture):.6g} {capture.radio.phase_epoch}"]
        columns = zip(*(each[:4] for each, _ in earlier), capture[:4], strict=True)
        angles_deg, covariances, snapshots, frequencies_hz = map(np.array, columns)
        points = Measurements(self._array, frequencies_hz, angles_deg, covariances, snapshots)
        doubt = doubt_last(points, [each.angle_deg for each, doubted in earlier if doubted])
        earlier.append((capture, bool(doubt)))
        return doubt
