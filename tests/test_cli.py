import json
import re
import shlex
import shutil
import signal
from importlib import import_module
from operator import itemgetter

import numpy as np
import pytest

from doa_ntk import Calibration
from doa_ntk import cli as commands
from doa_ntk.simulation.scene import Transmitter
from support import (
    DOA_NTK,
    EXAMPLE,
    LINE,
    ROOT,
    cli,
    column,
    python,
    refused,
    rows,
    running,
    simulated,
    succeeded,
    write_sigmf,
)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("recorded")
    succeeded(cli("simulate", "--source", "60", "--source", "120,snr=5", "--seconds", "0.05", "-o", folder / "scene"))
    return folder


@pytest.fixture
def scene(recorded, tmp_path, monkeypatch):
    """A copy of the recording in the working folder, free to damage."""
    shutil.copytree(recorded, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "scene.sigmf-meta"


@pytest.fixture(scope="module")
def eventful(tmp_path_factory):
    """Moving and bursting sources among echoes, with DC, clipping, a gap and a retune."""
    steady = Transmitter(50, 5, rate_deg_s=10, tone_hz=-50e3, clutter_db=-20)
    bursting = Transmitter(120, 20, burst_s=0.03, every_s=0.11, tone_hz=40e3, clutter_db=-20)
    samples = simulated(steady, bursting, count=400_000) + np.complex64(0.004)
    loud = samples[:, 150_000:165_000]
    loud[:] = np.clip(loud.real, -0.08, 0.08) + 1j * np.clip(loud.imag, -0.08, 0.08)
    captures = [
        {"core:sample_start": start, "core:global_index": start + lost, "core:frequency": frequency_hz}
        for start, lost, frequency_hz in ((0, 0, 3.5e9), (100_123, 5000, 3.5e9), (300_001, 5000, 3.501e9))
    ]
    return write_sigmf(tmp_path_factory.mktemp("eventful") / "x", samples.T, captures=captures, rate_hz=200e3)


def edit(meta, captures=None, **fields):
    content = json.loads(meta.read_text())
    content["global"] |= {f"core:{name}": value for name, value in fields.items()}
    content["captures"] = captures or content["captures"]
    meta.write_text(json.dumps(content))


def test_demo_without_a_screen():
    errors = dict(re.findall(r"^  (\S.*?) +([\d.]+)° ", succeeded(cli("demo")).stdout, re.M))
    assert float(errors["ntk-ml"]) < 1 < 2 < float(errors["uncalibrated root-MUSIC"])


def test_demo_in_windows(screen):
    assert "Saved 19 points" in succeeded(cli("demo", "--seconds", "1", env=screen)).stderr


def test_every_example_in_the_help_parses():
    for name in commands.COMMANDS:
        text = import_module(f"doa_ntk.cli.{name}")
        examples = re.findall(r"^  doa-ntk ([^>\n]*)", text.__doc__.replace("\\\n", ""), re.M)
        assert examples
        for example in examples:
            assert commands.parser().parse_args(shlex.split(example)).run is text.run


def test_the_api_example():
    first = succeeded(python(ROOT / "examples/api.py")).stdout.splitlines()[0]
    assert [float(angle) for angle in re.findall(r"([\d.]+)° ±", first)] == pytest.approx([72, 205], abs=0.7)


def test_calibrate_then_live_on_a_circle(tmp_path):
    rig, path = "sim:?receivers=1&scatterers=1", tmp_path / "roof.npz"
    calibrate = ("calibrate", "--radio", rig, "--array", "uca:5:0.24", "--frequency", "433.92e6", "-o", path)
    succeeded(cli(*calibrate))
    table = rows(cli("live", "--radio", f"{rig}&source=300", "--calibration", path, "--seconds", "0.1", "--track"))
    assert column(table, "angle_deg") == pytest.approx([300] * 20, abs=0.7)
    assert {(row["trusted"], row["status"], row["track"]) for row in table} == {("true", "ok", "1")}
    before = path.read_bytes()
    refused(cli(*calibrate), "exists already")
    assert path.read_bytes() == before


def test_estimate_gives_a_row_for_each_bearing(scene):
    table = rows(cli("estimate", scene, "--calibration", EXAMPLE))
    assert column(table, "angle_deg") == pytest.approx([60, 120] * 10, abs=0.6)
    assert column(table, "time_s") == pytest.approx(np.repeat(np.arange(10) * 0.005, 2))


@pytest.mark.parametrize(
    "options",
    [
        "--track",
        "--snapshots 300 --overlap 100 --average 2 --method music",
        "--bursts",
        "--channel=+40e3:30e3 --channel=-50e3:20e3 --snapshots 200 --track",
        "--channel=+40e3:30e3 --bursts",
    ],
)
def test_estimate_and_the_flowgraph_give_identical_rows(eventful, options):
    given = (eventful, "--calibration", EXAMPLE, *options.split())
    direct, flowing = (rows(cli(*command, *given)) for command in (["estimate"], ["live", "--radio"]))
    assert {"ok", "clipping"} <= {row["status"] for row in direct}
    by_channel = itemgetter("frequency_hz")  # the chains of several channels run side by side
    assert sorted(flowing, key=by_channel) == sorted(direct, key=by_channel)


def test_without_a_calibration_the_output_says_so(scene):
    table = rows(cli("estimate", scene, *LINE[:2]))
    assert {(row["trusted"], row["status"]) for row in table} == {("false", "uncalibrated")}
    assert column(table, "angle_deg") == pytest.approx([60, 120] * 10, abs=4)


def test_integer_samples_gaps_and_retunes(scene):
    data = scene.with_suffix(".sigmf-data")
    (np.fromfile(data, "<f4") * 32768).astype("<i2").tofile(data)
    captures = [
        {"core:sample_start": 0, "core:frequency": 3.5e9},
        {"core:sample_start": 2500, "core:global_index": 200_000, "core:frequency": 3.5e9},
        {"core:sample_start": 4000, "core:global_index": 400_000, "core:frequency": 2.4e9},
    ]
    edit(scene, captures, datatype="ci16_le")
    table = rows(cli("estimate", data, "--calibration", EXAMPLE, "--sources", "1"))
    assert column(table, "time_s")[:4] == [0, 0.005, 1, 2]
    assert [row["status"] for row in table] == ["ok"] * 3 + ["wrong frequency"] * 6


def test_file_names_stay_text(scene):
    for suffix in ("meta", "data"):
        shutil.copy(f"scene.sigmf-{suffix}", f"=a,b.sigmf-{suffix}")
    table = rows(cli("estimate", scene.name, "=a,b.sigmf-meta", "--calibration", EXAMPLE))
    assert {row["file"] for row in table} == {scene.name, "./=a,b.sigmf-meta"}


def test_a_slip_in_a_recording_names_its_channels(scene):
    data = scene.with_suffix(".sigmf-data")
    samples = np.fromfile(data, "<c8").reshape(-1, 6)
    samples[:, [1, 4]] = np.roll(samples[:, [1, 4]], 237, 0)
    samples.tofile(data)
    result = cli("estimate", scene, "--calibration", EXAMPLE)
    assert {(row["trusted"], row["status"]) for row in rows(result)} == {("false", "sample slip")}
    assert "channel 1 is 237 samples late, channel 4 is 237 samples late" in result.stderr


def fill(value, count=-1):
    def damage(meta):
        samples = np.fromfile(meta.with_suffix(".sigmf-data"), "<f4")
        samples[: len(samples) if count < 0 else count] = value
        samples.tofile(meta.with_suffix(".sigmf-data"))

    return damage


@pytest.mark.parametrize(
    ("damage", "options", "cause"),
    [
        (fill(np.nan, 1), (), "NaN or infinite samples in 1 of 10 frames"),
        (fill(0), (), "all-zero samples"),
        (lambda meta: edit(meta, num_channels=4), (), "has 4 channels, but the calibration has 6"),
        (lambda meta: edit(meta, datatype="rf32_le"), (), "real samples"),
        (lambda meta: meta.write_text("{"), (), "cannot read"),
        (lambda meta: meta.with_suffix(".sigmf-data").unlink(), (), "is missing"),
        (lambda meta: meta.with_suffix(".sigmf-data").write_bytes(b""), (), "no samples"),
        (None, ("--sources", "6"), "too many sources"),
        (None, ("--snapshots", "20000"), "less than one frame"),
        (None, ("--calibration", "scene.sigmf-data"), "not a calibration"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input(scene, damage, options, cause):
    if damage:
        damage(scene)
    refused(cli("estimate", scene, "--calibration", EXAMPLE, *options), cause)


def test_realign_and_check(tmp_path):
    rig, path = "sim:?boot=1&source=33", tmp_path / "today.npz"
    live = ("live", "--radio", rig, "--seconds", "0.02", "--calibration")
    assert {row["trusted"] for row in rows(cli(*live, EXAMPLE))} == {"false"}
    result = cli("realign", "--radio", rig, "--calibration", EXAMPLE, "--angle", "90", "--check", "45", "-o", path)
    assert re.match(r"Check at 45°: error [+-]0\.0\d°\. Passed", succeeded(result).stdout)
    table = rows(cli(*live, path))
    assert column(table, "angle_deg") == pytest.approx([33] * 4, abs=0.6)
    assert len(Calibration.load(path)) == len(Calibration.load(EXAMPLE))


def test_a_realignment_at_the_wrong_angle_fails_its_check(tmp_path):
    for angle in ("70", "130"):
        succeeded(cli("simulate", "--boot", "1", "--source", angle, "--seconds", "0.05", "-o", tmp_path / angle))
    captures = ("--radio", "70.sigmf-meta", "--angle", "90", "--check-radio", "130.sigmf-meta", "--check", "130")
    result = cli("realign", "--calibration", EXAMPLE, *captures, "-o", "today.npz", cwd=tmp_path)
    assert (result.returncode, "Failed" in result.stdout) == (1, True)
    assert not (tmp_path / "today.npz").exists()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, "closed pipe"])
def test_live_ends_cleanly(ending):
    with running(*DOA_NTK, "live", "--radio", "sim:", "--calibration", EXAMPLE) as process:
        assert process.stdout.readline().startswith("time_s,angle_deg,sigma_deg")
        assert process.stdout.readline().split(",")[4:6] == ["true", "ok"]
        process.stdout.close() if ending == "closed pipe" else process.send_signal(ending)
        assert process.wait(30) == 0
        assert "Traceback" not in process.stderr.read()
