"""Samples as one complex matrix, from NumPy or MATLAB."""

import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...array import MAX_CHANNELS
from ...errors import InputError
from .samples import Samples, reading


def open_numpy(path: Path, channels: int | None) -> Samples:
    with reading(path, "a NumPy array"), path.open("rb") as file:
        formats = np.lib.format
        read_header = (
            formats.read_array_header_1_0 if formats.read_magic(file) == (1, 0) else formats.read_array_header_2_0
        )
        shape, fortran, kind = read_header(file)
        across = _channel_axis(kind, shape, channels)
        stored = list(shape[::-1] if fortran else shape)
        rows = (path.stat().st_size - file.tell()) // (kind.itemsize * math.prod(stored[1:]))
        if rows < stored[0]:  # it was cut short
            if len(shape) == 2 and across == fortran:
                raise InputError(f"it is cut short in channel {rows}, and holds one channel after another")
            stored[0] = rows
        table = np.memmap(file, kind, "r", file.tell(), tuple(stored))
    return _samples(path, table.T if fortran else table, across)


def open_matlab(path: Path, channels: int | None) -> Samples:
    from scipy.io import loadmat

    with reading(path, "a MATLAB file of version 7 or earlier"):
        found = {name: value for name, value in loadmat(path).items() if np.iscomplexobj(value) and np.size(value) > 1}
        if len(found) != 1:
            raise InputError(f"it must hold one complex matrix, not {len(found)}: {', '.join(found)}")
        (table,) = found.values()
        return _samples(path, table, _channel_axis(table.dtype, table.shape, channels))


def _channel_axis(kind: np.dtype, shape: tuple[int, ...], channels: int | None) -> int:
    """The channels lie along whichever axis has as many, or else along the shorter."""
    if kind.kind != "c" or len(shape) not in (1, 2) or 0 in shape:
        raise InputError(f"it must hold a complex matrix of channels and samples, not {kind} {shape}")
    shape = (1, *shape)[-2:]
    if shape[0] == shape[1] > 1:
        raise InputError(f"it is square, {shape}, so there is no telling its channels from its samples")
    across = shape.index(channels if channels in shape else min(shape))
    if shape[across] > MAX_CHANNELS:
        raise InputError(f"wrong channel count: it has shape {shape}")
    return across


def _samples(path: Path, table: NDArray, across: int) -> Samples:
    rows = np.atleast_2d(table).T if across else np.atleast_2d(table)

    def read(start: int, count: int) -> NDArray:
        return np.array(rows[:, start : start + count], np.complex64, order="C")

    return Samples(len(rows), rows.shape[1], read, [path])
