"""The contents of the ``bearings`` and ``status`` messages. docs/blocks.md lists their keys."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..bearings import Bearings
from ..devices.radios.base import Health, Tuning
from ..pipeline.batch import Batch, Origin
from ..pipeline.radio_panel import Controls

_TABLES = ("angles_deg", "sigma_deg", "snr_db", "clutter_db")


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
    origin = Origin(**{key: message[key] for key in Origin._fields if key in message})  # an older release has fewer
    return Batch(message["time_s"], found, identities, origin)


def status(health: Health, controls: Controls | None, truth_deg: Sequence[float] | None) -> dict[str, Any]:
    message = health._asdict()
    if controls:
        message |= controls.tuning._asdict() | {"paused": controls.paused, "refusal": controls.refusal}
    return message if truth_deg is None else message | {"truth_deg": np.array(truth_deg, float)}


def read_status(message: dict[str, Any]) -> tuple[Health, Controls, Sequence[float]]:
    tuning = Tuning(**{key: message[key] for key in Tuning._fields if key in message})
    controls = Controls(tuning, message.get("paused", False), message.get("refusal", ""))
    return Health(*(message[key] for key in Health._fields)), controls, message.get("truth_deg", ())
