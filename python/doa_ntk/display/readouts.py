"""The large number for each source."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from PyQt5 import QtCore, QtGui, QtWidgets

from . import theme


class Card(NamedTuple):
    headline: str
    colour: str
    lines: tuple[tuple[str, str], ...] = ()  # text and colour


class Readouts(QtWidgets.QWidget):
    """Cards side by side. They are painted, not laid out, so that a changing count never resizes the window."""

    def __init__(self) -> None:
        super().__init__()
        self.setFixedHeight(146)
        self.cards: Sequence[Card] = ()

    def display(self, cards: Sequence[Card]) -> None:
        if cards != self.cards:
            self.cards = cards
            self.update()

    def paintEvent(self, event: Any) -> None:
        width = (self.width() + 8) / max(len(self.cards), 2)
        with QtGui.QPainter(self) as painter:
            painter.setRenderHint(QtGui.QPainter.Antialiasing)
            for index, card in enumerate(self.cards):
                box = QtCore.QRectF(index * width, 0, width - 8, self.height())
                painter.setPen(QtCore.Qt.NoPen)
                painter.setBrush(theme.colour(theme.PANEL))
                painter.drawRoundedRect(box, 6, 6)
                painter.setPen(theme.pen(card.colour))
                painter.setFont(theme.font(int(min(50, width / 5)), True))
                painter.drawText(box.adjusted(12, 2, 0, -84), QtCore.Qt.AlignVCenter, card.headline)
                painter.setFont(theme.font(int(max(min(14, width / 19), 9))))
                for row, (text, colour) in enumerate(card.lines):
                    painter.setPen(theme.pen(colour))
                    painter.drawText(box.adjusted(12, 63 + 19 * row, 0, 0), QtCore.Qt.AlignTop, text)
