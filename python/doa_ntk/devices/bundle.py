"""What a bug report needs, in one zip file."""

import io
import json
import logging
import platform
import tempfile
import zipfile
from collections.abc import Mapping
from contextlib import closing
from importlib import metadata
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..stream.records import Chunk, Segment
from ..util.files import PathLike, replacing
from .recordings.writer import Writer

_MOST_SAMPLES = 2**22  # a channel, where that is less than a second


class Bundle:
    """Gathers the log while it is entered, and the first second of the samples that it is given."""

    def __init__(self) -> None:
        self._log = logging.StreamHandler(io.StringIO())
        self._log.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
        self._chunks: list[Chunk] = []
        self._raw: dict[int, list[NDArray]] = {}
        self._room: dict[int | None, int] = {}  # by unit, with None for the chunks
        self._raw_rate_hz = 0.0

    def __enter__(self) -> Self:
        root = logging.getLogger()
        for handler in root.handlers:
            handler.setLevel(root.level)
        root.addHandler(self._log)
        logging.getLogger("doa_ntk").setLevel(logging.INFO)
        return self

    def __exit__(self, *_: Any) -> None:
        logging.getLogger().removeHandler(self._log)

    def add(self, chunk: Chunk, sample_rate_hz: float) -> None:
        if size := self._take(None, chunk.size, sample_rate_hz):
            self._chunks.append(chunk.cut(0, size))

    def add_raw(self, unit: int, samples: NDArray, sample_rate_hz: float) -> None:
        """Samples from before alignment, which are all there is when that fails."""
        if size := self._take(unit, samples.shape[1], sample_rate_hz):
            self._raw.setdefault(unit, []).append(samples[:, :size].copy())
            self._raw_rate_hz = sample_rate_hz

    def _take(self, key: int | None, size: int, sample_rate_hz: float) -> int:
        if not size:
            return 0
        room = self._room.setdefault(key, min(round(sample_rate_hz), _MOST_SAMPLES))
        self._room[key] = max(room - size, 0)
        return min(size, room)

    def save(self, path: PathLike, findings: str, attributes: Mapping[str, Any]) -> None:
        versions = sorted({f"{each.name} {each.version}" for each in metadata.distributions()}, key=str.lower)
        texts = {
            "findings.txt": findings,
            "attributes.json": json.dumps(attributes, indent=2, default=str),
            "versions.txt": "\n".join([platform.platform(), f"Python {platform.python_version()}", *versions]),
            "log.txt": self._log.stream.getvalue(),
        }
        recordings = {"samples": self._chunks} if self._chunks else {}
        for unit, parts in self._raw.items():
            recordings[f"unaligned_{unit}"] = [Chunk(np.concatenate(parts, 1), Segment(0.0, self._raw_rate_hz))]
        with (
            tempfile.TemporaryDirectory() as folder,
            replacing(path) as file,
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            for name, text in texts.items():
                archive.writestr(name, (text + "\n").encode(errors="replace"))
            for name, chunks in recordings.items():
                with closing(Writer(Path(folder) / name)) as writer:
                    for chunk in chunks:
                        writer.write(chunk)
            for recording in sorted(Path(folder).glob("*.sigmf-*")):
                archive.write(recording, recording.name)
