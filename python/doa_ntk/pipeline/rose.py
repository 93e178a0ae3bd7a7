"""How a screen lays angles out: as true bearings with north up if the station allows, or else as the sweep has them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError
from ..geo import compass
from ..station import Station
from ..util.angles import unit_vectors, wrap


class Rose:
    """For the array in a ``view`` message. It takes the calibration's angles.

    Attributes:
        north_up: whether it reads in true bearings.
        obstacle: why it does not, though it has a heading.
        span_deg: the ends of an axis of readings.
    """

    def __init__(self, station: Station, orientation: compass.Orientation, view: dict[str, Any]) -> None:
        self._station, self._orientation, self._view = station, orientation, view
        self.is_line, self.north_up, self.obstacle = (
            view["is_line"],
            compass.heading(station, orientation) is not None,
            "",
        )
        if self.north_up:
            try:
                compass.check_orientation(station, orientation)
            except InputError as error:
                self.north_up, self.obstacle = False, str(error)
        self._middle_deg, half_deg = (view["low_deg"] + view["high_deg"]) / 2, 90 if self.is_line else 180
        middle_deg = self._middle_deg
        if self.north_up:
            middle_deg = float(self.reading(middle_deg)) if self.is_line else 180.0
        self.span_deg = middle_deg - half_deg, middle_deg + half_deg

    def _in_front(self, angles_deg: ArrayLike) -> NDArray:
        low_deg = self._view["low_deg"]
        return low_deg + abs(wrap(np.asarray(angles_deg) - low_deg)) if self.is_line else wrap(angles_deg, low_deg)

    def reading(self, angles_deg: ArrayLike) -> NDArray:
        """The number to show. A line array's is on the side that it watches."""
        if self.north_up:
            return compass.true_bearings(self._station, self._orientation, angles_deg)
        return self._in_front(angles_deg)

    def angle(self, reading_deg: float) -> float:
        """The inverse of `reading`."""
        if not self.north_up:
            return reading_deg
        return float(self._in_front(compass.from_compass(self._station, self._orientation, reading_deg)))

    def on_axis(self, angles_deg: ArrayLike) -> NDArray:
        """The reading, within `span_deg`."""
        return wrap(self.reading(angles_deg), sum(self.span_deg) / 2 - 180)

    def mirror(self, angle_deg: float) -> float:
        """The reading on a line array's other side."""
        mirrored_deg = 2 * self.span_deg[0] - self.on_axis(angle_deg)
        return float(wrap(mirrored_deg, 0 if self.north_up else self.span_deg[0]))

    def on_dial(self, angles_deg: ArrayLike, folded: bool = True) -> NDArray:
        """Degrees counter-clockwise from the screen's right. Unless ``folded``, each stays on its own side."""
        if not self.north_up:
            return np.asarray(angles_deg, float)
        raw_deg = compass.as_compass(self._station, self._orientation, angles_deg)
        return wrap(90 + compass.clockwise(self.reading(angles_deg) if folded else raw_deg), 0)

    @property
    def positions(self) -> NDArray:
        """The elements (M, 2), as the dial has them."""
        return np.reshape(self._view["positions_wl"], (-1, 2)) @ unit_vectors(self.on_dial([0, 90], folded=False))

    @property
    def swept_deg(self) -> NDArray:
        """The start and length of each arc that the sweep covers, on the dial."""
        starts, lengths = np.reshape(self._view["swept_deg"], (-1, 2)).T
        return np.c_[self.on_dial(starts + lengths / 2) - lengths / 2, lengths]
