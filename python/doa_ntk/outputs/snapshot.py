"""The data behind the live window's picture, as a folder of CSV files."""

import time
from itertools import count
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..pipeline.screen import LiveState, Needle
from ..util.table import Table


def save_snapshot(state: LiveState, parent: Path) -> Path:
    """Write to a new folder in ``parent`` that is named for the time, and return it."""
    tables, stem = _tables(state), time.strftime("bearings-%Y%m%d-%H%M%S")
    folder = next(path for n in count(1) if not (path := parent / (stem + f"-{n}" * (n > 1))).exists())
    folder.mkdir()
    for name, table in tables.items():
        (folder / f"{name}.csv").write_text(table.csv(), "utf-8")
    return folder


def _tables(state: LiveState) -> dict[str, Table]:
    rose, view, band = state.rose, state.view, state.radio.band
    tables: dict[str, dict[str, NDArray]] = {}
    if rose and view:
        trail = dict(zip(Needle._fields, np.array(state.trail, float).reshape(-1, len(Needle._fields)).T, strict=True))
        angles_deg = np.linspace(view["low_deg"], view["high_deg"], len(view["spectrum_db"]))
        bearings = {"time_s": trail["time_s"].round(6)}
        bearings |= {name: trail[name].round(3) for name in ("angle_deg", "sigma_deg", "snr_db", "clutter_db")}
        bearings |= {"trusted": np.where(trail["trusted"], "true", "false"), "frequency_hz": trail["frequency_hz"]}
        bearings["source"] = trail["number"].astype(int)
        spectrum = {"angle_deg": angles_deg, "power_db": view["spectrum_db"].round(2)}
        if rose.north_up:
            bearings["bearing_deg"] = np.where(
                trail["trusted"], rose.reading(trail["angle_deg"]).round(3), np.array(None)
            )
            spectrum["bearing_deg"] = rose.reading(angles_deg).round(3)
        tables |= {"bearings": bearings, "spatial_spectrum": spectrum}
    if band:
        offsets_hz = np.linspace(-0.5, 0.5, len(band["spectrum_db"]), endpoint=False) * band["sample_rate_hz"]
        tables["band"] = {"offset_hz": offsets_hz, "frequency_hz": band["frequency_hz"] + offsets_hz}
        tables["band"]["power_db"] = band["spectrum_db"].round(2)
    if (levels_db := state.radio.levels_db) is not None:
        tables["levels"] = {"channel": np.arange(len(levels_db)), "level_dbfs": levels_db.round(2)}
    return {
        name: Table(list(columns), list(zip(*(column.tolist() for column in columns.values()), strict=True)))
        for name, columns in tables.items()
    }
