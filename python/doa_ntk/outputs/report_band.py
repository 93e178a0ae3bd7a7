"""The report's account of where in the band a calibration holds."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..estimators.options import OPTIONS
from ..learning.band import Band
from ..learning.model import ArrayModel
from .charts import chart

_GOOD_DEG = 1.0
_BEYOND = np.geomspace(0.002, 0.25, 16)  # shares past the end sweeps, closer together where sigma starts to grow
_BETWEEN = 40  # frequencies looked at among the sweeps, or at least one between each two


class Reach(NamedTuple):
    text: str
    chart: str


def reaches(band: Band) -> Iterator[Reach]:
    """One for each run of neighbouring sweeps."""
    for run in band.runs:
        places = np.linspace(0, len(run) - 1, (len(run) - 1) * max(_BETWEEN // len(run), 2) + 1)
        among_hz = np.interp(places, np.arange(len(run)), run)
        frequencies_hz = np.r_[run[0] / (1 + _BEYOND[::-1]), among_hz, run[-1] * (1 + _BEYOND)]
        frequencies_hz = np.array([each for each in frequencies_hz if band.nearest_hz(each) in run])
        sigmas_deg = np.array([_sigma_deg(band.at(each), each) for each in frequencies_hz])
        held, megahertz = sigmas_deg <= OPTIONS["max_sigma_deg"].default, frequencies_hz / 1e6
        if not held.any():
            yield Reach(f"Around {run[0] / 1e6:g} MHz its errors are too large to trust.", "")
            continue
        text = f"It holds {_ranges(megahertz, held)} MHz."
        if (sigmas_deg <= _GOOD_DEG).any():
            text += f" Its own part of sigma is under {_GOOD_DEG:g}° {_ranges(megahertz, sigmas_deg <= _GOOD_DEG)} MHz."
        yield Reach(text, chart({"sigma": (megahertz[held], sigmas_deg[held])}, " MHz"))


def _sigma_deg(model: ArrayModel, frequency_hz: float) -> float:
    """What the calibration adds to a bearing's sigma in a typical swept direction; infinite where it does not hold."""
    if not model.holds_at(np.array(frequency_hz)):
        return np.inf
    angles_deg = np.arange(0.0, 360, 3)
    angles_deg = angles_deg[model.coverage.swept(angles_deg)]
    variances = model.table.tangent[model.rows(angles_deg)] / model.speed(angles_deg) ** 2
    return float(np.sqrt(np.median(variances) + model.site_variance))


def _ranges(values: NDArray, chosen: NDArray) -> str:
    edges = np.flatnonzero(np.diff(chosen, prepend=False, append=False)).reshape(-1, 2)
    return " and ".join(f"from {values[first]:.4g} to {values[last - 1]:.4g}" for first, last in edges)
