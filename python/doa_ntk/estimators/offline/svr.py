"""ν-support vector regression with a Gaussian kernel, from the covariance's upper triangle to one angle."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...bearings import Bearings
from ...dsp.subspace import Subspaces
from ...learning.model import ArrayModel
from ...util.extras import extra
from ..base import Estimator
from ..training import Targets, training_set, upper_triangle

with extra("baselines", "svr needs scikit-learn"):
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.model_selection import GridSearchCV, PredefinedSplit
    from sklearn.multioutput import MultiOutputRegressor
    from sklearn.svm import NuSVR

_GRID = {"estimator__C": [1, 10, 100], "estimator__gamma": [0.3, 1, 3, 10], "estimator__nu": [0.5, 0.9]}
_FOLDS = 5


class Svr(Estimator):
    """C, γ and ν are chosen by cross-validation."""

    method = "svr"

    def __init__(self, model: ArrayModel, **options: Any) -> None:
        super().__init__(model, **options)
        subspaces, angles_deg = training_set(model, self.method)
        self._targets = Targets(model)
        folds = np.arange(len(angles_deg)) % _FOLDS
        folds[[0, -1]] = -1  # always trained on: nothing lies beyond them
        regressor = MultiOutputRegressor(NuSVR(tol=1e-4, max_iter=50_000))
        search = GridSearchCV(regressor, _GRID, scoring="neg_mean_squared_error", cv=PredefinedSplit(folds))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the search judges those too
            search.fit(upper_triangle(subspaces.covariances()), self._targets.encode(angles_deg))
        self.regressor = search.best_estimator_

    def locate(self, subspaces: Subspaces, fitted: Bearings) -> NDArray:
        return self._targets.decode(self.regressor.predict(upper_triangle(subspaces.covariances())))[:, None]
