"""Reading an ``.npz`` file that may be damaged, or no such file at all; and adding rows to one in place."""

import io
import os
import zipfile
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .files import PathLike, expanded

_MAX_BYTES = 512 * 2**20
_ADDED = "added/"
_END_BYTES, _SEARCHED_BYTES = 22, 2**16  # a zip file's last record, and how far from its end readers look for that


def read_arrays(path: PathLike, what: str) -> dict[str, Any]:
    """Every array in it, with any rows that have been added, or none if it has no ``format``."""
    if not expanded(path).is_file():
        raise InputError(f"{what} file not found: {path}")
    with expanded(path).open("rb") as file:
        start = file.read(2)
        if start != b"PK":
            raise InputError(f"{path} is not a {what}: it is {'not an .npz archive' if start else 'empty'}")
        file.seek(0)
        try:
            with np.load(file, allow_pickle=False) as archive:
                if sum(member.file_size for member in archive.zip.infolist()) <= _MAX_BYTES:
                    return _joined(dict(archive)) if "format" in archive else {}
        except Exception as error:  # zipfile, zlib and NumPy let many kinds through from a damaged file
            raise InputError(f"the {what} {path} is truncated or damaged ({error})") from None
    raise InputError(f"{path} is too large for a {what}: it unpacks to over {_MAX_BYTES >> 20} MiB")


def _joined(stored: dict[str, Any]) -> dict[str, Any]:
    added = [stored.pop(name) for name in list(stored) if name.startswith(_ADDED)]
    names = added[0].dtype.names if added else ()
    return stored | {name: np.concatenate([stored[name], *(each[name] for each in added)]) for name in names}


def identity(path: PathLike) -> tuple[int, ...] | None:
    """What changes whenever the file does. None if there is none, or it has another name that must not see a change."""
    try:
        status = expanded(path).stat()
    except OSError:
        return None
    return (status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns) if status.st_nlink == 1 else None


def add_rows(path: PathLike, rows: Mapping[str, NDArray], replaced: Mapping[str, Any]) -> bool:
    """Add ``rows`` to the arrays of those names, and set some small ones. False if it is better written anew.

    No old byte changes. The rows and a new directory follow the old one, which readers use until the record that ends
    the new one is on disk. So a crash costs only these rows.
    """
    count = len(next(iter(rows.values())))
    table = np.empty(count, [(name, values.dtype, values.shape[1:]) for name, values in rows.items()])
    for name, values in rows.items():
        table[name] = values
    if not os.access(expanded(path), os.W_OK):
        return False
    with expanded(path).open("r+b", 0) as file:
        with zipfile.ZipFile(file) as old:
            kept = [member for member in old.infolist() if member.filename.removesuffix(".npy") not in replaced]
        size = file.seek(0, os.SEEK_END)
        tail = _Tail(size)
        with zipfile.ZipFile(tail, "w") as new:
            new.filelist += kept
            for name, values in {**replaced, f"{_ADDED}{size}": table}.items():
                np.save(content := io.BytesIO(), values, allow_pickle=False)
                new.writestr(f"{name}.npy", content.getvalue())
        added = tail.getvalue()
        if len(added) >= _SEARCHED_BYTES or size > 2 * sum(member.file_size for member in kept):
            return False
        try:
            for part in (added[:-_END_BYTES], added[-_END_BYTES:]):
                while part:
                    part = part[file.write(part) :]
                os.fsync(file.fileno())
        except OSError as error:
            file.truncate(size)
            raise OSError(error.errno, error.strerror, str(path)) from None
    return True


class _Tail(io.BytesIO):
    """What is to follow the first ``size`` bytes of a file."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self._size = size

    def tell(self) -> int:
        return super().tell() + self._size

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        return super().seek(offset - self._size * (whence == os.SEEK_SET), whence) + self._size

    def truncate(self, size: int | None = None, /) -> int:
        return super().truncate(None if size is None else size - self._size)
