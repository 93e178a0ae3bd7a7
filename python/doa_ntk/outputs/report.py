"""One self-contained HTML page that says how good a calibration is."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import jinja2
import numpy as np
from numpy.typing import NDArray

from ..array import SPEED_OF_LIGHT_M_S, Array
from ..calibration import Calibration
from ..estimators import fit
from ..learning.band import Band
from ..learning.measurements import Measurements
from ..learning.model import ArrayModel
from ..sweeping.describing import caution
from ..sweeping.grading import FEWEST_JUDGED, SHARE, Grade, grade_sweep, usual_error_deg
from ..sweeping.walks import sectors
from ..util.angles import wrap
from ..util.files import PathLike, replacing
from .charts import chart
from .report_band import reaches
from .route_map import route_map

_AMBIGUOUS = 0.97
_ROUGH = 0.05  # share of a point's power: echoes at about -14 dB
_WEAK_DB = 6.0
_MOST_COMPARED = 720  # points for the uncalibrated error, which is smooth in angle
_TEMPLATE = Path(__file__).with_name("report.html.j2")


class _Section(NamedTuple):
    title: str
    grade: str
    verdict: str
    suspects: list[str]
    errors: str  # and the other charts, as SVG
    patterns: str
    ambiguity: str


def write_report(source: PathLike, target: PathLike) -> str:
    """Write the page for a calibration file. Returns its verdicts as plain text."""
    calibration = Calibration.load(source)
    band = Band(calibration.measurements)
    sections, reach = [_section(calibration, band.sweep(hz)) for hz in band.swept_hz], list(reaches(band))
    template = jinja2.Template(_TEMPLATE.read_text("utf-8"), autoescape=True, trim_blocks=True, lstrip_blocks=True)
    route = _route(calibration, band.sweep(band.middle_hz)) if len(calibration.route) else ""
    page = template.render(
        name=Path(source).name, calibration=calibration, sections=sections, reaches=reach, route=route
    )
    with replacing(target) as file:
        file.write(page.encode(errors="replace"))
    verdicts = (" ".join([f"{each.title}: {each.grade}.", each.verdict, *each.suspects]) for each in sections)
    return "\n".join([*filter(None, [calibration.notes]), *verdicts, *(each.text for each in reach)])


def _route(calibration: Calibration, model: ArrayModel) -> str:
    """Without a heading, the sectors have no place on the ground."""
    return route_map(
        calibration.route, [] if np.isnan(calibration.heading_deg) else sectors.wanting(calibration, model)
    )


def _section(calibration: Calibration, model: ArrayModel) -> _Section:
    points = model.points
    assert points
    labels = model.coverage.unrolled(points.angles_deg)
    order = np.argsort(labels)
    angles = np.linspace(*model.coverage.span_deg, 181)
    angles = angles[model.coverage.swept(angles)]
    responses = model.response(angles)
    likeness = _likeness(responses)
    suspects = list(_suspects(calibration, model, angles[likeness > _AMBIGUOUS]))
    few = order[:: -(-len(order) // _MOST_COMPARED)]
    plain = _uncalibrated_error(model, points.select(few))
    grade = max(grade_sweep(calibration, model), Grade.FAIR if suspects else Grade.GOOD).name.title()
    verdict = _verdict(calibration, model, float(np.quantile(abs(plain), SHARE)))
    errors = {"held out": (labels[order], model.held_out_deg[order]), "uncalibrated": (labels[few], plain)}
    patterns = {
        f"channel {m}": (angles, 20 * np.log10(abs(row) * len(responses.T) ** 0.5 + 1e-3))
        for m, row in enumerate(responses.T)
    }
    charts = chart(errors), chart(patterns), chart({"likeness": (angles, likeness)})
    return _Section(f"{model.frequency_hz / 1e6:g} MHz", grade, verdict, suspects, *charts)


def _uncalibrated_error(model: ArrayModel, points: Measurements) -> NDArray:
    scales = model.receivers.whitening / model.layout.gains
    ideal = fit(
        Array(model.layout.positions_wl * SPEED_OF_LIGHT_M_S / model.frequency_hz), frequency_hz=model.frequency_hz
    )
    found = ideal.estimate(points.covariances * np.outer(scales, scales.conj()), points.snapshots, 1).angles_deg[:, 0]
    return np.nan_to_num(wrap(model.coverage.present(found) - model.coverage.present(points.angles_deg)))


def _likeness(responses: NDArray) -> NDArray:
    """For each direction, the squared correlation of its highest other lobe."""
    alike = abs(responses @ responses.conj().T) ** 2
    sidelobes = np.zeros(len(alike))
    for index, row in enumerate(alike):
        turned = np.roll(row, -index)
        own = np.cumprod(np.diff(turned, prepend=2) < 1e-9).astype(bool)
        own |= np.cumprod(np.diff(turned[::-1], prepend=2) < 1e-9).astype(bool)[::-1]
        sidelobes[index] = turned[~own].max(initial=0)
    return sidelobes


def _suspects(calibration: Calibration, model: ArrayModel, ambiguous_deg: NDArray) -> Iterator[str]:
    if calibration.unchecked:
        yield caution(calibration)
    if advice := sectors.advice(calibration, model):
        yield advice
    if len(model.outliers) and not calibration.stretch.any():
        angles = ", ".join(f"{angle:g}°" for angle in calibration.angles_deg[model.outliers])
        yield f"The points at {angles} do not fit the rest, and are left out. Retake them."
    if model.layout.misplaced:
        named = " and ".join(map(str, model.layout.misplaced))
        yield f"The cables of channels {named} look swapped. Bearings allow for that, until they are moved."
    losses_db = 20 * np.log10(np.median(abs(model.layout.gains)) / (abs(model.layout.gains) + 1e-9))
    for channel in np.flatnonzero(losses_db > _WEAK_DB):
        yield f"Channel {channel} hears {losses_db[channel]:.0f} dB less than the rest. Check its cable and antenna."
    if model.residual > _ROUGH:
        advice = "Keep further from walls" + ", or average the echoes out on a walk" * (not calibration.stretch.any())
        yield f"Points differ from the fit by up to {model.residual:.0%} of their power. {advice}."
    if len(ambiguous_deg):
        yield f"Directions between {ambiguous_deg.min():.0f}° and {ambiguous_deg.max():.0f}° have look-alikes."


def _verdict(calibration: Calibration, model: ArrayModel, plain_deg: float) -> str:
    if len(model.held_out_deg) < FEWEST_JUDGED:
        return "There are too few points to judge it by. Take more."
    held_out_deg = usual_error_deg(model)
    said = f"Two thirds of the held-out points are within {held_out_deg:.2f}°, against {plain_deg:.1f}° uncalibrated. "
    if len(calibration.verification):
        said += f"Verified on {len(calibration.verification)} angles from elsewhere: "
        said += f"{calibration.measurements.verified_error_deg:.2f}° RMS, which is in every sigma."
    else:
        said += "It is unverified: a sweep also learns the room, which held-out error cannot show. Run doa-ntk verify."
    return said
