"""Bartlett's conventional beamformer: ``a^H R a``, which is ``1 + sum (λ - 1) |v^H a|²`` for a unit response."""

from numpy.typing import NDArray

from .scanning import Scanning


class Bartlett(Scanning):
    method = "bartlett"

    @staticmethod
    def weights(values: NDArray, count: NDArray) -> NDArray:
        return values - 1

    @staticmethod
    def height(score: NDArray) -> NDArray:
        return 1 + score
