"""Working memory for the fit of one frame. Kernels may not allocate."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .compiled import step
from .table import Table


class Frame(NamedTuple):
    """One row of `Subspaces`."""

    values: NDArray
    vectors: NDArray
    snapshots: float
    floor: float


class Workspace(NamedTuple):
    """For up to K sources and eigenvectors, M channels and a grid of G angles. Vectors are in the table's basis."""

    # The data, and its weighting: see `weighting`.
    eigenvectors: NDArray  # (K, M)
    metric: NDArray  # (M,) square root of the diagonal of W
    signal: NDArray  # (K, M) the eigenvectors, through the metric
    weights: NDArray  # (K,) w
    noise: NDArray  # (K,) v
    clutter: NDArray  # (K,) κ, or zero where it is not significant
    excess: NDArray  # (K,) the same from all that noise does not explain, significant or not
    doubt: NDArray  # (K,) variance that no residual shows, but that sigma must allow for
    freedom: NDArray  # (1,) complex degrees of freedom that are left in each eigenvector
    # The last angles that were evaluated: see `fitting`.
    basis: NDArray  # (K, M) orthonormal basis of the sources' responses
    triangle: NDArray  # (K, K) the responses in that basis
    slopes: NDArray  # (K, M) their derivatives per degree, projected off the basis
    amplitudes: NDArray  # (K, K) of each source in each eigenvector
    residual: NDArray  # (M,)
    left: NDArray  # (M,) the share of each axis that the sources leave
    misfit: NDArray  # (K,) what is left of each eigenvector
    hessian: NDArray  # (K, K)
    inverse: NDArray  # (K, K) of the Hessian, once `invert_hessian` has run
    gradient: NDArray  # (K,)
    # Angles on trial, each (K,).
    move: NDArray
    moved: NDArray
    trial: NDArray
    fixed: NDArray
    with_echo: NDArray
    # The last scan of the grid: see `search`.
    overlaps: NDArray  # (2, K, G)
    rows: NDArray  # (5, G)
    score: NDArray  # (G,)
    partner: NDArray  # (G,)
    next_lobe: NDArray  # (1,) for a lone eigenvector, the share that its second highest peak leaves

    @classmethod
    def make(cls, table: Table, sources: int) -> "Workspace":
        (_, m, g), k = table.grid.shape, sources
        vectors, squares, lists = np.empty((4, k, m), complex), np.empty((2, k, k), complex), np.empty((12, k))
        return cls(
            eigenvectors=vectors[0],
            metric=np.empty(m),
            signal=vectors[1],
            weights=lists[0],
            noise=lists[1],
            clutter=lists[2],
            excess=lists[3],
            doubt=lists[11],
            freedom=np.empty(1),
            basis=vectors[2],
            triangle=squares[0],
            slopes=vectors[3],
            amplitudes=squares[1],
            residual=np.empty(m, complex),
            left=np.empty(m),
            misfit=lists[4],
            hessian=np.empty((k, k)),
            inverse=np.empty((k, k)),
            gradient=lists[5],
            move=lists[6],
            moved=lists[7],
            trial=lists[8],
            fixed=lists[9],
            with_echo=lists[10],
            overlaps=np.empty((2, k, g), np.float32),
            rows=np.empty((5, g), np.float32),
            score=np.empty(g, np.float32),
            partner=np.empty(g, np.int64),
            next_lobe=np.empty(1),
        )


@step
def copy(source: NDArray, target: NDArray) -> None:
    for k in range(len(source)):
        target[k] = source[k]


@step
def set_aside(angles: NDArray, first: int, second: int, others: NDArray) -> None:
    """Start ``others`` with every angle but those two."""
    kept = 0
    for k in range(len(angles)):
        if k != first and k != second:
            others[kept] = angles[k]
            kept += 1
