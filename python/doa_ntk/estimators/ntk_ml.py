"""NTK-ML: learn the response by NTK regression on angle, then fit all sources at once by maximum likelihood.

`learning.response` does the first step and `dsp.sources` the second. Every method is judged against that fit, so this
one has only to accept it.
"""

from ..bearings import Bearings
from ..dsp.subspace import Subspaces
from .base import Estimator


class NtkMl(Estimator):
    method = "ntk-ml"

    def locate(self, subspaces: Subspaces, fitted: Bearings) -> None:
        return None
