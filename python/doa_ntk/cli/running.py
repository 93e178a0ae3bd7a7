"""Running a flowgraph from the command line, with or without a window."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable
from functools import cache
from typing import Any

from . import terminal

_QT_PROBE = "from PyQt5.QtWidgets import QApplication; QApplication([])"


@cache
def has_screen() -> bool:
    """Whether a window can open. Qt aborts the process when it cannot, so another process tries first."""
    named = any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))
    if sys.platform == "linux" and not named:
        return False
    return subprocess.run([sys.executable, "-c", _QT_PROBE], capture_output=True).returncode == 0


@cache
def _application() -> Any:
    from PyQt5 import QtWidgets

    return QtWidgets.QApplication(["doa-ntk"])


def run_flowgraph(
    flowgraph: Any,
    make_window: Callable[[], Any] | None = None,
    meanwhile: Callable[[threading.Event], None] | None = None,
    stay_open: bool = False,
) -> bool:
    """Run until it ends, its window closes, ``meanwhile`` returns or a signal comes. True if it ended by itself.

    With ``stay_open`` the window outlasts the flowgraph.
    A block's failure has been reported already, and ends the program with status 1.
    """
    from ..blocks import take_failure

    application = _application() if make_window else None
    window = make_window() if make_window else None
    ended = threading.Event()

    def watch() -> None:
        flowgraph.wait()
        ended.set()

    signalled: list[bool] = []
    with terminal.endings_handled_by(lambda *_: signalled.append(True)):  # so that whatever starts is also stopped
        flowgraph.start()
        threading.Thread(target=watch, daemon=True).start()
    try:
        if signalled:
            raise KeyboardInterrupt
        if application:
            _show(application, window, threading.Event() if stay_open else ended)
        elif meanwhile:
            meanwhile(ended)
        else:
            ended.wait()
    except KeyboardInterrupt:
        pass
    finally:
        by_itself = ended.is_set()
        terminal.ignore_hang_up()
        flowgraph.stop()
        ended.wait()
    if take_failure():
        raise SystemExit(1)
    return by_itself


def _show(application: Any, window: Any, ended: threading.Event) -> None:
    from PyQt5 import QtCore

    timer = QtCore.QTimer(interval=100, timeout=lambda: ended.is_set() and application.quit())
    timer.start()
    with terminal.endings_handled_by(lambda *_: application.quit()):
        window.show()
        application.exec_()
    window.close()
