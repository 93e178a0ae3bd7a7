"""A calibration that holds sweeps at several frequencies."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..array import ideal_response
from .measurements import Measurements

if TYPE_CHECKING:
    from .model import ArrayModel

TOLERANCE = 0.002  # share of a swept frequency within which its sweep holds
_WIDEST_GAP = 0.1  # between two swept frequencies, as a share, that is interpolated across
_FEWEST_SHARED = 2  # angles, for there to be a sweep between two others
_SNR, _SNAPSHOTS = 1e3, 1e5  # of the interpolated points, whose real error is carried beside them


def near(frequencies_hz: NDArray | float, swept_hz: float) -> NDArray:
    return abs(np.asarray(frequencies_hz) / swept_hz - 1) <= TOLERANCE


def swept_frequencies(measured: Measurements) -> list[float]:
    """Ascending. Points that are within the tolerance of each other are one sweep."""
    left, found = np.sort(measured.frequency_hz), []
    while len(left):
        together = near(left, left[0])
        found.append(float(np.median(left[together])))
        left = left[~together]
    return found


def middle_frequency(measured: Measurements) -> float:
    swept_hz = swept_frequencies(measured)
    return swept_hz[len(swept_hz) // 2]


def neighbours(swept_hz: list[float], frequency_hz: float) -> list[float]:
    """The two swept frequencies to interpolate between, or else the nearest one."""
    above = int(np.searchsorted(swept_hz, frequency_hz))
    pair = swept_hz[max(above - 1, 0) : above + 1]
    if len(pair) == 2 and pair[1] / pair[0] - 1 <= _WIDEST_GAP and not near(np.array(pair), frequency_hz).any():
        return pair
    return [min(pair, key=lambda swept: abs(swept - frequency_hz))]


def interpolated(low: ArrayModel, high: ArrayModel, frequency_hz: float) -> Measurements | None:
    """The sweep that would have been measured between two others, at the angles that both cover, if there are any.

    Each channel's phase is taken to turn by under half a cycle between them.
    """
    assert low.points
    angles_deg = low.points.angles_deg[high.coverage.swept(low.points.angles_deg)]
    if len(angles_deg) < _FEWEST_SHARED:
        return None
    share = (frequency_hz - low.frequency_hz) / (high.frequency_hz - low.frequency_hz)

    def ideal(at_hz: float) -> NDArray:
        return ideal_response(low.layout.positions_wl * at_hz / low.frequency_hz, angles_deg)

    first, second = (model.response(angles_deg) / ideal(model.frequency_hz) for model in (low, high))
    change = second * first.conj()
    turns = np.angle(np.linalg.eigh(change.T @ change.conj())[1][:, -1])  # of each channel: its cable, above all
    turns = np.angle(np.exp(1j * turns) * np.exp(1j * turns).sum().conj())
    second = second * np.exp(-1j * turns)
    second *= np.exp(-1j * np.angle((second * first.conj()).sum(1, keepdims=True)))
    vectors = ((1 - share) * first + share * second) * np.exp(1j * share * turns) * ideal(frequency_hz)
    scales = low.receivers.whitening ** (share - 1) * high.receivers.whitening**-share
    covariances = _SNR * vectors[:, :, None] * vectors[:, None].conj() + np.eye(len(scales))
    # The response bends with frequency by an unknown amount, taken as a tenth of how far it moves.
    error = (
        (0.4 * share * (1 - share)) ** 2 * np.mean(abs(second - first) ** 2)
        + low.table.usual_error
        + high.table.usual_error
    )
    floor = (low.receivers.floor * high.receivers.floor) ** 0.5 or 1.0
    covariances *= floor * np.outer(scales, scales)
    points: Any = {
        "frequency_hz": np.full(len(angles_deg), frequency_hz),
        "snapshots": np.full(len(angles_deg), _SNAPSHOTS),
    }
    return replace(low.points, **points, angles_deg=angles_deg, covariances=covariances, alignment_error=float(error))
