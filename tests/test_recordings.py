import json
import tracemalloc

import numpy as np
import pytest
import sigmf
from scipy.io import savemat

from doa_ntk import InputError
from doa_ntk.devices.radios.base import Request
from doa_ntk.devices.radios.recording import Recording
from doa_ntk.simulation.fullwave import FullWaveArray
from doa_ntk.simulation.scene import Scene, Transmitter
from support import EXAMPLE, cli, column, rows, succeeded

SAMPLES = Scene(FullWaveArray(), [Transmitter(64, 20)], 1e5).samples(3000)


def write_sigmf(path, data, datatype, channels=6):
    data.tofile(f"{path}.sigmf-data")
    fields = {
        "core:datatype": datatype,
        "core:num_channels": channels,
        "core:sample_rate": 1e5,
        "core:version": "1.2.0",
    }
    meta = path.with_suffix(".sigmf-meta")
    meta.write_text(json.dumps({"global": fields, "captures": [], "annotations": []}))
    return [meta]


def typed(datatype, dtype, scale, offset=0):
    parts = np.ascontiguousarray(SAMPLES.T).view(np.float32) * scale + offset
    return lambda folder: write_sigmf(folder / "x", (parts if scale == 1 else parts.round()).astype(dtype), datatype)


def collection(folder):
    metas = [write_sigmf(folder / name, row, "cf32_le", 1)[0].name for name, row in zip("fedcba", SAMPLES, strict=True)]
    sigmf.SigMFCollection(metas, base_path=folder).tofile(folder / "all")
    return [folder / "all.sigmf-collection"]


def sinks(folder):
    for channel, row in enumerate(SAMPLES):
        np.r_[row, row[:channel]].tofile(folder / f"ch{channel + 7}.dat")
    return [folder / f"ch{channel + 7}.dat" for channel in range(6)]


def archive(name):
    def write(folder):
        sigmf.fromfile(str(FORMS["ci16"](folder)[0])).archive(str(folder / name))
        return [folder / name]

    return write


FORMS = {
    "archive": archive("packed.sigmf"),
    "compressed archive": archive("packed.sigmf.gz"),
    "ci16": typed("ci16_le", "<i2", 32768),
    "cu8": typed("cu8", "u1", 128, 128),
    "cf64 big-endian": typed("cf64_be", ">f8", 1),
    "collection": collection,
    "file sinks": sinks,
    "a pattern": lambda folder: sinks(folder) and [folder / "ch*.dat"],
    "npy": lambda folder: np.save(folder / "x.npy", SAMPLES) or [folder / "x.npy"],
    "npy across": lambda folder: np.save(folder / "x.npy", SAMPLES.T.astype(complex)) or [folder / "x.npy"],
    "mat": lambda folder: savemat(folder / "x.mat", {"fs": 1e5, "iq": SAMPLES.T}) or [folder / "x.mat"],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_bearing(tmp_path, form):
    table = rows(cli("estimate", *FORMS[form](tmp_path), "--calibration", EXAMPLE))
    assert column(table, "angle_deg") == pytest.approx([64] * 3, abs=0.2)


@pytest.mark.parametrize(
    ("table", "cause"), [(np.eye(6, dtype=complex), "square"), (np.ones((6, 99)), "complex matrix")]
)
def test_bad_matrices(tmp_path, table, cause):
    np.save(tmp_path / "x.npy", table)
    with pytest.raises(InputError, match=cause):
        Recording(str(tmp_path / "x.npy"), Request(6))


def test_a_replay_gives_the_same_bearings(tmp_path):
    succeeded(cli("record", "--radio", "sim:", "--array", "ula:6:0.0257", "--seconds", "0.1", "-o", tmp_path / "x"))
    stored = sigmf.fromfile(tmp_path / "x.sigmf-meta")
    stored.validate()
    assert stored.get_captures()[0]["spatial:element_geometry"][0]["point"] == pytest.approx([0, 2.5 * 0.0257, 0])
    live = rows(cli("live", "--radio", "sim:", "--calibration", EXAMPLE, "--seconds", "0.1"))
    replay = rows(cli("estimate", tmp_path / "x", "--calibration", EXAMPLE))
    assert column(replay, "angle_deg") == pytest.approx(column(live, "angle_deg"), abs=2e-3)


def test_a_huge_recording_is_never_loaded(tmp_path):
    (meta,) = write_sigmf(tmp_path / "x", SAMPLES.T.copy(), "cf32_le")
    with meta.with_suffix(".sigmf-data").open("r+b") as data:
        data.truncate(48 * 210_000_000)  # 10 GB, and sparse
    tracemalloc.start()
    recording = Recording(str(meta), Request(pace=False))
    assert sum(recording.read().samples.shape[1] for _ in range(100)) > 3e6
    assert tracemalloc.get_traced_memory()[1] < 20e6
    tracemalloc.stop()
