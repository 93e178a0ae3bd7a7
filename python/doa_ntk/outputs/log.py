"""Bearings as CSV or JSON Lines, a row a bearing."""

from __future__ import annotations

import contextlib
import csv
import io
import json
import threading
from typing import Any

import numpy as np

from ..errors import InputError
from ..geo.compass import Orientation, gives_true_bearings, true_bearings
from ..pipeline.batch import Batch
from ..station import Station
from ..util.files import PathLike, check_writable, expanded
from .text_sinks import Sink

_COLUMNS = ("time_s", "angle_deg", "sigma_deg", "snr_db", "trusted", "status", "frequency_hz", "calibration")
_ADDED = ("clutter_db", "method")  # last in each row, in the order that they came. An older log goes on without them


class Log:
    """Writes to ``sink``, from any thread.

    ``tracked`` and ``named`` add a column each, and so does a ``station`` with a heading: the true bearing, if trusted.
    A calibration's heading does too, if the log is new. Its ``orientation`` is given, or else is the first batch's.
    """

    def __init__(
        self,
        sink: Sink,
        tracked: bool = False,
        named: bool = False,
        station: Station | None = None,
        as_json: bool = False,
        orientation: Orientation | None = None,
    ) -> None:
        self._sink, self._as_json, self._lock = sink, as_json, threading.Lock()
        self.station = station or Station()
        self._header = [*_COLUMNS, *["track"] * tracked, *["file"] * named, *_ADDED]
        self._started, self._name = False, ""
        if self.station.heading_deg is not None:
            self._add_bearings()
        self._orientation = orientation or Orientation()

    def _add_bearings(self) -> None:
        if "bearing_deg" not in self._header:
            self._header.insert(len(_COLUMNS), "bearing_deg")

    @classmethod
    def appending(cls, path: PathLike, **options: Any) -> Log:
        """Add to a file, whose name says which format. Nothing in it is lost."""
        file = expanded(path)
        if file.suffix.lower() not in (".csv", ".jsonl"):
            raise InputError(f"a log's name must end in .csv or .jsonl, unlike {path}")
        check_writable(file, overwrite=True)
        stream = file.open("ab+", 0)
        log = cls(Sink(stream, str(path)), as_json=file.suffix.lower() == ".jsonl", **options)
        stream.seek(0)
        if first := stream.readline(4096).decode(errors="replace"):
            if not log._as_json or first.rstrip().endswith("}"):  # a row that was cut short does not show its columns
                log._header = [name for name in log._header if name not in _ADDED or _has(first, name, log._as_json)]
            if _has(first, "bearing_deg", log._as_json):
                log._add_bearings()
            if not (first.startswith('{"time_s"') if log._as_json else first.strip() == ",".join(log._header)):
                stream.close()
                raise InputError(f"{path} holds something with other columns: log to a new file")
            log._started = True
            stream.seek(-1, 2)
            log._sink.write("" if stream.read() == b"\n" else "\n")  # a kill may have cut its last row short
        return log

    def begin(self, name: str) -> None:
        """The next frames are from this file. A spreadsheet would run a name that starts like a formula."""
        self._name = f"./{name}" if name.startswith(("=", "+", "-", "@", "\t", "\r")) else name

    def start(self) -> None:
        """Write the header, if that has not been done. A reader that has gone shows at the next `write`."""
        if not self._started:
            self._started = True
            if gives_true_bearings(self.station, self._orientation):
                self._add_bearings()
            with contextlib.suppress(BrokenPipeError):
                self._sink.write("" if self._as_json else ",".join(self._header) + "\n")

    def write(self, batch: Batch) -> None:
        times_s, found, identities, origin = batch
        with self._lock:
            self._orientation = origin.orientation
            self.start()
        at = np.nonzero(~np.isnan(found.angles_deg))
        frame, trusted = at[0], found.trusted_sources[at]
        # In single precision, as messages carry them, so that a flowgraph's log has the same rows as a command's.
        tables = found.angles_deg, found.sigma_deg, found.snr_db, found.clutter_db
        angles, sigma, snr, clutter = (table[at].astype(np.float32).astype(float) for table in tables)
        columns = {
            "time_s": times_s[frame].round(6).tolist(),
            "angle_deg": angles.round(3).tolist(),
            "sigma_deg": np.maximum(sigma.round(4), 1e-4).tolist(),
            "snr_db": snr.round(1).tolist(),
            "clutter_db": clutter.round(1).tolist(),
            "trusted": (trusted if self._as_json else np.where(trusted, "true", "false")).tolist(),
            "status": found.source_status[at].tolist(),
            "frequency_hz": [round(origin.frequency_hz)] * len(frame),
            "calibration": [origin.calibration or None] * len(frame),
            "method": [origin.method or None] * len(frame),
            "track": [None] * len(frame) if identities is None else [each or None for each in identities[at].tolist()],
            "file": [self._name] * len(frame),
        }
        columns["bearing_deg"] = [None] * len(frame)
        if gives_true_bearings(self.station, origin.orientation):
            bearings = true_bearings(self.station, origin.orientation, angles).round(3).astype(object)
            columns["bearing_deg"] = np.where(trusted, bearings, np.array(None)).tolist()
        rows = zip(*(columns[name] for name in self._header), strict=True)
        text = io.StringIO()
        if self._as_json:
            text.writelines(json.dumps(dict(zip(self._header, row, strict=True))) + "\n" for row in rows)
        else:
            csv.writer(text, lineterminator="\n").writerows(rows)
        with self._lock:
            self._sink.write(text.getvalue())

    def close(self, patience_s: float | None = None) -> None:
        self._sink.close(patience_s)


def _has(first_line: str, column: str, as_json: bool) -> bool:
    return f'"{column}":' in first_line if as_json else column in first_line.strip().split(",")
