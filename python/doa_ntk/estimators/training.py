"""What the methods that learn straight from a sweep share: its points, their features, and angles as targets."""

import numpy as np
from numpy.typing import NDArray

from ..dsp.subspace import Subspaces
from ..errors import InputError
from ..learning.model import ArrayModel
from ..util.angles import unit_vectors

MAX_POINTS = 400  # the cost of a regression is cubic, and its error stops falling well before this
_RIDGES = np.logspace(-9, 0, 28)


def training_set(model: ArrayModel, method: str, most: int = MAX_POINTS) -> tuple[Subspaces, NDArray]:
    """The subspaces and angles of at most so many points, by rising angle. Angles behind a line are mirrored."""
    if model.points is None or len(model.points) < 3:
        raise InputError(f"{method} needs a calibration of at least 3 points")
    angles_deg = model.coverage.unrolled(model.points.angles_deg)
    order = np.argsort(angles_deg, kind="stable")
    chosen = order[np.linspace(0, len(order) - 1, min(len(order), most)).round().astype(int)]
    sweep = model.points.select(chosen)
    return model.receivers.decompose(sweep.covariances, sweep.snapshots), angles_deg[chosen]


def step_deg(angles_deg: NDArray) -> float:
    """The usual gap between ascending angles, however often each was repeated."""
    gaps = np.diff(angles_deg)
    return float(np.median(gaps[gaps > 0.2 * gaps.mean()])) if gaps.any() else 1.0


def real_parts(values: NDArray) -> NDArray:
    return np.concatenate([values.real, values.imag], -1)


def upper_triangle(covariances: NDArray) -> NDArray:
    """The elements above each diagonal, as a real unit vector (F, M(M - 1)). White noise adds nothing to them."""
    parts = real_parts(covariances[:, *np.triu_indices(covariances.shape[1], 1)])
    return parts / (np.linalg.norm(parts, axis=1, keepdims=True) + 1e-300)


def ridge_weights(kernel: NDArray, targets: NDArray) -> tuple[NDArray, float]:
    """``(K + ridge I)^-1 targets`` for targets (N, T), and that ridge: the one with the least leave-one-out error."""
    values, vectors = np.linalg.eigh(kernel)
    inverses = 1 / (np.maximum(values, 0) + _RIDGES[:, None])[:, :, None]
    weights = vectors @ (inverses * (vectors.T @ targets))
    best = ((weights / (vectors**2 @ inverses)) ** 2).sum((1, 2)).argmin()
    return weights[best], float(_RIDGES[best])


class Targets:
    """Angles as something to regress on, of about unit size: the angle itself on a line, else a point on the circle."""

    def __init__(self, model: ArrayModel) -> None:
        self._middle_deg = None if model.coverage.front_deg is None else sum(model.coverage.span_deg) / 2

    def encode(self, angles_deg: NDArray) -> NDArray:
        return unit_vectors(angles_deg) if self._middle_deg is None else (angles_deg[..., None] - self._middle_deg) / 90

    def decode(self, targets: NDArray) -> NDArray:
        if self._middle_deg is None:
            return np.degrees(np.arctan2(targets[..., 1], targets[..., 0]))
        return self._middle_deg + 90 * np.clip(targets[..., 0], -1, 1)
