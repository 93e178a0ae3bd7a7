"""A rig, described once in a small TOML file."""

from __future__ import annotations

import difflib
import re
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from .array import Array, check_array_model, check_frequency, leaves_wiring_open
from .errors import InputError
from .util.files import PathLike, expanded
from .util.typed import decibels, degrees, hertz, read_text
from .util.uris import split_scheme


def _text(name: str, value: Any) -> str:
    if (
        not isinstance(value, str | int)
        or isinstance(value, bool)
        or not re.fullmatch(r"[^\x00-\x1f\ufffd]+", str(value).strip())
    ):
        raise InputError(f"{name} must be one line of UTF-8 text in quotes, not {value!r}")
    return str(value).strip()


def _array(_: str, value: Any) -> str:
    positions = str(Array(value) if isinstance(value, list) else Array.parse(value))
    return value if leaves_wiring_open(value) else positions


def _yes_or_no(name: str, value: Any) -> bool:
    if (plain := str(value).strip().lower()) not in ("true", "yes", "1", "false", "no", "0"):
        raise InputError(f"{name} must be true or false, not {value!r}")
    return plain in ("true", "yes", "1")


# A key, less its unit: its field, and how to read it.
_KEYS: dict[str, tuple[str, Callable[[str, Any], Any]]] = {
    "name": ("name", _text),
    "array": ("array", _array),
    "matched_cables": ("matched_cables", _yes_or_no),
    "array_model": ("array_model", lambda _, value: check_array_model(value)),
    "radio": ("radio", _text),
    "calibration": ("calibration", _text),
    "frequency": ("frequency_hz", lambda name, value: check_frequency(hertz(name, value))),
    "sample_rate": ("sample_rate_hz", hertz),
    "gain": ("gain_db", decibels),
    "latitude": ("latitude_deg", lambda name, value: degrees(name, value, 90)),
    "longitude": ("longitude_deg", lambda name, value: degrees(name, value, 180)),
    "heading": ("heading_deg", lambda name, value: degrees(name, value, 360)),
    "faces": ("faces_deg", lambda name, value: degrees(name, value, 360)),
}


@dataclass(frozen=True)
class Station:
    """Every field is optional. Paths are relative to the file.

    Attributes:
        heading_deg: the compass bearing, from true north, of the direction that the calibration calls 0°.
        faces_deg: for a line array, roughly the compass bearing of the side that the transmitters are on.
        matched_cables, array_model: as for `doa_ntk.matched_array`.
    """

    name: str = "doa-ntk"
    array: str | None = None
    radio: str | None = None
    calibration: str | None = None
    frequency_hz: float | None = None
    sample_rate_hz: float | None = None
    gain_db: float | None = None
    latitude_deg: float | None = None
    longitude_deg: float | None = None
    heading_deg: float | None = None
    faces_deg: float | None = None
    matched_cables: bool | None = None
    array_model: str | None = None

    @classmethod
    def load(cls, path: PathLike | Station) -> Station:
        """Read a file. Letter case and table headings do not matter. A Station passes through."""
        if isinstance(path, Station):
            return path
        text, fields = read_text(path, "station file"), {}
        try:
            for key, value in _flat(tomllib.loads(text)):
                plain = re.sub(r"_(hz|db|deg)$", "", re.sub(r"[ -]", "_", key.strip().lower()))
                if plain not in _KEYS:
                    near = difflib.get_close_matches(plain, _KEYS, 1, 0.5)
                    raise InputError(
                        f"there is no key {key!r}: " + (f"did you mean {near[0]}?" if near else ", ".join(_KEYS))
                    )
                name, read = _KEYS[plain]
                if name in fields:
                    raise InputError(f"{plain} is given twice")
                fields[name] = read(key, value)
            for name in ("calibration", "radio"):
                if name in fields and (name == "calibration" or split_scheme(fields[name])[0] == "file"):
                    fields[name] = str(expanded(path).parent / expanded(fields[name].removeprefix("file:")))
        except tomllib.TOMLDecodeError as error:
            raise InputError(f'{path}: {error}. Each line is key = 1.5, or key = "text" in straight quotes') from None
        except (ValueError, RecursionError) as error:  # ours, or a number or a list that is too long for TOML
            raise InputError(f"{path}: {error}") from None
        return cls(**fields)


def _flat(table: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        yield from _flat(value) if isinstance(value, dict) else [(key, value)]
