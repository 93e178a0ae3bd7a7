"""MUSIC (Schmidt, 1986): ``1 / |Un^H a|²``, which is ``1 / (1 - |Us^H a|²)`` for a unit response."""

import numpy as np
from numpy.typing import NDArray

from .scanning import Scanning


class Music(Scanning):
    method = "music"

    @staticmethod
    def weights(values: NDArray, count: NDArray) -> NDArray:
        return (np.arange(values.shape[1]) < count[:, None]).astype(float)
