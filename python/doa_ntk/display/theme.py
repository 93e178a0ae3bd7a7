"""Colours, fonts and the small widgets that both windows use."""

from typing import Any

from PyQt5 import QtCore, QtGui, QtWidgets

from ..devices.radios.base import Health
from ..errors import InputError

BACKGROUND, PANEL, GRID = "#10141a", "#181e27", "#2c3542"
TEXT, DIM = "#e8edf4", "#8d99aa"
GOOD, WARNING, BASELINE = "#4cd48b", "#ffb84d", "#ff6b6b"
SOURCES = ("#4fc3f7", "#f7d94f", "#c792ff", "#5fe3b0", "#ff9f68", "#ff8fc7", "#a5d65c", "#8fa8ff")

_STYLE = f"""
QWidget {{ background: {BACKGROUND}; color: {TEXT}; }}
QPushButton, QDoubleSpinBox {{ background: {PANEL}; border: 1px solid {GRID}; border-radius: 4px; padding: 5px 12px; }}
QPushButton:hover {{ border-color: {SOURCES[0]}; }}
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


class Window(QtWidgets.QWidget):
    """A themed widget that calls `refresh` on a timer while it is visible."""

    def __init__(self, title: str, period_ms: int) -> None:
        if QtWidgets.QApplication.instance() is None:
            raise InputError("a window needs a QApplication first: in Companion, set Generate Options to QT GUI")
        super().__init__()
        self.setWindowTitle(title)
        self.setAttribute(QtCore.Qt.WA_StyledBackground)
        self.setStyleSheet(_STYLE)
        self._timer = QtCore.QTimer(self, interval=period_ms, timeout=self._tick)
        self._timer.start()

    def _tick(self) -> None:
        if self.isVisible():
            self.refresh()

    def refresh(self) -> None:
        raise NotImplementedError


class Label(QtWidgets.QLabel):
    """Plain text, never markup, that is laid out again only when it changes."""

    def __init__(self, pixels: int, bold: bool = False, wrap: bool = False) -> None:
        super().__init__()
        self.setFont(font(pixels, bold))
        self.setTextFormat(QtCore.Qt.PlainText)
        self.setWordWrap(wrap)
        self._colour = ""

    def say(self, text: str, colour_name: str = TEXT) -> None:
        self.setText(text)
        if colour_name != self._colour:
            self._colour = colour_name
            self.setStyleSheet(f"color: {colour_name};")


class RadioLabel(Label):
    def __init__(self) -> None:
        super().__init__(13, wrap=True)

    def display(self, health: Health | None) -> None:
        self.say(f"Radio: {health}" if health else "", DIM if health is None or health.well else WARNING)


def angle_box() -> Any:
    box = QtWidgets.QDoubleSpinBox(minimum=-360, maximum=360, decimals=2, suffix="°")
    box.setButtonSymbols(QtWidgets.QAbstractSpinBox.NoButtons)
    return box
