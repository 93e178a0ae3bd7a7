"""Root-MUSIC (Barabell, 1983) on the ideal response, after the calibration's channel gains and phases are removed."""

from numpy.typing import NDArray

from ..bearings import Bearings
from ..dsp.subspace import Subspaces
from ..learning.model import ArrayModel
from .base import Estimator
from .line import UniformLine
from .trust import MAX_SIGMA_DEG


class RootMusic(Estimator):
    method = "root-music"

    def __init__(self, model: ArrayModel, max_sigma_deg: float = MAX_SIGMA_DEG) -> None:
        super().__init__(model, max_sigma_deg)
        self.line = UniformLine.required(model, self.method)

    def locate(self, subspaces: Subspaces, fitted: Bearings) -> NDArray:
        return self.line.angles_deg(self.line.roots(subspaces, fitted.count))
