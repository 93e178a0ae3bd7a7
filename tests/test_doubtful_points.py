"""A point is judged when it is taken, and a sweep when it ends."""

import os
import queue
import threading
from types import SimpleNamespace

import numpy as np
import pytest

from doa_ntk import Calibration
from doa_ntk.cli import calibrate, terminal
from doa_ntk.simulation.scene import Transmitter
from doa_ntk.sweeping.capture import Capture
from doa_ntk.sweeping.grading import Grade
from doa_ntk.sweeping.plausibility import doubt_last
from doa_ntk.sweeping.sweep import Sweep
from support import METRE_WAVE_HZ, ROOT, Rig, python, succeeded


def heard(rig, angle_deg, clutter_db=-20, time_s=0.0):
    """The echoes stand still unless time passes."""
    response = Transmitter(angle_deg, 20, clutter_db=clutter_db).amplitudes(rig.antennas, time_s)
    response = (response + rig.rng.normal(0, 0.005, (len(response), 2)) @ [1, 1j]) * rig.gains
    return np.outer(response, response.conj()) + np.diag(abs(rig.gains) ** 2)


def offer(sweep, rig, label_deg, true_deg=None, clutter_db=-20):
    covariance = heard(rig, label_deg if true_deg is None else true_deg, clutter_db)
    kept, said = sweep.offer(Capture(label_deg, covariance, 20_000, METRE_WAVE_HZ))
    assert kept
    return sweep.progress(said)


def doubts(rig, labels_deg, covariances, last=None):
    """Of each point from the second on, or of the one that ``last`` has in its place."""
    for count in range(1, len(labels_deg)):
        points = [*covariances[:count], (covariances if last is None else last)[count]]
        yield doubt_last(rig.labelled(labels_deg[: count + 1], points).measurements)


@pytest.mark.parametrize("array", ["line", "circle", "irregular"])
@pytest.mark.parametrize(("step_deg", "clutter_db"), [(10, -15), (2, -20), (45, -20)])
def test_a_forgotten_move_is_doubted_and_a_good_point_is_not(array, step_deg, clutter_db):
    rig = Rig(array)
    angles_deg = rig.sweep_deg(step_deg)[:36]
    good, again = ([heard(rig, angle, clutter_db) for angle in angles_deg] for _ in range(2))
    assert not any(doubts(rig, angles_deg, good))
    assert not any(doubts(rig, -angles_deg, good))  # counted clockwise
    stayed = ["Was the transmitter moved?" in said for said in doubts(rig, angles_deg, good, [None, *again])]
    assert all(stayed[3 if rig.is_line and step_deg == 2 else 0 :])  # there the step is lost in noise


def test_a_forgotten_move_is_doubted_although_the_echoes_have_changed():
    rig = Rig("irregular")
    angles_deg = rig.sweep_deg()
    good = [heard(rig, angle, -15, angle) for angle in angles_deg]
    stayed = [heard(rig, angle - 10, -15, angle) for angle in angles_deg]
    assert np.mean(["the same" in said for said in doubts(rig, angles_deg, good, stayed)]) > 0.5


def test_a_doubtful_point_is_kept_until_it_is_retaken(tmp_path):
    rig = Rig("line")
    sweep = Sweep(tmp_path / "lab.npz", rig.array, "30:150:10")
    for angle_deg in range(30, 150, 10):
        progress = offer(sweep, rig, angle_deg, {70: 60, 110: 130}.get(angle_deg), None)
        assert (progress.grade == Grade.POOR) == (angle_deg in (70, 110))
        assert ("not what 100° predicts" in progress.message) == (angle_deg == 110)
    progress = offer(sweep, rig, 150, clutter_db=None)
    assert progress.grade == Grade.POOR and "Still doubtful: 70°, 110°." in progress.message
    assert len(Calibration.load(sweep.path)) == 13
    assert offer(sweep, rig, 70, clutter_db=None).doubtful_deg == [110]
    progress = offer(sweep, rig, 110, clutter_db=None)
    assert (progress.grade, progress.doubtful_deg) == (Grade.GOOD, [])


