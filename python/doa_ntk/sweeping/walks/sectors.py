"""The directions of a walk that need another pass."""

import numpy as np

from ...calibration import Calibration
from ...geo.compass import Orientation, as_compass
from ...learning.model import ArrayModel
from ...station import Station
from ...util.angles import wrap
from ..grading import FAIR_DEG

_WIDTH_DEG = 10
_ENDFIRE_DEG = 25.0  # no number of passes makes a line good this near its axis


def wanting(calibration: Calibration, model: ArrayModel) -> list[tuple[float, float]]:
    """The start and end of each sector that has no points, or whose points are out on the whole when held out.

    They are true bearings if the calibration has a heading, and else its own angles.
    """
    assert model.points
    coverage, middles_deg = model.coverage, np.arange(_WIDTH_DEG / 2, 360, _WIDTH_DEG)
    sectors = (wrap(model.points.angles_deg, 0) // _WIDTH_DEG).astype(int)
    counts, sums_deg = (np.bincount(sectors, each, len(middles_deg)) for each in (None, model.held_out_deg))
    limit_deg = max(FAIR_DEG, 2 * np.median(model.points.label_sigma_deg))
    wanted = (counts == 0) | (abs(sums_deg) > limit_deg * counts)
    if coverage.front_deg is not None:
        wanted &= abs(wrap(2 * (middles_deg - coverage.front_deg))) > 2 * _ENDFIRE_DEG
        wanted &= coverage.two_sided | (wrap(middles_deg - coverage.front_deg, 0) < 180)
    if not np.isnan(calibration.heading_deg):
        orientation = Orientation(calibration.turning, heading_deg=calibration.heading_deg)
        middles_deg = wrap(as_compass(Station(), orientation, middles_deg), 0)
        middles_deg, wanted = np.sort(middles_deg), wanted[np.argsort(middles_deg)]
    firsts, lasts = (middles_deg[wanted & ~np.roll(wanted, way)] for way in (1, -1))
    if wanted.all():
        return [(0.0, 360.0)]
    lasts = np.roll(lasts, -int(len(lasts) and lasts[0] < firsts[0]))
    ends = np.round([wrap(firsts - _WIDTH_DEG / 2, 0), wrap(lasts + _WIDTH_DEG / 2, 0)])
    return [(first, last) for first, last in ends.T.tolist()]


def advice(calibration: Calibration, model: ArrayModel) -> str:
    """`wanting` in a sentence, or nothing if there are none or this was no walk."""
    if not (model.points and model.points.stretch.any() and (sectors := wanting(calibration, model))):
        return ""
    kind = "angles" if np.isnan(calibration.heading_deg) else "true bearings"
    return f"These {kind} need another pass: {', '.join(f'{first:g}° to {last:g}°' for first, last in sectors)}."
