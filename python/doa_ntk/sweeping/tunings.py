"""The fewest tunings of the radio that hold a list of frequencies, each in a narrow channel clear of DC."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..devices.transmitter import OFFSET_HZ, SEARCH_HZ, WIDTH_HZ
from ..errors import InputError
from ..learning.frequencies import TOLERANCE
from ..stream.bank import MOST_AT_ONCE, Step
from ..stream.channels import MAX_NARROWING, Selector

_FLAT = 0.4  # of the sample rate, either side of the centre: beyond it, receivers' filters fall away and alias
_WIDEST = 1 / 8  # of the sample rate, by default
_SLACK_HZ = 1e-3


def channel_width_hz(frequencies_hz: Sequence[float], rate_hz: float, width_hz: float = 0.0) -> float:
    """``width_hz`` if the channels then stay apart. By default, half their spacing.

    A centre at one's edge then puts DC outside them all, and the IQ image of an even comb between its teeth.
    """
    gap_hz = float(np.diff(frequencies_hz).min(initial=math.inf))
    usual_hz = min(gap_hz / 2, _WIDEST * rate_hz, TOLERANCE * frequencies_hz[0])
    width_hz = width_hz or max(usual_hz, rate_hz / MAX_NARROWING)
    if width_hz > gap_hz + _SLACK_HZ:
        raise InputError(f"frequencies that are {gap_hz:g} Hz apart cannot each have a channel {width_hz:g} Hz wide")
    return width_hz


def plan_steps(
    frequencies_hz: Sequence[float], rate_hz: float, now_hz: float, width_hz: float = 0.0, tone: bool = False
) -> list[Step]:
    """Steps through ascending frequencies. A ``tone`` is our transmitter's, which is at one of them at a time.

    If the radio's centre, ``now_hz``, suits them all, it stays.
    """
    if tone:
        width_hz, follow_hz, nearest_hz = max(WIDTH_HZ, rate_hz / MAX_NARROWING), SEARCH_HZ, OFFSET_HZ
    else:
        width_hz = channel_width_hz(frequencies_hz, rate_hz, width_hz)
        follow_hz, nearest_hz = 0.0, width_hz / 2
    Selector(nearest_hz, width_hz + 2 * follow_hz).check(rate_hz)
    furthest_hz = max(_FLAT * rate_hz - width_hz / 2 - follow_hz, nearest_hz)

    def held(centres_hz: NDArray, wanted_hz: NDArray) -> NDArray:
        """How many of them each centre holds, from the first on."""
        apart_hz = abs(wanted_hz - centres_hz[:, None])
        return np.cumprod((apart_hz > nearest_hz - _SLACK_HZ) & (apart_hz < furthest_hz + _SLACK_HZ), 1).sum(1)

    steps, left, at_once = [], np.array(frequencies_hz, float), 1 if tone else MOST_AT_ONCE
    stays = held(np.array([now_hz]), left)[0] == len(left)
    while len(left):
        centres_hz = np.array([now_hz]) if stays else np.r_[left - nearest_hz, left + nearest_hz, left[0] + furthest_hz]
        counts = held(centres_hz, left)
        group, left, centres_hz = left[: counts.max()], left[counts.max() :], centres_hz[counts == counts.max()]
        centre_hz = float(centres_hz[abs(centres_hz - (group[0] + group[-1]) / 2).argmin()])
        for part in np.array_split(group, -(-len(group) // at_once)):
            steps.append(Step(centre_hz, tuple(part.tolist()), width_hz, follow_hz))
    return steps


def from_nearer_end(steps: Sequence[Step], now_hz: float) -> list[Step]:
    """So the radio goes to and fro, and each angle begins on the tuning that the last one ended on."""
    backwards = bool(steps) and abs(steps[-1].centre_hz - now_hz) < abs(steps[0].centre_hz - now_hz)
    return list(steps[::-1] if backwards else steps)
