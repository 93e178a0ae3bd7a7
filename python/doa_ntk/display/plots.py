"""The pyqtgraph panels: bearing against time, the spatial spectrum, the roots and the channel levels."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PyQt5 import QtCore  # before pyqtgraph, which takes whichever Qt is loaded

# isort: split
import pyqtgraph as pg

from . import theme

_HISTORY_POINTS = 400
_BAND_TITLE = "Band (kHz from the centre)"
_JUMP_DEG = 12.0  # a line is not drawn across a larger step


class Plot(pg.PlotWidget):
    def __init__(self, title: str) -> None:
        super().__init__(background=theme.PANEL, enableMenu=False)
        self.setTitle(title, color=theme.DIM, size="10pt")
        self.setMouseEnabled(False, False)
        self.hideButtons()
        self.disableAutoRange()
        self.setMinimumSize(140, 110)
        self.plotItem.layout.setContentsMargins(2, 2, 12, 4)
        for side in ("left", "bottom"):
            axis = self.getAxis(side)
            axis.setPen(theme.GRID)
            axis.setTextPen(theme.DIM)
            axis.setStyle(tickFont=theme.font(11), maxTickLevel=0)

    def sizeHint(self) -> Any:
        return self.minimumSize()

    def curve(self, colour: str, width: int = 1, style: Any = QtCore.Qt.SolidLine, **options: Any) -> Any:
        item = pg.PlotCurveItem(pen=pg.mkPen(colour, width=width, style=style), **options)
        self.addItem(item)
        return item

    def mark_angles(self, side: str, low_deg: float, high_deg: float, compass: bool = False) -> None:
        step = 30 if high_deg - low_deg <= 180 else 60
        angles = range(step * int(np.ceil(low_deg / step)), int(high_deg) + 1, step)
        self.getAxis(side).setTicks([[(angle, f"{angle % 360 if compass else angle}°") for angle in angles]])


class History(Plot):
    """Bearings against time. Each kind of trace is a table of recent angles, a row a moment and a column a line."""

    def __init__(self, history_s: float) -> None:
        super().__init__("Bearing against time (s)")
        self._step_s = history_s / _HISTORY_POINTS
        self._times = np.linspace(-history_s, 0, _HISTORY_POINTS)
        self._last_step: int | None = None
        self.setXRange(-history_s, 0, padding=0.005)
        self.showGrid(y=True, alpha=0.6)
        self._traces: dict[tuple[str, int], tuple[Any, NDArray]] = {}

    def set_span(self, low_deg: float, high_deg: float, compass: bool) -> None:
        self.setYRange(low_deg, high_deg, padding=0.04)
        self.mark_angles("left", low_deg, high_deg, compass)
        for _, values in self._traces.values():
            values[:] = np.nan

    def add(self, now_s: float, angles: Iterable[tuple[str, int, float]]) -> None:
        """Record (colour, line of that colour, angle) for this moment."""
        step = int(now_s / self._step_s)
        shift = min(step - (self._last_step or step), _HISTORY_POINTS)
        self._last_step = step
        for _, values in self._traces.values():
            if shift:
                values[:-shift], values[-shift:] = values[shift:], np.nan
        for colour, line, angle in angles:
            if (colour, line) not in self._traces:
                curve = self.curve(colour, 2 if colour in theme.SOURCES else 1)
                curve.setZValue(colour in theme.SOURCES)
                self._traces[colour, line] = curve, np.full(_HISTORY_POINTS, np.nan)
            self._traces[colour, line][1][-min(max(shift, 1), 4) :] = angle
        if shift:
            for curve, values in self._traces.values():
                joined = abs(np.diff(values, append=np.nan)) < _JUMP_DEG
                curve.setData(self._times, np.nan_to_num(values), connect=joined, skipFiniteCheck=True)


class Spectrum(Plot):
    def __init__(self) -> None:
        super().__init__("Spatial spectrum (dB)")
        self._curve = self.curve(theme.SOURCES[0], antialias=True)
        self._top_db = 0.0
        self.showGrid(x=True, alpha=0.6)

    def set_span(self, low_deg: float, high_deg: float, compass: bool) -> None:
        self.setXRange(low_deg, high_deg, padding=0.08)
        self.mark_angles("bottom", low_deg, high_deg, compass)

    def display(self, angles_deg: NDArray, spectrum_db: NDArray) -> None:
        order = np.argsort(angles_deg)
        self._curve.setData(angles_deg[order], spectrum_db[order])
        peak_db = spectrum_db.max(initial=0)
        if not self._top_db - 35 < peak_db < self._top_db:
            self._top_db = 10 * np.ceil(peak_db / 10) + 10
            self.setYRange(0, self._top_db)


class Roots(Plot):
    def __init__(self) -> None:
        super().__init__("Roots")
        self.setAspectLocked()
        self.setRange(xRange=(-1.4, 1.4), yRange=(-1.4, 1.4), padding=0)
        for side in ("left", "bottom"):
            self.hideAxis(side)
        turn = np.linspace(0, 2 * np.pi, 91)
        self.curve(theme.DIM, antialias=True).setData(np.cos(turn), np.sin(turn))
        self.curve(theme.GRID, connect="pairs").setData([-1.3, 1.3, 0, 0], [0, 0, -1.3, 1.3])
        self._spurious = pg.ScatterPlotItem(size=6, pen=None, brush=theme.DIM)
        self._signal = pg.ScatterPlotItem(size=10, pen=None, brush=theme.GOOD)
        self.addItem(self._spurious)
        self.addItem(self._signal)

    def display(self, inner: NDArray, sources: int) -> None:
        for item, roots in ((self._signal, inner[:sources]), (self._spurious, inner[sources:])):
            roots = roots[abs(roots) > 1e-3]
            both = np.r_[roots, 1 / roots.conj()]
            item.setData(both.real, both.imag)


class Levels(Plot):
    def __init__(self) -> None:
        super().__init__("Channel levels (dBFS)")
        self._bars = pg.BarGraphItem(x=[0], y0=0, height=[0], width=0.7, pen=None, brush="#3d7fa6")
        self.addItem(self._bars)
        self._channels, self._range_db = 0, (-60.0, np.inf)

    def display(self, levels_db: Sequence[float] | NDArray) -> None:
        levels = np.nan_to_num(levels_db, nan=-200.0, posinf=-200.0)
        if len(levels) != self._channels:
            self._channels = len(levels)
            self.setXRange(-0.6, len(levels) - 0.4, padding=0)
            self.getAxis("bottom").setTicks([[(m, str(m)) for m in range(0, len(levels), -(-len(levels) // 8))]])
        floor_db = min(20 * np.floor(max(levels.max(), -140) / 20) - 20, -60)  # full scale stays in sight
        top_db = max(10 * np.ceil(levels.max() / 10), 0)
        if levels.max() > -200 and (floor_db, top_db) != self._range_db:
            self._range_db = floor_db, top_db
            self.setYRange(floor_db, top_db, padding=0.06)
        floor_db = self._range_db[0]
        self._bars.setOpts(x=np.arange(len(levels)), y0=floor_db, height=np.maximum(levels - floor_db, 0))


class Band(Plot):
    """The whole band, with the selected channels shaded. A click moves the nearest one there."""

    def __init__(self, select: Callable[[int, float], None]) -> None:
        super().__init__(_BAND_TITLE)
        self._curve, self._top_db, self._half_khz = self.curve(theme.SOURCES[0]), np.inf, 0.0
        self._regions: dict[int, Any] = {}
        self.scene().sigMouseClicked.connect(lambda event: self._clicked(event, select))

    def _clicked(self, event: Any, select: Callable[[int, float], None]) -> None:
        if self._regions:
            khz = self.plotItem.vb.mapSceneToView(event.scenePos()).x()
            select(
                min(self._regions, key=lambda number: abs(np.mean(self._regions[number].getRegion()) - khz)), 1e3 * khz
            )

    def display(self, whole: Mapping[str, Any], channels: Mapping[int, Mapping[str, Any]]) -> None:
        spectrum_db, half_khz = whole["spectrum_db"], np.nan_to_num(whole["sample_rate_hz"], nan=2e3) / 2e3
        self._curve.setData(np.linspace(-half_khz, half_khz, len(spectrum_db), endpoint=False), spectrum_db)
        if half_khz != self._half_khz or not self._top_db - 30 < spectrum_db.max() < self._top_db:
            self._top_db, self._half_khz = 10 * np.ceil(spectrum_db.max() / 10) + 10, half_khz
            self.setRange(
                xRange=(-half_khz, half_khz), yRange=(min(np.median(spectrum_db) - 10, self._top_db - 40), self._top_db)
            )
        for number, band in channels.items():
            if number not in self._regions:
                self.setTitle(f"{_BAND_TITLE}: click to select", color=theme.DIM, size="10pt")
                self._regions[number] = pg.LinearRegionItem(
                    movable=False, brush=theme.colour(theme.GOOD, 50), pen=pg.mkPen(None)
                )
                self.addItem(self._regions[number])
            self._regions[number].setRegion(
                [(band["offset_hz"] + side * band["width_hz"] / 2) / 1e3 for side in (-1, 1)]
            )
