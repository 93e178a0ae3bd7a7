"""The model of an array that nobody has measured, but whose user vouches for its cables and its wiring."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ..array import Array, check_frequency, line_axis_deg
from ..errors import InputError
from ..util.blas import one_thread
from .builds import plausible_builds, sample_angles
from .coverage import Coverage
from .frequencies import TOLERANCE
from .layout import Layout
from .model import ArrayModel
from .receivers import Receivers
from .spread import DRAWS, Spread
from .tabulation import amid_ambient_noise, tabulate

_PASSED = 0.9  # of the builds must seem to have a direct path. Any more, and unmatched cables would often pass too


@dataclass(frozen=True)
class MatchedArray:
    """An array behind cables that are alike, with each channel's element where ``array`` draws it, seen from above.

    ``response`` gives its expected response (T, M) at some angles and a frequency. `doa_ntk.matched_array` makes one.
    """

    array: Array
    response: Callable[[NDArray, float], NDArray]

    def at(self, frequency_hz: float) -> ArrayModel:
        """Its errors are those that it makes on the arrays that might have been built from the drawing."""
        channels, positions_wl = self.array.channels, self.array.in_wavelengths(frequency_hz)
        layout, coverage = (
            Layout(positions_wl, np.ones(channels, complex)),
            Coverage.everywhere(line_axis_deg(positions_wl)),
        )
        with one_thread():
            samples = self.response(sample_angles(positions_wl), frequency_hz)
            spread = Spread(layout, coverage, samples, plausible_builds(positions_wl, DRAWS))
            table = tabulate(layout, coverage, spread.mean, spread.errors, 0.0, spread.residual(_PASSED))
            receivers = amid_ambient_noise(Receivers.ideal(channels), layout, coverage, table)
        nothing = np.zeros(0, int)
        model = ArrayModel(self.array, frequency_hz, receivers, layout, coverage, table, None, nothing, nothing)
        return replace(model, vouched=True)


class MatchedBand:
    """Stands for a `band.Band`, about ``middle_hz``."""

    def __init__(self, matched: MatchedArray, middle_hz: float) -> None:
        self._array, self.middle_hz, self.at = matched.array, check_frequency(middle_hz), matched.at

    def rounded(self, frequency_hz: float) -> float:
        """The frequency of the model that serves for this one. Where there is none, it is one that does not hold."""
        rounded_hz = self.middle_hz * math.exp(
            TOLERANCE * round(math.log(check_frequency(frequency_hz) / self.middle_hz) / TOLERANCE)
        )
        try:
            self._array.in_wavelengths(rounded_hz)
        except InputError:
            return self.middle_hz
        return rounded_hz
