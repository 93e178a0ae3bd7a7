"""Bearings as CSV, a row a bearing."""

import csv
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from ..bearings import Bearings, Status
from ..errors import InputError


class CsvLog:
    """Writes to ``stream``, and counts the frames of each status. ``tracked`` and ``named`` add a column each."""

    def __init__(self, stream: TextIO, tracked: bool = False, named: bool = False) -> None:
        self._stream, self._writer = stream, csv.writer(stream, lineterminator="\n")
        self._header = ["time_s", "angle_deg", "sigma_deg", "snr_db", "trusted", "status"]
        self._header += ["track"] * tracked + ["file"] * named
        self._started, self._named = False, named
        self.frames = np.zeros(len(Status), int)  #: by status
        self._name = ""

    def begin(self, name: str) -> None:
        """The next frames are from this file. A spreadsheet would run a name that starts like a formula."""
        self._name = f"./{name}" if name.startswith(("=", "+", "-", "@", "\t", "\r")) else name
        self.frames[:] = 0

    def start(self) -> None:
        if not self._started:
            self._writer.writerow(self._header)
            self._stream.flush()
            self._started = True

    def write(self, times_s: NDArray, found: Bearings, identities: NDArray | None = None) -> None:
        self.start()
        self.frames += np.bincount(found.status_code, minlength=len(Status))
        at = np.nonzero(~np.isnan(found.angles_deg))
        frame = at[0]
        columns = [
            [f"{value:.6f}" for value in times_s[frame].tolist()],
            [f"{value:.3f}" for value in found.angles_deg[at].tolist()],
            [f"{value:.3g}" for value in found.sigma_deg[at].tolist()],
            [f"{value:.1f}" for value in found.snr_db[at].tolist()],
            np.where(found.trusted, "true", "false")[frame].tolist(),
            found.status[frame].tolist(),
        ]
        if identities is not None:
            columns.append([identity or "" for identity in identities[at].tolist()])
        if self._named:
            columns.append([self._name] * len(frame))
        self._writer.writerows(zip(*columns, strict=True))
        self._stream.flush()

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
