"""Numbers as people type them, and text files as they save them."""

import re

from ..errors import InputError, number
from .files import PathLike, expanded

_MAX_BYTES = 2**23
_NUMBER = r"([+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?)"
_DEGREES = r"(?:[°º˚\ufffd]|deg(?:rees?)?)?"  # a degree sign that was not saved as UTF-8 reads as U+FFFD
_PREFIXES = {"": 1.0, "k": 1e3, "m": 1e6, "g": 1e9}


def read_text(path: PathLike, what: str, most_bytes: int = _MAX_BYTES) -> str:
    file = expanded(path)
    if not file.is_file():
        raise InputError(f"{what} not found: {path}")
    if file.stat().st_size > most_bytes:
        raise InputError(f"{path} is too large for a {what}: the limit is {most_bytes >> 20} MiB")
    text = file.read_text("utf-8-sig", "replace")
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text: save the {what} as UTF-8")
    return text


def _plain(value: object) -> str:
    return "".join(str(value).lower().replace("−", "-").split())


def degrees(name: str, value: object, limit: float = 720) -> float:
    """Such as ``30``, ``22,5°`` or ``-10 deg``. No angle reaches a thousand, so a comma is a decimal point."""
    match = re.fullmatch(_NUMBER + _DEGREES, _plain(value))
    if not match:
        raise InputError(f"{name} must be a number of degrees, not {value!r}")
    return number(name, match[1].replace(",", "."), -limit, limit)


def coordinate(name: str, value: object, hemispheres: str) -> float:
    """Decimal degrees, with a sign or with a letter of ``hemispheres``, which is ``ns`` or ``ew``."""
    text = _plain(value)
    lettered = "-" not in text and re.fullmatch(f"[{hemispheres}]*{_NUMBER}{_DEGREES}[{hemispheres}]*", text)
    found = degrees(name, lettered[1] if lettered else value, 90 if hemispheres == "ns" else 180)
    return -abs(found) if hemispheres[1] in text[:1] + text[-1:] else found


def position(name: str, value: str) -> tuple[float, float]:
    """Such as ``51.5,-0.12`` or ``51.5° N, 0.12° W``."""
    if len(parts := value.split(";" if ";" in value else ",")) != 2:
        raise InputError(f"{name} must be a latitude and a longitude, such as 51.5,-0.12, not {value!r}")
    return coordinate(f"the latitude of {name}", parts[0], "ns"), coordinate(f"the longitude of {name}", parts[1], "ew")


def hours(name: str, value: str) -> float:
    """Such as ``+2``, ``-3.5`` or ``+05:30``."""
    whole, _, minutes = _plain(value).removeprefix("utc").removesuffix("h").partition(":")
    return number(name, whole, -24, 24) + number(name, minutes or 0, 0, 59) / (-60 if whole.startswith("-") else 60)


def hertz(name: str, value: object) -> float:
    """Such as ``3.5e9`` or ``433,92 MHz``."""
    match = re.fullmatch(_NUMBER + r"(?:([kmg]?)(?:hz|s/s))?", _plain(value))
    if not match:
        raise InputError(f"{name} must be in Hz or have a unit, such as 433.92 MHz, not {value!r}")
    if re.fullmatch(r"\d{1,3},\d{3}", match[1]):
        raise InputError(
            f"{name} is ambiguous: does the comma in {value!r} mark thousands? Use a decimal point, or none"
        )
    return number(name, match[1].replace(",", "."), 0) * _PREFIXES[match[2] or ""]


def decibels(name: str, value: object) -> float:
    """Such as ``40`` or ``28,5 dB``."""
    return number(name, _plain(value).removesuffix("db").replace(",", "."))
