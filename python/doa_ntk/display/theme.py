"""Colours, fonts and the small widgets that both windows use."""

import html
from typing import Any

from PyQt5 import QtCore, QtGui, QtWidgets

from ..errors import InputError

BACKGROUND, PANEL, GRID = "#10141a", "#181e27", "#2c3542"
TEXT, DIM, HELD = "#e8edf4", "#8d99aa", "#66707e"
GOOD, WARNING, BASELINE = "#4cd48b", "#ffb84d", "#ff6b6b"
SOURCES = ("#4fc3f7", "#f7d94f", "#c792ff", "#5fe3b0", "#ff9f68", "#ff8fc7", "#a5d65c", "#8fa8ff")

_SIZE = QtCore.QSize(1240, 680)  # with its frame and a task bar, it fits a laptop's 1366 × 768
_FRAME = QtCore.QSize(8, 40)
STYLE = f"""
QWidget {{ background: {BACKGROUND}; color: {TEXT}; }}
QPushButton, QDoubleSpinBox, QLineEdit {{ background: {PANEL}; border: 1px solid {GRID}; border-radius: 4px; }}
QPushButton, QDoubleSpinBox {{ padding: 5px 12px; }}
QPushButton:hover, QPushButton:checked {{ border-color: {SOURCES[0]}; }}
QPushButton:disabled, QDoubleSpinBox:disabled {{ color: {DIM}; }}
QPushButton#main:enabled {{ background: {SOURCES[0]}; color: {BACKGROUND}; }}
QProgressBar {{ background: {PANEL}; border: none; border-radius: 4px; text-align: center; }}
QProgressBar::chunk {{ background: #23704c; border-radius: 4px; }}
"""


def source_colour(number: int) -> str:
    return SOURCES[(number - 1) % len(SOURCES)]


def colour(name: str, alpha: int = 255) -> Any:
    result = QtGui.QColor(name)
    result.setAlpha(alpha)
    return result


def pen(name: str, width: float = 1.0, style: Any = QtCore.Qt.SolidLine, alpha: int = 255) -> Any:
    return QtGui.QPen(colour(name, alpha), width, style, QtCore.Qt.RoundCap)


def font(pixels: int, bold: bool = False) -> Any:
    result = QtGui.QFont()
    result.setPixelSize(pixels)
    result.setBold(bold)
    return result


def _check_application() -> None:
    if QtWidgets.QApplication.instance() is None:
        raise InputError("a window needs a QApplication first: in Companion, set Generate Options to QT GUI")


class Window(QtWidgets.QWidget):
    """A themed widget that calls `refresh` on a timer while it is visible, and that opens whole.

    A flowgraph from Companion puts it in a scroll area, in a window whose size has nothing to do with what it holds.
    """

    def __init__(self, title: str, period_ms: int) -> None:
        _check_application()
        super().__init__()
        self.setWindowTitle(title)
        self.setAttribute(QtCore.Qt.WA_StyledBackground)
        self.setStyleSheet(STYLE)
        self._timer = QtCore.QTimer(self, interval=period_ms, timeout=self._tick)
        self._timer.start()

    def hasHeightForWidth(self) -> bool:
        """Or a scroll area would give it the height that it likes, rather than the least that it needs."""
        return False

    def showEvent(self, event: Any) -> None:
        if not event.spontaneous():
            self.refresh()
            QtCore.QTimer.singleShot(0, self._fit)

    def _fit(self) -> None:
        top, area = self.window(), self.parentWidget()
        while area and not isinstance(area, QtWidgets.QScrollArea):
            area = area.parentWidget()
        if area and len(area.widget().findChildren(QtWidgets.QWidget, "", QtCore.Qt.FindDirectChildrenOnly)) == 1:
            for holder in (top, area.widget()):
                holder.layout().setContentsMargins(0, 0, 0, 0)
                holder.layout().activate()
        room = top.screen().availableGeometry()
        most = room.size() - _FRAME
        least = area.widget().minimumSizeHint() + top.size() - area.size() if area else top.minimumSizeHint()
        wanted = top.size()
        if area and least.expandedTo(wanted) != wanted:
            wanted = least.expandedTo(_SIZE)
        top.setMinimumSize(least.boundedTo(most))
        if wanted.boundedTo(most) != top.size() and not top.isMaximized():
            top.resize(wanted.boundedTo(most))
            top.move(room.center() - QtCore.QRect(QtCore.QPoint(), top.size() + _FRAME).center())

    def _tick(self) -> None:
        if self.isVisible():
            self.refresh()

    def refresh(self) -> None:
        raise NotImplementedError


class Label(QtWidgets.QLabel):
    """Plain text, never markup, that is laid out again only when it changes.

    With ``lines``, it takes the width that is left and no more lines than that. Its tip has the whole text.
    """

    def __init__(self, pixels: int, bold: bool = False, wrap: bool = False, lines: int = 0) -> None:
        super().__init__()
        self.setFont(font(pixels, bold))
        self.setTextFormat(QtCore.Qt.PlainText)
        self.setWordWrap(wrap or lines > 1)
        self._colour, self._cut = "", bool(lines)
        if lines:
            self.setSizePolicy(QtWidgets.QSizePolicy.Ignored, QtWidgets.QSizePolicy.Fixed)
            self.setFixedHeight(lines * self.fontMetrics().lineSpacing() + 2)

    def say(self, text: str, colour_name: str = TEXT) -> None:
        if self._cut and text != self.text():
            self.setToolTip(f"<p>{html.escape(text)}</p>" * bool(text))
        self.setText(text)
        if colour_name != self._colour:
            self._colour = colour_name
            self.setStyleSheet(f"color: {colour_name};")


def frame() -> Any:
    """An empty widget for a `Window` to fill."""
    _check_application()
    holder = QtWidgets.QWidget()
    holder.setLayout(row())
    return holder


def hint(text: str) -> Label:
    label = Label(13)
    label.say(text, DIM)
    return label


def row(*items: Any) -> Any:
    """Widgets and layouts side by side. Each may be paired with its stretch."""
    return _filled(QtWidgets.QHBoxLayout(), items)


def column(*items: Any) -> Any:
    return _filled(QtWidgets.QVBoxLayout(), items)


def _filled(layout: Any, items: tuple[Any, ...]) -> Any:
    layout.setSpacing(8)
    layout.setContentsMargins(0, 0, 0, 0)
    for item, stretch in (each if isinstance(each, tuple) else (each, 0) for each in items):
        (layout.addLayout if isinstance(item, QtWidgets.QLayout) else layout.addWidget)(item, stretch)
    return layout


def angle_box() -> Any:
    box = QtWidgets.QDoubleSpinBox(minimum=-360, maximum=360, decimals=2, suffix="°")
    box.setButtonSymbols(QtWidgets.QAbstractSpinBox.NoButtons)
    return box
