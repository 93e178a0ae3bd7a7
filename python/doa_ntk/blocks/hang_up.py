"""Leaving hardware safe when the terminal goes away, or the program is told to end.

Python's own answer to either signal is to die at once, and programs from Companion handle only the second. That would
leave a noise source on, or a rotator turning.
"""

import os
import signal
import threading
import time
from typing import Any
from weakref import WeakSet

from .failure import stop_flowgraphs

_PATIENCE_S = 10.0
_guarded: WeakSet[Any] = WeakSet()


def guard(block: Any) -> None:
    """See that ``block`` is stopped first, unless the program has its own plans for a signal."""
    _guarded.add(block)
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGHUP, signal.SIGTERM):
            if signal.getsignal(number) == signal.SIG_DFL:
                signal.signal(number, _stop_and_die)


def _stop_and_die(number: int, _: Any) -> None:
    signal.signal(number, signal.SIG_IGN)  # a hang-up comes from the terminal, and again from the shell
    stop_flowgraphs(None)
    deadline_s = time.monotonic() + _PATIENCE_S
    while any(block.running for block in list(_guarded)) and time.monotonic() < deadline_s:
        time.sleep(0.01)
    signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)
