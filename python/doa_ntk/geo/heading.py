"""Which way an array points and which way it is wired, from transmitters at known true bearings."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import orthogonal_procrustes
from scipy.optimize import minimize_scalar

from ..array import ideal_response, line_axis_deg
from ..calibration import CLOCKWISE, COUNTER_CLOCKWISE, Calibration
from ..learning.layout import learn_layout
from ..station import Station
from ..util.angles import wrap
from .compass import Orientation, from_compass

_MAX_POINTS = 300
_STEP_RADIANS = 0.15  # of any element's phase, between the headings that are tried
_MOSTLY = 2 / 3  # of the points
_TIE = 1e-6  # between misfits


def oriented(
    calibration: Calibration, heading_deg: float | None = None, turning: str = "", matched: bool = False
) -> Calibration:
    """A calibration whose labels are true bearings, labelled instead as its array is drawn.

    The result has a ``turning`` and a ``heading_deg``, which give the same true bearings back whether or not they
    suit the drawing. Each is found unless it is given. ``matched`` says that the channels have equal phases.
    """
    if heading_deg is None or not turning:
        found = find_heading(calibration, turning, matched)
        heading_deg, turning = found.heading_deg if heading_deg is None else heading_deg, found.turning
    angles_deg = from_compass(Station(heading_deg=heading_deg), Orientation(turning), calibration.angles_deg)
    return calibration.replace(angles_deg=wrap(angles_deg, 0), turning=turning, heading_deg=heading_deg)


def find_heading(calibration: Calibration, turning: str = "", matched: bool = False) -> Orientation:
    """How the drawn array must lie to fit points whose labels are true bearings.

    A line fits as well either way over, so its angles turn the way that puts most of the points in front of it.
    """
    points = calibration.measurements.select(slice(None, None, -(-len(calibration) // _MAX_POINTS)))
    vectors = np.linalg.eigh(points.covariances)[1][:, :, -1]
    vectors = vectors / np.sqrt(np.mean(abs(vectors) ** 2, 0) + 1e-30)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    frequency_hz = float(np.median(points.frequency_hz))
    drawn_wl = points.array.in_wavelengths(frequency_hz)
    wired_wl = drawn_wl if matched else _as_wired(drawn_wl, points.angles_deg, vectors)
    positions_wl = wired_wl * (points.frequency_hz / frequency_hz)[:, None, None]

    def angles(heading_deg: float, way: str) -> NDArray:
        return from_compass(Station(heading_deg=heading_deg), Orientation(way), points.angles_deg)

    def misfit(heading_deg: float, way: str) -> float:
        ratios = vectors * ideal_response(positions_wl, angles(heading_deg, way)[:, None])[:, 0].conj()
        agreement = ratios.T @ ratios.conj() / len(ratios)
        return 1 - (agreement.sum().real / len(agreement) if matched else np.linalg.eigvalsh(agreement)[-1])

    step_deg = min(np.degrees(_STEP_RADIANS / (2 * np.pi * np.linalg.norm(wired_wl, axis=1).max())), 5.0)
    axis_deg = line_axis_deg(drawn_wl)
    fits: list[tuple[float, Orientation]] = []
    for way in [turning] if turning else [COUNTER_CLOCKWISE, CLOCKWISE]:
        near_deg = min(np.arange(0, 360, step_deg), key=lambda each: misfit(each, way))
        best = minimize_scalar(misfit, bounds=(near_deg - step_deg, near_deg + step_deg), args=(way,))
        score = best.fun
        if axis_deg is not None:
            score = np.mean(np.sin(np.radians(angles(best.x, way) - axis_deg)) < 0) > _MOSTLY
        fits.append((score + _TIE * len(fits), Orientation(way, heading_deg=float(wrap(best.x, 0)))))
    return min(fits, key=lambda fit: fit[0])[1]


def _as_wired(drawn_wl: NDArray, bearings_deg: NDArray, vectors: NDArray) -> NDArray:
    """The drawn positions, with any cables that the points show to be swapped."""
    if len(vectors) <= 2 * len(drawn_wl):  # so few would fit some swap by chance
        return drawn_wl
    order = np.argsort(wrap(bearings_deg, 0))
    layout = learn_layout(drawn_wl, wrap(bearings_deg, 0)[order], vectors[order], np.ones(len(order), bool), None)
    if not layout.misplaced:
        return drawn_wl
    right = np.delete(np.arange(len(drawn_wl)), layout.misplaced)
    return layout.positions_wl @ orthogonal_procrustes(layout.positions_wl[right], drawn_wl[right])[0]
