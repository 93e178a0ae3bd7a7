"""Arithmetic on the circle, in degrees."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def wrap(angles_deg: ArrayLike, low_deg: float = -180.0) -> NDArray:
    """The same directions, from ``low_deg`` up to but excluding ``low_deg + 360``."""
    turned = np.asarray(angles_deg, float) - low_deg
    turned = turned - 360 * np.floor(turned / 360)
    return np.where(turned >= 360, 0.0, turned) + low_deg


def unit_vectors(angles_deg: ArrayLike) -> NDArray:
    """Points on the unit circle, (..., 2)."""
    radians = np.radians(np.asarray(angles_deg, float))
    return np.stack([np.cos(radians), np.sin(radians)], -1)
