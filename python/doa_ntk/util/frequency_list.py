"""Lists and ranges of frequencies as people type them, and as messages name them."""

import re
from collections.abc import Iterable, Sequence

from ..errors import InputError, number
from .typed import hertz

MAX_FREQUENCIES = 100
_LOWEST_HZ, _HIGHEST_HZ = 1e5, 1e12  # a bare number under the first has lost its unit
_MOST_NAMED = 4
# A comma after a short whole number is a decimal point, as it is in a single frequency.
_ITEM = re.compile(r"(?:(?<![\d.e+])\d{1,6},(?=\d)|[^,;])+", re.IGNORECASE)


def frequencies(listed: str | float | Iterable[float]) -> tuple[float, ...]:
    """Ascending, from numbers or from text such as ``144.8MHz,145.5MHz`` or ``430MHz:438MHz:2MHz``."""
    items = _ITEM.findall(listed) if isinstance(listed, str) else listed if isinstance(listed, Iterable) else [listed]
    found = set[float]()
    for item in filter(None, (str(each).strip() for each in items)):
        found |= {round(hz, 3) for hz in (_stepped(item) if ":" in item else [_one(item)])}
        if len(found) > MAX_FREQUENCIES:
            raise InputError(f"a sweep takes at most {MAX_FREQUENCIES} frequencies")
    if not found:
        raise InputError(f"there is no frequency in {listed!r}")
    return tuple(sorted(found))


def _one(text: str) -> float:
    frequency_hz = hertz("a frequency", text)
    if frequency_hz < _LOWEST_HZ and not text.lower().endswith("hz"):
        raise InputError(
            f"{text} is read as {frequency_hz:g} Hz: give each frequency its unit, as in 144.8MHz,145.5MHz"
        )
    return number("a frequency in Hz", frequency_hz, 0, _HIGHEST_HZ)


def _stepped(text: str) -> list[float]:
    if len(parts := [part.strip() for part in text.split(":")]) != 3:
        raise InputError(f"a range of frequencies is FIRST:LAST:STEP, such as 430MHz:438MHz:2MHz, not {text!r}")
    first, last, step = _one(parts[0]), _one(parts[1]), hertz("a step in frequency", parts[2])
    if not (first <= last and step):
        raise InputError(f"the frequencies {text!r} must rise from FIRST to LAST, written as FIRST:LAST:STEP")
    if not (steps := (last - first) / step + 1e-9) < MAX_FREQUENCIES:
        raise InputError(f"a sweep takes at most {MAX_FREQUENCIES} frequencies, and {text!r} has steps of {step:g} Hz")
    return [first + step * index for index in range(int(steps) + 1)]


def middle(frequencies_hz: Sequence[float]) -> float:
    """Where a sweep starts its radio, as ``live`` later will. So a simulated array is built alike for both."""
    return frequencies_hz[len(frequencies_hz) // 2]


def named(frequencies_hz: Iterable[float]) -> str:
    """Such as ``430, 432 MHz``."""
    listed = [f"{frequency_hz / 1e6:.9g}" for frequency_hz in sorted(frequencies_hz)]
    if len(listed) > _MOST_NAMED:
        return f"{len(listed)} frequencies from {listed[0]} to {listed[-1]} MHz"
    return f"{', '.join(listed)} MHz"
