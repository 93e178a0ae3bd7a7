"""The live window."""

from pathlib import Path
from typing import Any

import numpy as np
from PyQt5 import QtWidgets

from ..bearings import Status
from ..outputs.snapshot import save_snapshot
from ..pipeline.fading import Fading
from ..pipeline.radio_panel import NOTICE_S
from ..pipeline.rose import Rose
from ..pipeline.screen import LiveState, Needle, Shown
from . import theme
from .cards import cards, colour_of, room_for_held
from .dial import Dial, Face, Mark, Pointer, pairs
from .plots import Band, History, Levels, Roots, Spectrum
from .radio_bar import Command, RadioBar
from .readouts import Card, Readouts

_PERIOD_MS = 50
_SLOW = 4  # ticks between updates of the numbers and small plots, which nobody can read any faster
_UNCALIBRATED = "Sigma covers what an unswept array may do. Landmarks or a walk will narrow it."
_LINE_NOTE = (
    "A line array cannot tell front from back: faint needles are the mirror images. "
    "For a source above the horizon it reads the cone angle from its axis."
)


class LiveWindow(theme.Window):
    """Paints ``state``. Realign, Check and clicks on the band go to ``command``, and the controls to ``to_radio``."""

    def __init__(self, state: LiveState, command: Command, to_radio: Command) -> None:
        super().__init__("gr-doa_ntk: live bearings", _PERIOD_MS)
        self._state, self._command, self._face, self._ticks = state, command, Face(), 0
        self._rose: Rose | None = None
        self._saved, self._asked = Fading(state.radio.wall_clock, ""), ""
        self.dial, self.readouts, self.bar = Dial(), Readouts(), RadioBar(state.radio, to_radio)
        self.history, self.spectrum, self.roots, self.levels = History(state.history_s), Spectrum(), Roots(), Levels()
        self.band = Band(lambda number, offset_hz: command({"select_hz": offset_hz, "number": number}))
        self.status, self._advice, self.setup = theme.Label(20, True), theme.Label(13, lines=2), theme.Label(13)
        self.note, self.notice, self.radio = theme.Label(12, lines=2), theme.Label(13, lines=2), self.bar.state
        self._prompt, self.known_angle = theme.hint("Known transmitter at"), theme.angle_box()
        self.channel = QtWidgets.QComboBox(toolTip="The channel that the known transmitter is in", visible=False)
        self.channel.setSizeAdjustPolicy(QtWidgets.QComboBox.AdjustToContents)
        self.realign = QtWidgets.QPushButton("Realign", toolTip="Restore the calibration after a power cycle")
        self.realign.clicked.connect(lambda: self._capture("realign_deg"))
        self.check = QtWidgets.QPushButton("Check", toolTip="Measure the error at this angle")
        self.check.clicked.connect(lambda: self._capture("check_deg"))
        self.pause = QtWidgets.QPushButton("Pause", checkable=True, visible=False)
        self.pause.clicked.connect(lambda paused: to_radio({"pause": paused}))
        self.save = QtWidgets.QPushButton("Save", toolTip="Write this picture and its data to a new folder")
        self.save.clicked.connect(self._save)
        self._lay_out()

    def _lay_out(self) -> None:
        row, column = theme.row, theme.column
        left = column((self.dial, 3), self.note, (self.band, 1))
        right = column(
            self.readouts, (self.history, 5), (row((self.spectrum, 4), (self.roots, 2), (self.levels, 3)), 4)
        )
        known = self._prompt, self.known_angle, self.channel, self.realign, self.check
        self.setLayout(
            column(
                row(self.status, (self._advice, 1), self.setup),
                (row((left, 4), (right, 5)), 1),
                row(*known, (self.notice, 1), self.pause, self.save),
                self.bar,
            )
        )
        self.layout().setContentsMargins(10, 6, 10, 8)
        self.setMinimumWidth(940)
        self.resize(1240, 680)
        self.band.hide()

    def _capture(self, key: str) -> None:
        typed_deg = self.known_angle.value()
        angle_deg = round(self._rose.angle(typed_deg), 2) if self._rose else typed_deg
        north_up = bool(self._rose and self._rose.north_up)
        self._asked = f"Bearing {typed_deg:g}° is {angle_deg:g}° on the array. " * north_up
        self._command({key: angle_deg, "channel": self.channel.currentData() or 0})

    def _save(self) -> None:
        picture = self.grab()
        try:
            folder = save_snapshot(self._state, Path.cwd())
            if not picture.save(str(folder / "window.png")):
                raise OSError(f"cannot write {folder / 'window.png'}")
        except OSError as error:
            self._state.radio.notify(f"Not saved: {error}.")
        else:
            self._saved.set(f"Saved to {folder}", NOTICE_S)

    def refresh(self) -> None:
        state, view, shown = self._state, self._state.view, self._state.shown
        # The slow parts take turns, so that no tick is long.
        self._ticks += 1
        turn, live = self._ticks % _SLOW, shown.status is not None or state.radio.ended
        if view and (turn == 1 or not self._rose):
            self._adopt(view)
        rose, held = self._rose, state.held[: room_for_held(shown.needles)]
        if rose:
            self._point(rose, shown, held)
        if turn == 0:
            self.readouts.display((rose and cards(state, rose, shown.needles, held)) or [Card("–", theme.DIM)])
            self._say_status(shown)
        elif turn == 1 and view and rose:
            angles_deg = np.linspace(view["low_deg"], view["high_deg"], len(view["spectrum_db"]))
            drawn = slice(None if live else 0)
            self.spectrum.display(rose.on_axis(angles_deg)[drawn], view["spectrum_db"][drawn])
        elif turn == 2:
            if view and "roots" in view:
                self.roots.display(view["roots"][: None if live else 0], view["count"])
            if (band := state.radio.band) and self._ticks % (2 * _SLOW) == turn:
                self.band.show()
                self.band.display(band, state.radio.channels)
        elif turn == 3:
            self._show_radio(view, live)

    def _point(self, rose: Rose, shown: Shown, held: list[tuple[Needle, float]]) -> None:
        state = self._state
        truth, baseline = state.radio.truth_deg, state.baseline_deg
        pointers = [
            Pointer(float(rose.on_dial(n.angle_deg)), colour_of(n), n.sigma_deg, n.trusted) for n in shown.needles
        ]
        marks = [Mark(angle, theme.TEXT) for angle in rose.on_dial(truth, folded=False).tolist()]
        marks += [Mark(angle, theme.BASELINE, True) for angle in rose.on_dial(baseline).tolist()]
        self.dial.display(
            self._face, pointers, marks, [Pointer(float(rose.on_dial(n.angle_deg)), theme.HELD) for n, _ in held]
        )
        heights = rose.on_axis([needle.angle_deg for needle in shown.needles]).tolist()
        traces = [(p.colour, 0 if p.solid else line, heights[line]) for line, p in enumerate(pointers)]
        for colour, angles in ((theme.TEXT, truth), (theme.BASELINE, baseline)):
            traces += [(colour, line, angle) for line, angle in enumerate(sorted(rose.on_axis(angles).tolist()))]
        self.history.add(state.clock(), traces)

    def _show_radio(self, view: dict[str, Any] | None, live: bool) -> None:
        radio = self._state.radio
        self.bar.refresh()
        self.pause.setVisible("pause" in radio.controls.tuning.adjustable and not radio.ended)
        self.pause.setChecked(radio.controls.paused)
        if radio.levels_db is not None:
            self.levels.display(radio.levels_db)
        elif view:  # the frames' own are the converters', if nothing reports on the band
            self.levels.display(view["levels_db"] + (0 if live and not radio.band else np.nan))

    def _say_status(self, shown: Shown) -> None:
        radio, view = self._state.radio, self._state.view
        count = f"{len(shown.needles)} source{'s' * (len(shown.needles) != 1)}"
        vouched = bool(view and view.get("vouched"))
        advice = "" if shown.status is None else shown.status.advice
        if radio.ended:
            self.status.say("Ended", theme.DIM)
            advice = "There are no more samples."
        elif radio.controls.paused:
            self.status.say("Paused", theme.TEXT)
        elif shown.status is None:
            self.status.say("No data", theme.WARNING)
            advice = radio.health.state if radio.health and not radio.health.well else "Waiting for frames."
        elif shown.status == Status.OK:
            self.status.say(f"{count}, trusted" + ", uncalibrated" * vouched, theme.GOOD)
            advice = _UNCALIBRATED * vouched
        elif shown.status == Status.NO_SIGNAL:
            self.status.say("No signal", theme.DIM)
        elif trusted := sum(needle.trusted for needle in shown.needles):
            self.status.say(f"{count}, {trusted} trusted: {shown.status.label}", theme.WARNING)
        else:
            self.status.say(f"{count}, not trusted: {shown.status.label}", theme.WARNING)
        if view and view["slip"] and shown.status == Status.SLIP:
            advice = view["slip"]
        self._advice.say(advice[:1].upper() + advice[1:], theme.DIM)

    def _list_channels(self) -> None:
        for index, (number, frequency_hz) in enumerate(sorted(self._state.frequencies_hz.items())):
            if self.channel.itemData(index) != number:
                self.channel.insertItem(index, "", number)
                self.channel.setCurrentIndex(0)
            self.channel.setItemText(index, f"on {frequency_hz / 1e6:.3f} MHz")
        self.channel.setVisible(self.channel.count() > 1)

    def _adopt(self, view: dict[str, Any]) -> None:
        """Take on the array and the calibration that the view describes."""
        before, rose = self._rose, self._state.rose
        assert rose
        axis_deg = float(rose.on_dial(view["low_deg"])) if rose.is_line else None
        self._rose = rose
        self._face = Face(pairs(rose.positions), pairs(rose.swept_deg), view["low_deg"], axis_deg, rose.north_up)
        if not before or (before.span_deg, before.north_up) != (rose.span_deg, rose.north_up):
            self.history.set_span(*rose.span_deg, rose.north_up)
            self.spectrum.set_span(*rose.span_deg, rose.north_up)
            self.known_angle.setValue(round(float(rose.reading(view["low_deg"] + 90))))
        self.roots.setVisible("roots" in view)
        if rose.obstacle:
            self.note.say(f"These are the array's own angles, for {rose.obstacle}", theme.WARNING)
        else:
            self.note.say(_LINE_NOTE * rose.is_line, theme.DIM)
        self.note.setVisible(bool(self.note.text()))
        self._prompt.setText("Known transmitter at" + " bearing" * rose.north_up)
        parts = view["method"], f"{round(view['frequency_hz'] / 1e6, 6):.10g} MHz"
        parts += ("true bearings",) * rose.north_up + ("realignment unchecked",) * view["unchecked"]
        vouched = bool(view.get("vouched"))
        parts += ("uncalibrated",) * vouched
        self.setup.say("  ·  ".join(parts), theme.WARNING if view["unchecked"] or vouched else theme.DIM)
        self._list_channels()
        notice = self._state.views.get(self.channel.currentData(), view)["notice"]
        self.notice.say(self._saved.get() or self._asked * bool(notice) + notice)
        for control in (self.known_angle, self.realign, self.check):
            control.setEnabled(view["calibrated"] and not self._state.radio.ended)
