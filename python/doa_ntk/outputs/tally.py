"""Counting frames by their status."""

import threading

import numpy as np

from ..errors import InputError
from ..pipeline.batch import Batch
from ..status import Status


class Tally:
    def __init__(self) -> None:
        self.frames, self._lock = np.zeros(len(Status), int), threading.Lock()

    def write(self, batch: Batch) -> None:
        with self._lock:
            self.frames += np.bincount(batch.found.status_code, minlength=len(Status))

    def summary(self) -> str:
        counts = (f"{frames} {Status(code).label}" for code, frames in enumerate(self.frames) if frames)
        return f"{self.frames.sum()} frames: {', '.join(counts) or 'none'}"

    def check(self, name: str) -> None:
        """Raise if the samples were bad. Zeros among good samples are only a pause."""
        frames, total = self.frames, self.frames.sum()
        if frames[Status.NOT_FINITE]:
            raise InputError(f"{name} has NaN or infinite samples in {frames[Status.NOT_FINITE]} of {total} frames")
        if total and frames[Status.ALL_ZERO] == total:
            raise InputError(f"{name} has all-zero samples")
