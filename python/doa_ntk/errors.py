"""The one error that users are meant to read, and the checks on plain numbers that raise it."""

import math
from numbers import Real
from typing import Any


class InputError(ValueError):
    """Something that the user gave us cannot be used. The message names the cause."""


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """Return ``value``, a number or its text, as a finite float from ``low`` to ``high``."""
    try:
        result = float(value)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be a number, not {value!r}") from None
    if not (math.isfinite(result) and low <= result <= high):
        limits = (
            f"from {low:g} to {high:g}" if high < math.inf else f"at least {low:g}" if low > -math.inf else "finite"
        )
        raise InputError(f"{name} must be {limits}, not {format(result, 'g') if isinstance(value, Real) else value}")
    return result


def whole(name: str, value: Any, low: float, high: float = math.inf) -> int:
    """Return ``value`` as an integer from ``low`` to ``high``."""
    result = number(name, value, low, high)
    if not result.is_integer():
        raise InputError(f"{name} must be a whole number, not {value}")
    return int(result)
