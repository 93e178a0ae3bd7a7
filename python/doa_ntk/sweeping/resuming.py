"""Finding whether the receivers' phases have changed since a sweep was left, by taking stored angles again.

One angle cannot tell new phases from a transmitter that was put back in the wrong place. So a change is believed only
when two angles show the same one.
"""

import numpy as np
from numpy.typing import NDArray

from ..learning.measurements import Measurements
from .capture import Capture

_SAME = 0.02  # share of a capture's power that may differ because the transmitter was put back by hand: about 2°


class Anchors:
    """The last stored angle comes first, then the others, the least like it first."""

    def __init__(self, stored: Measurements) -> None:
        self._stored = stored
        self._order = [len(stored) - 1]
        self._tried: dict[float, tuple[NDArray, NDArray]] = {}  # by angle: the stored response and the new one
        self.misses = 0

    @property
    def next_deg(self) -> float:
        return float(self._stored.angles_deg[self._order[self.misses % len(self._order)]])

    def take(self, capture: Capture) -> NDArray | None:
        """Each receiver's change (M,), if this capture at `next_deg` settles it. Otherwise another is needed."""
        point = self._order[self.misses % len(self._order)]
        old, new = _responses(np.array([self._stored.covariances[point], capture.covariance]))
        alone = np.ptp(self._stored.angles_deg) == 0
        if _alike(old, new) or (alone and capture.aligned):
            return np.ones(len(old))
        turns = np.exp(1j * np.angle(new * old.conj()))
        if alone:  # so there is nothing to ask, and only this angle to be wrong
            return turns
        for angle_deg, (before, after) in self._tried.items():
            if angle_deg != capture.angle_deg and not capture.aligned and _alike(before * turns, after):
                common = np.exp(-1j * np.angle(np.vdot(before * turns, after)))
                return np.exp(1j * np.angle(new * old.conj() + common * after * before.conj()))
        self._tried[capture.angle_deg] = old, new
        if not self.misses:
            self._order += np.argsort(abs(_responses(self._stored.covariances[:-1]) @ old.conj())).tolist()
        self.misses += 1
        return None


def _responses(covariances: NDArray) -> NDArray:
    return np.linalg.eigh(covariances)[1][:, :, -1]


def _alike(first: NDArray, second: NDArray) -> bool:
    return bool(1 - abs(np.vdot(first, second)) ** 2 < _SAME)
