"""One frame in depth, as plain data."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..bearings import Bearings
from ..dsp.covariance import levels_db
from ..estimators.base import Estimator
from ..estimators.line import UniformLine

_SPECTRUM_POINTS = 361


def view_of(estimator: Estimator, covariance: NDArray, found: Bearings, snapshots: float) -> dict[str, Any]:
    """Its spectrum, roots and levels, with what a screen needs to know of the array."""
    model, count = estimator.model, int(found.count[0])
    coverage, line = model.coverage, UniformLine.of(model)
    low_deg, high_deg = coverage.span_deg
    spectrum_db = estimator.spectrum(covariance, np.linspace(low_deg, high_deg, _SPECTRUM_POINTS), max(count, 1))
    message = {
        "method": estimator.method,
        "calibrated": model.calibrated,
        "vouched": model.vouched,
        "positions_wl": model.layout.positions_wl,
        "swept_deg": coverage.arcs_deg,
        "low_deg": low_deg,
        "high_deg": high_deg,
        "is_line": coverage.front_deg is not None,
        "count": count,
        "spectrum_db": spectrum_db * (count > 0),
        "levels_db": levels_db(covariance),
    }
    if line:
        subspaces = model.receivers.decompose(covariance[None], np.array([snapshots]))
        message["roots"] = line.roots(subspaces, found.count)[0].astype(np.complex64)
    return message
