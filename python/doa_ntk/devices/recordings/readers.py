"""Opening recordings without loading them: SigMF, a GNU Radio file sink for each channel, NumPy and MATLAB."""

import glob
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import sigmf
from numpy.typing import NDArray

from ...array import MAX_CHANNELS
from ...errors import InputError, whole
from ...util.files import expanded

_ARRAY_SUFFIXES = (".npy", ".mat")


class Samples(NamedTuple):
    channels: int
    length: int
    read: Callable[[int, int], NDArray]  # first sample and count, to (M, count)
    sample_rate_hz: Any = None
    captures: Sequence[dict[str, Any]] = ()  # as in SigMF


def is_sigmf(path: Path) -> bool:
    return ".sigmf" in path.name.lower() or any(
        Path(f"{path}.sigmf{end}").is_file() for end in ("-meta", "-collection", "")
    )


def is_one_channel(name: str) -> bool:
    """Whether a file is plain samples from a file sink, and so only one channel of a recording."""
    path = expanded(name)
    return path.is_file() and not is_sigmf(path) and path.suffix.lower() not in _ARRAY_SUFFIXES


def open_samples(names: Sequence[str], channels: int | None) -> Samples:
    """One file, or a file for each channel. One name may be a pattern, whose files go in numerical order."""
    paths = [expanded(name) for name in names]
    if len(paths) == 1 and not paths[0].exists() and not Path(f"{paths[0]}.sigmf-meta").exists():
        matches = sorted(glob.glob(str(paths[0])), key=_numerical)  # noqa: PTH207
        paths = [Path(match) for match in matches] or paths
    parts = [_open(path, channels if len(paths) == 1 else 1) for path in paths]
    return parts[0] if len(parts) == 1 else _stacked(parts)


def _numerical(name: str) -> list[Any]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name))]


def _stacked(parts: Sequence[Samples]) -> Samples:
    """Sinks stop a little apart, so the shortest sets the length."""

    def read(start: int, count: int) -> NDArray:
        return np.concatenate([part.read(start, count) for part in parts])

    return parts[0]._replace(
        channels=sum(part.channels for part in parts), length=min(part.length for part in parts), read=read
    )


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # such as a last sample cut short, which does no harm
            yield
    except InputError:
        raise
    except Exception as error:  # these libraries let many kinds through from a damaged file
        raise InputError(f"cannot read {path} as {kind}: {type(error).__name__}: {error}") from None


def _open(path: Path, channels: int | None) -> Samples:
    if is_sigmf(path):
        return _sigmf(path)
    if not path.is_file():
        raise InputError(f"recording not found: {path}")
    if path.suffix.lower() == ".npy":
        with _reading(path, "a NumPy array"):
            return _table(path, np.load(path, mmap_mode="r", allow_pickle=False), channels)
    if path.suffix.lower() == ".mat":
        return _matlab(path, channels)
    return Samples(
        1, path.stat().st_size // 8, lambda start, count: np.fromfile(path, "<c8", count, offset=8 * start)[None]
    )


def _sigmf(path: Path) -> Samples:
    names = sigmf.sigmffile.get_sigmf_filenames(path)
    if not any(name.is_file() for name in (path, *names.values())):
        raise InputError(f"recording not found: {path}")
    if names["data_fn"].is_file() and not names["data_fn"].stat().st_size:
        raise InputError(f"{path} has no samples: {names['data_fn'].name} is empty")
    with _reading(path, "SigMF"):
        file = sigmf.fromfile(str(path), skip_checksum=True)
        if isinstance(file, sigmf.SigMFCollection):
            return _stacked([_sigmf(path.parent / f"{name}.sigmf-meta") for name in file.get_stream_names()])
    if file.data_file is None and file.data_buffer is None:
        raise InputError(f"{path} has no samples: {names['data_fn'].name} is missing")
    field = file.get_global_field
    if not str(field("core:datatype")).startswith("c"):
        raise InputError(f"{path} holds real samples ({field('core:datatype')}); bearings need complex ones")
    channels, offset = whole("core:num_channels", field("core:num_channels", 1), 1), field("core:offset", 0)
    captures = [
        capture | {"core:sample_start": capture.get("core:sample_start", offset) - offset}
        for capture in file.get_captures()
    ]

    def read(start: int, count: int) -> NDArray:
        if file.data_file is None:  # a compressed archive, which is in memory
            return file.read_samples(start, count).reshape(count, channels).T
        # read_samples converts through a structured type, which takes ten times as long as the read.
        kind = sigmf.sigmffile.dtype_info(field("core:datatype"))
        stored, bits = kind["component_dtype"], 8 * kind["component_size"]
        first = file.data_offset + start * channels * kind["sample_size"]
        parts = np.fromfile(file.data_file, stored, 2 * count * channels, offset=first).astype(np.float32, copy=False)
        if kind["is_unsigned"]:
            parts -= 2 ** (bits - 1)
        if kind["is_fixedpoint"]:
            parts *= 2.0 ** (1 - bits)
        return parts.view(np.complex64).reshape(count, channels).T

    return Samples(channels, int(file.sample_count), read, field("core:sample_rate"), captures)


def _matlab(path: Path, channels: int | None) -> Samples:
    try:
        from scipy.io import loadmat
    except ImportError:
        raise InputError("MATLAB files need SciPy: install it, with apt or conda if they gave you NumPy") from None
    with _reading(path, "a MATLAB file of version 7 or earlier"):
        found = {name: value for name, value in loadmat(path).items() if np.iscomplexobj(value) and np.size(value) > 1}
    if len(found) != 1:
        raise InputError(f"{path} must hold one complex matrix, not {len(found)}: {', '.join(found)}")
    return _table(path, found.popitem()[1], channels)


def _table(path: Path, table: NDArray, channels: int | None) -> Samples:
    """The channels lie along whichever axis has as many, or else along the shorter."""
    if not np.iscomplexobj(table) or table.ndim not in (1, 2):
        raise InputError(f"{path} must hold a complex matrix of channels and samples, not {table.dtype} {table.shape}")
    table = np.atleast_2d(table)
    if table.shape[0] == table.shape[1] > 1:
        raise InputError(f"{path} is square, {table.shape}, so there is no telling its channels from its samples")
    across = table.shape.index(channels if channels in table.shape else min(table.shape))
    if table.shape[across] > MAX_CHANNELS:
        raise InputError(f"wrong channel count: {path} has shape {table.shape}")
    table = table.T if across else table
    return Samples(
        len(table), table.shape[1], lambda start, count: np.array(table[:, start : start + count], np.complex64)
    )
