"""The angles that a sweep is to visit."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..array import Array, line_axis_deg
from ..calibration import MAX_POINTS
from ..errors import InputError, whole
from ..util.typed import degrees

_STEP_DEG = 10.0


def plan(angles: str | Sequence[float] | NDArray | None, array: Array) -> list[float]:
    """Angles from ``FIRST:LAST:STEP``, ``A,B,C`` or numbers. By default, every 10° that the array can tell apart."""
    if angles is None or (isinstance(angles, str) and not angles.strip()):
        centred = array.positions_m - array.positions_m.mean(0)
        axis_deg = line_axis_deg(centred / array.distances_m.max())
        angles = f"0:350:{_STEP_DEG}" if axis_deg is None else f"{axis_deg}:{axis_deg + 180}:{_STEP_DEG}"
    if isinstance(angles, str) and angles.count(":") == 2:
        angles = _stepped(angles)
    listed = angles.split(",") if isinstance(angles, str) else angles
    whole("the number of angles", len(listed), 1, MAX_POINTS)
    return list(dict.fromkeys(degrees("each angle (FIRST:LAST:STEP, or A,B,C)", angle) for angle in listed))


def _stepped(text: str) -> NDArray:
    first, last, step = (degrees(f"each part of the angles {text!r}", part) for part in text.split(":"))
    steps, swapped = ((end - first) / by if by else -1.0 for end, by in ((last, step), (step, last)))
    # MATLAB writes FIRST:STEP:LAST. Read our way, that gives very few angles, or stops short of LAST.
    if first != last and swapped >= max(steps + 1, 2) and (steps < 2 or not round(steps, 6).is_integer()):
        raise InputError(
            f"the angles {text!r} read as FIRST:LAST:STEP, which gives only {max(int(steps // 1) + 1, 0)}. "
            f"Did you mean {first:g}:{step:g}:{last:g}? If not, list them as A,B,C"
        )
    if not 0 <= steps < MAX_POINTS:
        raise InputError(f"the angles {text!r} must go from FIRST to LAST in under {MAX_POINTS} steps of STEP")
    return (first + step * np.arange(int(steps + 1e-9) + 1)).round(9)
