"""What the pipeline gives, and what every output takes."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ..bearings import Bearings
from ..geo.compass import Orientation

UNCALIBRATED = "uncalibrated"


class Origin(NamedTuple):
    """Where a batch of bearings comes from."""

    calibration: str = ""  # its fingerprint; `UNCALIBRATED` for a matched array, and nothing for a bare one
    turning: str = ""  # of its labels, if recorded
    axis_deg: float = np.nan  # of a line array
    frequency_hz: float = np.nan
    channel: int = 0  # of those selected in the band
    circular: bool = False  # whether the array is an even circle
    noise_dbfs: float = np.nan  # of one element, lately; a source's power is this plus its SNR
    method: str = ""  # that found them
    heading_deg: float = np.nan  # the true bearing of 0°, if the calibration knows it

    @property
    def orientation(self) -> Orientation:
        return Orientation(self.turning, self.axis_deg, self.heading_deg)


class Batch(NamedTuple):
    times_s: NDArray  # (F,)
    found: Bearings
    identities: NDArray | None  # (F, K), if sources are tracked
    origin: Origin

    def joins(self, other: "Batch") -> bool:
        """Whether the two can be one batch."""
        return self._kind() == other._kind()

    def _kind(self) -> tuple[str, int, bool]:
        origin = str(self.origin._replace(noise_dbfs=0))  # as text, NaN equals NaN
        return origin, self.found.angles_deg.shape[1], self.identities is None


class Output(Protocol):
    def write(self, batch: Batch) -> None: ...
