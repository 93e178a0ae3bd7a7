"""Samples as one SigMF recording, with the channels interleaved and the ``spatial`` extension."""

import math
import time
from datetime import UTC, datetime
from typing import Any

import numpy as np
import sigmf

from ...array import Array
from ...errors import InputError
from ...util.files import PathLike, check_writable, replacing
from ..radios.base import Chunk

_EXTENSIONS = [
    {"name": "spatial", "version": "1.1.0", "optional": True},
    {"name": "doa_ntk", "version": "1.0.0", "optional": True},
]
_UNIX_TIME_S = 1e9  # any earlier time counts from the start of something else
_METADATA_PERIOD_S = 1.0


class Writer:
    """Every break in the stream starts a capture. The metadata is kept on disk, so a kill does no harm."""

    def __init__(
        self, path: PathLike, array: Array | None = None, description: str = "", overwrite: bool = False
    ) -> None:
        names = sigmf.sigmffile.get_sigmf_filenames(path)
        self.path, self._data_path = names["meta_fn"], names["data_fn"]
        for name in (self.path, self._data_path):
            check_writable(name, overwrite)
        self._array, self._description = array, description
        self._fields: dict[str, Any] = {}
        self._captures: list[dict[str, Any]] = []
        self._first_s, self._next_index, self._saved, self._due_s = 0.0, 0, 0, 0.0
        self.samples = 0

    def write(self, chunk: Chunk) -> None:
        if chunk.segment:
            self._begin(chunk)
        if self._saved < len(self._captures) and time.monotonic() >= self._due_s:
            self.close()
        with self._data_path.open("ab") as data:
            data.write(np.ascontiguousarray(chunk.samples.T, "<c8").data)
        self.samples += chunk.samples.shape[1]
        self._next_index += chunk.samples.shape[1]

    def _begin(self, chunk: Chunk) -> None:
        segment, channels = chunk.segment, len(chunk.samples)
        assert segment
        if math.isnan(segment.sample_rate_hz):
            raise InputError("the sample rate is unknown, and a recording needs it")
        if not self._fields:
            self._data_path.write_bytes(b"")
            self._first_s = segment.time_s
            self._fields = {
                "core:datatype": "cf32_le",
                "core:num_channels": channels,
                "core:sample_rate": segment.sample_rate_hz,
                "core:description": self._description or segment.settings,
                "core:recorder": "gr-doa_ntk",
                "core:extensions": _EXTENSIONS,
                "spatial:num_elements": channels,
                "spatial:channel_index": 0,
            }
        if segment.sample_rate_hz != self._fields["core:sample_rate"]:
            raise InputError("the sample rate has changed, and one recording cannot hold two")
        self._next_index = max(round((segment.time_s - self._first_s) * segment.sample_rate_hz), self._next_index)
        capture: dict[str, Any] = {"core:sample_start": self.samples, "core:global_index": self._next_index}
        capture |= {"doa_ntk:fault": int(segment.fault), "doa_ntk:bandwidth": segment.bandwidth}
        if not math.isnan(segment.frequency_hz):
            capture["core:frequency"] = segment.frequency_hz
        if segment.time_s > _UNIX_TIME_S:
            capture["core:datetime"] = datetime.fromtimestamp(segment.time_s, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        if self._array:  # SigMF's +X is boresight and a line lies along its Y, so it is our frame turned by 90°
            capture["spatial:element_geometry"] = [
                {"point": [y, -x + 0.0, 0.0]} for x, y in self._array.positions_m.tolist()
            ]
        if self._captures and self._captures[-1]["core:sample_start"] == self.samples:
            self._captures.pop()
            self._saved = min(self._saved, len(self._captures))
        self._captures.append(capture)

    def close(self) -> None:
        """Bring the metadata up to date."""
        if self._fields:
            metadata = sigmf.SigMFFile({"global": dict(self._fields), "captures": self._captures, "annotations": []})
            with replacing(self.path) as file:
                file.write(metadata.dumps().encode())
            self._saved, self._due_s = len(self._captures), time.monotonic() + _METADATA_PERIOD_S
