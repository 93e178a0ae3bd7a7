"""A line chart against angle as inline SVG, so that a report needs no scripts and no other files."""

from collections.abc import Mapping
from html import escape
from typing import Any

import numpy as np
from numpy.typing import NDArray

_COLOURS = ("#1769aa", "#d9542b", "#2a9157", "#8a4fc2", "#b8860b", "#17939f", "#c23b80", "#566274")
_LEFT, _RIGHT, _TOP, _BOTTOM, _WIDTH = 48, 680, 10, 230, 800


def chart(series: Mapping[str, tuple[NDArray, NDArray]], title: str) -> str:
    """Each series is angles and values."""
    angles, values = (np.concatenate(parts) for parts in zip(*series.values(), strict=True))
    low, high = min(values.min(initial=0), 0), max(values.max(initial=0), 1e-3)
    step = next(
        step for step in 10 ** np.floor(np.log10((high - low) / 6)) * np.array([1, 2, 5, 10]) if high - low <= 6 * step
    )
    levels = np.arange(np.floor(low / step), np.ceil(high / step) + 0.5) * step
    first, last = 30 * np.floor(angles.min() / 30), 30 * np.ceil(angles.max() / 30 + 1e-9 * (np.ptp(angles) == 0))

    def x(angle: NDArray | float) -> Any:
        return np.interp(angle, [first, last], [_LEFT, _RIGHT]).round(1)

    def y(value: NDArray | float) -> Any:
        return np.interp(value, levels[[0, -1]], [_BOTTOM, _TOP]).round(1)

    parts = [f'<svg viewBox="0 0 {_WIDTH} {_BOTTOM + 24}" role="img" aria-label="{escape(title)}" font-size="13">']
    for level in levels:
        parts.append(f'<path d="M{_LEFT} {y(level)}H{_RIGHT}" stroke="#dde2e9"/>')
        parts.append(f'<text x="{_LEFT - 6}" y="{y(level) + 4}" text-anchor="end">{level + 0:g}</text>')
    for angle in np.arange(first, last + 1, 30):
        parts.append(f'<text x="{x(angle)}" y="{_BOTTOM + 20}" text-anchor="middle">{angle:g}°</text>')
    for index, (name, (across, up)) in enumerate(series.items()):
        colour = _COLOURS[index % len(_COLOURS)]
        path = " ".join(f"{a},{b}" for a, b in zip(x(across), y(up), strict=True))
        parts.append(f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>')
        if index < 14:
            parts.append(f'<text x="{_RIGHT + 12}" y="{_TOP + 12 + 16 * index}" fill="{colour}">{escape(name)}</text>')
    return "".join(parts) + "</svg>"
