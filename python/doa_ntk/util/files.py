"""Writing a file so that a crash or a full disk leaves the old one whole."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from ..errors import InputError

PathLike = str | os.PathLike[str]


def expanded(path: PathLike) -> Path:
    """With ``~`` as the home folder. Unlike `Path.expanduser`, it leaves a name such as ``~copy.csv`` alone."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


@contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of ``path`` once it is whole and on disk."""
    target = expanded(path).resolve()
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def check_writable(
    path: PathLike, overwrite: bool, remedy: str = "choose another name, or ask to overwrite it"
) -> None:
    """Refuse, before any work is done, an output that exists or cannot be made."""
    target = expanded(path)
    if target.is_dir():
        raise InputError(f"cannot write {path}: it is a folder")
    if target.exists() and not overwrite:
        raise InputError(f"{path} exists already: {remedy}")
    if not target.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {target.parent}")
    if not os.access(target.parent, os.W_OK):
        raise InputError(f"cannot write {path}: no permission to write in {target.parent}")
