"""Samples as one SigMF recording, with the channels interleaved and the ``spatial`` extension."""

import math
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import sigmf

from ...array import Array
from ...errors import InputError
from ...radio_state import RadioState
from ...stream.integrity import changes
from ...stream.records import Chunk, Segment
from ...util.files import Claim, PathLike, check_distinct, check_writable, expanded, replacing

#: The files of each recording that this program has open. None of them can be written.
BEING_READ: WeakKeyDictionary[Any, Sequence[Path]] = WeakKeyDictionary()

_EXTENSIONS = [
    {"name": "spatial", "version": "1.1.0", "optional": True},
    {"name": "doa_ntk", "version": "1.0.0", "optional": True},
]
_UNIX_TIME_S = 1e9  # any earlier time counts from the start of something else
_METADATA_PERIOD_S = 1.0
_SLACK = 4  # samples by which a rate that was being measured may have been out, so far


class Writer:
    """Each break or change of fault starts a capture. The metadata is kept on disk, so a kill does no harm."""

    def __init__(
        self, path: PathLike, array: Array | None = None, description: str = "", overwrite: bool = False
    ) -> None:
        if (expanded(path).is_dir() and not expanded(path).name.strip(".")) or str(path).endswith("/"):
            raise InputError(f"cannot write {path}: it is a folder. Name the recording, as in {Path(path) / 'morning'}")
        names = sigmf.sigmffile.get_sigmf_filenames(expanded(path))
        self.path, self._data_path = names["meta_fn"], names["data_fn"]
        self._array, self._description, self._overwrite = array, description, overwrite
        self._claim = Claim(self.path)
        self._fields: dict[str, Any] = {}
        self._captures: list[dict[str, Any]] = []
        self._segment, self._since, self._fault = Segment(), 0, 0
        self._first_s, self._lost, self._unsaved, self._due_s = 0.0, 0, False, 0.0
        self.samples = 0
        self._check()

    def _check(self) -> None:
        for name in (self.path, self._data_path):
            check_distinct(name, [file for files in list(BEING_READ.values()) for file in files])
            check_writable(name, self._overwrite or bool(self._fields))

    def open(self) -> None:
        """Keep other programs from writing it. The first `write` does so too."""
        if self._claim.take():
            try:
                self._check()
            except InputError:
                self._claim.release()
                raise

    def write(self, chunk: Chunk) -> None:
        self.open()
        starting = dict(changes(chunk.faults, chunk.size, self._fault))
        if chunk.segment:
            self._begin(chunk.segment, len(chunk.samples))
            starting = {0: self._fault} | starting
        for offset, self._fault in starting.items():
            self._add_capture(self.samples + offset)
        if self._unsaved and time.monotonic() >= self._due_s:
            self._save()
        with self._data_path.open("ab") as data:
            data.write(np.stack(chunk.samples, 1).astype("<c8", copy=False).data)
        self.samples += chunk.size

    def close(self) -> None:
        try:
            if self._unsaved:
                self._save()
        finally:
            self._claim.release()

    def _begin(self, segment: Segment, channels: int) -> None:
        rate_hz = segment.sample_rate_hz
        if math.isnan(rate_hz):
            raise InputError("the sample rate is unknown, and a recording needs it")
        if not self._fields:
            self._data_path.write_bytes(b"")
            self._first_s = segment.time_s
            self._fields = {
                "core:datatype": "cf32_le",
                "core:num_channels": channels,
                "core:sample_rate": rate_hz,
                "core:description": self._description or segment.settings,
                "core:recorder": "gr-doa_ntk",
                "core:extensions": _EXTENSIONS,
                "spatial:num_elements": channels,
                "spatial:channel_index": 0,
            }
        if abs(rate_hz / self._fields["core:sample_rate"] - 1) * self.samples > _SLACK:
            raise InputError("the sample rate has changed, and one recording cannot hold two")
        self._fields["core:sample_rate"], self._segment, self._since = rate_hz, segment, self.samples
        self._lost = max(round((segment.time_s - self._first_s) * rate_hz) - self.samples, self._lost)

    def _add_capture(self, start: int) -> None:
        segment = self._segment.later(start - self._since)
        capture: dict[str, Any] = {"core:sample_start": start, "core:global_index": start + self._lost}
        capture |= {"doa_ntk:fault": self._fault, "doa_ntk:bandwidth": segment.bandwidth}
        if any(radio := RadioState.of(segment.settings)):
            capture["doa_ntk:radio"] = radio._asdict()
        if not math.isnan(segment.frequency_hz):
            capture["core:frequency"] = segment.frequency_hz
        if segment.time_s > _UNIX_TIME_S:
            capture["core:datetime"] = datetime.fromtimestamp(segment.time_s, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        # SigMF's +X is boresight and a line lies along its Y, so it is our frame turned by 90°.
        capture["spatial:element_geometry"] = (
            [{"point": [y, -x + 0.0, 0.0]} for x, y in self._array.positions_m.tolist()]
            if self._array
            else [{"unknown": True}] * self._fields["core:num_channels"]
        )
        if self._captures and self._captures[-1]["core:sample_start"] == start:
            self._captures.pop()
        self._captures.append(capture)
        self._unsaved = True

    def _save(self) -> None:
        started_s = time.monotonic()
        metadata = sigmf.SigMFFile({"global": dict(self._fields), "captures": self._captures, "annotations": []})
        with replacing(self.path) as file:
            file.write(metadata.dumps().encode())
        # However many captures there come to be, this takes under a tenth of the time.
        self._unsaved, self._due_s = False, started_s + max(_METADATA_PERIOD_S, 10 * (time.monotonic() - started_s))
