"""A sweep's points from a list of recordings, with the same checks as live ones."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence

from ..array import Array
from ..devices.radios.base import Request
from ..devices.radios.recording import Recording
from ..errors import InputError
from ..status import BAD_SAMPLES
from ..util.files import PathLike, check_distinct
from .capture import Capture, capture_from
from .sweep_list import Entry

log = logging.getLogger(__name__)

MOST_SNAPSHOTS = 2 * 10**6  # of each recording, by default; more adds nothing


def captures(
    path: PathLike,
    entries: Sequence[Entry],
    array: Array,
    request: Request,
    select: Callable[[Recording], Sequence[tuple[float, float]]],
    snapshots: int = MOST_SNAPSHOTS,
    output: PathLike | None = None,
    keep_doubtful: bool = False,
) -> Iterator[Capture | None]:
    """Each entry's capture, or None for one that is named and left out.

    Args:
        path: of the list, for messages.
        request: its rate and frequency are for recordings that give none.
        select: gives the channel to take from a recording, if any.
        output: the file that is to be written, which must not be one of these.
        keep_doubtful: only name a capture that has no fault, but looks weak, unsteady or shared with another signal.
    """
    for line, angle_deg, file in entries:
        try:
            with Recording(file, request) as recording:
                if output:
                    check_distinct(output, recording.files)
                if recording.channels != array.channels:
                    raise InputError(
                        f"wrong channel count: {file} has {recording.channels}, but the array has {array.channels}"
                    )
                capture = capture_from(recording, angle_deg, snapshots, select(recording))
            objection = capture.objection() or ""
            if objection.startswith(tuple(status.label for status in BAD_SAMPLES)):
                raise InputError(f"{file} has {objection}")
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
        left_out = bool(objection) and (bool(capture.fault) or not keep_doubtful)
        if objection:
            log.warning("%s, line %d, %g°%s: %s", path, line, angle_deg, " is left out" * left_out, objection)
        yield None if left_out else capture._replace(time_s=math.nan)
