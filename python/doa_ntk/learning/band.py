"""The array's response at any frequency."""

from dataclasses import replace

import numpy as np

from ..array import check_frequency
from . import frequencies
from .measurements import Measurements
from .model import ArrayModel
from .prior import KernelFn
from .sweep_model import learn_sweep


def learn(measured: Measurements, frequency_hz: float | None = None, kernel_fn: KernelFn | None = None) -> ArrayModel:
    """Fit the sweep at ``frequency_hz``, between the two around it, or the nearest; by default the middle one."""
    swept_hz = frequencies.swept_frequencies(measured)
    wanted_hz = frequencies.middle_frequency(measured) if frequency_hz is None else check_frequency(frequency_hz)
    chosen_hz = frequencies.neighbours(swept_hz, wanted_hz)
    if len(chosen_hz) == 2:
        low, high = (learn(measured, each_hz, kernel_fn) for each_hz in chosen_hz)
        if between := frequencies.interpolated(low, high, wanted_hz):
            return learn(between, None, kernel_fn)
        return min(low, high, key=lambda model: abs(model.frequency_hz - wanted_hz))
    index = np.flatnonzero(frequencies.near(measured.frequency_hz, chosen_hz[0]))
    model = learn_sweep(measured.select(index), kernel_fn)
    return replace(model, outliers=index[model.outliers])
