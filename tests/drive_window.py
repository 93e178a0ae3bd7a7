"""Runs a flowgraph that grcc generated, works its window as a user would, and prints what the window showed.

python drive_window.py SCRIPT SCENARIO [the flowgraph's own options]

The SCRIPT doa-ntk is the command. It fails unless the whole window is on the screen, at every step.
"""

import json
import os
import runpy
import sys
import time
from pathlib import Path

import numpy as np
from PyQt5 import QtCore, QtGui, QtTest, QtWidgets

from doa_ntk import cli
from doa_ntk.display.file_question import FileQuestion
from doa_ntk.display.live_window import LiveWindow
from doa_ntk.display.sweep_window import SweepWindow

TITLE_BAR = QtCore.QSize(0, 40)


def click(button):
    QtTest.QTest.mouseClick(button, QtCore.Qt.LeftButton)


def enter(box, text):
    box.selectAll()
    QtTest.QTest.keyClicks(box, text)
    QtTest.QTest.keyClick(box, QtCore.Qt.Key_Return)


def check_that_it_fits(window):
    top = window.window()
    assert top.screen().geometry().contains(QtCore.QRect(QtCore.QPoint(), top.size() + TITLE_BAR)), top.size()
    for area in top.findChildren(QtWidgets.QScrollArea):
        assert area.horizontalScrollBar().maximum() == area.verticalScrollBar().maximum() == 0, "it needs scrolling"
    assert window.size().expandedTo(window.minimumSizeHint()) == window.size(), "its parts overlap"


def needles(window):
    return sorted(pointer.angle_deg for pointer in window.dial.pointers)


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
        "truth": sorted(window._state.radio.truth_deg),  # as the simulator sends it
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
    yield lambda: "1 s ago" in str(window.readouts.cards)
    silent = {"needles": needles(window), "held": window.dial.held, "cards": window.readouts.cards}
    yield lambda: "SNR" in str(window.readouts.cards)
    return {"silent": silent, "again": window.readouts.cards}


def controls(window):
    """Each step waits for bearings from after it."""
    state, seen = window._state, {}
    yield from trusted(window)
    for name, text, arrived in (
        ("start", "", lambda: True),
        ("gain", "30", lambda: '"gain_db": 30' in window.window().estimator.finder._realigner._settings),
        ("rate", "0.8", lambda: state.radio.band["sample_rate_hz"] == 0.8e6),
        ("frequency", "3600", lambda: "3600 MHz" in window.setup.text()),
    ):
        if text:
            enter(getattr(window.bar, name), text)
        yield arrived
        since_s = time.time() + 0.3
        yield lambda since_s=since_s: state.trail[-1].time_s > since_s and state.radio.levels_db is not None
        seen[name] = {"needle": state.trail[-1]._asdict(), "level_db": float(state.radio.levels_db.mean())}
    enter(window.bar.frequency, "9000")
    yield lambda: "refused" in window.radio.text() and window.bar.frequency.value() == 3600
    return seen | {"refusal": window.radio.text()}


def variables(window):
    flowgraph, state, seen = window.window(), window._state, {}

    def sigma_deg():
        return state.trail[-1].sigma_deg

    yield lambda: window.status.text() == "1 source, trusted" and state.radio.levels_db is not None
    seen["start"], seen["level_db"] = needles(window), float(state.radio.levels_db.mean())
    slider = flowgraph.findChild(QtWidgets.QSlider)
    slider.setValue(slider.maximum())
    yield lambda: "3500.04 MHz" in window.setup.text() and needles(window)[0] > 90
    seen["offset"], before_deg = needles(window), sigma_deg()
    flowgraph.set_snapshots(100)
    yield lambda: sigma_deg() > 2 * before_deg
    flowgraph.set_snapshots(1000)
    flowgraph.set_offset(0)
    flowgraph.set_width(160e3)
    yield lambda: window.status.text() == "2 sources, trusted" and "3500 MHz" in window.setup.text()
    seen["width"] = needles(window)
    flowgraph.set_method("root-music")
    yield lambda: "root-music" in window.setup.text() and abs(needles(window)[0] - seen["width"][0]) > 1
    flowgraph.set_method("ntk-ml")
    flowgraph.set_calibration("turned.npz")
    yield lambda: "ntk-ml" in window.setup.text() and window.status.text() == "2 sources, trusted"
    yield lambda: abs(needles(window)[0] - seen["width"][0]) > 15
    seen["calibration"] = needles(window)
    flowgraph.set_count(1)
    yield lambda: len(needles(window)) == 1
    for name, value in (("history", 5), ("width", 1e6), ("calibration", "gone.npz"), ("method", "guess")):
        said = window.radio.text()
        getattr(flowgraph, f"set_{name}")(value)
        yield lambda said=said: window.radio.text() != said
        seen[f"refused {name}"] = window.radio.text()
    flowgraph.set_count(0)  # which the refused calibration and method must not hold back
    yield lambda: window.status.text() == "2 sources, trusted"
    return seen


def replay(window):
    state = window._state
    yield lambda: window.pause.isVisible() and window.dial.pointers
    click(window.pause)
    yield lambda: window.status.text() == "Paused"
    QtTest.QTest.qWait(1000)  # longer than a needle outlasts its signal
    paused = {"needles": needles(window), "time_s": state.trail[-1].time_s}
    click(window.pause)
    yield lambda: window.status.text() == "Ended" and "before the end" in str(window.readouts.cards)
    click(window.save)
    yield lambda: window.notice.text().startswith("Saved to")
    return {"paused": paused, "open": window.isVisible(), "held": [card.headline for card in window.readouts.cards]}


def realign(window):
    before, setups = (yield from live(window)), []
    for button, angle_deg, answer in ((window.realign, 80, "Realigned"), (window.check, 130, "Check at")):
        window.known_angle.setValue(angle_deg)
        click(button)
        yield lambda answer=answer: window.notice.text().startswith(answer)
        setups.append(window.setup.text())
    yield lambda: window.status.text() == "2 sources, trusted"
    return {"before": before, "setups": setups, "notice": window.notice.text(), "after": (yield from live(window))}


def main(script, scenario):
    def drive():
        windows = [w for w in QtWidgets.QApplication.allWidgets() if isinstance(w, LiveWindow | SweepWindow)]
        steps, deadline = globals()[scenario](windows[0]), time.monotonic() + 25
        try:
            while True:
                condition = next(steps)
                while not condition():
                    assert time.monotonic() < deadline, "the window never showed what was expected"
                    QtTest.QTest.qWait(10)
                check_that_it_fits(windows[0])
        except StopIteration as end:
            print(json.dumps(end.value))
        windows[0].window().close()

    def answer(question):
        """Press the button that the test has named."""
        QtCore.QTimer.singleShot(0, lambda: click(getattr(question, os.environ["ANSWER"])))
        return QtWidgets.QDialog.exec_(question)

    sys.excepthook = lambda *error: (sys.__excepthook__(*error), os._exit(1))  # or Qt would run on
    run, FileQuestion.exec_ = QtWidgets.QApplication.exec_, answer
    QtWidgets.QApplication.exec_ = staticmethod(lambda: (QtCore.QTimer.singleShot(20, drive), run()))
    if script == "doa-ntk":
        sys.exit(cli.main())
    runpy.run_path(script, run_name="__main__")


if __name__ == "__main__":
    script, scenario, *options = sys.argv[1:]
    sys.argv = [script, *options]
    main(script, scenario)
