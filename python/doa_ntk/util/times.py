"""Dates and times as programs save them and people type them. They are Unix times, and UTC if they name no zone."""

import contextlib
import re
import warnings
from datetime import UTC, datetime
from typing import Any

from dateutil import parser

from ..errors import InputError

DAY_S = 86400
_EARLIEST_S, _LATEST_S = 3.2e8, 4.2e9  # from the start of GPS to the next century
_LONGEST = 64  # characters


def unix_time(name: str, text: str, near_s: float | None = None) -> float:
    """Such as ``2026-05-01T14:30:00+02:00``, ``01/05/2026 14:30``, or seconds or milliseconds since 1970.

    ``near_s`` is a time that it should be close to. That settles whether the day or the month comes first, and gives
    the date if there is none.
    """
    text = text.strip()
    if re.fullmatch(r"\d{9,19}([.,]\d*)?|\d\.\d{9,}e\+?\d\d?", text, re.ASCII | re.IGNORECASE):
        times_s = [float(text.replace(",", ".")) / 1000**power for power in range(4)]
    else:
        times_s = [as_unix(each) for each in _readings(text, near_s)]
    times_s = [time_s for time_s in times_s if is_real(time_s)]
    if not times_s or (near_s is None and len(set(times_s)) > 1):
        raise InputError(f"{name} must be a date and time, such as 2026-05-01T14:30:00Z, not {text[:_LONGEST]!r}")
    return min(times_s, key=lambda time_s: abs(time_s - (near_s or 0)))


def _readings(text: str, near_s: float | None) -> list[datetime]:
    if len(text) > _LONGEST or not re.search(r"\d:\d|\d[T ]\d{6}", text, re.IGNORECASE):
        return []
    with contextlib.suppress(ValueError):
        return [datetime.fromisoformat(text)]
    text, found = re.sub(r"(?:GMT|UTC) ?(?=[+-])", "", text), []  # dateutil reads GMT+2 as POSIX does, backwards
    days = [datetime.fromtimestamp((near_s or 0) // DAY_S * DAY_S + way * DAY_S, UTC) for way in (-1, 0, 1)]
    ways: list[dict[str, Any]] = (
        [{"default": day.replace(tzinfo=None)} for day in days] if re.match(r"\d\d?:", text) else []
    )
    for way in ways or [{}, {"dayfirst": not re.match(r"\d{4}\D", text)}, {"yearfirst": True}]:
        with contextlib.suppress(ValueError, ArithmeticError), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # a zone's name that it does not know
            found.append(parser.parse(text, **way))
    return found


def as_unix(moment: datetime) -> float:
    """NaN if its zone is no real one."""
    with contextlib.suppress(ValueError, OverflowError):
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    return float("nan")


def is_real(time_s: float) -> bool:
    """Whether a clock that says this has been set."""
    return _EARLIEST_S < time_s < _LATEST_S


def span_text(first_s: float, last_s: float) -> str:
    first, last = (datetime.fromtimestamp(each, UTC) for each in (first_s, last_s))
    return f"{first:%Y-%m-%d %H:%M:%S} to {f'{last:%Y-%m-%d} ' * (first.date() != last.date())}{last:%H:%M:%S} UTC"
