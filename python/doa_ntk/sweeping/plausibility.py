"""Whether a sweep's newest point can be where its label says, judged at once and with no fit.

The receivers' phases are unknown, but they cancel between two points: the drawing says how each element's phase turns
from one angle to the other. Distances are ``1 - |uᴴv|²`` between unit responses. What the drawing leaves unexplained
between neighbours is the sweep's roughness, from echoes, coupling and the placing of the transmitter.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..array import ideal_response
from ..dsp.chance import RAY_FREEDOM, gamma_limit
from ..dsp.compiled import interpreted
from ..learning.measurements import Measurements
from ..util.angles import wrap

_NEIGHBOURS = 12  # that show the roughness
_FEWEST_PAIRS = 3
_ROUGH = 0.1  # until they do: two points, each among echoes 13 dB down
_CHANCE = 2e-3  # that echoes undo a step
_ODDS = math.log(100)  # of having stayed to having moved
_SIGMAS = 3.7  # a point may leave what the roughness does once in 10,000
_ASTRAY = 1 / 4  # and this much of the distance to its neighbour: half the step
_BY_HAND = 0.02  # and a transmitter's placing: about 2°
_MIRRORS = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])  # for angles or channels that run the other way


def doubt_last(points: Measurements, doubted_deg: Sequence[float] = ()) -> str:
    """What seems wrong with the last of these points and what to do, or nothing. They are in the order of taking."""
    angle_deg, earlier_deg = points.angles_deg[-1], points.angles_deg[:-1]
    if not len(earlier_deg):
        return ""
    nearest = np.argsort(abs(wrap(earlier_deg - angle_deg)), kind="stable")[:_NEIGHBOURS]
    # Rows from here on: the neighbours, nearest first, then the point before this one, then this one.
    near = points.select(np.r_[nearest, len(points) - 2, len(points) - 1])
    angles_deg, heard = near.angles_deg, np.linalg.eigh(near.covariances)[1][:, :, -1]
    drawings = _MIRRORS[:, None] * points.array.in_wavelengths(points.frequency_hz[-1])
    ideal = ideal_response(drawings, angles_deg)
    misfits, steps = _distances(heard * ideal.conj()), _distances(ideal / points.array.channels**0.5)

    sound = np.flatnonzero(~np.isin(angles_deg[:-2], doubted_deg))
    sound = sound[np.argsort(wrap(angles_deg[sound] - angle_deg))]
    pairs = sound[:-1], sound[1:]
    mirror = np.argmin([each[pairs].sum() + each[-1, 0] for each in misfits])
    misfit, step = misfits[mirror], steps[mirror]
    gaps_deg, gap_deg = abs(wrap(np.diff(angles_deg[sound]))), float(abs(wrap(angles_deg[0] - angle_deg)))
    roughness = _roughness(misfit[pairs], gaps_deg, gap_deg)

    moved, expected = _distances(heard[-2:])[0, 1], steps[:, -1, -2].min()
    freedom, quantile = points.array.channels - 1, interpreted(gamma_limit)
    closest = np.arange(min(len(nearest), 2))
    if _stayed(moved, expected, misfit[-1, closest].min(), roughness, freedom):
        return (
            f"{angle_deg:g}° looks the same as {angles_deg[-2]:g}°. Was the transmitter moved? "
            f"Put it at {angle_deg:g}° and retake it."
        )
    rougher = quantile(min(freedom, RAY_FREEDOM), _SIGMAS) / quantile(min(freedom, RAY_FREEDOM), 0.0)
    allowed = rougher * roughness + _ASTRAY * step[-1, 0] + _BY_HAND
    if (misfit[-1, closest] > allowed).all():
        return (
            f"{angle_deg:g}° is not what {angles_deg[0]:g}° predicts. Is the transmitter at another angle, someone in "
            "the way or a cable loose? Check, and retake it."
        )
    return ""


def _distances(vectors: NDArray) -> NDArray:
    """Between each two of some unit vectors (..., N, M)."""
    return np.maximum(1 - abs(vectors @ vectors.conj().swapaxes(-1, -2)) ** 2, 0)


def _roughness(misfits: NDArray, gaps_deg: NDArray, gap_deg: float) -> float:
    """The misfit to expect across ``gap_deg``, from those across other gaps. Echoes change more across a wider one."""
    if len(misfits) < _FEWEST_PAIRS:
        return float(misfits.max(initial=_ROUGH))
    usual, wider = float(np.median(misfits)), gap_deg / max(float(np.median(gaps_deg)), 1e-9)
    return max(usual, min(usual * wider**2, _ROUGH))


def _stayed(moved: float, expected: float, misfit: float, roughness: float, freedom: int) -> bool:
    """Whether the response has ``moved`` too little from the last point's, where the drawing ``expected`` more.

    Staying must explain it far better than the label does. Echoes that are just strong enough to undo a step make the
    ratio of the two x with a chance of about ``x ** freedom / 5``. A known roughness also gives the odds.
    """
    if expected < 1e-9:  # the same direction, or its mirror image across a line
        return False
    if moved < min(misfit, expected + moved) * (5 * _CHANCE) ** (1 / min(freedom, RAY_FREEDOM)):
        return True
    return moved < expected and misfit - moved > _ODDS * max(roughness, moved) / freedom
