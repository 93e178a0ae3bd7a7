"""What an experiment gives: a table, and perhaps a figure of it that is fit to publish."""

import re
import textwrap
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from .extras import extra
from .files import PathLike, check_distinct, check_writable, replacing
from .table import Table

with extra("baselines", "figures need Matplotlib"):
    from matplotlib import rc_context
    from matplotlib.figure import Figure

BOUND = "Cramér-Rao bound"
VECTOR = ("svg", "pdf")
_SETTINGS: Any = {
    "svg.fonttype": "none",  # text stays text, which can be edited
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "text.parse_math": False,  # a file's name may hold dollar signs
    "text.usetex": False,
    "svg.hashsalt": "doa_ntk",  # with no date either, the same results give the same files
}
_UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_MARKERS, _COLOURS, _MOST_MARKERS = "os^v<>DPX*", 10, 25
_NOTE_COLUMNS = 135


class Result(NamedTuple):
    title: str
    table: Table
    draw: Callable[[Any], None] | None = None  # on Matplotlib axes
    note: str = ""  # under the figure: how it was made

    def save(self, stem: Path, formats: Sequence[str] = VECTOR) -> None:
        with replacing(stem.with_suffix(".csv")) as file:
            file.write(self.table.csv().encode())
        if not self.draw:
            return
        with rc_context(_SETTINGS), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")  # in a name
            figure = Figure(figsize=(7.5, 4.2 + 0.5 * bool(self.note)), layout="constrained")
            self.draw(axes := figure.subplots())
            axes.grid(alpha=0.3)
            for axis in (axes.xaxis, axes.yaxis):
                if axis.get_scale() == "log":
                    _label_plainly(axis)
            figure.suptitle(self.title, fontsize="medium")
            figure.legend(loc="outside right center", frameon=False, fontsize="small")
            if self.note:
                printable = "".join(each if each.isprintable() else "?" for each in self.note)
                figure.supxlabel(textwrap.fill(printable, _NOTE_COLUMNS), x=0.01, ha="left", fontsize="x-small")
            for kind in formats:
                with replacing(stem.with_suffix(f".{kind}")) as file:
                    figure.savefig(file, format=kind, dpi=100, metadata=_UNDATED.get(kind))


def _label_plainly(axis: Any) -> None:
    """0.1 and not a power of ten, with 2 and 5 as well where there are few decades."""
    low, high = axis.get_view_interval()
    between = "23456789" if high < 10 * low else "25" if high < 200 * low else ""
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(lambda value, _: f"{value:g}" * (f"{value:e}"[0] in between))


def curves(title: str, across: str, x: Sequence[float], series: Mapping[str, Sequence[float]], **axes: Any) -> Result:
    """A row for each x and a column for each series. ``axes`` are Matplotlib's settings."""

    def draw(plot: Any) -> None:
        for index, (name, y) in enumerate(series.items()):
            if np.isnan(y).all():
                continue
            if name == BOUND:
                plot.plot(x, y, "k--", label=name, linewidth=1.2, zorder=3)
                continue
            lap, colour = divmod(index, _COLOURS)
            style = f"C{colour}{_MARKERS[(colour + lap) % len(_MARKERS)]}{('-', ':', '-.')[lap % 3]}"
            every = -(-len(x) // _MOST_MARKERS)  # hollow, so that curves that coincide can all be seen
            label = re.sub(r",(?=\S)", ",\n", name)  # a line for each of a method's options
            plot.plot(x, y, style, label=label, linewidth=1.2, markersize=4.5, fillstyle="none", markevery=every)
        plot.set(xlabel=across, **axes)

    return Result(title, Table((across, *series), list(zip(x, *series.values(), strict=True))), draw)


def prepare_folder(folder: Path, names: Iterable[str], overwrite: bool, inputs: Sequence[PathLike] = ()) -> None:
    """Make a folder for results, and refuse before any work is done if these files cannot be written in it."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"cannot write results in {folder}: it is not a folder")
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        check_distinct(folder / name, inputs)
        check_writable(folder / name, overwrite)