def test_a_poor_sweep_says_so(tmp_path):
    rig = Rig("circle")
    sweep = Sweep(tmp_path / "lab.npz", rig.array, "0:330:30")
    progress = [offer(sweep, rig, angle_deg, clutter_db=-12) for angle_deg in sweep.planned_deg][-1]
    assert progress.grade == Grade.POOR and "That is poor" in progress.message


def test_the_terminal_offers_a_retake_even_of_the_last_point(tmp_path, monkeypatch, capsys):
    rig, answers = Rig("line"), queue.SimpleQueue()
    sweep, places_deg, typed = Sweep(tmp_path / "lab.npz", rig.array, "80,90"), [80, 80, 90], ["", "", "what", "R"]
    sweep.tune(METRE_WAVE_HZ)
    monkeypatch.setattr(terminal, "ask", lambda _: typed.pop(0))
    recorder = SimpleNamespace(sweep=sweep, sweeper=SimpleNamespace(automatic=False), progress=sweep.progress(""))
    recorder.capture = lambda angle_deg: answers.put(offer(sweep, rig, angle_deg, places_deg.pop(0)))
    calibrate._in_terminal(recorder, answers, threading.Event())
    assert "90° looks the same as 80°" in capsys.readouterr().err
    assert not (typed or places_deg or sweep.progress("").doubtful_deg)


def test_the_terminal_says_once_that_a_capture_is_waiting(tmp_path, capsys):
    sweep, rests = Sweep(tmp_path / "lab.npz", Rig("line").array, "80"), [True, False, False, False]
    sweep.tune(METRE_WAVE_HZ)
    waiting = sweep.progress("")._replace(waiting="Waiting for the transmitter")
    recorder = SimpleNamespace(sweep=sweep, sweeper=SimpleNamespace(automatic=True), progress=waiting)
    calibrate._in_terminal(recorder, queue.SimpleQueue(), SimpleNamespace(wait=lambda _: rests.pop()))
    assert capsys.readouterr().err == "Waiting for the transmitter\n"


WINDOW = """
import sys
import numpy as np
from PyQt5 import QtWidgets
from doa_ntk import Array
from doa_ntk.display import theme
from doa_ntk.display.sweep_window import SweepWindow
from doa_ntk.pipeline.radio_panel import RadioPanel
from doa_ntk.sweeping.grading import Grade
from doa_ntk.sweeping.sweep import Progress
from doa_ntk.sweeping.sweeper import Sweeper

app = QtWidgets.QApplication([])
sweeper = Sweeper(sys.argv[1], Array.ula(6, 0.3), None, lambda _: True)
window = SweepWindow(sweeper, RadioPanel(), print)
window.show()
errors = np.array([0.0, 10, 20]), np.array([11, -1, 0.1])
sweeper.progress = Progress([0, 10, 20], [30], "But " * 200, False, False, errors, 5.0, [20], [], Grade.POOR)
window.refresh()
app.processEvents()
assert theme.WARNING in window.message.styleSheet()
assert window.minimumSizeHint().width() < 1000 and window.minimumSizeHint().height() < 560
points = window.held_out.points
assert [each.brush().color().name() for each in points.points()] == [theme.BASELINE, theme.WARNING, theme.GOOD]
assert 2 * abs(points.data["y"][1]) < points.data["y"][0] < window.held_out.viewRange()[1][1]
assert {mark.angle_deg for mark in window.dial._marks if mark.colour == theme.WARNING} == {20}
window.retake.click()
window.refresh()
assert (window.next_angle.text(), window.button.text()) == ("20°", "Retake")
"""


def test_the_window_colours_by_meaning_and_goes_back(tmp_path):
    path = tmp_path / f"{'long' * 50}.npz"
    succeeded(python("-c", WINDOW, path, cwd=ROOT, env=os.environ | {"QT_QPA_PLATFORM": "offscreen"}))
