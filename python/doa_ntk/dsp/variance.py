"""The variance of each fitted angle."""

from numpy.typing import NDArray

from .chance import student_factor
from .compiled import power, scaled, step
from .fitting import invert_hessian
from .table import Table
from .weighting import response_error
from .workspace import Workspace


@step
def angle_variances(table: Table, s: Workspace, rank: int, angles: NDArray, variance: NDArray) -> None:
    """Equation 10 of docs/ntk-ml.md, in square degrees: each eigenvector's error, carried through a Gauss-Newton step.

    ``angles`` must have just been evaluated, and their clutter measured.
    """
    sources = len(angles)
    invert_hessian(s, sources)
    for k in range(sources):
        variance[k] = 0.0
    for i in range(rank):
        white = s.noise[i] + s.doubt[i] + 2 * response_error(s, table.tangent, angles, i)
        diffuse = s.clutter[i] * student_factor(s.freedom[0]) ** 2
        for k in range(sources):
            for m in range(len(s.metric)):
                lever = 0j
                for j in range(sources):
                    lever += scaled(s.amplitudes[j, i] * s.slopes[j, m], s.inverse[k, j])
                variance[k] += (
                    power(lever) * (s.weights[i] * s.metric[m]) ** 2 * (white + diffuse * table.clutter[m]) / 2
                )
