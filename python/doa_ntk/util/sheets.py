"""Small tables as people type them, or save them from a spreadsheet."""

import csv
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar
from unicodedata import normalize

from ..errors import InputError, number
from .files import PathLike, expanded
from .typed import hertz, read_text

Row = TypeVar("Row")
#: For headings: two units, and two common columns.
IN_DEGREES, IN_HERTZ = r"([ _]*[(\[]?(deg\w*|°|\ufffd)[)\]]?)?", r"([ _/]*(in )?[(\[]?[kmg]?hz[)\]]?)?"
FILE, FREQUENCY = (
    r"(file|recording|path)s?[ _]?(name|path)?",
    r"((cent(re|er)|tx|rf)[ _]?)?freq(uency|uencies)?\.?" + IN_HERTZ,
)


class Cell(NamedTuple):
    text: str = ""
    heading: str = ""  # in lower case

    def hertz(self, name: str) -> float | None:
        """A radio frequency or a width, if the cell is not empty. A bare number is in the unit of its heading."""
        if not self.text:
            return None
        unit = "" if self.text.lower().endswith("hz") else re.findall(r"[kmg]?hz|$", self.heading)[0]
        if (value := hertz(name, self.text + unit)) < 1e3:
            raise InputError(f"{name} of {value:g} Hz is too low: give its unit, in the cell or in the heading")
        return round(number(name, value, 1e3, 1e12), 3)


class Sheet(Generic[Row]):
    """A kind of table.

    Args:
        headings: a pattern for each column's heading, by its name. Other columns are passed over.
        needed: a header has all the names in one of these.
        read: makes a row from its line number and its cells, by name. A column that is not there has empty cells.
    """

    def __init__(
        self,
        what: str,
        headings: Mapping[str, str],
        needed: Sequence[Sequence[str]],
        read: Callable[[PathLike, int, dict[str, Cell]], Row],
    ) -> None:
        self._what, self._headings, self._needed, self._read = what, headings, needed, read

    def rows(self, path: PathLike) -> list[Row]:
        """Those under the first line that is a header."""
        lines = read_text(path, self._what).splitlines()
        headers = ((n, mark) for n, line in enumerate(lines) for mark in ",;\t|" if self._columns(line, mark))
        if (header := next(headers, None)) is None:
            names = "; or ".join(map(", ".join, self._needed))
            raise InputError(f"{path} needs a header row that names its columns: {names}")
        start, mark = header
        columns, headings = self._columns(lines[start], mark), _plain_cells(lines[start], mark)
        rows, reader = [], csv.reader(lines[start + 1 :], delimiter=mark, skipinitialspace=True)
        try:
            for row in reader:
                cells = [cell.strip() for cell in row] + [""] * len(headings)
                if not any(cells) or cells[0].startswith("# ") or self._columns(mark.join(cells), mark):
                    continue
                if any(cells[len(headings) :]):
                    raise InputError("it has more cells than the header; put a number with a decimal comma in quotes")
                named = {name: Cell(cells[at], headings[at]) for name, at in columns.items()}
                rows.append(
                    self._read(path, start + 1 + reader.line_num, dict.fromkeys(self._headings, Cell()) | named)
                )
        except (InputError, csv.Error) as error:
            raise InputError(f"{path}, line {start + 1 + reader.line_num}: {error}") from None
        return rows

    def _columns(self, line: str, mark: str) -> dict[str, int]:
        """Where a header has each of its columns; nothing if this line is no header."""
        cells = _plain_cells(line, mark)
        found = [
            (name, at)
            for name, pattern in self._headings.items()
            for at, cell in enumerate(cells)
            if re.fullmatch(pattern, cell)
        ]
        if not any(set(names) <= dict(found).keys() for names in self._needed):
            return {}
        if len(dict(found)) < len(found):
            raise InputError(f"the {self._what}'s header has two columns for the same thing: {line}")
        return dict(found)


def _plain_cells(line: str, mark: str) -> list[str]:
    return [cell.strip().strip("\"'").strip().lower() for cell in normalize("NFKC", line).split(mark)]


def beside(path: PathLike, name: str) -> str:
    """A file that a table names, relative to that table."""
    return str(expanded(path).parent / expanded(name.replace("\\", "/")))
