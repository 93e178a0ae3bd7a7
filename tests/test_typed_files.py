"""Sweep lists and station files as people save and type them."""

import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import doa_ntk
from doa_ntk import InputError, Station
from doa_ntk.simulation.fullwave import FullWaveArray
from doa_ntk.simulation.scene import Scene, Transmitter
from doa_ntk.sweeping.sweep_list import read_list
from support import ROOT, cli, refused, succeeded


@pytest.mark.parametrize(
    "content",
    [
        b"angle,file\n-10,a b.npy\n22.5,sub/c.npy\n",
        "\ufeffSweep;;\r\n\r\nFile;Angle (°);Note\r\na b.npy;−10°;ok\r\n;;\r\nsub\\c.npy;22,5 °;\r\n".encode(),
        "sep=;\nANGLE;FILE\n-10°;a b.npy\n22,5°;sub/c.npy".encode("cp1252"),
        b'"angle_deg"\t"Filename"\n -10 deg\t"a b.npy"\n# a note\n22.50\tsub/c.npy\n',
        b'angle, file\n-10, a b.npy\n"22,5", sub/c.npy\n',
    ],
)
def test_sweep_lists(tmp_path, content):
    (tmp_path / "sweep.csv").write_bytes(content)
    found = [(entry.angle_deg, entry.file) for entry in read_list(tmp_path / "sweep.csv")]
    assert found == [(-10, str(tmp_path / "a b.npy")), (22.5, str(tmp_path / "sub/c.npy"))]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"10,a.npy\n", "header row"),
        (b"angle,file\n22,5,a.npy\n", "line 2.*decimal comma"),
        (b"angle,file\n\nten,a.npy\n", "line 3.*number of degrees"),
        (b"angle,file\n#N/A,a.npy\n", "line 2.*number of degrees"),
        (b"angle,file\n10,\n", "names no file"),
        (b"angle,file\n", "1 to 20000"),
        ("angle,file\n1,a".encode("utf-16"), "UTF-8"),
    ],
)
def test_bad_sweep_lists(tmp_path, content, cause):
    (tmp_path / "sweep.csv").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_list(tmp_path / "sweep.csv")


def test_the_sample_list_is_read():
    assert len(read_list(ROOT / "calibration_tools/sweep.csv")) == 13


@pytest.mark.parametrize(
    "text",
    [
        'frequency = 433.92e6\nlatitude = -33.5\ncalibration = "c.npz"\narray = "xy:0,0:1,0"',
        '\ufeff[Radio]\r\nFrequency = "433,92 MHz"\r\nARRAY=[[0,0],[1,0]]\r\n'
        "[site]\r\nlatitude_deg = \"−33,5°\"\r\nCalibration='c.npz'",
    ],
)
def test_stations(tmp_path, text):
    (tmp_path / "s.toml").write_bytes(text.encode())
    station = Station.load(tmp_path / "s.toml")
    assert (station.frequency_hz, station.latitude_deg) == pytest.approx((433.92e6, -33.5))
    assert (station.calibration, station.array) == (str(tmp_path / "c.npz"), "xy:0.0,0.0:1.0,0.0")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("frequncy = 1e9", "did you mean frequency"),
        ("frequency = 433.92", "frequency in Hz must be"),
        ('frequency = "433,920 MHz"', "ambiguous"),
        ("frequency = 1e9\nFrequency_Hz = 2e9", "twice"),
        ("latitude = 52,2", "line 1"),
        ("latitude = 120", "from -90 to 90"),
        ('longitude = "0.1 W"', "number of degrees"),
        ("heading = true", "number of degrees"),
    ],
)
def test_bad_stations(tmp_path, text, cause):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        Station.load(tmp_path / "s.toml")


@given(
    st.sampled_from(["angle;file\n", "array = ", "gain = ", "radio = "]),
    st.text('0123456789,;.=[]"\n°e-ula: ', max_size=30),
)
def test_any_text_is_read_or_refused(tmp_path_factory, start, text):
    path = tmp_path_factory.getbasetemp() / "typed"
    path.write_text(start + text)
    with contextlib.suppress(InputError):
        assert all(abs(entry.angle_deg) <= 720 for entry in read_list(path))
    with contextlib.suppress(InputError):
        assert Station.load(path).name == "doa-ntk"


def test_calibrating_from_a_list(tmp_path):
    antennas, lines = FullWaveArray(tolerance=1, scatterers=1), ["angle;file"]
    for angle in range(0, 181, 10):
        samples = Scene(antennas, [Transmitter(angle, 20)], 1e5, seed=angle).samples(700 if angle % 20 else 3000)
        np.save(tmp_path / f"{angle}.npy", samples.T if angle % 30 else samples)
        lines.append(f"{angle}°;{angle}.npy")
    (tmp_path / "sweep.csv").write_text("\n".join(lines))
    command = ("calibrate", "--from", tmp_path / "sweep.csv", "--array", "ula:6:0.0257", "--frequency", "3.5e9", "-o")
    succeeded(cli(*command, tmp_path / "lab.npz"))
    frames = doa_ntk.covariances(Scene(antennas, [Transmitter(63)], 1e5).samples(1000))
    assert doa_ntk.fit(tmp_path / "lab.npz").estimate(frames).angles_deg[0, 0] == pytest.approx(63, abs=0.4)
    np.save(tmp_path / "30.npy", np.zeros((6, 2000), complex))
    refused(cli(*command, tmp_path / "other.npz"), "line 5")
