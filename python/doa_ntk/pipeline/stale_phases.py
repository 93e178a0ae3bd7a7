"""Finding receivers whose phases have changed since the sweep, from a source that moves.

One frame cannot tell wrong phases from echoes. But echoes change as the source moves, and wrong phases do not.
"""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..bearings import Bearings
from ..dsp.order import ECHO_SHARE
from ..learning.model import ArrayModel

_SUSPECT_DB = -17.0  # the clutter level that 8° of error in each channel's phase looks like; less only widens sigma
_PERIOD_S = 0.1  # the first usable frame of each is looked at
_REMEMBERED, _FEWEST = 8, 4  # responses
_SAME, _APART = 0.9, 0.5  # squared correlation of two responses from one place, and of two from well apart
_CHANCE, _MOST_LEFT = 1e-4, 1 / 3  # that new phases help as much by luck, and of the residual after them


class StalePhases:
    """Watches one model's frames."""

    def __init__(self, model: ArrayModel) -> None:
        self.model, self.found = model, False  #: whether one set of new phases explains the last few places
        self._grid = model.response(model.table.grid_deg)
        self._vectors = np.empty((0, model.array.channels), complex)  # each from another place
        self._phases: NDArray | None = None
        self._period = np.nan  # that the last usable frame was in

    def watch(
        self, times_s: NDArray, covariances: NDArray, snapshots: NDArray, found: Bearings, usable: NDArray
    ) -> NDArray:
        """Look at a few of the ``usable`` frames. Returns ``found`` as it stood at each frame."""
        stale, frames = np.full(len(times_s), self.found), np.flatnonzero(usable)
        if not len(frames):
            return stale
        periods = np.concatenate([[self._period], times_s[frames] // _PERIOD_S])
        due, self._period = frames[periods[1:] != periods[:-1]], periods[-1]
        if not len(due):
            return stale
        clean = np.fmin.reduce(found.clutter_db[due], 1) < _SUSPECT_DB
        if (clean & (found.count[due] == 1)).all():
            stale[due[0] :] = self._forget()
            return stale
        subspaces = self.model.receivers.decompose(covariances[due], snapshots[due])
        alone = subspaces.values[:, 1] - subspaces.values[:, -1] < ECHO_SHARE * subspaces.values[:, 0]
        # A lone source with wrong phases can pass for a source and its echoes, but two sources cannot pass for two.
        clean &= (found.count[due] == 1) | (~alone & found.trusted[due])
        for look in np.flatnonzero(clean | alone).tolist():
            before = self.found
            self.found = self._forget() if clean[look] else self._look(subspaces.vectors[look, 0])
            if self.found != before:
                stale[due[look] :] = self.found
        return stale

    def _forget(self) -> bool:
        self._vectors, self._phases, self.found = self._vectors[:0], None, False
        return False

    def _look(self, vector: NDArray) -> bool:
        if not (abs(self._vectors @ vector.conj()) ** 2 >= _SAME).any():
            self._vectors = np.r_[self._vectors[1 - _REMEMBERED :], [vector]]
            self._phases = self._new_phases(self._vectors) if len(self._vectors) >= _FEWEST else None
        if self._phases is None:
            return False
        after, before = self._fitted(vector[None], np.array([self._phases, np.ones_like(vector)]))[0][:, 0]
        return bool(after < before)

    def _fitted(self, vectors: NDArray, phases: NDArray) -> tuple[NDArray, NDArray]:
        """For each set of phases (..., M): the share of each vector that is left, and its best response."""
        overlaps = abs(np.tensordot(vectors * phases[..., None, :].conj(), self._grid.conj(), (-1, -1)))
        return 1 - overlaps.max(-1) ** 2, self._grid[overlaps.argmax(-1)]

    def _new_phases(self, vectors: NDArray) -> NDArray | None:
        """Those that explain all of these, far better than the calibration's and than luck would."""
        grid, fitted = self._grid, partial(self._fitted, vectors)
        # Wherever the newest source is, its vector gives the phases. Keep the guess that suits the rest, and refine it.
        guesses = np.exp(1j * np.angle(vectors[-1] * grid.conj()))
        phases = guesses[fitted(guesses)[0].mean(1).argmin()]
        for _ in range(3):
            ratios = vectors * fitted(phases)[1].conj()
            phases = np.exp(1j * np.angle((ratios @ phases.conj()).conj() @ ratios))
        (after, responses), before = fitted(phases), fitted(np.ones_like(phases))[0]
        freedom = (len(vectors) * (len(phases) - 2) - (len(phases) - 1)) / 2  # of the phases alone
        moved = abs(responses @ responses.conj().T).min() ** 2 < _APART
        if not (moved and freedom > 0):
            return None
        most_left = min((_CHANCE / self.model.table.length) ** (1 / freedom), _MOST_LEFT)
        return phases if after.mean() < before.mean() * most_left else None
