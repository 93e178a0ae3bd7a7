"""Reading an ``.npz`` file that may be damaged, or no such file at all."""

from typing import Any

import numpy as np

from ..errors import InputError
from .files import PathLike, expanded

_MAX_BYTES = 512 * 2**20


def read_arrays(path: PathLike, what: str) -> dict[str, Any]:
    """Every array in it, or none if it has no ``format``."""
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
                    return dict(archive) if "format" in archive else {}
        except Exception as error:  # zipfile, zlib and NumPy let many kinds through from a damaged file
            raise InputError(f"the {what} {path} is truncated or damaged ({error})") from None
    raise InputError(f"{path} is too large for a {what}: it unpacks to over {_MAX_BYTES >> 20} MiB")
