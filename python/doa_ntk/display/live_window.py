"""The live window."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from PyQt5 import QtCore, QtWidgets

from ..bearings import Status
from ..pipeline.screen import LiveState, Needle, Shown
from ..util.angles import wrap
from . import theme
from .dial import Dial, Face, Mark, Pointer, pairs
from .plots import Band, History, Levels, Roots, Spectrum
from .readouts import Card, Readouts

_PERIOD_MS = 50
_SLOW = 4  # ticks between updates of the numbers and small plots, which nobody can read any faster
_NO_CLUTTER_DB = -35.0  # noise alone often leaves this much
_LINE_NOTE = (
    "A line array cannot tell front from back: faint needles are the mirror images. "
    "For a source above the horizon it reads the cone angle from its axis."
)


class LiveWindow(theme.Window):
    """Paints ``state``, and sends the Realign and Check buttons to ``command``."""

    def __init__(self, state: LiveState, command: Callable[[dict[str, Any]], None]) -> None:
        super().__init__("gr-doa_ntk: live bearings", _PERIOD_MS)
        self._state, self._face, self._ticks = state, Face(), 0
        self._span = (0.0, 0.0)
        self.dial, self.readouts = Dial(), Readouts()
        self.history, self.spectrum, self.roots, self.levels = History(state.history_s), Spectrum(), Roots(), Levels()
        self.status, self._advice, self._setup = theme.Label(20, True), theme.Label(13, wrap=True), theme.Label(13)
        self._note, self.notice = theme.Label(12, wrap=True), theme.Label(13, wrap=True)
        self._advice.setSizePolicy(QtWidgets.QSizePolicy.Ignored, QtWidgets.QSizePolicy.Fixed)
        self.radio = theme.RadioLabel()
        self.radio.setAlignment(QtCore.Qt.AlignRight | QtCore.Qt.AlignVCenter)
        self.known_angle = theme.angle_box()
        self.known_angle.setValue(90)
        self.realign = QtWidgets.QPushButton("Realign", toolTip="Restore the calibration after a power cycle")
        self.check = QtWidgets.QPushButton("Check", toolTip="Measure the error at this angle")
        self.channel = QtWidgets.QComboBox(toolTip="The channel that the known transmitter is in", visible=False)
        self.channel.setSizeAdjustPolicy(QtWidgets.QComboBox.AdjustToContents)
        for button, key in ((self.realign, "realign_deg"), (self.check, "check_deg")):
            button.clicked.connect(
                lambda _, key=key: command({key: self.known_angle.value(), "channel": self.channel.currentData() or 0})
            )
        self.band = Band(lambda number, offset_hz: command({"select_hz": offset_hz, "number": number}))
        self._lay_out()
        self.band.hide()

    def _lay_out(self) -> None:
        top, small, bottom = QtWidgets.QHBoxLayout(), QtWidgets.QHBoxLayout(), QtWidgets.QHBoxLayout()
        left, right = QtWidgets.QVBoxLayout(), QtWidgets.QVBoxLayout()
        prompt = theme.Label(13)
        prompt.say("Known transmitter at", theme.DIM)
        for layout, items in (
            (top, ((self.status, 0), (self._advice, 1), (self._setup, 0))),
            (left, ((self.dial, 3), (self._note, 0), (self.band, 1))),
            (right, ((self.readouts, 0), (self.history, 1))),
            (small, ((self.spectrum, 4), (self.roots, 2), (self.levels, 3))),
            (
                bottom,
                (
                    (prompt, 0),
                    (self.known_angle, 0),
                    (self.channel, 0),
                    (self.realign, 0),
                    (self.check, 0),
                    (self.notice, 2),
                    (self.radio, 1),
                ),
            ),
        ):
            layout.setSpacing(8)
            for widget, stretch in items:
                layout.addWidget(widget, stretch)
        right.addLayout(small, 1)
        grid = QtWidgets.QGridLayout(self)
        grid.addLayout(top, 0, 0, 1, 2)
        grid.addLayout(left, 1, 0)
        grid.addLayout(right, 1, 1)
        grid.addLayout(bottom, 2, 0, 1, 2)
        grid.setColumnStretch(0, 4)
        grid.setColumnStretch(1, 5)
        grid.setRowStretch(1, 1)
        grid.setSpacing(10)
        self.resize(1200, 680)

    def refresh(self) -> None:
        state, view = self._state, self._state.view
        shown, baseline = state.shown, state.baseline_deg
        truth = sorted(self._in_front(angle) for angle in state.truth_deg)
        colours = [
            theme.source_colour(needle.number + 3 * needle.channel) if needle.trusted else theme.DIM
            for needle in shown.needles
        ]
        pointers = [
            Pointer(n.angle_deg, c, n.sigma_deg, n.trusted) for n, c in zip(shown.needles, colours, strict=True)
        ]
        marks = [Mark(angle, theme.TEXT) for angle in state.truth_deg] + [
            Mark(a, theme.BASELINE, True) for a in baseline
        ]
        self.dial.display(self._face, pointers, marks)
        traces = [(p.colour, 0 if p.solid else line, p.angle_deg) for line, p in enumerate(pointers)]
        for colour, angles in ((theme.TEXT, truth), (theme.BASELINE, baseline)):
            traces += [(colour, line, angle) for line, angle in enumerate(angles)]
        self.history.add(state.clock(), traces)

        # The slow parts take turns, so that no tick is long.
        self._ticks += 1
        turn = self._ticks % _SLOW
        if turn == 0:
            cards = [self._card(n, c, truth, baseline) for n, c in zip(shown.needles, colours, strict=True)]
            order = sorted(
                range(len(cards)), key=lambda index: (shown.needles[index].channel, shown.needles[index].number)
            )
            self.readouts.display([cards[i] for i in order] or [Card("–", theme.DIM)])
            self._say_status(shown)
            if state.bands and self._ticks % (2 * _SLOW) == 0:
                self.band.show()
                self.band.display(state.bands)
        elif view:
            live = slice(None if shown.status is not None else 0)
            if turn == 1:
                self._adopt(view)
                self.spectrum.display(view["spectrum_db"][live])
            elif turn == 2 and "roots" in view:
                self.roots.display(view["roots"][live], view["count"])
            elif turn == 3:
                self.levels.display(view["levels_db"] + (0 if shown.status is not None else np.nan))

    def _in_front(self, angle_deg: float) -> float:
        low_deg = self._span[0]
        return float(
            wrap(angle_deg, low_deg) if self._face.axis_deg is None else low_deg + abs(wrap(angle_deg - low_deg))
        )

    def _card(self, needle: Needle, colour: str, truth: Sequence[float], baseline: Sequence[float]) -> Card:
        def distance(angle_deg: float) -> float:
            return abs(float(wrap(angle_deg - needle.angle_deg)))

        several = len(self._state.bands) > 1
        name = f"{needle.frequency_hz / 1e6:.3f} MHz" if several else f"Source {needle.number}"
        clutter = "no clutter seen" if needle.clutter_db < _NO_CLUTTER_DB else f"clutter {needle.clutter_db:.0f} dB"
        lines = [
            (f"{name}   ±{needle.sigma_deg:.2f}°" + "   not trusted" * (not needle.trusted), theme.TEXT),
            (f"SNR {needle.snr_db:.0f} dB   {clutter}", theme.TEXT),
        ]
        for name, angles, tint in (
            ("○ truth", truth, theme.TEXT),
            (f"● {self._state.baseline_name}", baseline, theme.BASELINE),
        ):
            if angles:
                lines.append((f"{name}  {min(angles, key=distance):.1f}°", tint))
        if len(lines) < 4 and self._face.axis_deg is not None:
            mirror_deg = wrap(2 * self._face.axis_deg - needle.angle_deg, self._face.first_deg)
            lines.append((f"or {mirror_deg:.1f}°, behind the array", theme.DIM))
        return Card(f"{needle.angle_deg:.1f}°", colour, tuple(lines))

    def _say_status(self, shown: Shown) -> None:
        count = f"{len(shown.needles)} source{'s' * (len(shown.needles) != 1)}"
        if shown.status is None:
            self.status.say("No data", theme.WARNING)
        elif shown.status == Status.OK:
            self.status.say(f"{count}, trusted", theme.GOOD)
        elif shown.status == Status.NO_SIGNAL:
            self.status.say("No signal", theme.DIM)
        elif trusted := sum(needle.trusted for needle in shown.needles):
            self.status.say(f"{count}, {trusted} trusted: {shown.status.label}", theme.WARNING)
        else:
            self.status.say(f"{count}, not trusted: {shown.status.label}", theme.WARNING)
        health, view = self._state.health, self._state.view
        if shown.status is None:
            advice = health.state if health and not health.well else "Waiting for frames."
        else:
            advice = view["slip"] if view and view["slip"] and shown.status == Status.SLIP else shown.status.advice
        self._advice.say(advice[:1].upper() + advice[1:], theme.DIM)
        self.radio.display(health)

    def _list_channels(self) -> None:
        for index, (number, frequency_hz) in enumerate(sorted(self._state.frequencies_hz.items())):
            if self.channel.itemData(index) != number:
                self.channel.insertItem(index, "", number)
                self.channel.setCurrentIndex(0)
            self.channel.setItemText(index, f"on {frequency_hz / 1e6:.3f} MHz")
        self.channel.setVisible(self.channel.count() > 1)

    def _adopt(self, view: dict[str, Any]) -> None:
        """Take on the array and the calibration that the view describes."""
        span = view["low_deg"], view["high_deg"]
        axis_deg = span[0] if view["is_line"] else None
        self._face = Face(pairs(view["positions_wl"]), pairs(view["swept_deg"]), span[0], axis_deg)
        if span != self._span:
            self._span = span
            self.history.set_span(*span)
            self.spectrum.set_span(*span)
        self.roots.setVisible("roots" in view)
        self._note.say(_LINE_NOTE if view["is_line"] else "", theme.DIM)
        setup = (
            f"{view['method']}  ·  {view['frequency_hz'] / 1e6:g} MHz"
            + "  ·  realignment unchecked" * view["unchecked"]
        )
        self._setup.say(setup, theme.WARNING if view["unchecked"] else theme.DIM)
        self._list_channels()
        self.notice.say(self._state.views.get(self.channel.currentData(), view)["notice"])
        for control in (self.known_angle, self.realign, self.check):
            control.setEnabled(view["calibrated"])
