"""What a run of frames says about its bearings that no one frame can."""

import logging
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..bearings import Bearings, Status
from ..estimators.base import Estimator
from .stale_phases import StalePhases
from .tracking import Tracker

log = logging.getLogger(__name__)

_FROM_THE_FIT = np.isin(  # the statuses that wrong phases can give
    np.arange(len(Status)),
    [
        *(Status.OK, Status.MISFIT, Status.OUTSIDE_SECTOR, Status.AMBIGUOUS, Status.UNCERTAIN),
        *(Status.FEWER_SOURCES, Status.METHOD_DISAGREES),
    ],
)


class History:
    """Reviews one channel's bearings, batch after batch. It never changes an angle, and the batches' sizes
    change nothing.

    A track that scatters more than its sigma gets a wider one. Phases that stay wrong while the source moves withdraw
    trust until the frames fit again.
    """

    def __init__(self) -> None:
        self._tracker = Tracker()
        self._phases: StalePhases | None = None

    def review(
        self, estimator: Estimator, times_s: ArrayLike, covariances: ArrayLike, snapshots: ArrayLike, found: Bearings
    ) -> tuple[Bearings, NDArray]:
        """What ``estimator`` has ``found`` in these frames, as their history sees it; and their identities."""
        identities, sigma_deg = self._tracker.follow(times_s, found)
        found = replace(found, sigma_deg=sigma_deg)
        found = found.doubting(sigma_deg > estimator.max_sigma_deg, Status.UNCERTAIN.value)
        if self._phases is None or self._phases.model is not estimator.model:
            self._phases = StalePhases(estimator.model)
        judged, knew = _FROM_THE_FIT[found.status_code], self._phases.found
        frames = np.asarray(covariances).reshape(len(found), estimator.channels, estimator.channels)
        stale = self._phases.watch(np.asarray(times_s), frames, np.broadcast_to(snapshots, len(found)), found, judged)
        if stale.any():
            found = found.overruled(np.where(judged & stale, Status.PHASES_CHANGED.value, 0))
            if not knew:
                log.warning("the receivers' %s. %s", Status.PHASES_CHANGED.label, Status.PHASES_CHANGED.advice)
        return found, identities * found.trusted_sources
