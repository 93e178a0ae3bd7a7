import re
import tracemalloc

import numpy as np
import pytest

from doa_ntk import Array, Calibration
from doa_ntk.array import ideal_response
from doa_ntk.outputs.report import write_report
from support import METRE_WAVE_HZ, Rig, cli, succeeded


def test_the_report_names_suspects_and_keeps_names_as_text(tmp_path):
    rig, order = Rig("line"), [0, 1, 4, 3, 2, 5]
    sweep = rig.sweep_deg(5)
    frames = rig.covariances(np.where(sweep == 60, 100, sweep)[:, None], 20)[:, order][:, :, order]
    rig.labelled(sweep, frames).save(path := tmp_path / "<b>lab.npz")
    verdict = succeeded(cli("report", path)).stdout
    for expected in ("Fair", "unverified", "60° do not fit", "channels 2 and 4 look swapped"):
        assert expected in verdict
    page = path.with_suffix(".html").read_text()
    assert "<b>lab" not in page and page.count("<svg") == 4
    assert not re.search(r"<script|src=|href=", page)


@pytest.mark.parametrize(("points", "channels", "most_mb"), [(20_000, 6, 300), (3600, 32, 700)])
def test_memory_grows_with_the_points_and_no_faster(tmp_path, points, channels, most_mb):
    array, rng = Array.uca(channels, 0.04 * channels), np.random.default_rng(0)
    angles_deg, coupling = rng.uniform(0, 360, points), np.eye(channels) + 0.1 * np.eye(channels, k=1)
    vectors = ideal_response(array.positions_m, angles_deg) @ coupling + rng.normal(0, 0.01, (points, channels))
    frames = 100 * vectors[:, :, None] * vectors[:, None].conj() + np.eye(channels)
    Calibration(array, METRE_WAVE_HZ, angles_deg, frames, 1000).save(tmp_path / "lab.npz")
    tracemalloc.start()
    verdict = write_report(tmp_path / "lab.npz", tmp_path / "lab.html")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "Good" in verdict
    assert peak < most_mb * 2**20
    assert (tmp_path / "lab.html").stat().st_size < 2**20
