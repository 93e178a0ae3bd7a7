"""What MUSIC, Capon and Bartlett share: a spectrum over angle that weighs each eigenvector, and its highest peaks."""

from abc import abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..bearings import Bearings
from ..dsp.peaks import highest_peaks
from ..dsp.subspace import Subspaces
from ..errors import InputError
from ..learning.model import ArrayModel
from .base import Estimator
from .textbook import Subarray

_UNLIKE = 1e-3  # of a response's power: ten times what noise leaves at 10 dB, so a mirror image's peak is the lower


def _has_two_faces(model: ArrayModel) -> bool:
    """Whether a line's sweep shows its back to differ from its front. If not, a source gives two equal peaks."""
    offsets_deg, axis_deg = np.arange(20.0, 161, 10), model.coverage.span_deg[0]
    front, back = model.response(axis_deg + offsets_deg), model.response(axis_deg - offsets_deg)
    return model.coverage.two_sided and bool(np.median(1 - abs((front * back.conj()).sum(1)) ** 2) > _UNLIKE)


class Scanning(Estimator):
    """``response`` is ``learned``, or ``ideal`` through the channels' gains. See `Subarray` for the other options."""

    def __init__(self, model: ArrayModel, **options: Any) -> None:
        super().__init__(model, **options)
        self._learned = self.options["response"] == "learned" and (model.calibrated or model.vouched)
        self._subarray = Subarray.of(model, self.options)
        if self._learned and self._subarray.altered:
            raise InputError(
                "forward-backward averaging and spatial smoothing are not valid on a learned response: choose the "
                "ideal one, or use ntk-ml, which finds coherent sources without them"
            )
        self._low_deg, self._step_deg = model.coverage.span_deg[0], 180 / len(model.table.normal)
        self._circular = model.coverage.front_deg is None or (self._learned and _has_two_faces(model))
        steps = round(360 / self._step_deg) if self._circular else round(180 / self._step_deg) + 1
        grid = self._response(self._low_deg + self._step_deg * np.arange(steps)).T
        self._grid = np.ascontiguousarray(np.stack([grid.real, grid.imag]))

    @staticmethod
    @abstractmethod
    def weights(values: NDArray, count: NDArray) -> NDArray:
        """The weight (F, M) of each eigenvector, not negative, given eigenvalues over the smallest of them."""

    @staticmethod
    def height(score: NDArray) -> NDArray:
        """The method's usual spectrum, over its level on noise, from the weighted sum."""
        return 1 / np.maximum(1 - score, 1e-9)

    def _response(self, angles_deg: NDArray) -> NDArray:
        response = self.model.response(angles_deg) if self._learned else self._subarray.layout.response(angles_deg)
        return response / np.linalg.norm(response, axis=1, keepdims=True)

    def _weighted(self, subspaces: Subspaces, count: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        seen, count = self._subarray.seen(subspaces, count)
        values = np.maximum(seen.values, 1e-7)  # diagonal loading, for a frame with no noise or too few snapshots
        return seen.vectors, self.weights(values / values[:, -1:], count), count

    def locate(self, subspaces: Subspaces, fitted: Bearings) -> NDArray:
        peaks = highest_peaks(*self._weighted(subspaces, fitted.count), self._grid, self._circular)
        return self._low_deg + self._step_deg * peaks

    def _spectrum(self, subspaces: Subspaces, angles_deg: NDArray, sources: int) -> NDArray:
        vectors, weights, _ = self._weighted(subspaces, np.array([sources]))
        return self.height(abs(np.einsum("tm,km->tk", self._response(angles_deg), vectors[0].conj())) ** 2 @ weights[0])
