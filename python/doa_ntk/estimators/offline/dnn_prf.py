"""DNN-PRF: `ntk_prf` with a finite network of 64, 32 and 16 ReLUs, trained by Adam, in place of the kernel."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...bearings import Bearings
from ...dsp.subspace import Subspaces
from ...learning.model import ArrayModel
from ..base import Estimator
from ..line import UniformLine
from ..ntk_prf import features
from ..training import MAX_POINTS, Targets, training_set
from .perceptrons import initial, relu, train

_ITERATIONS = 50_000


class DnnPrf(Estimator):
    method = "dnn-prf"

    def __init__(self, model: ArrayModel, **options: Any) -> None:
        super().__init__(model, **options)
        iterations = self.options["iterations"] or _ITERATIONS
        self.line, self._targets = UniformLine.required(model, self.method), Targets(model)
        subspaces, angles_deg = training_set(model, self.method)
        roots = self.line.roots(subspaces, np.ones(len(angles_deg)))[:, 0]
        start = initial([4, 64, 32, 16, 1])
        self._layers = train(relu, start, features(roots), self._targets.encode(angles_deg), iterations, MAX_POINTS)

    def locate(self, subspaces: Subspaces, fitted: Bearings) -> NDArray:
        roots = self.line.roots(subspaces, fitted.count)[:, : fitted.count.max()]
        return self._targets.decode(relu(self._layers, features(roots)))
