"""One-against-one least-squares SVMs in a decision DAG (Rohwer, Abdallah and Christodoulou, 2003).

A class is a range of angles, and its label is the bearing. docs/methods.md says how we read the paper.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..bearings import Bearings
from ..dsp.subspace import Subspaces
from ..errors import InputError
from ..learning.model import ArrayModel
from .base import Estimator, each_eigenvector
from .training import real_parts, step_deg, training_set

NOISE = -1
MAX_CLASSES = 90
_CLASS_POINTS, _ALL_POINTS = 12, 360  # the most that are trained on
_REGULARISATION = 10.0  # ψ of equation 2
_WIDTH = 4.0  # of the kernel, over the mean squared distance in a node: wide, so that it reaches past the last point
_LEAST_MSE_LIMIT = 0.2


class _Nodes(NamedTuple):
    """The LS-SVM for classes i < j, at [i, j]. Its output is 1 for class i and 0 for class j."""

    inputs: NDArray  # (P, P, N, 2M)
    width: NDArray  # (P, P, 1, 1) of the Gaussian kernel, squared
    alpha: NDArray  # (P, P, N, 1)
    bias: NDArray  # (P, P)


class LsSvm(Estimator):
    """``class_deg`` is the width of a class; by default each swept angle is one.

    Attributes:
        labels_deg: (P,) the mean angle of each class's points.
    """

    method = "ls-svm"

    def __init__(self, model: ArrayModel, **options: Any) -> None:
        super().__init__(model, **options)
        subspaces, angles_deg = training_set(model, self.method, 10 * _ALL_POINTS)
        step, class_deg = step_deg(angles_deg), self.options["class_deg"]
        if class_deg is None:
            class_deg = step * np.ceil((np.ptp(angles_deg) / step + 0.51) / MAX_CLASSES)
        bins = (angles_deg - angles_deg[0] + step / 2) // class_deg
        members = np.split(np.arange(len(bins)), np.flatnonzero(np.diff(bins)) + 1)
        if not 2 <= len(members) <= MAX_CLASSES:
            raise InputError(f"ls-svm takes 2 to {MAX_CLASSES} classes, but {class_deg:g}° makes {len(members)}")
        self.labels_deg = np.array([angles_deg[each].mean() for each in members])
        size = min(max(map(len, members)), _CLASS_POINTS, _ALL_POINTS // len(members))
        picks = [each[np.linspace(0, len(each) - 1, size).round().astype(int)] for each in members]
        vectors = subspaces.vectors[np.array(picks), 0]  # (P, size, M)

        # Preprocessing: the signal eigenvector S of each class's covariance.
        self._signals = np.linalg.eigh(vectors.swapaxes(1, 2) @ vectors.conj())[1][:, :, -1]
        self._nodes = self._train(vectors)
        # A source may lie half way from a point to the next one.
        in_turn = vectors.reshape(-1, self.channels)
        gaps = np.pad(_mse(in_turn[1:], in_turn[:-1]), 1)
        gaps = np.maximum(gaps[1:], gaps[:-1]).reshape(-1, size).max(1)
        self._points, self._mse_limits = vectors, _LEAST_MSE_LIMIT + gaps / 2

    def _projections(self, vectors: NDArray, i: NDArray, j: NDArray) -> NDArray:
        """The projection vectors ``C S_i`` and ``C S_j``, with ``C = v v^H``: (K, N, M) to (K, 2N, 2M)."""
        pair = [vectors * (vectors.conj() @ self._signals[each, :, None]) for each in (i, j)]
        return real_parts(np.concatenate(pair, 1))

    def _train(self, vectors: NDArray) -> _Nodes:
        """Equation 4's stationary point is the solution of one linear system for each node."""
        classes, size, _ = vectors.shape
        i, j = np.triu_indices(classes, 1)
        inputs = np.concatenate([self._projections(vectors[each], i, j) for each in (i, j)], 1)
        distances = _distances(inputs, inputs)
        width = _WIDTH * distances.mean((1, 2), keepdims=True) + 1e-12
        system = np.pad(np.exp(-distances / width) + np.eye(4 * size) / _REGULARISATION, ((0, 0), (1, 0), (1, 0)))
        system[:, 0, 1:] = system[:, 1:, 0] = 1
        solution = np.linalg.solve(system, np.repeat([0.0, 1.0, 0.0], [1, 2 * size, 2 * size])[None, :, None])
        node = np.zeros((classes, classes), int)
        node[i, j] = np.arange(len(i))
        return _Nodes(inputs[node], width[node], solution[node, 1:], solution[node, 0, 0])

    def classify(self, vectors: NDArray) -> NDArray:
        """The class of each unit eigenvector (F, M), or `NOISE`. Each node strikes out the first class or the last."""
        i, j = np.zeros(len(vectors), int), np.full(len(vectors), len(self.labels_deg) - 1)
        for _ in self.labels_deg[1:]:
            inputs, width, alpha, bias = (part[i, j] for part in self._nodes)
            outputs = np.exp(-_distances(self._projections(vectors[:, None], i, j), inputs) / width) @ alpha
            first_wins = outputs.mean((1, 2)) + bias > 0.5
            i, j = i + ~first_wins, j - first_wins
        # Error control: the winner must also resemble a point of its class.
        return np.where(_mse(vectors[:, None], self._points[i]).min(1) > self._mse_limits[i], NOISE, i)

    def locate(self, subspaces: Subspaces, fitted: Bearings) -> NDArray:
        labels_deg = np.append(self.labels_deg, np.nan)  # the last is for NOISE
        return each_eigenvector(lambda vectors: labels_deg[self.classify(vectors)], subspaces, fitted)


def _mse(vectors: NDArray, signals: NDArray) -> NDArray:
    """``|C S - S|²`` for unit vectors."""
    return 1 - abs((vectors.conj() * signals).sum(-1)) ** 2


def _distances(a: NDArray, b: NDArray) -> NDArray:
    """Squared, between rows: (K, A, D) and (K, B, D) to (K, A, B)."""
    return (a * a).sum(2)[:, :, None] + (b * b).sum(2)[:, None] - 2 * a @ b.swapaxes(1, 2)
