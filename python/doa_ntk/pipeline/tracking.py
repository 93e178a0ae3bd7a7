"""Stable identities for sources that move and cross."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..bearings import Bearings
from ..dsp import tracks
from ..errors import InputError, number

_MAX_TRACKS = 32


class Tracker:
    """Names each trusted bearing after the source that it continues. It never changes an angle.

    Args:
        agility_deg_s: how much a source's rate of turn may wander in a second.
        patience_s: how long a silent source keeps its identity, for a bearing where it was or, at first, was heading.
    """

    def __init__(self, agility_deg_s: float = 2.0, patience_s: float = 3600.0) -> None:
        self._agility = number("agility_deg_s", agility_deg_s, 1e-6) ** 2
        self._patience_s = number("patience_s", patience_s, 0)
        self._state = np.zeros((_MAX_TRACKS, tracks.COLUMNS))
        self._issued = 0

    def update(self, times_s: ArrayLike, found: Bearings) -> NDArray:
        """Identities (F, K) for the next frames, counting from 1; 0 where there is no trusted bearing."""
        return self.follow(times_s, found)[0]

    def follow(self, times_s: ArrayLike, found: Bearings) -> tuple[NDArray, NDArray]:
        """As `update`; and each bearing's sigma, made wider if its track scatters more than that explains."""
        times = np.array(times_s, float)
        if times.shape != (len(found),) or not np.isfinite(times).all():
            raise InputError(f"the tracker needs a finite time for each of the {len(found)} frames")
        identities = np.zeros(found.angles_deg.shape, np.int32)
        angles, sigma, snr = np.array([found.angles_deg, found.sigma_deg, found.snr_db], float)
        settings = self._state, self._issued, self._agility, self._patience_s
        self._issued = tracks.follow(*settings, times, angles, sigma, snr, found.trusted_sources, identities)
        return identities, sigma
