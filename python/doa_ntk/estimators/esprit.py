"""Total least-squares ESPRIT (Roy and Kailath, 1989), after the calibration's channel gains and phases are removed.

It shares all but the way that it finds each source's phase step with root-MUSIC.
"""

import numpy as np
from numpy.typing import NDArray

from ..dsp.subspace import Subspaces
from .root_music import RootMusic


class Esprit(RootMusic):
    method = "esprit"

    def roots(self, subspaces: Subspaces, count: NDArray) -> NDArray:
        """Eigenvalues of the rotation that takes the signal subspace one element along the line."""
        steps = np.full((len(count), len(self.line.order) - 1), np.nan, complex)
        for sources in np.unique(count[count > 0]):
            frames = count == sources
            signal = (subspaces.vectors[frames, :sources] / self.line.gains)[:, :, self.line.order]
            both = np.concatenate([signal[:, :, :-1], signal[:, :, 1:]], 1)  # [Ex Ey], transposed
            null = np.linalg.eigh(both.conj() @ both.swapaxes(1, 2))[1][:, :, :sources]
            upper, lower = null[:, :sources], null[:, sources:]
            adjoint = lower.conj().swapaxes(1, 2)  # -lower^-1 upper, by a way that a singular frame cannot stop
            rotation = -np.linalg.solve(adjoint @ lower + 1e-13 * np.eye(sources), adjoint @ upper)
            steps[frames, :sources] = np.linalg.eigvals(rotation)
        return steps
