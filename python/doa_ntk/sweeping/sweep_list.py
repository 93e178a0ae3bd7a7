"""A list of recordings made at known angles, as people save one from a spreadsheet."""

from typing import NamedTuple

from ..calibration import MAX_POINTS
from ..errors import InputError
from ..util.files import PathLike
from ..util.sheets import FILE, FREQUENCY, IN_DEGREES, Cell, Sheet, beside
from ..util.typed import degrees

_HEADINGS = {"angle": r"(angles?|azimuth)" + IN_DEGREES, "file": FILE, "frequency": FREQUENCY}


class Entry(NamedTuple):
    line: int
    angle_deg: float
    file: str
    frequency_hz: float | None = None


def read_list(path: PathLike) -> list[Entry]:
    """The rows under the first line that names an ``angle`` and a ``file`` column. Paths are relative to the list.

    There may be a ``frequency`` column too.
    """
    entries = Sheet("sweep list", _HEADINGS, [("angle", "file")], _entry).rows(path)
    if not 1 <= len(entries) <= MAX_POINTS:
        raise InputError(f"{path} must list 1 to {MAX_POINTS} recordings, not {len(entries)}")
    return entries


def _entry(path: PathLike, line: int, cells: dict[str, Cell]) -> Entry:
    angle_deg = degrees("the angle", cells["angle"].text)
    if not cells["file"].text:
        raise InputError("it names no file")
    return Entry(line, angle_deg, beside(path, cells["file"].text), cells["frequency"].hertz("the frequency"))
