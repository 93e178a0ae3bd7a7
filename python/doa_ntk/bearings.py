"""What an estimator finds in a batch of frames."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .status import Status

__all__ = ["Bearings", "Status"]

_LABELS = np.array([status.label for status in Status])


@dataclass(frozen=True)
class Bearings:
    """Bearings of F frames, with room for K sources in each. Columns past a frame's count hold NaN.

    Attributes:
        angles_deg: (F, K), ascending, in the convention of the calibration's labels.
        sigma_deg: (F, K) standard error, from noise, clutter and the calibration's own error.
        snr_db: (F, K) each source's power over the noise, per element.
        count: (F,) sources in each frame.
        status_code: (F,) values of `Status`: the frame's own fault, or else that of its strongest doubtful source.
        clutter_db: (F, K) the power of each source's echoes, and whatever looks like them, over its own.
        source_status_code: (F, K) values of `Status` for each bearing, and ``NO_SIGNAL`` past the count.
    """

    angles_deg: NDArray
    sigma_deg: NDArray
    snr_db: NDArray
    count: NDArray
    status_code: NDArray
    clutter_db: NDArray
    source_status_code: NDArray

    @property
    def trusted_sources(self) -> NDArray:
        """(F, K) whether each bearing's error bar can be believed."""
        return self.source_status_code == Status.OK.value

    @property
    def source_status(self) -> NDArray:
        """(F, K) text: ``ok``, or why the bearing is not trusted."""
        return _LABELS[self.source_status_code]

    @property
    def trusted(self) -> NDArray:
        """(F,) whether a frame has bearings, and all of them are trusted."""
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

    def doubting(self, which: ArrayLike, cause: ArrayLike) -> Bearings:
        """These bearings, with a ``cause`` for ``which`` of them are still trusted. Both broadcast to (F, K)."""
        if not np.any(which):
            return self
        frames, places = np.nonzero(self.trusted_sources & which)
        codes, first = self.source_status_code.copy(), self.status_code.copy()
        codes[frames, places] = np.broadcast_to(cause, codes.shape)[frames, places]
        rising = np.argsort(self.snr_db[frames, places])  # so that each frame's strongest is written last
        rising = rising[self.trusted[frames[rising]]]
        first[frames[rising]] = codes[frames[rising], places[rising]]
        return replace(self, status_code=first, source_status_code=codes)

    def overruled(self, faults: NDArray) -> Bearings:
        """These bearings with ``faults`` (F,), where not zero, in place of every status of their frames."""
        codes = np.where((faults != 0)[:, None] & ~np.isnan(self.angles_deg), faults[:, None], self.source_status_code)
        status = np.where(faults, faults, self.status_code)
        return replace(self, status_code=status.astype(np.uint8), source_status_code=codes.astype(np.uint8))

    def strongest(self, sources: int, trusted: bool = False) -> NDArray:
        """Angles of each frame's strongest sources, or ``trusted`` ones, (F, sources): ascending, padded with NaN."""
        wanted = self.trusted_sources if trusted else ~np.isnan(self.angles_deg)
        angles, width = np.full((len(self), sources), np.nan), min(sources, self.angles_deg.shape[1])
        angles[:, :width] = np.where(wanted[:, :width], self.angles_deg[:, :width], np.nan)
        mixed = np.flatnonzero((self.count > sources) | (trusted & ~self.trusted & (self.count > 1)))
        if len(mixed):
            keep = np.argsort(np.where(wanted[mixed], -self.snr_db[mixed], np.inf), axis=1, kind="stable")[:, :width]
            kept = np.take_along_axis(np.where(wanted[mixed], self.angles_deg[mixed], np.nan), keep, 1)
            angles[mixed, :width] = np.sort(kept, 1)
        return angles
