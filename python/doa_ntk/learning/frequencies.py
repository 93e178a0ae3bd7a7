"""Which of a calibration's points make a sweep together."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..array import ideal_response
from ..util.angles import wrap
from .kriging import USUAL_SLOPE
from .measurements import Measurements

TOLERANCE = 0.002  # points whose frequencies differ by a smaller share than this are at one frequency
_FEWEST_ANGLES = 5  # fewer predict nothing by themselves
POOLED = 0.1  # the share by which pooled frequencies may differ: the usual slope then changes a response by a half
_SAME_DEG = 0.5
_DISTINCT = 1e-4  # share by which two sweeps must differ to be told apart: more than a crystal's error


def near(frequencies_hz: NDArray | float, swept_hz: float) -> NDArray:
    return abs(np.asarray(frequencies_hz) / swept_hz - 1) <= TOLERANCE


def sweeps(measured: Measurements) -> dict[float, NDArray]:
    """Each sweep's points, by its frequency, ascending.

    A few angles at one frequency, such as a landmark's, join a nearby sweep that lacks them.
    """
    order, groups = np.argsort(measured.frequency_hz, kind="stable"), list[NDArray]()
    all_few = False  # whether the last group is made of nothing else
    while len(order):
        count = near(measured.frequency_hz[order], measured.frequency_hz[order[0]]).sum()
        count = _until_repeated(measured, order[:count])
        group, order = order[:count], order[count:]
        few = len(np.unique(measured.angles_deg[group])) < _FEWEST_ANGLES
        if groups and (few or all_few) and _complement(measured, groups[-1], group):
            groups[-1], all_few = np.r_[groups[-1], group], all_few and few
        else:
            groups, all_few = [*groups, group], few
    return {float(np.median(measured.frequency_hz[group])): np.sort(group) for group in groups}


def _until_repeated(measured: Measurements, ascending: NDArray) -> int:
    """How many of these points come before a second sweep of the same angles, as from the next tooth of a comb."""
    frequencies_hz, angles_deg = measured.frequency_hz[ascending], measured.angles_deg[ascending]
    for count in np.flatnonzero(np.diff(np.log(frequencies_hz)) > _DISTINCT) + 1:
        if len(np.intersect1d(angles_deg[:count], angles_deg[count:])) >= _FEWEST_ANGLES:
            return int(count)
    return len(ascending)


def _complement(measured: Measurements, lower: NDArray, higher: NDArray) -> bool:
    frequencies_hz, angles_deg = measured.frequency_hz, measured.angles_deg
    if frequencies_hz[higher[-1]] > (1 + POOLED) * frequencies_hz[lower[0]]:
        return False
    fewer, more = sorted((np.unique(angles_deg[lower]), np.unique(angles_deg[higher])), key=len)
    return bool((abs(wrap(fewer[:, None] - more)).min(1) > _SAME_DEG).any())


def swept_frequencies(measured: Measurements) -> list[float]:
    return list(sweeps(measured))


def middle_frequency(measured: Measurements) -> float:
    swept_hz = swept_frequencies(measured)
    return swept_hz[len(swept_hz) // 2]


def at_one_frequency(pooled: Measurements, frequency_hz: float, positions_wl: NDArray | None) -> Measurements:
    """The points as the ideal array would have moved them, with the error that that leaves.

    ``positions_wl`` are at ``frequency_hz``, as the labels see them. If they are unknown, nothing moves.
    """
    offsets, covariances = pooled.frequency_hz / frequency_hz - 1, pooled.covariances
    if positions_wl is not None:
        turns = ideal_response(-offsets[:, None, None] * positions_wl, pooled.angles_deg[:, None])[:, 0]
        covariances = covariances * turns[:, :, None] * turns[:, None].conj()
    error = pooled.alignment_error + float(np.mean((USUAL_SLOPE * offsets) ** 2)) / pooled.array.channels
    frequencies_hz = np.full(len(pooled), frequency_hz)
    return replace(pooled, frequency_hz=frequencies_hz, covariances=covariances, alignment_error=error)
