"""Runs a flowgraph that grcc generated, works its window as a user would, and prints what the window showed.

python drive_window.py SCRIPT SCENARIO [the flowgraph's own options]
"""

import json
import runpy
import sys
import time
from pathlib import Path

import numpy as np
from PyQt5 import QtCore, QtGui, QtTest, QtWidgets

from doa_ntk.display.live_window import LiveWindow
from doa_ntk.display.sweep_window import SweepWindow


def click(button):
    QtTest.QTest.mouseClick(button, QtCore.Qt.LeftButton)


def sweep(window):
    asked = []
    while window.next_angle.text() != "Done":
        asked.append(window.next_angle.text())
        click(window.button)
        yield lambda: window.next_angle.text() != asked[-1] and "Capturing" not in window.button.text()
    QtGui.QDesktopServices.openUrl = lambda _: True  # no browser
    click(window.report)
    return {
        "asked": asked,
        "message": window.message.text(),
        "plotted": len(window.held_out.points.data),
        "suggestion": window.suggestion.text(),
    }


def live(window):
    yield lambda: "source" in window.status.text() and len(window.roots.listDataItems()[-1].data) > 0
    return {
        "truth": sorted(window._state.truth_deg),  # as the simulator sends it
        "status": window.status.text(),
        "readouts": sorted(float(card.headline.rstrip("°")) for card in window.readouts.cards),
        "needles": [pointer.angle_deg for pointer in window.dial.pointers],
    }


def trusted(window):
    yield lambda: window.status.text() == "1 source, trusted" and window.radio.text() and window.dial.pointers
    return {"needles": [pointer.angle_deg for pointer in window.dial.pointers], "radio": window.radio.text()}


def lost(window):
    yield from trusted(window)
    Path("shown").touch()
    yield lambda: window.status.text() == "No data" and "lost" in window.radio.text()
    return {"needles": list(window.dial.pointers), "radio": window.radio.text()}


def select(window):
    yield lambda: window.status.text() == "2 sources, trusted" and window.band.isVisible()
    QtTest.QTest.qWait(500)  # for the layout to settle
    spot = window.band.mapFromScene(
        window.band.plotItem.vb.mapViewToScene(QtCore.QPointF(40, np.mean(window.band.viewRange()[1])))
    )
    QtTest.QTest.mouseClick(window.band.viewport(), QtCore.Qt.LeftButton, pos=spot)
    return (yield from trusted(window))


def fade(window):
    yield lambda: window.dial.pointers
    yield lambda: window.status.text() == "No signal"
    return {"needles": list(window.dial.pointers), "readouts": [card.headline for card in window.readouts.cards]}


def realign(window):
    before, setups = (yield from live(window)), []
    for button, angle_deg, answer in ((window.realign, 80, "Realigned"), (window.check, 130, "Check at")):
        window.known_angle.setValue(angle_deg)
        click(button)
        yield lambda answer=answer: window.notice.text().startswith(answer)
        setups.append(window._setup.text())
    yield lambda: window.status.text() == "2 sources, trusted"
    return {"before": before, "setups": setups, "notice": window.notice.text(), "after": (yield from live(window))}


def main(script, scenario):
    def drive():
        windows = [w for w in QtWidgets.QApplication.allWidgets() if isinstance(w, LiveWindow | SweepWindow)]
        steps, deadline = globals()[scenario](windows[0]), time.monotonic() + 60
        try:
            while True:
                condition = next(steps)
                while not condition():
                    assert time.monotonic() < deadline, "the window never showed what was expected"
                    QtTest.QTest.qWait(10)
        except StopIteration as end:
            print(json.dumps(end.value))
        windows[0].window().close()

    run = QtWidgets.QApplication.exec_
    QtWidgets.QApplication.exec_ = staticmethod(lambda: (QtCore.QTimer.singleShot(0, drive), run()))
    runpy.run_path(script, run_name="__main__")


if __name__ == "__main__":
    script, scenario, *options = sys.argv[1:]
    sys.argv = [script, *options]
    main(script, scenario)
