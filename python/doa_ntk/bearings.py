"""What an estimator finds in a batch of frames."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .dsp.status import Status

__all__ = ["Bearings", "Status"]

_LABELS = np.array([status.label for status in Status])


@dataclass(frozen=True)
class Bearings:
    """Bearings of F frames, with room for K sources in each. Columns past a frame's count hold NaN.

    Attributes:
        angles_deg: (F, K), ascending, in the convention of the calibration's labels.
        sigma_deg: (F, K) standard error, from noise and from the calibration's own error.
        snr_db: (F, K) each source's power over the noise, per element.
        count: (F,) sources in each frame.
        status_code: (F,) values of `Status`.
    """

    angles_deg: NDArray
    sigma_deg: NDArray
    snr_db: NDArray
    count: NDArray
    status_code: NDArray

    @property
    def trusted(self) -> NDArray:
        """(F,) whether a frame's bearings can be relied on."""
        return self.status_code == Status.OK.value

    @property
    def status(self) -> NDArray:
        """(F,) text: ``ok``, or why the frame is not trusted."""
        return _LABELS[self.status_code]

    def __len__(self) -> int:
        return len(self.count)

    def __getitem__(self, frames: Any) -> Bearings:
        """The chosen frames. A single index gives a batch of one."""
        frames = [frames] if isinstance(frames, int | np.integer) else frames
        return Bearings(*(getattr(self, field.name)[frames] for field in fields(self)))

    @classmethod
    def concatenate(cls, batches: Sequence[Bearings]) -> Bearings:
        if len(batches) == 1:
            return batches[0]
        return cls(*(np.concatenate([getattr(batch, field.name) for batch in batches]) for field in fields(cls)))

    def strongest(self, sources: int) -> NDArray:
        """Angles of each frame's strongest sources, (F, sources): ascending, padded with NaN."""
        angles = np.full((len(self), sources), np.nan)
        width = min(sources, self.angles_deg.shape[1])
        angles[:, :width] = self.angles_deg[:, :width]
        crowded = np.flatnonzero(self.count > sources)
        if len(crowded):
            keep = np.sort(np.argsort(-self.snr_db[crowded], axis=1, kind="stable")[:, :sources], axis=1)
            angles[crowded] = np.take_along_axis(self.angles_deg[crowded], keep, 1)
        return angles
