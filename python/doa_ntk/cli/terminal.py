"""Talking to the user: results on standard output, and all else on standard error."""

import contextlib
import os
import signal
import sys
from collections.abc import Iterator
from typing import Any, BinaryIO

from ..errors import InputError

_HANG_UP = getattr(signal, "SIGHUP", None)
_closed: set[int] = set()  # the standard files that the program started without


def prepare() -> None:
    """Stand in for any standard file that is closed, and end in good order on each signal that asks for an end."""
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            _closed.add(number)
            _discard(number)
            setattr(sys, name, os.fdopen(number, "w" if number else "r", closefd=False))
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]  # for a degree sign in an ASCII locale
    _handle_endings(_interrupt)


def _handle_endings(handler: Any) -> dict[int, Any]:
    """Handle Ctrl-C, a kill and a hang-up, and return the former handlers. Under nohup the last stays ignored."""
    hang_up = [_HANG_UP] if _HANG_UP and signal.getsignal(_HANG_UP) != signal.SIG_IGN else []
    return {each: signal.signal(each, handler) for each in (signal.SIGINT, signal.SIGTERM, *hang_up)}


@contextlib.contextmanager
def endings_handled_by(handler: Any) -> Iterator[None]:
    former = _handle_endings(handler)
    try:
        yield
    finally:
        for number, each in former.items():
            signal.signal(number, each)


def ignore_hang_up() -> None:
    """It comes from the terminal and again from the shell, and must not cut the tidying short."""
    if _HANG_UP:
        signal.signal(_HANG_UP, signal.SIG_IGN)


def _interrupt(*_: Any) -> None:
    ignore_hang_up()
    raise KeyboardInterrupt


def _discard(number: int) -> None:
    os.dup2(os.open(os.devnull, os.O_RDWR), number)


def show(text: str) -> None:
    """Print a result. If its reader has had enough, as ``head`` does, the work still goes on to its end."""
    try:
        print(text, flush=True)
    except OSError as error:
        _discard(sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise OSError(error.errno, error.strerror, "standard output") from None


def results_file(needed: bool) -> BinaryIO:
    """Standard output, for results alone. GNU Radio logs to it too, so from now on all else goes to standard error."""
    if needed and 1 in _closed:
        raise InputError("standard output is closed, so the bearings have nowhere to go: give --log")
    sys.stdout.flush()
    file = os.fdopen(os.dup(1), "wb", 0)
    os.dup2(2, 1)
    return file


def say(text: str) -> None:
    with contextlib.suppress(OSError):  # the terminal may have gone
        print(text, file=sys.stderr, flush=True)


def amber(text: str) -> str:
    """A warning, coloured if it is going to a terminal that wants colours."""
    wanted = sys.stderr.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM", "dumb") != "dumb"
    return f"\033[33m{text}\033[0m" if wanted else text


def progress(description: str, total: float, unit: str, **options: Any) -> Any:
    """A progress bar that shows only on a terminal, and only when the work is long."""
    from tqdm import tqdm

    return tqdm(desc=description, total=total, unit=unit, disable=None, delay=0.3, leave=False, **options)


def ask(question: str) -> str | None:
    """The line that the user types, or None if the input has ended."""
    say(question)
    with contextlib.suppress(OSError):
        if line := sys.stdin.readline():
            return line.strip()
    return None


def wait_for_enter(angle_deg: float) -> bool:
    """Ask the user to move the transmitter. False if the input has ended."""
    return ask(f"Put the transmitter at {angle_deg:g}° and press Enter.") is not None
