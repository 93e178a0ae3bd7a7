"""A calibration from captures of landmarks, and what it is worth."""

from collections.abc import Mapping

import numpy as np

from ..array import Array, line_axis_deg
from ..calibration import COUNTER_CLOCKWISE, Calibration
from ..errors import InputError
from ..geo.compass import Orientation, as_compass, from_compass
from ..geo.heading import oriented
from ..learning.band import learn
from ..learning.landmarks import FEWEST
from ..learning.model import ArrayModel
from ..station import Station
from ..util.angles import wrap
from ..util.table import Table
from .capture import Capture, as_calibration, known_frequency
from .landmark_list import Landmark, check_nearby

_NOTICED_DEG = 5.0  # of a heading: twice what five landmarks fix it to


def calibration_of(
    heard: Mapping[Landmark, Capture], array: Array, heading_deg: float | None, matched_cables: bool
) -> Calibration:
    """With no heading, the landmarks give it, and which way the array is wired."""
    if (directions := len({round(each.bearing_deg) % 360 for each in heard})) < FEWEST:
        raise InputError(f"landmarks were heard in {directions} directions, and {FEWEST} are needed")
    check_nearby(list(map(known_frequency, heard.values())))
    true = as_calibration(list(heard.values()), array)
    true = true.replace(label_sigma_deg=[each.sigma_deg for each in heard], matched_cables=matched_cables)
    if heading_deg is not None:
        return oriented(true, heading_deg, COUNTER_CLOCKWISE)
    # A wrong landmark would pull the heading, and only the fit can tell which it is.
    right = np.delete(np.arange(len(true)), learn(true.measurements).outliers)
    found = oriented(true.select(right), matched=matched_cables)
    return oriented(true, found.heading_deg, found.turning)


def check_side(calibration: Calibration, station: Station) -> None:
    """Points on one side of a line hardly fix its axis, and the other side's bearings are mirrored about that."""
    axis_deg = line_axis_deg(calibration.array.in_wavelengths(calibration.usual_frequency_hz))
    if axis_deg is None or station.faces_deg is None:
        return
    orientation = Orientation(calibration.turning, axis_deg, calibration.heading_deg)
    watched_deg = from_compass(station, orientation, station.faces_deg)
    sides = np.sin(np.radians(np.r_[watched_deg, calibration.angles_deg] - axis_deg))
    if not (sides[1:] * sides[0] > 0).any():
        raise InputError(f"every landmark is behind the line, which faces {station.faces_deg:g}°: add one in front")


def account(calibration: Calibration, landmarks: list[Landmark]) -> str:
    """Each landmark's error when it is held out, the sigma that they give, and whatever they contradict."""
    model = learn(calibration.measurements)
    assert model.points
    errors_deg = dict(zip(model.points.angles_deg.tolist(), abs(model.held_out_deg).round(1).tolist(), strict=True))
    rows = [
        (
            landmark.name,
            f"{landmark.bearing_deg:.1f}",
            "left out" if at in model.outliers else f"{errors_deg[angle_deg]:.1f}",
        )
        for at, (landmark, angle_deg) in enumerate(zip(landmarks, calibration.angles_deg.tolist(), strict=True))
    ]
    angles_deg = np.linspace(*model.coverage.span_deg, 73)[1:-1]
    angles_deg = angles_deg if model.table.swept.all() else model.points.angles_deg
    sigma_deg = np.median(model.table.tangent[model.rows(angles_deg)] ** 0.5 / model.speed(angles_deg))
    said = [f"The calibration's own sigma is about {sigma_deg:.1f}°. Its heading is {calibration.heading_deg:.1f}°."]
    if len(model.outliers):
        said.append("A landmark that is left out does not fit the rest: its place is wrong, or it is blocked.")
    if not model.table.swept.all():
        said.append("They cover only a sector: the whole circle needs landmarks elsewhere, or matched cables.")
    table = Table(("landmark", "bearing, °", "held-out error, °"), rows).text()
    return "\n".join([table, *said, *_contradictions(calibration, model)])


def _contradictions(calibration: Calibration, model: ArrayModel) -> list[str]:
    """What the user has said of the array, and the landmarks deny. The calibration follows the landmarks."""
    layout, drawn_wl, said = model.layout, calibration.array.in_wavelengths(model.frequency_hz), []
    if layout.misplaced:
        return [f"The cables of channels {' and '.join(map(str, layout.misplaced))} seem to be swapped."]
    if calibration.matched_cables and not np.allclose(layout.gains, 1):
        said.append("The cables are not matched, or not in the stated order: do not use --matched-cables alone.")
    if line_axis_deg(drawn_wl) is None:
        x_axis, y_axis = np.linalg.lstsq(drawn_wl, layout.positions_wl, rcond=None)[0] @ [1, 1j]
        if ((y_axis / x_axis).imag < 0) == (calibration.turning == COUNTER_CLOCKWISE):
            said.append("The channels are numbered the other way round from the array's description.")
        orientation = Orientation(calibration.turning, heading_deg=calibration.heading_deg)
        pointing_deg = float(as_compass(Station(), orientation, np.angle(x_axis, deg=True)))
        if abs(wrap(pointing_deg - calibration.heading_deg)) > _NOTICED_DEG:
            said.append(f"The array as drawn points to {pointing_deg % 360:.0f}°, not to that heading.")
    return [*said, "The calibration allows for that."] if said else []
