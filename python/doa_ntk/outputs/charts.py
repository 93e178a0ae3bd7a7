"""A chart as inline SVG, so that a report needs no scripts and no other files."""

import re
from collections.abc import Mapping

import numpy as np
import pygal
from numpy.typing import NDArray
from pygal.style import Style

_COLOURS = ("#1769aa", "#d9542b", "#2a9157", "#8a4fc2", "#b8860b", "#17939f", "#c23b80", "#566274")
_FONT = {f"{part}_font_size": 13 for part in ("label", "major_label", "legend")}
_MOST_POINTS = 1400  # two for each column of the chart
_MOST_NAMED = 8
_STEPS = np.array([1, 2, 5, 10])


def chart(series: Mapping[str, tuple[NDArray, NDArray]], unit: str = "°") -> str:
    """Each series is ascending angles, or values in another ``unit``, and what to draw at each."""
    places = np.concatenate([across for across, _ in series.values()])
    rough = max(np.ptp(places), 1e-3) / 10
    step = 30.0 if unit == "°" else min(each for each in 10 ** np.floor(np.log10(rough)) * _STEPS if each >= rough)
    first, last = (
        step * np.floor(places.min() / step),
        step * np.ceil(places.max() / step + 1e-9 * (np.ptp(places) == 0)),
    )
    ticks = np.arange(first, last + step / 2, step).tolist()
    drawn = pygal.XY(
        width=800,
        height=270,
        style=Style(background="transparent", colors=_COLOURS, font_family="system-ui, sans-serif", **_FONT),
        stroke_style={"width": 2},
        show_dots=False,
        show_legend=1 < len(series) <= _MOST_NAMED,
        legend_at_bottom=True,
        legend_at_bottom_columns=len(series),
        include_x_axis=True,
        max_scale=8,
        xrange=(first, last),
        x_labels=[{"value": tick, "label": f"{tick:g}{unit}"} for tick in ticks],
        js=[],
        disable_xml_declaration=True,
    )
    for name, (across, up) in series.items():
        shown = _extremes(up)
        drawn.add(name, list(zip(across[shown].tolist(), up[shown].round(4).tolist(), strict=True)))
    # It is meant for pages with tooltips, and so writes its settings in a script and its home page in a comment.
    return re.sub(r"<script.*?</script>|<!--.*?-->", "", drawn.render(is_unicode=True), flags=re.DOTALL)


def _extremes(values: NDArray) -> NDArray:
    """Which values to draw: all of a few, or else the lowest and highest in each column."""
    if len(values) <= _MOST_POINTS:
        return np.arange(len(values))
    columns = np.array_split(np.arange(len(values)), _MOST_POINTS // 2)
    return np.unique([column[[values[column].argmin(), values[column].argmax()]] for column in columns])
