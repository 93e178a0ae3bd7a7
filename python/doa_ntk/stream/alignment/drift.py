"""How fast the channels' phases move against each other, with an error bar."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Drift(NamedTuple):
    """Of the two channels that part the fastest."""

    deg_min: float
    sigma_deg_min: float
    moved_deg: float  # in the time that was watched


def drift(times_s: NDArray, responses: NDArray, errors_deg: NDArray | float = 0.0) -> Drift | None:
    """A straight line through the phases of ``responses`` (N, M), if they span any time.

    The error is the larger of what each measurement's own ``errors_deg`` and their scatter about the line give.
    """
    if len(times_s) < 2 or not np.ptp(times_s):
        return None
    phases_deg = np.degrees(np.unwrap(np.angle(responses * responses[:, :1].conj()), axis=0))
    phases_deg -= phases_deg.mean(0)
    minutes = (times_s - times_s.mean()) / 60
    weights = minutes / (minutes @ minutes)
    slopes = weights @ phases_deg
    pair = [slopes.argmax(), slopes.argmin()]
    rate = float(np.ptp(slopes))
    left_deg = phases_deg[:, pair] @ [1, -1] - rate * minutes
    known = (np.broadcast_to(errors_deg, phases_deg.shape)[:, pair] ** 2).sum(1)
    variance = max(weights**2 @ known, (weights @ weights) * (left_deg @ left_deg) / max(len(minutes) - 2, 1))
    return Drift(rate, float(variance**0.5), rate * float(np.ptp(minutes)))
