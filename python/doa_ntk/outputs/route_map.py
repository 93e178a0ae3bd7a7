"""The route of a walk or a drive, north up and to scale, as inline SVG."""

from collections.abc import Sequence
from pathlib import Path

import jinja2
import numpy as np
from numpy.typing import NDArray

from ..sweeping.walks.sifting import Fate

_SIZE, _MARGIN = 520, 30  # pixels
_COLOURS = {Fate.USED: "#1769aa", Fate.STOPPED: "#566274", Fate.TOO_NEAR: "#8a4fc2", Fate.BLOCKED: "#d13b3b"}
_FARTHEST = 5.0  # the fixed end is in view if it is within so many times the route's size
_TEMPLATE = Path(__file__).with_name("route_map.svg.j2")


def route_map(route: NDArray, sectors_deg: Sequence[tuple[float, float]]) -> str:
    """``route`` is a calibration's. ``sectors_deg`` are true bearings from the fixed end, to be shaded."""
    places = route[:, 0] - 1j * route[:, 1]  # as a screen has them
    shown = np.r_[places, 0] if abs(places).min() < _FARTHEST * _extent(places) else places
    middle = (shown.real.min() + shown.real.max() + 1j * (shown.imag.min() + shown.imag.max())) / 2
    scale = (_SIZE - 2 * _MARGIN) / _extent(shown)

    def pixels(metres: NDArray) -> list[str]:
        return [f"{each.real:.1f},{each.imag:.1f}" for each in (metres - middle) * scale + _SIZE / 2 * (1 + 1j)]

    def wedge(first_deg: float, last_deg: float) -> str:
        bearings = np.radians(first_deg + np.linspace(0, (last_deg - first_deg) % 360 or 360, 40))
        return " ".join(pixels(np.r_[0, -1j * (abs(middle) + _SIZE / scale) * np.exp(1j * bearings)]))

    dots = [(fate.label, colour, pixels(places[route[:, 2] == fate])) for fate, colour in _COLOURS.items()]
    bar_m = 10 ** np.floor(np.log10(_SIZE / 3 / scale))
    return jinja2.Template(_TEMPLATE.read_text("utf-8"), autoescape=True, trim_blocks=True).render(
        size=_SIZE,
        dots=[each for each in dots if each[2]],
        wedges=[wedge(*each) for each in sectors_deg],
        fixed=pixels(np.zeros(1))[0],
        bar=(f"{bar_m:g} m", round(bar_m * scale)),
    )


def _extent(places: NDArray) -> float:
    return float(max(np.ptp(places.real), np.ptp(places.imag), 1))
