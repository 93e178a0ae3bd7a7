"""The polar dial: the array from above, and a needle for each source."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PyQt5 import QtCore, QtGui, QtWidgets

from ..util.angles import wrap
from . import theme

_DASH, _NO_PEN, _CENTRED = QtCore.Qt.DashLine, QtCore.Qt.NoPen, QtCore.Qt.AlignCenter
_RIM_PX = 36  # room for the angle labels
_CARDINALS = {90: "N", 0: "E", 270: "S", 180: "W"}
_HUB = 0.3  # share of the radius that the array takes


class Face(NamedTuple):
    """What stays the same from frame to frame. Tuples, so that two faces compare."""

    positions: tuple[tuple[float, float], ...] = ()
    swept_deg: tuple[tuple[float, float], ...] = ()  # start and length of each arc
    first_deg: float = 0.0  # the labels run from here
    axis_deg: float | None = None  # of a line array, whose front is the half turn after it
    north_up: bool = False  # whether the labels are a compass's


class Pointer(NamedTuple):
    angle_deg: float
    colour: str
    sigma_deg: float = math.nan
    solid: bool = True


class Mark(NamedTuple):
    """A dot on the rim."""

    angle_deg: float
    colour: str
    filled: bool = False


def pairs(values: NDArray) -> tuple[tuple[float, float], ...]:
    return tuple((a, b) for a, b in np.reshape(values, (-1, 2)).tolist())


def _at(angle_deg: float, radius: float) -> Any:
    return QtCore.QPointF(radius * math.cos(math.radians(angle_deg)), -radius * math.sin(math.radians(angle_deg)))


def _square(radius: float, centre: Any = None) -> Any:
    return QtCore.QRectF(-radius, -radius, 2 * radius, 2 * radius).translated(centre or QtCore.QPointF())


def _pie(painter: Any, radius: float, start_deg: float, length_deg: float, fill: Any) -> None:
    painter.setPen(_NO_PEN)
    painter.setBrush(fill)
    painter.drawPie(_square(radius), round(16 * start_deg), max(round(16 * length_deg), 1))


class Dial(QtWidgets.QWidget):
    """Zero is to the right and angles rise counter-clockwise."""

    def __init__(self) -> None:
        super().__init__()
        self.setMinimumSize(260, 260)
        self.setSizePolicy(QtWidgets.QSizePolicy.Expanding, QtWidgets.QSizePolicy.Expanding)
        self.setAttribute(QtCore.Qt.WA_OpaquePaintEvent)
        self._face = Face()
        self._picture: Any = None
        self.pointers: Sequence[Pointer] = ()
        self.held: Sequence[Pointer] = ()
        self._marks: Sequence[Mark] = ()

    def display(
        self, face: Face, pointers: Sequence[Pointer], marks: Sequence[Mark], held: Sequence[Pointer] = ()
    ) -> None:
        if (face, pointers, marks, held) != (self._face, self.pointers, self._marks, self.held):
            self._picture = self._picture if face == self._face else None
            self._face, self.pointers, self._marks, self.held = face, pointers, marks, held
            self.update()

    def resizeEvent(self, event: Any) -> None:
        self._picture = None

    def paintEvent(self, event: Any) -> None:
        radius = min(self.width(), self.height()) / 2 - _RIM_PX
        if self._picture is None:
            self._picture = QtGui.QPixmap(self.size() * self.devicePixelRatioF())
            self._picture.setDevicePixelRatio(self.devicePixelRatioF())
            self._picture.fill(theme.colour(theme.BACKGROUND))
            with QtGui.QPainter(self._picture) as painter:
                self._paint_face(self._centred(painter), radius)
        with QtGui.QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._picture)
            self._centred(painter)
            for pointer in (*self.held, *self.pointers):
                self._paint_pointer(painter, radius, pointer)
            for mark in self._marks:
                painter.setPen(theme.pen(mark.colour, 2))
                painter.setBrush(theme.colour(mark.colour) if mark.filled else QtCore.Qt.NoBrush)
                size = 3.5 if mark.filled else 7
                painter.drawEllipse(_at(mark.angle_deg, radius), size, size)
            self._paint_array(painter, radius)

    def _centred(self, painter: Any) -> Any:
        painter.setRenderHint(QtGui.QPainter.Antialiasing)
        painter.translate(self.width() / 2, self.height() / 2)
        return painter

    def _paint_face(self, painter: Any, radius: float) -> None:
        face = self._face
        painter.setPen(theme.pen(theme.GRID, 1.5))
        painter.setBrush(theme.colour(theme.PANEL, 110))
        painter.drawEllipse(_square(radius))
        for start_deg, length_deg in face.swept_deg:
            _pie(painter, radius, start_deg, length_deg, theme.colour("#1f2a38"))
        painter.setPen(theme.pen(theme.GRID))
        painter.setBrush(QtCore.Qt.NoBrush)
        painter.drawEllipse(_square(radius * (1 + _HUB) / 2))
        painter.setFont(theme.font(13))
        for angle in range(0, 360, 5):
            painter.setPen(theme.pen(theme.DIM))
            painter.drawLine(_at(angle, radius - (4 if angle % 10 else 9)), _at(angle, radius))
            if angle % 30 == 0:
                label = f"{wrap(90 - angle, 0) if face.north_up else wrap(angle, face.first_deg):.0f}°"
                if face.north_up and angle in _CARDINALS:
                    label = _CARDINALS[angle]
                    painter.setPen(theme.pen(theme.TEXT))
                painter.drawText(_square(24, _at(angle, radius + 21)), _CENTRED, label)
                painter.setPen(theme.pen(theme.GRID))
                painter.drawLine(_at(angle, _HUB * radius), _at(angle, radius - 9))

    def _paint_pointer(self, painter: Any, radius: float, pointer: Pointer) -> None:
        images = [(pointer.angle_deg, 255)]
        if self._face.axis_deg is not None:
            images.append((2 * self._face.axis_deg - pointer.angle_deg, 80))
        for angle, alpha in images:
            if math.isfinite(pointer.sigma_deg):
                fill = theme.colour(pointer.colour, alpha // 3)
                _pie(painter, radius, angle - pointer.sigma_deg, 2 * pointer.sigma_deg, fill)
            style = QtCore.Qt.SolidLine if pointer.solid else _DASH
            painter.setPen(theme.pen(pointer.colour, 2.5, style, alpha))
            painter.drawLine(QtCore.QPointF(), _at(angle, radius - 22))
            spread = math.degrees(7 / radius)
            painter.setPen(_NO_PEN)
            painter.setBrush(theme.colour(pointer.colour, alpha))
            painter.drawPolygon(
                _at(angle, radius - 6), _at(angle - spread, radius - 26), _at(angle + spread, radius - 26)
            )

    def _paint_array(self, painter: Any, radius: float) -> None:
        painter.setPen(theme.pen(theme.GRID))
        painter.setBrush(theme.colour(theme.BACKGROUND))
        painter.drawEllipse(_square(_HUB * radius))
        if not self._face.positions:
            return
        positions = np.array(self._face.positions)
        positions -= positions.mean(0)
        positions *= (_HUB * radius - 12) / np.linalg.norm(positions, axis=1).max()
        closest = np.sort(np.linalg.norm(positions[:, None] - positions, axis=2), 1)[:, 1].min()
        size = float(np.clip(closest * 0.46, 1.5, 9))
        painter.setFont(theme.font(max(round(size * 1.3), 1), True))
        for channel, (x, y) in enumerate(positions.tolist()):
            spot = _square(size, QtCore.QPointF(x, -y))
            painter.setPen(_NO_PEN)
            painter.setBrush(theme.colour(theme.TEXT if channel else theme.WARNING))
            painter.drawEllipse(spot)
            if size > 5:
                painter.setPen(theme.pen(theme.BACKGROUND))
                painter.drawText(spot, _CENTRED, str(channel))
