"""The plot of a sweep's held-out errors."""

import numpy as np
from numpy.typing import NDArray

from . import theme
from .plots import Plot

# isort: split
import pyqtgraph as pg  # after Qt, since it takes whichever is loaded


class HeldOut(Plot):
    def __init__(self, low_deg: float, high_deg: float) -> None:
        super().__init__("Held-out error (°)")
        self.setXRange(low_deg - 5, high_deg + 5)
        self.setYRange(-1, 1)
        self.mark_angles("bottom", low_deg, high_deg)
        self.showGrid(y=True, alpha=0.6)
        self.points = pg.ScatterPlotItem(size=7, pen=None, brush=theme.GOOD)
        self.addItem(self.points)
        self._shown: tuple[NDArray, NDArray] | None = None

    def display(self, errors: tuple[NDArray, NDArray] | None) -> None:
        if errors is not None and errors is not self._shown:
            self._shown = errors
            # At a line array's ends any error is a huge angle, so the scale follows the rest and those sit on its edge.
            reach = max(2 * float(np.quantile(abs(errors[1]), 0.8)), 0.05)
            self.points.setData(errors[0], np.clip(errors[1], -reach, reach))
            self.setYRange(-reach, reach)
