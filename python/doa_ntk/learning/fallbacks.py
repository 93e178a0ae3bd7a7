"""The plain calibrations that the regression has to beat. Each is a `held_out.Fit`."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ..array import ideal_response
from .layout import Layout
from .regression import Points


class ChannelGains:
    """The ideal array, with one complex gain for each channel."""

    def __init__(self, layout: Layout, points: Points) -> None:
        self._positions_wl = layout.positions_wl
        ratios = points.vectors * ideal_response(layout.positions_wl, points.angles_deg).conj()
        self._products = ratios[:, :, None] * ratios[:, None].conj()

    def mean(self, angles_deg: NDArray) -> NDArray:
        return np.linalg.eigh(self._products.sum(0))[1][:, -1] * ideal_response(self._positions_wl, angles_deg)

    def without_each(self, angles_deg: NDArray) -> Iterator[NDArray]:
        ideal = ideal_response(self._positions_wl, angles_deg)
        return (gains * ideal for gains in np.linalg.eigh(self._products.sum(0) - self._products)[1][:, :, -1])


class PhaseTable:
    """A lookup table of the measured phases. Between its points, their difference from the ideal is interpolated."""

    def __init__(self, layout: Layout, points: Points) -> None:
        self._layout, self._angles_deg = layout, points.angles_deg
        phases = np.exp(1j * np.angle(points.vectors / layout.response(points.angles_deg)))
        self._phases = phases * np.exp(-1j * np.angle(phases.sum(1, keepdims=True)))

    def _response(self, angles_deg: NDArray, ideal: NDArray, used: NDArray) -> NDArray:
        columns = [np.interp(angles_deg, self._angles_deg[used], each, period=360) for each in self._phases[used].T]
        return ideal * np.exp(1j * np.angle(columns)).T / np.linalg.norm(self._layout.gains)

    def mean(self, angles_deg: NDArray) -> NDArray:
        return self._response(angles_deg, self._layout.response(angles_deg), np.ones(len(self._phases), bool))

    def without_each(self, angles_deg: NDArray) -> Iterator[NDArray]:
        ideal = self._layout.response(angles_deg)
        return (self._response(angles_deg, ideal, used) for used in ~np.eye(len(self._phases), dtype=bool))
