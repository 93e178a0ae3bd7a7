"""Ending a flowgraph when a block fails.

Left to GNU Radio, an exception in a Python block hangs ``wait()`` and the program exits with status 0.
"""

import atexit
import contextlib
import gc
import os
import signal
import sys
import threading
import traceback
from typing import Any

from gnuradio import gr

from ..errors import InputError

_failures: list[Exception] = []


def fail(block_name: str, error: Exception, flowgraph: Any) -> None:
    """Report the error, stop ``flowgraph`` (or every one, if None) and any Qt loop, and make the exit status 1."""
    _failures.append(error)
    report(block_name, error)
    # Stopping interrupts the scheduler's threads, and this is one of them.
    threading.Thread(target=_stop, args=(flowgraph,), daemon=True).start()


def report(block_name: str, error: Exception) -> None:
    with contextlib.suppress(OSError):  # the terminal may have gone
        if not isinstance(error, InputError | OSError):
            traceback.print_exception(error)
        print(f"doa-ntk: error in {block_name}: {error}", file=sys.stderr, flush=True)


def take_failure() -> Exception | None:
    """The first error that has stopped a flowgraph, if any. The exit status is then the caller's to set."""
    first = _failures[0] if _failures else None
    _failures.clear()
    return first


def this_or_all(flowgraph: Any) -> list[Any]:
    """This flowgraph or, if None, every one."""
    return [flowgraph] if flowgraph else [found for found in gc.get_objects() if gr.top_block in type(found).__mro__]


def stop_flowgraphs(flowgraph: Any) -> None:
    for top in this_or_all(flowgraph):
        top.stop()


def _stop(flowgraph: Any) -> None:
    stop_flowgraphs(flowgraph)
    qt = sys.modules.get("PyQt5.QtCore")
    if qt and qt.QCoreApplication.instance():
        qt.QMetaObject.invokeMethod(qt.QCoreApplication.instance(), "quit", qt.Qt.QueuedConnection)
    elif getattr(signal.getsignal(signal.SIGTERM), "__name__", "") == "sig_handler":
        # A program from Companion may be waiting for Enter. Its own handler ends it.
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


@atexit.register
def _set_exit_status() -> None:
    if _failures:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            with contextlib.suppress(OSError):
                stream.flush()
        os._exit(1)
