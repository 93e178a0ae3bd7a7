"""The array's response as the kernels read it, so that the cost of a frame does not depend on how it was learned."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .compiled import kernel, scaled, step


class Table(NamedTuple):
    """The unit response at T equal steps round the circle, and a coarser grid of G angles to search."""

    response: NDArray  # (T + 3, M): steps -1 to T + 1, for cubic interpolation
    normal: NDArray  # (T,) variance of the response's error in each direction across its curve
    tangent: NDArray  # (T,) and along it
    swept: NDArray  # (T,) 1 where the sweep went, else 0
    grid_deg: NDArray  # (G,)
    grid: NDArray  # (2, M, G): real and imaginary parts
    usual_error: float  # of ``normal``, where swept
    low_deg: float  # bounds of the search, infinite for a full circle
    high_deg: float
    mirror_deg: float  # a line array's axis, else NaN


class Scratch(NamedTuple):
    """Working memory for one frame with up to K sources."""

    weights: NDArray  # (K,) of the signal eigenvectors
    basis: NDArray  # (K, M) orthonormal basis of the sources' responses
    triangle: NDArray  # (K, K) the responses in that basis
    slopes: NDArray  # (K, M) their derivatives per degree, projected off the basis
    amplitudes: NDArray  # (K, K) of each source in each eigenvector
    residual: NDArray  # (M,)
    misfit: NDArray  # (K,) what is left of each eigenvector
    coupling: NDArray  # (K, K) weighted products of the sources' amplitudes
    hessian: NDArray  # (K, K)
    gradient: NDArray  # (K,)
    angles: NDArray  # (5, K) trial solutions
    projected: NDArray  # (2, M, G)
    overlaps: NDArray  # (2, K, G)
    rows: NDArray  # (4, G)
    score: NDArray  # (G,)
    partner: NDArray  # (G,)

    @classmethod
    def make(cls, table: Table, sources: int) -> "Scratch":
        _, m, g = table.grid.shape
        k = sources
        return cls(
            weights=np.empty(k),
            basis=np.empty((k, m), complex),
            triangle=np.empty((k, k), complex),
            slopes=np.empty((k, m), complex),
            amplitudes=np.empty((k, k), complex),
            residual=np.empty(m, complex),
            misfit=np.empty(k),
            coupling=np.empty((k, k), complex),
            hessian=np.empty((k, k)),
            gradient=np.empty(k),
            angles=np.empty((5, k)),
            projected=np.empty((2, m, g)),
            overlaps=np.empty((2, k, g)),
            rows=np.empty((4, g)),
            score=np.empty(g),
            partner=np.empty(g, np.int64),
        )


@step
def _position(steps: int, angle_deg: float) -> float:
    turns = angle_deg / 360
    position = (turns - np.floor(turns)) * steps
    return position if position < steps else 0.0  # NaN too, which must not become an index


@step
def nearest(column: NDArray, angle_deg: float) -> float:
    return column[int(_position(len(column), angle_deg) + 0.5) % len(column)]


@step
def interpolate(response: NDArray, angle_deg: float, value: NDArray, slope: NDArray) -> None:
    """The response and its derivative per degree, from the cubic through the four nearest steps."""
    steps = len(response) - 3
    position = _position(steps, angle_deg)
    i = int(position)
    x = position - i
    for m in range(len(value)):
        before, here, after, last = response[i, m], response[i + 1, m], response[i + 2, m], response[i + 3, m]
        square = scaled(before + after, 0.5) - here
        cube = scaled(last - before, 1 / 6) + scaled(here - after, 0.5)
        line = after - here - square - cube
        value[m] = here + scaled(line + scaled(square + scaled(cube, x), x), x)
        slope[m] = scaled(line + scaled(scaled(square, 2.0) + scaled(cube, 3 * x), x), steps / 360)


def responses(table: Table, angles_deg: NDArray) -> NDArray:
    """The unit response at finite angles (T,), (T, M)."""
    out = np.empty((len(angles_deg) + 1, table.response.shape[1]), complex)
    _responses(table.response, np.array(angles_deg, float), out)
    return out[:-1]


@kernel
def _responses(response: NDArray, angles_deg: NDArray, out: NDArray) -> None:
    for t in range(len(angles_deg)):
        interpolate(response, angles_deg[t], out[t], out[-1])
