"""Section 2.2 of the NTK paper: kernel regression straight from the array's voltages to the angle, on any geometry.

A source's own amplitude and phase say nothing of its direction. So the voltages are a frame's principal eigenvector,
with the phase of one channel removed. Further sources get an eigenvector each, which works only if their powers differ.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..bearings import Bearings
from ..dsp.subspace import Subspaces
from ..learning.kernels import relu_ntk
from ..learning.model import ArrayModel
from .base import Estimator, each_eigenvector
from .training import Targets, real_parts, ridge_weights, training_set

_INPUT_RMS = 3.0  # against the unit bias of equation 7


class Ntk(Estimator):
    """``depth`` is the number of hidden ReLU layers."""

    method = "ntk"

    def __init__(self, model: ArrayModel, **options: Any) -> None:
        super().__init__(model, **options)
        self.depth, self._targets = self.options["depth"], Targets(model)
        subspaces, angles_deg = training_set(model, self.method)
        voltages = subspaces.vectors[:, 0]
        # Phases change most slowly against an element near the centre, so long as it never fades.
        weakest, distance = abs(voltages).min(0), np.linalg.norm(model.layout.positions_wl, axis=1)
        self._reference = np.where(weakest >= weakest.max() / 3, distance, np.inf).argmin()
        self._training = self._features(voltages)
        kernel = relu_ntk(self._training, self._training, self.depth)
        self._weights, self.ridge = ridge_weights(kernel, self._targets.encode(angles_deg))

    def _features(self, voltages: NDArray) -> NDArray:
        turn = np.exp(-1j * np.angle(voltages[:, self._reference, None]))
        return real_parts(voltages * turn) * _INPUT_RMS * np.sqrt(2 * self.channels)

    def regress(self, voltages: NDArray) -> NDArray:
        """Equation 4: the angle of each of P unit vectors."""
        return self._targets.decode(relu_ntk(self._features(voltages), self._training, self.depth) @ self._weights)

    def locate(self, subspaces: Subspaces, fitted: Bearings) -> NDArray:
        return each_eigenvector(self.regress, subspaces, fitted)
