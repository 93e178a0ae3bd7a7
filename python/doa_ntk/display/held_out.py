"""The plot of a sweep's held-out errors."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..sweeping.grading import FAIR_DEG, GOOD_DEG, Grade, grade_error
from . import theme
from .plots import Plot

# isort: split
import pyqtgraph as pg  # after Qt, since it takes whichever is loaded

_COLOURS = {Grade.GOOD: theme.GOOD, Grade.FAIR: theme.WARNING, Grade.POOR: theme.BASELINE}
_TICKS_DEG = (GOOD_DEG, FAIR_DEG, 10.0, 45.0, 180.0)


def _height(errors_deg: ArrayLike) -> NDArray:
    """Linear among good errors and logarithmic beyond, so that a huge one at a line's end hides no other."""
    return np.arcsinh(np.divide(errors_deg, GOOD_DEG))


class HeldOut(Plot):
    """Each error has the colour of its grade. A point that the fit leaves out has none, and is a cross at the top."""

    def __init__(self, low_deg: float, high_deg: float) -> None:
        super().__init__("Held-out error (°)")
        self.setXRange(low_deg - 5, high_deg + 5)
        self.mark_angles("bottom", low_deg, high_deg)
        self.showGrid(y=True, alpha=0.6)
        self.points = pg.ScatterPlotItem(size=7, pen=None)
        self.left_out = pg.ScatterPlotItem(size=11, pen=None, symbol="x", brush=_COLOURS[Grade.POOR])
        self.addItem(self.points)
        self.addItem(self.left_out)
        self._shown: tuple[NDArray, NDArray] | None = None
        self._reach(0.0)

    def display(self, errors: tuple[NDArray, NDArray] | None, left_out_deg: Sequence[float] = ()) -> None:
        if errors is self._shown:
            return
        self._shown = errors
        angles_deg, errors_deg = errors or (np.zeros(0), np.zeros(0))
        brushes = [pg.mkBrush(_COLOURS[grade_error(error_deg)]) for error_deg in errors_deg]
        self.points.setData(angles_deg, _height(errors_deg), brush=brushes)
        top = self._reach(abs(errors_deg).max(initial=0))
        self.left_out.setData(np.array(left_out_deg, float), np.full(len(left_out_deg), top))

    def _reach(self, worst_deg: float) -> float:
        """Scale the axis to the first tick that holds this error, and return that tick's height."""
        ticks_deg = _TICKS_DEG[: np.searchsorted(_TICKS_DEG, worst_deg) + 1]
        top = float(_height(ticks_deg[-1]))
        self.setYRange(-top, top, padding=0.1)
        named_deg = ticks_deg[::-2] if len(ticks_deg) > 2 else ticks_deg  # there is room for six labels at most
        signed_deg = [sign * tick for tick in named_deg for sign in (1, -1)]
        self.getAxis("left").setTicks([[(float(_height(tick)), f"{tick:g}") for tick in signed_deg] + [(0, "")]])
        return top
