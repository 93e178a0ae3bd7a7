import tracemalloc

import numpy as np
import pytest
import sigmf
from hypothesis import given
from hypothesis import strategies as st

from doa_ntk import InputError
from doa_ntk.devices.radios.base import Request
from doa_ntk.devices.radios.recording import Recording
from doa_ntk.dsp.dc import remove_dc
from doa_ntk.simulation.scene import Transmitter
from recording_forms import FORMS, SAMPLES, sinks
from support import EXAMPLE, cli, column, rows, simulated, succeeded, write_sigmf


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_bearing(tmp_path, form):
    table = rows(cli("estimate", *FORMS[form](tmp_path), "--calibration", EXAMPLE))
    assert column(table, "angle_deg") == pytest.approx([64] * 3, abs=0.2)
    assert {row["status"] for row in table} == {"ok"}


@pytest.mark.parametrize("form", ["ci16", "collection", "a pattern", "npy across", "rtl_sdr", "WAV", "File Meta Sink"])
def test_a_recording_that_is_cut_inside_a_sample_gives_the_rest(tmp_path, form):
    (name,) = map(str, FORMS[form](tmp_path))
    whole = Recording(name, Request(6, pace=False, keep_dc=True)).read().samples
    for path in [path for path in tmp_path.iterdir() if path.suffix not in (".sigmf-meta", ".sigmf-collection")]:
        path.write_bytes(path.read_bytes()[:-201])
    left = Recording(name, Request(6, pace=False, keep_dc=True)).read().samples
    assert 2890 < left.shape[1] < 3000
    np.testing.assert_array_equal(left, whole[:, : left.shape[1]])


def test_a_much_shorter_channel_is_named(tmp_path, caplog):
    files = sinks(tmp_path)
    files[2].write_bytes(files[2].read_bytes()[:8000])
    assert Recording(list(map(str, files)), Request(6)).length == 1000
    assert "ch9.dat has only 1000 samples" in caplog.text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"0.1,0.2\n" * 999, "it is text"),
        (b"\x89HDF" + bytes(9999), "HDF5"),
        (b"\x1f\x8b\x08" + bytes(9999), "gzip"),
        (np.random.default_rng(0).bytes(9999), "sample type is not known"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_formats_are_named(tmp_path, content, cause):
    (tmp_path / "x.dat").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        Recording([str(tmp_path / "x.dat")] * 6, Request(6))


@pytest.mark.parametrize("steps", [0.4, 1.5])
def test_quiet_eight_bit_noise_is_neither_a_source_nor_clipped(tmp_path, steps):
    codes = np.random.default_rng(0).normal(127.5 + np.arange(12) / 20, steps, (60_000, 12)).round().astype("u1")
    result = cli("estimate", write_sigmf(tmp_path / "x", codes, "cu8"), "--calibration", EXAMPLE)
    assert (rows(result), result.stderr.split(": ")[-1]) == ([], "60 no signal\n")


def test_a_carrier_at_the_very_centre_can_be_kept(tmp_path):
    np.save(tmp_path / "x.npy", simulated(Transmitter(64, 40, tone_hz=0)))
    assert "--keep-dc" in cli("estimate", tmp_path / "x.npy", "--calibration", EXAMPLE).stderr
    table = rows(cli("estimate", tmp_path / "x.npy", "--calibration", EXAMPLE, "--keep-dc"))
    assert column(table, "angle_deg") == pytest.approx([64] * 20, abs=0.1)


@given(st.integers(2000, 50_000), st.floats(0.01, 0.5), st.floats(0, 1), st.floats(0, 100))
def test_dc_goes_and_a_strong_tone_or_burst_leaves_none_behind(size, cycles, share, amplitude):
    rng = np.random.default_rng(size)
    tone = amplitude * np.exp(2j * np.pi * cycles * np.arange(size)) * (np.arange(size) < share * size)
    wanted = tone + rng.standard_normal((3, size, 2)).view(complex)[..., 0]
    left = remove_dc((wanted + np.array([[3], [-2j], [0]])).astype(np.complex64)) - wanted
    assert abs(left).max() < 8 / max(size * (1 - share), 256) ** 0.5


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
    succeeded(cli("record", "--radio", "sim:", "--seconds", "0.01", "-o", tmp_path / "bare"))
    assert (
        sigmf.fromfile(tmp_path / "bare.sigmf-meta").get_captures()[0]["spatial:element_geometry"]
        == [{"unknown": True}] * 6
    )
    live = rows(cli("live", "--radio", "sim:", "--calibration", EXAMPLE, "--seconds", "0.1"))
    replay = rows(cli("estimate", tmp_path / "x", "--calibration", EXAMPLE))
    assert column(replay, "angle_deg") == pytest.approx(column(live, "angle_deg"), abs=2e-3)


def test_a_huge_recording_is_never_loaded(tmp_path):
    meta = write_sigmf(tmp_path / "x", SAMPLES.T.copy(), "cf32_le")
    with meta.with_suffix(".sigmf-data").open("r+b") as data:
        data.truncate(48 * 210_000_000)  # 10 GB, and sparse
    tracemalloc.start()
    recording = Recording(str(meta), Request(pace=False))
    assert sum(recording.read().samples.shape[1] for _ in range(100)) > 3e6
    assert tracemalloc.get_traced_memory()[1] < 20e6
    tracemalloc.stop()
