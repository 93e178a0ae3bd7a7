"""A list of recordings made at known angles, as people save one from a spreadsheet."""

import csv
import re
from typing import NamedTuple

from ..array import check_frequency
from ..calibration import MAX_POINTS
from ..errors import InputError
from ..util.files import PathLike, expanded
from ..util.typed import degrees, hertz, read_text

_HEADINGS = {
    "angle": r"(angles?|azimuth)([ _]*[(\[]?(deg\w*|°|\ufffd)[)\]]?)?",
    "file": r"(file|recording|path)s?[ _]?(name|path)?",
    "frequency": r"(?:freq(?:uency|uencies)?\.?)(?:[ _/]*(?:in )?[(\[]?([kmg]?hz)[)\]]?)?",
}


class Entry(NamedTuple):
    line: int
    angle_deg: float
    file: str
    frequency_hz: float | None = None


class _Columns(NamedTuple):
    angle: int
    file: int
    frequency: int | None
    unit: str  # of the frequencies that have none of their own
    width: int


def read_list(path: PathLike) -> list[Entry]:
    """The rows under the first line that names an ``angle`` and a ``file`` column. Paths are relative to the list.

    There may be a ``frequency`` column too.
    """
    lines = read_text(path, "sweep list").splitlines()
    header = next(
        ((n, mark, found) for n, line in enumerate(lines) for mark in ",;\t|" if (found := _columns(line, mark))), None
    )
    if header is None:
        raise InputError(f"{path} needs a header row that names its two columns: angle, file")
    start, mark, (angle, file, frequency, unit, width) = header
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
            frequency_hz = None if frequency is None else _frequency_hz(cells[frequency], unit)
            entries.append(Entry(start + 1 + reader.line_num, angle_deg, str(name), frequency_hz))
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}, line {start + 1 + reader.line_num}: {error}") from None
    if not 1 <= len(entries) <= MAX_POINTS:
        raise InputError(f"{path} must list 1 to {MAX_POINTS} recordings, not {len(entries)}")
    return entries


def _frequency_hz(cell: str, unit: str) -> float | None:
    if not cell:
        return None
    return check_frequency(hertz("the frequency", cell if cell.lower().endswith("hz") else cell + unit))


def _columns(line: str, mark: str) -> _Columns | None:
    """None if this line is no header."""
    cells = [cell.strip().strip("\"'").strip().lower() for cell in line.split(mark)]
    angles, files, frequencies = (
        [i for i, cell in enumerate(cells) if re.fullmatch(pattern, cell)] for pattern in _HEADINGS.values()
    )
    if not (angles and files):
        return None
    if max(map(len, (angles, files, frequencies))) > 1:
        raise InputError(f"the sweep list's header has two columns for the same thing: {line}")
    frequency = next(iter(frequencies), None)
    unit = "" if frequency is None else re.findall(_HEADINGS["frequency"], cells[frequency])[0]
    return _Columns(angles[0], files[0], frequency, unit, len(cells))
