"""The array's model at any frequency, from all of a calibration's sweeps."""

import math
from dataclasses import replace

import numpy as np

from ..array import check_frequency
from ..util.blas import one_thread
from . import landmarks
from .frequencies import at_one_frequency, near, sweeps
from .measurements import Measurements
from .model import ArrayModel
from .prior import KernelFn
from .surface import Surface
from .sweep_model import learn_sweep

_APART = 1.3  # sweeps further apart than this ratio, twice a dipole's bandwidth, say nothing of what lies between
# Frequencies are rounded so that a table can be used again. Neither the aperture nor a cable then turns by 0.1°.
_ROUNDING_CYCLES = 2 * 0.1 / 360


class Band:
    """Sweeps are learned when first needed, or all at once by `learn_all`. After that no frequency takes a fit.

    Attributes:
        swept_hz: ascending.
        runs: the same, parted where they are too far apart to say anything of each other.
    """

    def __init__(self, measured: Measurements, kernel_fn: KernelFn | None = None) -> None:
        self._measured, self._kernel_fn, self._points = measured, kernel_fn, sweeps(measured)
        self.swept_hz = list(self._points)
        gaps = np.flatnonzero(np.diff(np.log(self.swept_hz)) > math.log(_APART))
        self.runs = [tuple(run.tolist()) for run in np.split(self.swept_hz, gaps + 1)]
        self._models: dict[float, ArrayModel] = {}
        self._surfaces: dict[tuple[float, ...], Surface] = {}

    @property
    def middle_hz(self) -> float:
        return self.swept_hz[len(self.swept_hz) // 2]

    def nearest_hz(self, frequency_hz: float) -> float:
        frequency_hz = check_frequency(frequency_hz)
        return min(self.swept_hz, key=lambda swept_hz: abs(math.log(swept_hz / frequency_hz)))

    def sweep(self, swept_hz: float) -> ArrayModel:
        """The model of one of `swept_hz` alone."""
        if swept_hz not in self._models:
            index = self._points[swept_hz]
            points = self._measured.select(index)
            if not near(points.frequency_hz, swept_hz).all():  # how they move depends on how the labels see the array
                layout = self._learn(at_one_frequency(points, swept_hz, None)).layout
                points = at_one_frequency(points, swept_hz, layout.positions_wl)
            model = self._learn(points)
            self._models[swept_hz] = replace(model, outliers=index[model.outliers])
        return self._models[swept_hz]

    def _learn(self, points: Measurements) -> ArrayModel:
        few = landmarks.learn_landmarks(points) if self._kernel_fn is None and landmarks.suits(points) else None
        return few or learn_sweep(points, self._kernel_fn)

    def surface(self, swept_hz: float) -> Surface:
        """That of a sweep and its neighbours."""
        run = next(run for run in self.runs if run[0] <= swept_hz <= run[-1])
        if run not in self._surfaces:
            models = [self.sweep(each) for each in run]
            with one_thread():
                self._surfaces[run] = Surface(models)
        return self._surfaces[run]

    def learn_all(self) -> None:
        for swept_hz in self.swept_hz:
            self.surface(swept_hz)

    def rounded(self, frequency_hz: float) -> float:
        """The frequency of the model that serves for this one."""
        nearest_hz = self.nearest_hz(frequency_hz)
        offset = math.log(frequency_hz / nearest_hz)
        if not 0 < abs(offset) < math.log(_APART):
            return nearest_hz
        reach_wl = np.linalg.norm(self.sweep(nearest_hz).layout.positions_wl, axis=1).max()
        step = _ROUNDING_CYCLES / float(reach_wl + np.ptp(self.surface(nearest_hz).cables_wl) / 2)
        step = min(step, 0.001)  # well within what counts as the same frequency
        return nearest_hz * math.exp(step * round(offset / step))

    def at(self, frequency_hz: float | None = None) -> ArrayModel:
        """By default at the middle sweep's. Far from every sweep it is the nearest's, which does not hold there."""
        wanted_hz = self.middle_hz if frequency_hz is None else self.rounded(frequency_hz)
        if wanted_hz in self._points:
            return self.sweep(wanted_hz)
        surface = self.surface(self.nearest_hz(wanted_hz))
        with one_thread():
            return surface.at(wanted_hz)


def learn(measured: Measurements, frequency_hz: float | None = None) -> ArrayModel:
    """The model of the sweep at a frequency, with its own points; or if there is none, what the others give."""
    band = Band(measured)
    swept_hz = band.middle_hz if frequency_hz is None else band.nearest_hz(frequency_hz)
    return band.at(swept_hz if frequency_hz is None or near(frequency_hz, swept_hz) else frequency_hz)
