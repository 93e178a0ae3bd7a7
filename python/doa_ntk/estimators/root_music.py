"""Root-MUSIC (Barabell, 1983) on the ideal response, after the calibration's channel gains and phases are removed."""

from typing import Any

from numpy.typing import NDArray

from ..bearings import Bearings
from ..dsp.subspace import Subspaces
from ..learning.model import ArrayModel
from .base import Estimator
from .textbook import Subarray


class RootMusic(Estimator):
    """See `Subarray` for the options."""

    method = "root-music"

    def __init__(self, model: ArrayModel, **options: Any) -> None:
        super().__init__(model, **options)
        self._use(Subarray.of(model, self.options))

    def _use(self, subarray: Subarray) -> None:
        self.subarray, self.line = subarray, subarray.line(self.method)

    def roots(self, subspaces: Subspaces, count: NDArray) -> NDArray:
        return self.line.roots(subspaces, count)

    def locate(self, subspaces: Subspaces, fitted: Bearings) -> NDArray:
        return self.line.angles_deg(self.roots(*self.subarray.seen(subspaces, fitted.count)))
