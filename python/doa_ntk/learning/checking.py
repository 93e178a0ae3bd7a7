"""Judging a realignment on a second known angle.

A transmitter that stood δ from where it was said to be leaves ``a(θ₀ + δ) / a(θ₀)`` in every response. On a line that
moves every bearing alike. On a circle it moves none a quarter of a turn away, so δ itself is fitted too.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..dsp.sources import ANGLE, SNR, STATUS, VARIANCE, find_sources
from ..status import Status
from ..util.angles import wrap
from .band import Band
from .measurements import Measurements, Realignment
from .model import ArrayModel
from .realignment import BY_EYE_DEG, known_source, model_for_capture

APART_DEG = 30.0  # from the first angle, for a check to say anything of it
_PASS_DEG = (2.0, 6.0)  # the least and most of 3 sigma. A wrong realignment widens sigma, which must not excuse it
_OFFSETS_DEG = np.linspace(-45, 45, 9001)


class Verdict(NamedTuple):
    passed: bool
    text: str
    realignment: Realignment | None  # with what the check has shown; the very same one if it has shown nothing


def far_enough(model: ArrayModel, first_deg: float, second_deg: float) -> bool:
    """Whether they are `APART_DEG` apart, or half as far as a narrow sweep allows."""
    assert model.points
    apart = _apart_deg(model, first_deg, np.r_[second_deg, model.points.angles_deg])
    return bool(apart[0] >= min(APART_DEG, apart[1:].max() / 2) - 1e-6)


def second_angle_deg(model: ArrayModel, first_deg: float) -> float:
    """A swept angle to check at: well apart from the first, and where bearings are sharp."""
    assert model.points
    swept_deg = model.points.angles_deg
    apart = np.minimum(_apart_deg(model, first_deg, swept_deg), 1.5 * APART_DEG)
    return float(swept_deg[(apart**2 * model.speed(swept_deg)).argmax()])


def _apart_deg(model: ArrayModel, first_deg: float, others_deg: NDArray) -> NDArray:
    return abs(wrap(model.coverage.folded(others_deg) - model.coverage.folded(first_deg)))


def check_realignment(
    measured: Measurements,
    covariance: ArrayLike,
    angle_deg: float,
    snapshots: float | None,
    frequency_hz: float | None = None,
) -> Verdict:
    """Whether a capture is found at its known angle, with no allowance for a misplaced transmitter."""
    model = model_for_capture(Band(replace(measured, realignment=None)), frequency_hz, "check")
    realignment = measured.realignment
    angle_deg, heard = known_source(model, covariance, angle_deg, snapshots, "check")
    columns, _, codes = find_sources(model.table, heard, model.array.channels - 1, 1)
    found = columns[:, 0, np.nan_to_num(columns[SNR, 0], nan=-1).argmax()]
    status = Status(codes[0] or int(np.fmax(found[STATUS], 0)))
    error_deg = float(wrap(model.coverage.present(found[ANGLE]) - model.coverage.present(angle_deg)))
    allowed_deg = np.clip(3 * np.sqrt(found[VARIANCE] + model.site_variance), *_PASS_DEG)
    passed = bool(not status and abs(error_deg) <= allowed_deg)
    text = f"Check at {angle_deg:g}°: error {error_deg:+.2f}°" + f" ({status.label})" * bool(status) + "."
    if realignment and far_enough(model, realignment.angle_deg, angle_deg):
        misplaced_deg = abs(_misplacement_deg(model, realignment.angle_deg, angle_deg, heard.vectors[0, 0]))
        first, second = model.speed(np.array([realignment.angle_deg, angle_deg]))
        if passed and misplaced_deg * first > allowed_deg * second:
            passed, text = False, f"{text} But the first angle looks {misplaced_deg:.0f}° out."
        sigma_deg = misplaced_deg if passed else max(misplaced_deg, BY_EYE_DEG)
        realignment = Realignment(realignment.angle_deg, sigma_deg, passed)
    elif realignment and not realignment.checked and passed:
        return Verdict(True, f"{text} That is too near {realignment.angle_deg:g}° to confirm it.", realignment)
    verdict = "Passed." if passed else "Failed: realign again, and make sure of both angles."
    return Verdict(passed, f"{text} {verdict}", realignment)


def _misplacement_deg(model: ArrayModel, first_deg: float, second_deg: float, heard: NDArray) -> float:
    """The δ whose phases best explain what was heard at the second angle."""
    first, second = model.response(np.array([first_deg, second_deg]))
    turns = np.exp(1j * np.angle(first * model.response(first_deg + _OFFSETS_DEG).conj()))
    return float(_OFFSETS_DEG[abs((second * turns) @ heard.conj()).argmax()])
