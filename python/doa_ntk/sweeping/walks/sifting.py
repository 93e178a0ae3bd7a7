"""Which points of a walk to keep, and which of them share their errors."""

from __future__ import annotations

from enum import IntEnum
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter

if TYPE_CHECKING:
    from ...geo.routes import Sights
    from .gauge import Gauged

_VAGUE_DEG = 5.0  # a point that GPS places no better than this adds nothing: 35 m from a phone
_VAGUE_DRIVEN_DEG = 20.0  # a course's error soon averages out
_SHADOW_DB = 10.0
_ROUGH, _WILD = 3.0, 10.0  # times the usual misfit: of a few points running, and of one
_HARMLESS = 0.12  # of a point's power: echoes at -8 dB, or a mast's shadow that the gauge is too smooth to follow
_RUNNING = 7  # points
_STRAY_SIGMAS, _STRAY_DEG = 5.0, 5.0
_STRETCH_DEG, _FEWEST_STRETCHES = 20.0, 12


class Fate(IntEnum):
    USED = 0
    STOPPED = 1
    TOO_NEAR = 2
    BLOCKED = 3
    NO_FIX = 4

    @property
    def label(self) -> str:
        return "off the track" if self == Fate.NO_FIX else self.name.lower().replace("_", " ")


def by_track(sights: Sights, far_field_m: float, driven: bool) -> NDArray:
    """Each point's `Fate`, as far as the track can tell."""
    vague = sights.sigmas_deg > (_VAGUE_DRIVEN_DEG if driven else _VAGUE_DEG)
    inside = abs(sights.places_m) < far_field_m
    causes = [np.isnan(sights.bearings_deg), inside | (vague & (not driven)), ~sights.moving | vague]
    return np.select(causes, [Fate.NO_FIX, Fate.TOO_NEAR, Fate.STOPPED], Fate.USED)


def shadowed(sights: Sights, covariances: NDArray, used: NDArray) -> NDArray:
    """Where the signal is far weaker than its range explains, at the second to fourth power."""
    values = np.linalg.eigvalsh(covariances)
    levels_db = 10 * np.log10(np.maximum(values[:, -1] - values[:, :-1].mean(1), 1e-60))
    ranges_db = 10 * np.log10(np.maximum(abs(sights.places_m), 1))
    laws = [levels_db + power * ranges_db for power in (0, 2, 3, 4)]  # a radio's gain control may hide the range
    left_db = min((each - np.median(each[used]) for each in laws), key=lambda each: np.median(abs(each[used])))
    return left_db < -_SHADOW_DB


def unfit(sights: Sights, gauged: Gauged, used: NDArray) -> NDArray:
    """Where an echo or another transmitter outweighs the direct path, or the track has jumped."""
    usual = max(float(np.median(gauged.misfits[used])), _HARMLESS / _ROUGH)
    rough = (median_filter(gauged.misfits, _RUNNING) > _ROUGH * usual) | (gauged.misfits > min(_WILD * usual, 0.6))
    errors_deg = abs(gauged.bearings_deg - sights.bearings_deg)
    sigmas = errors_deg * np.sqrt(gauged.weights)
    limit = _STRAY_SIGMAS * max(1.5 * np.median(sigmas[used]), 1)
    return rough | ((sigmas > limit) & (errors_deg > _STRAY_DEG))


def stretches(times_s: NDArray, bearings_deg: NDArray, wander_s: float) -> NDArray:
    """Numbers from 1. A stretch outlasts the GPS's error and leaves the same echoes behind, if the walk allows."""
    turned_deg = np.diff(bearings_deg, prepend=bearings_deg[0])
    by_time, by_turn = np.diff(times_s, prepend=times_s[0]) / wander_s, abs(turned_deg) / _STRETCH_DEG
    progress = np.cumsum(np.minimum(np.minimum(by_time, by_turn), 1))
    progress *= max(_FEWEST_STRETCHES / max(progress[-1], 1e-9), 1)
    return np.unique(np.minimum(progress, progress[-1] - 0.5).astype(int), return_inverse=True)[1] + 1
