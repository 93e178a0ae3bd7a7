"""Capon's minimum-variance beamformer (1969): ``1 / (a^H R^-1 a)``, which is ``1 / (1 - sum (1 - 1/λ) |v^H a|²)``."""

from numpy.typing import NDArray

from .scanning import Scanning


class Capon(Scanning):
    method = "capon"

    @staticmethod
    def weights(values: NDArray, count: NDArray) -> NDArray:
        return 1 - 1 / values
