"""Bearings as CSV or JSON Lines, a row a bearing."""

from __future__ import annotations

import csv
import json
import threading
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from ..bearings import Bearings, Status
from ..errors import InputError
from ..geo.compass import Origin, true_bearings
from ..station import Station
from ..util.files import PathLike, check_writable, expanded

_COLUMNS = ("time_s", "angle_deg", "sigma_deg", "snr_db", "trusted", "status", "frequency_hz", "calibration")


class Log:
    """Writes to ``stream``, from any thread, and counts the frames of each status.

    ``tracked`` and ``named`` add a column each, and so does a ``station`` with a heading: the true bearing, if trusted.
    """

    def __init__(
        self,
        stream: TextIO,
        tracked: bool = False,
        named: bool = False,
        station: Station | None = None,
        as_json: bool = False,
    ) -> None:
        self._stream, self._as_json, self._lock = stream, as_json, threading.Lock()
        self.station = station if station and station.heading_deg is not None else None
        self._header = [*_COLUMNS, *["bearing_deg"] * bool(self.station), *["track"] * tracked, *["file"] * named]
        self._header.append("clutter_db")
        self._started, self._name = as_json, ""
        self.frames = np.zeros(len(Status), int)  #: by status

    @classmethod
    def appending(cls, path: PathLike, **options: Any) -> Log:
        """Add to a file, whose name says which format. Nothing in it is lost."""
        file = expanded(path)
        if file.suffix.lower() not in (".csv", ".jsonl"):
            raise InputError(f"a log's name must end in .csv or .jsonl, unlike {path}")
        check_writable(file, overwrite=True)
        stream = file.open("a+", encoding="utf-8", errors="replace")
        log = cls(stream, as_json=file.suffix.lower() == ".jsonl", **options)
        stream.seek(0)
        if first := stream.readline(4096):
            if first.strip() == ",".join(log._header[:-1]):  # a log that was begun without the clutter level
                log._header.pop()
            if not (first.startswith('{"time_s"') if log._as_json else first.strip() == ",".join(log._header)):
                stream.close()
                raise InputError(f"{path} holds something with other columns: log to a new file")
            log._started = True
            with file.open("rb") as old:
                old.seek(-1, 2)
                stream.write("" if old.read() == b"\n" else "\n")  # a kill may have cut its last row short
        return log

    def begin(self, name: str) -> None:
        """The next frames are from this file. A spreadsheet would run a name that starts like a formula."""
        self._name = f"./{name}" if name.startswith(("=", "+", "-", "@", "\t", "\r")) else name
        self.frames[:] = 0

    def start(self) -> None:
        if not self._started:
            self._started = True
            print(",".join(self._header), file=self._stream, flush=True)

    def write(self, times_s: NDArray, found: Bearings, identities: NDArray | None, origin: Origin) -> None:
        at = np.nonzero(~np.isnan(found.angles_deg))
        frame, angles = at[0], found.angles_deg[at].astype(float)
        trusted = found.trusted_sources[at]
        columns = {
            "time_s": times_s[frame].round(6).tolist(),
            "angle_deg": angles.round(3).tolist(),
            "sigma_deg": np.maximum(found.sigma_deg[at].astype(float).round(4), 1e-4).tolist(),
            "snr_db": found.snr_db[at].astype(float).round(1).tolist(),
            "clutter_db": found.clutter_db[at].astype(float).round(1).tolist(),
            "trusted": (trusted if self._as_json else np.where(trusted, "true", "false")).tolist(),
            "status": found.source_status[at].tolist(),
            "frequency_hz": [round(origin.frequency_hz)] * len(frame),
            "calibration": [origin.calibration or None] * len(frame),
            "track": [None] * len(frame) if identities is None else [each or None for each in identities[at].tolist()],
            "file": [self._name] * len(frame),
        }
        if self.station:
            bearings = true_bearings(self.station, origin, angles).round(3).astype(object)
            columns["bearing_deg"] = np.where(trusted, bearings, np.array(None)).tolist()
        rows = zip(*(columns[name] for name in self._header), strict=True)
        with self._lock:
            self.start()
            self.frames += np.bincount(found.status_code, minlength=len(Status))
            if self._as_json:
                self._stream.writelines(json.dumps(dict(zip(self._header, row, strict=True))) + "\n" for row in rows)
            else:
                csv.writer(self._stream, lineterminator="\n").writerows(rows)
            self._stream.flush()

    def close(self) -> None:
        self._stream.close()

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
