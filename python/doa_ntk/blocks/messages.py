"""The contents of the ``bearings``, ``view`` and ``status`` messages. docs/blocks.md lists their keys."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..bearings import Bearings
from ..devices.radios.base import Health
from ..dsp.covariance import levels_db
from ..estimators.base import Estimator
from ..estimators.line import UniformLine
from ..geo.compass import Origin

_TABLES = ("angles_deg", "sigma_deg", "snr_db", "clutter_db")
_SPECTRUM_POINTS = 361


class Batch(NamedTuple):
    times_s: NDArray
    found: Bearings
    identities: NDArray | None
    origin: Origin


def bearings(batches: Sequence[Batch], period_s: float) -> dict[str, Any]:
    found = Bearings.concatenate([batch.found for batch in batches])
    width = max(int(found.count.max()), 1)
    message = {name: getattr(found, name)[:, :width].astype(np.float32) for name in _TABLES}
    tracked = [batch.identities[:, :width] for batch in batches if batch.identities is not None]
    if tracked:
        message["track"] = np.concatenate(tracked)
    return message | {
        "time_s": np.concatenate([batch.times_s for batch in batches]),
        **batches[-1].origin._asdict(),
        "period_s": period_s,
        "width": width,
        "count": found.count.astype(np.uint8),
        "trusted": found.trusted.astype(np.uint8),
        "status_code": found.status_code,
        "trusted_sources": found.trusted_sources[:, :width].astype(np.uint8),
        "source_status_code": found.source_status_code[:, :width].astype(np.uint8),
    }


def read_bearings(message: dict[str, Any]) -> Batch:
    """The batch in a ``bearings`` message that has been through ``pmt.to_python``."""
    shape = (-1, message["width"])
    angles, sigma, snr, clutter, codes = (message[name].reshape(shape) for name in (*_TABLES, "source_status_code"))
    found = Bearings(angles, sigma, snr, message["count"], message["status_code"], clutter, codes)
    identities = message["track"].reshape(shape) if "track" in message else None
    return Batch(message["time_s"], found, identities, Origin(*(message[key] for key in Origin._fields)))


def read_health(message: dict[str, Any]) -> Health:
    return Health(*(message[key] for key in Health._fields))


def view(estimator: Estimator, covariance: NDArray, found: Bearings, snapshots: float) -> dict[str, Any]:
    """One frame in depth, with what a display needs to know of the array."""
    model, count = estimator.model, int(found.count[0])
    coverage, line = model.coverage, UniformLine.of(model)
    low_deg, high_deg = coverage.span_deg
    spectrum_db = estimator.spectrum(covariance, np.linspace(low_deg, high_deg, _SPECTRUM_POINTS), max(count, 1))
    message = {
        "method": estimator.method,
        "frequency_hz": model.frequency_hz,
        "calibrated": model.calibrated,
        "positions_wl": model.layout.positions_wl,
        "swept_deg": coverage.arcs_deg,
        "low_deg": low_deg,
        "high_deg": high_deg,
        "is_line": coverage.front_deg is not None,
        "count": count,
        "spectrum_db": spectrum_db * (count > 0),
        "levels_db": levels_db(covariance),
    }
    if line:
        subspaces = model.receivers.decompose(covariance[None], np.array([snapshots]))
        message["roots"] = line.roots(subspaces, found.count)[0].astype(np.complex64)
    return message
