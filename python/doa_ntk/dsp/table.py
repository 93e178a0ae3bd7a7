"""The array's response as the kernels read it, so that the cost of a frame does not depend on how it was learned."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .compiled import kernel, scaled, step


class Table(NamedTuple):
    """The array manifold: the unit response at T equal steps round the circle, and a coarser grid of G to search.

    Responses are in the basis of Q's eigenvectors, where the weighting for any mix of noise and clutter is diagonal.
    """

    response: NDArray  # (T + 3, M): steps -1 to T + 1, for cubic interpolation
    normal: NDArray  # (T,) variance of the response's error in each direction across the manifold
    tangent: NDArray  # (T,) and along it
    swept: NDArray  # (T,) 1 where the sweep went, else 0
    grid_deg: NDArray  # (G,)
    grid: NDArray  # (2, M, G): real and imaginary parts
    powers: NDArray  # (2, M, G): the grid's squared magnitudes, and zeros
    axes: NDArray  # (M, M) Q's eigenvectors, one a row
    clutter: NDArray  # (M,) Q's eigenvalues, with a mean of 1
    length: float  # of the manifold, in radians
    usual_error: float  # of ``normal``, where swept
    direct_path: float  # the largest share of its power that a lone source may leave: see `learning.direct_path`
    low_deg: float  # bounds of the search, infinite for a full circle
    high_deg: float
    mirror_deg: float  # a line array's axis, else NaN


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
    return np.einsum("tq,qm->tm", out[:-1], table.axes)


@kernel
def _responses(response: NDArray, angles_deg: NDArray, out: NDArray) -> None:
    for t in range(len(angles_deg)):
        interpolate(response, angles_deg[t], out[t], out[-1])
