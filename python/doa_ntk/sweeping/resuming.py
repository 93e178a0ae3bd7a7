"""Finding whether the receivers' phases have changed since a sweep was left, by taking stored angles again.

One angle cannot tell new phases from a transmitter that was put back in the wrong place. So a change is believed only
when two angles show the same one.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ..learning.band import learn
from ..learning.measurements import Measurements
from ..learning.model import ArrayModel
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

    @cached_property
    def _model(self) -> ArrayModel:
        return learn(self._stored)

    def take(self, capture: Capture) -> NDArray | None:
        """Each receiver's change (M,), if this capture at or near `next_deg` settles it. If not, another is needed."""
        point = self._order[self.misses % len(self._order)]
        old, new = _responses(np.array([self._stored.covariances[point], capture.covariance]))
        stored_deg, alone = self.next_deg, np.ptp(self._stored.angles_deg) == 0
        if capture.angle_deg != stored_deg and not alone:  # a rotator has stopped a little short
            there, here = self._model.response(np.array([stored_deg, capture.angle_deg]))
            old = old * np.exp(1j * np.angle(here * there.conj()))
        # Phases that are known to be new are measured, however little they seem to have changed.
        if (_alike(old, new) and not capture.radio.phase_epoch) or (alone and capture.radio.aligns):
            return np.ones(len(old))
        turns = np.exp(1j * np.angle(new * old.conj()))
        if alone:  # so there is nothing to ask, and only this angle to be wrong
            return turns
        for angle_deg, (before, after) in self._tried.items():
            if angle_deg != stored_deg and not capture.radio.aligns and _alike(before * turns, after):
                common = np.exp(-1j * np.angle(np.vdot(before * turns, after)))
                return np.exp(1j * np.angle(new * old.conj() + common * after * before.conj()))
        self._tried[stored_deg] = old, new
        if not self.misses:
            self._order += np.argsort(abs(_responses(self._stored.covariances[:-1]) @ old.conj())).tolist()
        self.misses += 1
        return None


def _responses(covariances: NDArray) -> NDArray:
    return np.linalg.eigh(covariances)[1][:, :, -1]


def _alike(first: NDArray, second: NDArray) -> bool:
    return bool(1 - abs(np.vdot(first, second)) ** 2 < _SAME)
