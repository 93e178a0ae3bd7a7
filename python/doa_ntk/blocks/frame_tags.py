"""How metadata travels beside the frames.

A tag costs more than a frame does, so frames are tagged at the start of each batch and where something changes.
"""

import math
import time
from typing import Any

import numpy as np
import pmt
from numpy.typing import NDArray

from ..stream.records import METADATA, NO_MARK, Frames

FRAME = pmt.intern("doa_frame")


def write_metadata(block: Any, frames: Frames) -> None:
    """Tag the frames that ``block`` is about to produce."""
    metadata, words = frames.metadata, (pmt.intern(frames.settings), pmt.intern(frames.slip))
    faults, snapshots, times_s = metadata["fault"], metadata["snapshots"], metadata["time_s"]
    changes = (faults[1:] != faults[:-1]) | (snapshots[1:] != snapshots[:-1])
    if not frames.period_s:  # bursts, each with its own time
        changes |= times_s[1:] != times_s[:-1]
    for index in (0, *(before + 1 for before in changes.nonzero()[0].tolist())):
        *numbers, offset_hz = metadata[index].item()
        values = pmt.init_f64vector(len(numbers) + 2, [*numbers, frames.period_s, offset_hz])
        block.add_item_tag(0, block.nitems_written(0) + index, FRAME, pmt.make_tuple(values, *words))


class FramesReader:
    """Gives every input frame its metadata. Until a tag arrives, frames have ``snapshots`` and the time of arrival."""

    def __init__(self, snapshots: float) -> None:
        self._time_s, self._period_s, self._offset = math.nan, 0.0, 0
        self._rest: tuple[float, ...] = (snapshots, snapshots, math.nan, 0.0, float(NO_MARK), 0.0, 0.0)
        self._settings, self._slip = "{}", ""

    def read(self, block: Any, covariances: NDArray) -> Frames:
        """The next input frames, or those of them before a retune. The caller consumes them."""
        first, count = block.nitems_read(0), len(covariances)
        metadata, start = np.empty(count, METADATA), first
        for tag in (*block.get_tags_in_window(0, 0, count, FRAME), None):
            end = first + count if tag is None else tag.offset
            if end > start:
                run = metadata[start - first : end - first]
                run[:] = (time.time(), *self._rest)
                if not math.isnan(self._time_s):
                    run["time_s"] = self._time_s + np.arange(start - self._offset, end - self._offset) * self._period_s
            if tag is not None and not self._adopt(tag, alone=end == first):
                count = end - first
                break
            start = end
        return Frames(covariances[:count], metadata[:count], self._period_s, self._settings, self._slip)

    def _adopt(self, tag: Any, alone: bool) -> bool:
        """Take on a tag, unless it retunes and is not ``alone``, with no frames before it."""
        time_s, *rest, period_s, offset_hz = [*pmt.f64vector_elements(pmt.tuple_ref(tag.value, 0)), 0.0][:9]
        tuning = [str((each[2], *each[5:])) for each in ((*rest, offset_hz), self._rest)]  # as text, NaN equals NaN
        settings, slip = (pmt.symbol_to_string(pmt.tuple_ref(tag.value, i)) for i in (1, 2))
        if (tuning[0] != tuning[1] or settings != self._settings) and not alone:
            return False
        self._time_s, self._period_s, self._offset, self._rest = time_s, period_s, tag.offset, (*rest, offset_hz)
        self._settings, self._slip = settings, slip
        return True
