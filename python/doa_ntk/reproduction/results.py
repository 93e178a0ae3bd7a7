"""What an experiment gives: a table, and perhaps a plot of it."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..util.extras import extra
from ..util.files import replacing
from ..util.table import Table

with extra("baselines", "reproduce needs Matplotlib"):
    from matplotlib.figure import Figure

BOUND = "Cramér-Rao bound"


class Result(NamedTuple):
    title: str
    table: Table
    draw: Callable[[Any], None] | None = None  # on Matplotlib axes

    def save(self, stem: Path) -> None:
        with replacing(stem.with_suffix(".csv")) as file:
            file.write(self.table.csv().encode())
        if self.draw:
            figure = Figure(figsize=(7.5, 4.2), layout="constrained")
            self.draw(axes := figure.subplots())
            axes.grid(alpha=0.3)
            figure.suptitle(self.title, fontsize="medium")
            figure.legend(loc="outside right center", frameon=False, fontsize="small")
            with replacing(stem.with_suffix(".png")) as file:
                figure.savefig(file, dpi=100)


def curves(title: str, across: str, x: Sequence[float], series: Mapping[str, Sequence[float]], **axes: Any) -> Result:
    """A row for each x and a column for each series. ``axes`` are Matplotlib's settings."""

    def draw(plot: Any) -> None:
        for index, (name, y) in enumerate(series.items()):
            style = "k--" if name == BOUND else "os^v<>DPX*"[index % 10] + "-"
            plot.plot(x, y, style, label=name, markersize=4 if len(x) < 15 else 0)
        plot.set(xlabel=across, **axes)

    return Result(title, Table((across, *series), list(zip(x, *series.values(), strict=True))), draw)
