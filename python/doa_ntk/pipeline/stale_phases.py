"""Finding receivers whose phases have changed since the sweep, from a source that moves.

One frame cannot tell wrong phases from echoes. But echoes change as the source moves, and wrong phases do not.
"""

import numpy as np
from numpy.typing import NDArray

from ..bearings import Bearings
from ..dsp.order import ECHO_SHARE
from ..learning.model import ArrayModel

_SUSPECT_DB = -17.0  # the clutter level that 8° of error in each channel's phase looks like; less only widens sigma
_PERIOD_S, _LOOKS = 0.1, 4  # between the frames that are looked at, and the most in one batch
_REMEMBERED, _FEWEST = 8, 4  # responses
_SAME, _APART = 0.9, 0.5  # squared correlation of two responses from one place, and of two from well apart
_CHANCE, _MOST_LEFT = 1e-4, 1 / 3  # that new phases help as much by luck, and of the residual after them


class StalePhases:
    """Watches one model's frames. ``found`` says whether one set of new phases explains the last few places."""

    def __init__(self, model: ArrayModel) -> None:
        self.model, self.found = model, False
        self._vectors = np.empty((0, model.array.channels), complex)  # each from another place
        self._looked_s = -np.inf

    def watch(
        self, times_s: NDArray, covariances: NDArray, snapshots: NDArray, found: Bearings, usable: NDArray
    ) -> None:
        """Look at a few of the ``usable`` frames."""
        due = np.flatnonzero((abs(times_s - self._looked_s) >= _PERIOD_S) & usable)
        if not len(due):
            return
        self._looked_s = times_s[due[-1]]
        due = due[::-1][:: -(-len(due) // _LOOKS)][::-1]
        if (np.nanmin(found.clutter_db[due], 1) < _SUSPECT_DB).all() and (found.count[due] == 1).all():
            self._vectors, self.found = self._vectors[:0], False
            return
        subspaces = self.model.receivers.decompose(covariances[due], snapshots[due])
        alone = subspaces.values[:, 1] - subspaces.values[:, -1] < ECHO_SHARE * subspaces.values[:, 0]
        for vector in subspaces.vectors[alone, 0]:
            others = self._vectors[abs(self._vectors @ vector.conj()) ** 2 < _SAME]
            if len(others) == len(self._vectors):
                self._vectors = np.r_[others[1 - _REMEMBERED :], [vector]]
        if alone.any():
            self.found = len(others) + 1 >= _FEWEST and self._new_phases_fit(np.r_[others, [vector]])

    def _new_phases_fit(self, vectors: NDArray) -> bool:
        grid = self.model.response(self.model.table.grid_deg)

        def fitted(phases: NDArray) -> tuple[NDArray, NDArray]:
            """For each set of phases (..., M): the share of each vector that is left, and its best response."""
            overlaps = abs(
                np.einsum("...nm,gm->...ng", vectors * phases[..., None, :].conj(), grid.conj(), optimize=True)
            )
            return 1 - overlaps.max(-1) ** 2, grid[overlaps.argmax(-1)]

        # Wherever the newest source is, its vector gives the phases. Keep the guess that suits the rest, and refine it.
        guesses = np.exp(1j * np.angle(vectors[-1] * grid.conj()))
        phases = guesses[fitted(guesses)[0].mean(1).argmin()]
        for _ in range(3):
            ratios = vectors * fitted(phases)[1].conj()
            phases = np.exp(1j * np.angle((ratios @ phases.conj()).conj() @ ratios))
        (after, responses), before = fitted(phases), fitted(np.ones_like(phases))[0]
        freedom = (len(vectors) * (len(phases) - 2) - (len(phases) - 1)) / 2  # of the phases alone
        moved = abs(responses @ responses.conj().T).min() ** 2 < _APART
        if not (moved and freedom > 0 and after[-1] < before[-1]):
            return False
        return bool(
            after.mean() < before.mean() * min((_CHANCE / self.model.table.length) ** (1 / freedom), _MOST_LEFT)
        )
