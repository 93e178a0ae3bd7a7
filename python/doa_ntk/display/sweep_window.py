"""The calibration window: where to put the transmitter next, and a button to capture it."""

from pathlib import Path

from PyQt5 import QtCore, QtGui, QtWidgets

from ..errors import InputError
from ..outputs.report import write_report
from ..pipeline.radio_panel import RadioPanel
from ..sweeping.band_sweeper import BandSweeper
from ..sweeping.grading import Grade
from ..sweeping.sweep import Progress
from ..sweeping.sweeper import Sweeper
from ..util.files import expanded
from ..util.frequency_list import named
from . import theme
from .dial import Dial, Face, Mark, Pointer, pairs
from .held_out import HeldOut
from .plots import Levels
from .radio_bar import Command, RadioBar

_NEWS = {Grade.GOOD: theme.GOOD, Grade.FAIR: theme.TEXT, Grade.POOR: theme.WARNING}


class SweepWindow(theme.Window):
    """Guides ``sweeper``'s sweep. The radio's controls go to ``to_radio``."""

    def __init__(self, sweeper: Sweeper, panel: RadioPanel, to_radio: Command) -> None:
        super().__init__("gr-doa_ntk: calibration", 100)
        self._sweeper, self._panel, sweep, sweeper.judging = sweeper, panel, sweeper.sweep, True
        self._face = Face(pairs(sweep.array.positions_m), first_deg=-180 if min(sweep.planned_deg) < 0 else 0)
        self._done_at_deg: float | None = None
        self._captured: list[float] | None = None
        self._asked: list[float] = []
        self.dial, self.levels, self._bar = Dial(), Levels(), QtWidgets.QProgressBar(format="%v of %m angles")
        self._prompt, self.next_angle = theme.Label(18), theme.Label(64, True)
        self.message, where = theme.Label(14, lines=5), theme.Label(12, lines=1)
        where.say(f"Each point is saved at once to {sweep.path}" * bool(sweep.path), theme.DIM)
        self.message.setAlignment(QtCore.Qt.AlignTop)
        self.angle, self.bar = theme.angle_box(), RadioBar(panel, to_radio)
        self.radio = self.bar.state
        self.button = QtWidgets.QPushButton("Capture", objectName="main", font=theme.font(22, True), minimumHeight=56)
        self.button.clicked.connect(lambda: sweeper.capture(self._chosen_deg()))
        self.held_out, self.drop = (
            HeldOut(min(sweep.planned_deg), max(sweep.planned_deg)),
            QtWidgets.QPushButton("Drop"),
        )
        self.drop.clicked.connect(lambda: sweeper.drop(self._chosen_deg()))
        self.suggestion = QtWidgets.QPushButton(toolTip="Where a point would teach the most")
        self.suggestion.clicked.connect(lambda: self.angle.setValue(sweeper.progress.suggested_deg))
        self.report = QtWidgets.QPushButton("Report", toolTip="Write the report beside the file, and open it")
        self.report.clicked.connect(lambda: self._report(expanded(sweep.path)))
        self.retake = QtWidgets.QPushButton(toolTip="Go back to the doubtful point", font=theme.font(16))
        self.retake.setStyleSheet(f"color: {theme.WARNING}; border-color: {theme.WARNING};")
        self.retake.clicked.connect(self._go_back)
        self.frequency = QtWidgets.QComboBox(toolTip="The frequency whose held-out errors are plotted", visible=False)
        if isinstance(sweeper, BandSweeper):
            self._offer_frequencies(sweeper)
        QtWidgets.QShortcut("Return", self, self.button.click, autoRepeat=False)

        row, column = theme.row, theme.column
        steps = column(
            self._prompt,
            row((self.next_angle, 1), self.retake),
            self.button,
            self._bar,
            self.message,
            row((theme.hint("Angle:"), 1), self.angle, self.drop, self.suggestion, self.report),
            (row((column((self.held_out, 1), self.frequency), 3), (self.levels, 2)), 1),
            where,
        )
        self.setLayout(column((row((self.dial, 1), (steps, 1)), 1), self.bar))
        self.layout().setContentsMargins(10, 6, 10, 8)
        self.setMinimumWidth(940)
        self.resize(1140, 640)
        self.refresh()
        self.button.setFocus()

    def _offer_frequencies(self, sweeper: BandSweeper) -> None:
        listed_hz = sweeper.sweep.frequencies_hz
        self.frequency.addItems([f"Plotted at {named([frequency_hz])}" for frequency_hz in listed_hz])
        self.frequency.setCurrentIndex(listed_hz.index(sweeper.sweep.shown_hz))
        self.frequency.currentIndexChanged.connect(lambda index: sweeper.show(listed_hz[index]))
        self.frequency.setParent(self)
        self.frequency.show()
        self._bar.setFormat(f"%v of %m angles, each at {named(listed_hz)}")

    def refresh(self) -> None:
        progress, levels_db = self._sweeper.progress, self._panel.levels_db
        self.bar.refresh()
        news = progress.captured_deg is not self._captured and not progress.refused
        if news or progress.remaining_deg[:1] != self._asked:
            self._captured, self._asked = progress.captured_deg, progress.remaining_deg[:1]
            if progress.remaining_deg:
                self.angle.setValue(progress.remaining_deg[0])
            self._done_at_deg = None if progress.remaining_deg else self.angle.value()
        done, again_deg = self.angle.value() == self._done_at_deg, _to_retake(progress)
        news_colour = _NEWS[progress.grade]
        self._prompt.say("The sweep is complete" if done else "Put the transmitter at", theme.DIM)
        self.next_angle.say("Done" if done else f"{self.angle.value():g}°", news_colour if done else theme.TEXT)
        taken = self._chosen_deg() in progress.captured_deg
        self.button.setEnabled(not (progress.busy or done))
        self.button.setText("Capturing…" if progress.busy else "Retake" if taken and not done else "Capture")
        self.retake.setVisible(bool(again_deg) and (done or again_deg[-1] != self._chosen_deg()))
        self.retake.setEnabled(not progress.busy)
        self.retake.setText(f"Go back to {again_deg[-1]:g}°" if again_deg else "")
        finished = len(set(progress.captured_deg) - set(progress.remaining_deg))
        self._bar.setMaximum(finished + len(progress.remaining_deg))
        self._bar.setValue(finished)
        under_way = progress.waiting or progress.taking
        self.message.say(under_way or progress.message, theme.TEXT if under_way else news_colour)
        marks = [
            Mark(angle, theme.WARNING if angle in again_deg else theme.GOOD, True) for angle in progress.captured_deg
        ]
        marks += [Mark(angle, theme.WARNING) for angle in again_deg]
        marks += [Mark(angle, theme.DIM, True) for angle in progress.remaining_deg]
        self.dial.display(self._face, [] if done else [Pointer(self.angle.value(), theme.SOURCES[0])], marks)
        self.levels.display(self._sweeper.levels_db if levels_db is None else levels_db)
        self.held_out.display(progress.held_out, progress.left_out_deg)
        self.drop.setEnabled(not progress.busy and taken)
        self.report.setEnabled(bool(progress.captured_deg and self._sweeper.sweep.path))
        self.suggestion.setVisible(progress.suggested_deg is not None)
        self.suggestion.setText(f"Most useful: {progress.suggested_deg or 0:g}°")

    def _go_back(self) -> None:
        self._done_at_deg = None
        for angle_deg in _to_retake(self._sweeper.progress)[-1:]:
            self.angle.setValue(angle_deg)
        self.button.setFocus()

    def _report(self, path: Path) -> None:
        page = path.with_name(f"{path.name}.html").resolve()
        try:
            write_report(path, page)
        except (InputError, OSError) as error:
            QtWidgets.QMessageBox(
                QtWidgets.QMessageBox.Warning, "Report", str(error), textFormat=QtCore.Qt.PlainText
            ).exec_()
        else:
            QtGui.QDesktopServices.openUrl(QtCore.QUrl.fromLocalFile(str(page)))

    def _chosen_deg(self) -> float:
        """The angle in the box, or the planned or captured one that the box has rounded to it."""
        progress, shown_deg = self._sweeper.progress, self.angle.value()
        known = progress.remaining_deg + progress.captured_deg
        return next((angle for angle in known if abs(angle - shown_deg) < 0.006), shown_deg)


def _to_retake(progress: Progress) -> list[float]:
    """The most pressing is last."""
    return [*(angle for angle in progress.left_out_deg if angle not in progress.doubtful_deg), *progress.doubtful_deg]
