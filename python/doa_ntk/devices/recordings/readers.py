"""Finding a recording's files, telling their format, and joining them into one array's samples."""

import glob
import logging
import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ...util.files import expanded
from .file_meta import is_file_meta, open_file_meta
from .matrices import open_matlab, open_numpy
from .raw import open_raw
from .samples import Samples, Section
from .sigmf_files import is_sigmf, open_sigmf
from .sound import is_sound, open_sound

log = logging.getLogger(__name__)

_MUCH_SHORTER = 0.9  # sinks stop a little apart


def grouped(names: Sequence[str], channels: int) -> list[Sequence[str]]:
    """The recordings that these names stand for: each its own, unless they are a channel each."""
    counts = [open_samples([name], None if len(names) > 1 else channels).channels for name in names]
    return [names] if max(counts) < channels == sum(counts) or max(counts) == 1 else [[name] for name in names]


def open_samples(names: Sequence[str], channels: int | None) -> Samples:
    """One file, or a file for each channel. One name may be a pattern, whose files go in numerical order."""
    paths = [expanded(name) for name in names]
    if len(paths) == 1 and not paths[0].exists() and not Path(f"{paths[0]}.sigmf-meta").exists():
        paths = _matches(paths[0]) or paths
    parts = [part for path in paths for part in _open(path, channels if len(paths) == 1 else 1)]
    for part in parts:
        if not part.length:
            raise InputError(f"{part.files[0]} has no samples")
    return parts[0] if len(parts) == 1 else _stacked(_in_order(parts))


def _matches(pattern: Path) -> list[Path]:
    """Folders that exist are taken as they are written, and so are brackets if that finds anything."""
    folder = next(parent for parent in pattern.parents if parent.is_dir())
    rest = str(pattern.relative_to(folder))
    for each in (rest.replace("[", "[[]"), rest):
        if found := [name for name in glob.glob(each, root_dir=folder) if not name.endswith(".hdr")]:  # noqa: PTH207
            return [
                folder / name
                for name in sorted({name.replace(".sigmf-data", ".sigmf-meta") for name in found}, key=_numerical)
            ]
    return []


def _numerical(name: str) -> list[Any]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name))]


def _open(path: Path, channels: int | None) -> list[Samples]:
    if path.name and is_sigmf(path):
        return open_sigmf(path)
    if not path.is_file():
        raise InputError(f"{path} is a folder, not a recording" if path.is_dir() else f"recording not found: {path}")
    with path.open("rb") as file:
        head = file.read(256)
    if path.suffix.lower() == ".npy" or head.startswith(b"\x93NUMPY"):
        return [open_numpy(path, channels)]
    if path.suffix.lower() == ".mat":
        return [open_matlab(path, channels)]
    return [
        open_sound(path) if is_sound(head) else open_file_meta(path) if is_file_meta(path, head) else open_raw(path)
    ]


def _in_order(parts: list[Samples]) -> list[Samples]:
    """By the channel that each says it is. If they all say the same, or nothing, they stay as they were listed."""
    places = [part.first_channel for part in parts]
    if len(set(places)) == 1:
        return parts
    ordered = sorted(parts, key=lambda part: part.first_channel or 0)
    for before, part in pairwise(ordered):
        if before.first_channel is None or part.first_channel != before.first_channel + before.channels:
            raise InputError(f"{part.files[0]}: the spatial:channel_index of its recordings do not run on: {places}")
    return ordered


def _stacked(parts: Sequence[Samples]) -> Samples:
    """The shortest sets the length."""
    shortest, longest = min(parts, key=lambda part: part.length), max(part.length for part in parts)
    if shortest.length < _MUCH_SHORTER * longest:
        log.warning(
            "%s has only %d samples of %d, so the rest are not used", shortest.files[0], shortest.length, longest
        )
    if other := next((part for part in parts if part.sample_rate_hz != parts[0].sample_rate_hz), None):
        raise InputError(f"{other.files[0]} and {parts[0].files[0]} have different sample rates")
    starts = [[section.start for section in part.sections] for part in parts]

    def section(start: int) -> Section:
        own = [part.sections[bisect_right(each, start) - 1] for part, each in zip(parts, starts, strict=True)]
        phases_deg = (each.phases_deg[0] for each, part in zip(own, parts, strict=True) for _ in range(part.channels))
        first = own[0]._replace(start=start, stamp=own[0].stamp * (own[0].start == start))
        return first._replace(fault=max(each.fault for each in own), phases_deg=tuple(phases_deg))

    def read(start: int, count: int) -> NDArray:
        return np.concatenate([part.read(start, count) for part in parts])

    return Samples(
        sum(part.channels for part in parts),
        shortest.length,
        read,
        [file for part in parts for file in part.files],
        parts[0].sample_rate_hz,
        [section(start) for start in sorted(set().union(*starts))],
    )
