"""Tracks as CSV, under the headings that loggers and spreadsheets give."""

import csv
import math
import re
from collections.abc import Iterator

from ...errors import InputError
from ...util.times import unix_time
from ...util.typed import coordinate
from .fixes import METRES_PER_HDOP, Fix, optional

_MOST_TITLE_LINES, _LONGEST_HEADER = 200, 10_000
# For each column, its headings from the best to the worst, as letters alone and without any unit in brackets.
_HEADINGS = {
    "latitude": [r"(gps|location|position)?lat(itude)?(deg(rees)?|ns)?"],
    "longitude": [r"(gps|location|position)?(lon|lng|long|longitude)(deg(rees)?|ew)?"],
    "time": [
        r"(utc|gps|unix|epoch|location)(date)?time\w*|(date)?time(stamp)?(utc|gmt)|utc|epoch",
        r"(iso)?(date(and)?)?time(stamp)?(iso|ms|millis|s)?",
        r"(local|logging)(date)?time|(date)?timelocal|date",
    ],
    "date": [r"(utc|gps)date|date(utc|gmt)", r"(local)?date"],
    "accuracy": [r"(location)?(horizontal|h)?acc(uracy)?(m|meters|metres)?|eph"],
    "hdop": ["hdop"],
    "course": [r"(location)?(course|bearing|cog)(deg(rees)?)?", r"heading(deg(rees)?)?"],
    "north": ["ns"],
    "east": ["ew"],
}


def table_fixes(text: str, near_s: float) -> Iterator[Fix]:
    """The rows under the first line that names a latitude and a longitude. A row with no position is no fix."""
    lines = text.splitlines()
    marks = ((n, mark) for n in range(min(len(lines), _MOST_TITLE_LINES)) for mark in ",;\t| ")
    start, mark = next(((n, mark) for n, mark in marks if _columns(lines[n], mark)), (0, ""))
    if not mark:
        raise InputError("it is not GPX or NMEA, nor CSV with a header that names time, latitude and longitude")
    columns, width = _columns(lines[start], mark), len(_cells(lines[start], mark))
    if "time" not in columns:
        raise InputError("its header names no time column")
    for number, line in enumerate(lines[start + 1 :], start + 2):
        try:
            cells = _cells(line, mark)
            row = {name: cells[at] if at < len(cells) else "" for name, at in columns.items()}
            cut_short = number == len(lines) and len(cells) < width
            placed = all(re.search(r"\d", row[name]) for name in ("latitude", "longitude"))
            if placed and not (cut_short or line.lstrip().startswith("#") or line == lines[start]):
                if any(cells[width:]):
                    raise InputError("it has more cells than the header; put a number with a decimal comma in quotes")
                yield _fix(row, near_s)
        except (InputError, csv.Error) as error:
            raise InputError(f"line {number}: {error}") from None


def _cells(line: str, mark: str) -> list[str]:
    cells = next(csv.reader([line.strip(" ")], delimiter=mark, skipinitialspace=True), [])
    return [cell.strip().strip("'") for cell in cells]


def _columns(line: str, mark: str) -> dict[str, int]:
    """Where a header has each column; nothing if this line is no header."""
    if len(line) > _LONGEST_HEADER or "lat" not in line.lower():
        return {}
    names = [re.sub(r"\(.*?\)|\[.*?\]|[^a-z]", "", cell.lower()) for cell in _cells(line, mark)]
    found = {}
    for column, patterns in _HEADINGS.items():
        if fitting := [at for each in patterns for at, name in enumerate(names) if re.fullmatch(each, name)]:
            found[column] = fitting[0]
    if found.get("date") == found.get("time"):
        found.pop("date", None)
    return found if {"latitude", "longitude"} <= found.keys() else {}


def _fix(row: dict[str, str], near_s: float) -> Fix:
    clock = row["time"].zfill(6) if row["time"].isdigit() else row["time"]
    undated = re.match(r"\d\d?:|\d{6}(\.|$)", clock) and row.get("date")
    time_s = unix_time("the time", f"{row['date']} {clock}" if undated else row["time"], near_s)
    sigma_m = optional(row.get("accuracy"))
    return Fix(
        time_s,
        coordinate("the latitude", row["latitude"] + row.get("north", ""), "ns"),
        coordinate("the longitude", row["longitude"] + row.get("east", ""), "ew"),
        METRES_PER_HDOP * optional(row.get("hdop")) if math.isnan(sigma_m) else sigma_m,
        optional(row.get("course")),
    )
