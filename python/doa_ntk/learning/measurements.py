"""What the array's response is learned from."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..array import Array

_OPTIONAL_PER_POINT = ("label_sigma_deg", "stretch")


class Realignment(NamedTuple):
    """The transmitter that last restored the receivers' phases. Every bearing is as far out as it was."""

    angle_deg: float  # where it was said to be
    sigma_deg: float  # how far from there it may have been
    checked: bool  # whether a second angle has shown that


@dataclass(frozen=True)
class Measurements:
    """N points, as the receivers would measure them now. `Calibration` describes each field."""

    array: Array
    frequency_hz: NDArray
    angles_deg: NDArray
    covariances: NDArray
    snapshots: NDArray
    alignment_error: float = 0.0
    verification: NDArray = field(default_factory=lambda: np.zeros((0, 3)))
    realignment: Realignment | None = None
    label_sigma_deg: NDArray = field(default_factory=lambda: np.zeros(()))
    stretch: NDArray = field(default_factory=lambda: np.zeros((), int))
    heading_sigma_deg: float = 0.0
    matched_cables: bool = False

    def __post_init__(self) -> None:
        for name in _OPTIONAL_PER_POINT:
            values = np.asarray(getattr(self, name))
            if values.shape != self.angles_deg.shape and not values.any():  # unknown suits any number of points
                object.__setattr__(self, name, np.zeros(len(self), values.dtype))

    def __len__(self) -> int:
        return len(self.angles_deg)

    @property
    def verified_error_deg(self) -> float:
        """RMS error on known angles from another range or site; zero if it is unverified."""
        return float(np.sqrt(np.mean(self.verification[:, 1] ** 2))) if len(self.verification) else 0.0

    def select(self, points: Any) -> Measurements:
        """These points: indices, a slice or a mask."""
        names = ("frequency_hz", "angles_deg", "covariances", "snapshots", *_OPTIONAL_PER_POINT)
        return replace(self, **{name: getattr(self, name)[points] for name in names})
