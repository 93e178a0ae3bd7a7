"""Writing files so that nothing is lost: not to a crash, a full disk, another program, or a slip of the hand."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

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


def check_distinct(output: PathLike, inputs: Iterable[PathLike | None]) -> None:
    """Refuse an output that is one of the job's own inputs, by whatever name or link."""
    for each in inputs:
        with suppress(OSError):  # one that is not there cannot be lost
            if each and expanded(output).samefile(expanded(each)):
                raise InputError(f"cannot write {output}: that would destroy {each}, which is being read")


class Claim:
    """The sole right to write ``path``, among all programs that ask for it. The system ends it if its holder dies."""

    def __init__(self, path: PathLike) -> None:
        self._path = path
        self._lock: Any = None

    def take(self) -> bool:
        """Whether it was not held already."""
        from filelock import FileLock, Timeout

        if self._lock:
            return False
        target = expanded(self._path).resolve()
        lock = FileLock(target.with_name(f".{target.name}.lock"), timeout=0, thread_local=False)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"another program is writing {self._path}: wait for it, or choose another name") from None
        self._lock = lock
        return True

    def release(self) -> None:
        lock, self._lock = self._lock, None
        if lock:
            with suppress(OSError):
                Path(lock.lock_file).unlink()
            lock.release()


@contextmanager
def claimed(path: PathLike, overwrite: bool, inputs: Iterable[PathLike | None] = ()) -> Iterator[None]:
    """Hold an output for the whole of a job, from before it reads anything that it will write back."""
    check_distinct(path, inputs)
    check_writable(path, overwrite)
    claim = Claim(path)
    claim.take()
    try:
        yield
    finally:
        claim.release()
