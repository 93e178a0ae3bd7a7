"""The one stage that looks for clipping and slips, and the one order of precedence among faults."""

import logging
import math
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from ..dsp.clipping import clipped_ranges
from ..dsp.covariance import covariances
from ..dsp.dc import remove_dc
from ..dsp.filters import mean_power, planar
from ..status import Status
from .band import sample_levels_db
from .phase_steps import PhaseSteps
from .records import Chunk, Fault
from .slips import SlipMonitor

log = logging.getLogger(__name__)

# A frame has room for one fault: the last of these that it has. Each makes the remedy for those before it pointless.
_PRECEDENCE = (Status.CLIPPING, Status.REFERENCE_OVERDUE, Status.PHASES_UNKNOWN, Status.SLIP)


class Integrity:
    """Adds its findings to each chunk. A segment that has been inspected already passes untouched.

    Clipping shows only on samples as they left the converters, and slips best on the whole band. So this comes before
    every filter, and devices that filter run it themselves. One that ``mends`` slips reports them itself, and is told
    of steps in phase too.
    """

    def __init__(self, channels: int, mends: bool = False) -> None:
        self._slips, self._steps = SlipMonitor(channels), PhaseSteps() if mends else None
        self._inspected, self._slip = False, ""

    def push(self, chunk: Chunk, converted: NDArray | None = None) -> Chunk:
        """If the samples have been aligned, ``converted`` is the same ones from before that."""
        segment = chunk.segment
        if segment:
            self._inspected = segment.inspected
            self._slips.restart(segment.sample_rate_hz)
            if self._steps:
                self._steps.restart()
            segment = segment._replace(inspected=True)
        if self._inspected:
            return chunk
        ranges = clipped_ranges(chunk.samples if converted is None else converted)
        faults = [*chunk.faults, *(Fault(start, end, Status.CLIPPING) for start, end in ranges)]
        slip = self._slips.description if self._slips.feed(chunk.samples, chunk.size) else ""
        if self._steps and not slip:
            slip = self._steps.feed(chunk.samples)
        if slip:
            faults.append(Fault(0, chunk.size, Status.SLIP))
            if slip != self._slip and not self._steps:
                log.warning("sample slip: %s", slip)
        self._slip = slip
        levels_db = chunk.levels_db if converted is None else sample_levels_db(converted)
        return Chunk(chunk.samples, segment, tuple(faults), slip or chunk.slip, chunk.truth_deg, levels_db)


def worst(faults: Iterable[Fault], starts: NDArray, ends: NDArray) -> NDArray:
    """The fault of each range of samples, or zero. Both ``starts`` and ``ends`` must ascend."""
    codes = np.zeros(len(starts), int)
    for start, end, status in sorted(faults, key=lambda fault: rank(fault.status)):
        codes[ends.searchsorted(start, "right") : starts.searchsorted(end)] = status
    return codes


def rank(status: float) -> float:
    """Rises with precedence. A fault that only some other program gives comes before all of ours."""
    return _PRECEDENCE.index(Status(int(status))) if status in _PRECEDENCE else math.inf if status else -1


def with_fault(codes: NDArray, status: Status) -> NDArray:
    """These faults, with ``status`` in place of those that it comes before."""
    return np.where(np.isin(codes, (0, *_PRECEDENCE[: _PRECEDENCE.index(status)])), status, codes)


def changes(faults: Sequence[Fault], size: int, before: int) -> list[tuple[int, int]]:
    """Where the fault changes in ``size`` samples, and to what. ``before`` is that of the sample before them."""
    if not (size and (faults or before)):
        return []
    edges = np.unique([0, size, *(edge for fault in faults for edge in fault[:2])])
    codes = worst(faults, edges[:-1], edges[1:])
    return [(int(edges[index]), int(codes[index])) for index in np.flatnonzero(np.diff(codes, prepend=before))]


def compile_now() -> None:
    """Load the kernels that every device and stage needs before samples flow, for the pause would overflow a radio."""
    block = np.ones((2, 16), np.complex64)
    clipped_ranges(block)
    mean_power(planar(block))
    covariances(remove_dc(block), 16)
