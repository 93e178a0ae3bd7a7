"""Which directions a sweep covers, and how its user writes angles."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..util.angles import wrap

_MARGIN_DEG = 2.0  # noise must not push a source at the last swept angle out of the sector
_WIDEST_STEP_DEG = (46.0, 91.0)  # in a fine sweep and in a coarse one: a wider gap was left out, not stepped over


@dataclass(frozen=True)
class Coverage:
    """The swept arcs, and the range that bearings are given in.

    Attributes:
        arcs_deg: (A, 2) start and counter-clockwise length of each swept arc.
        first_deg: bearings are given from here up to a turn later.
        front_deg: for a line array, the start of the half turn that bearings are given in; else None.
        two_sided: whether the sweep also went behind a line array.
    """

    arcs_deg: NDArray
    first_deg: float = 0.0
    front_deg: float | None = None
    two_sided: bool = False

    @classmethod
    def of(cls, labels_deg: NDArray, axis_deg: float | None) -> Coverage:
        """Coverage of a sweep with these labels, on an array that lies along ``axis_deg`` if it is a line."""
        angles = np.unique(wrap(labels_deg, 0).round(6))
        gaps = np.diff(angles, append=angles[0] + 360)
        ends = np.flatnonzero(gaps > np.clip(1.5 * np.median(gaps), *_WIDEST_STEP_DEG))
        starts = angles[(ends + 1) % len(angles)]
        arcs = (
            np.stack([starts, wrap(angles[np.roll(ends, -1)] - starts, 0)], 1) if len(ends) else np.array([[0, 360.0]])
        )
        front_deg, two_sided = None, False
        low, high = labels_deg.min(), labels_deg.max()
        first_deg = -180.0 if low < 0 else 0.0
        if len(ends) and low + 360 - high >= gaps.max() - 1e-6:  # a sector whose labels do not wrap round
            first_deg = (low + high) / 2 - 180
        if axis_deg is not None:
            side = np.sin(np.radians(labels_deg - axis_deg))
            ahead, behind = np.sum(side > 0.1), np.sum(side < -0.1)
            two_sided = bool(ahead and behind)
            if min(ahead, behind) >= 0.8 * max(ahead, behind):  # both sides alike: 0 to 180, or -90 to 90
                front_deg = axis_deg if axis_deg < 45 else axis_deg - 180
            else:
                front_deg = axis_deg if ahead > behind else axis_deg - 180
        return cls(arcs, float(first_deg), front_deg, two_sided)

    @classmethod
    def everywhere(cls, axis_deg: float | None) -> Coverage:
        front_deg = axis_deg if axis_deg is None or axis_deg < 45 else axis_deg - 180
        return cls(np.array([[0, 360.0]]), 0.0 if front_deg is None else front_deg - 90, front_deg)

    def all_round(self, labels_deg: NDArray) -> Coverage:
        """With every direction covered. A circle's bearings then wrap where those of a whole sweep would."""
        first_deg = self.first_deg if self.front_deg is not None else -180.0 if labels_deg.min() < 0 else 0.0
        return replace(self, arcs_deg=np.array([[0, 360.0]]), first_deg=first_deg)

    @property
    def span_deg(self) -> tuple[float, float]:
        """The lowest and highest bearing, for an axis to plot on."""
        if self.front_deg is None:
            return self.first_deg, self.first_deg + 360
        middle = float(wrap(self.front_deg + 90, self.first_deg))
        return middle - 90, middle + 90

    def swept(self, angles_deg: ArrayLike) -> NDArray:
        """Whether the sweep covers each angle."""
        starts, lengths = self.arcs_deg.T
        offsets = wrap(np.asarray(angles_deg)[..., None] - starts, -_MARGIN_DEG)
        return (offsets <= lengths + _MARGIN_DEG).any(-1)

    def folded(self, angles_deg: ArrayLike) -> NDArray:
        """Angles behind a line array, mirrored to its front."""
        angles = np.asarray(angles_deg, float)
        return angles if self.front_deg is None else self.front_deg + abs(wrap(angles - self.front_deg))

    def present(self, angles_deg: ArrayLike) -> NDArray:
        """Angles as the user writes them."""
        return wrap(self.folded(angles_deg), self.first_deg)

    def unrolled(self, angles_deg: ArrayLike) -> NDArray:
        """As `present`, but within `span_deg`, even at the end of a line that the user writes as 0 rather than 360."""
        return wrap(self.folded(angles_deg), sum(self.span_deg) / 2 - 180)
