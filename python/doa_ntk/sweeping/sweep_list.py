"""A list of recordings made at known angles, as people save one from a spreadsheet."""

import csv
import re
from typing import NamedTuple

from ..calibration import MAX_POINTS
from ..errors import InputError
from ..util.files import PathLike, expanded
from ..util.typed import degrees, read_text

_HEADINGS = {
    "angle": r"(angles?|azimuth)([ _]*[(\[]?(deg\w*|°|\ufffd)[)\]]?)?",
    "file": r"(file|recording|path)s?[ _]?(name|path)?",
}


class Entry(NamedTuple):
    line: int
    angle_deg: float
    file: str


def read_list(path: PathLike) -> list[Entry]:
    """The rows under the first line that names an ``angle`` and a ``file`` column. Paths are relative to the list."""
    lines = read_text(path, "sweep list").splitlines()
    header = next(
        ((n, mark, found) for n, line in enumerate(lines) for mark in ",;\t|" if (found := _columns(line, mark))), None
    )
    if header is None:
        raise InputError(f"{path} needs a header row that names its two columns: angle, file")
    start, mark, (angle, file, width) = header
    entries, reader = [], csv.reader(lines[start + 1 :], delimiter=mark, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row] + [""] * width
            if not any(cells) or cells[0].startswith("# ") or _columns(mark.join(cells), mark):
                continue
            if any(cells[width:]):
                raise InputError("it has more cells than the header; put a number with a decimal comma in quotes")
            angle_deg = degrees("the angle", cells[angle])
            if not cells[file]:
                raise InputError("it names no file")
            name = expanded(path).parent / expanded(cells[file].replace("\\", "/"))
            entries.append(Entry(start + 1 + reader.line_num, angle_deg, str(name)))
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}, line {start + 1 + reader.line_num}: {error}") from None
    if not 1 <= len(entries) <= MAX_POINTS:
        raise InputError(f"{path} must list 1 to {MAX_POINTS} recordings, not {len(entries)}")
    return entries


def _columns(line: str, mark: str) -> tuple[int, int, int] | None:
    """Where a header has its angle and its file, and how many cells; None if this line is no header."""
    cells = [cell.strip().strip("\"'").strip().lower() for cell in line.split(mark)]
    angles, files = (
        [i for i, cell in enumerate(cells) if re.fullmatch(pattern, cell)] for pattern in _HEADINGS.values()
    )
    if len(angles) * len(files) > 1:
        raise InputError(f"the sweep list's header has two columns for the same thing: {line}")
    return (angles[0], files[0], len(cells)) if angles and files else None
