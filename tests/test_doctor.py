"""``doctor --radio``."""

import json
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doa_ntk.devices.rig_check import check_rig
from doa_ntk.emulators.clock import Clock
from doa_ntk.emulators.iiod import PlutoEmulator
from doa_ntk.simulation.scene import Transmitter
from doa_ntk.stream.alignment.drift import drift
from rehearsal import RIGS, calibration_of, world_of
from support import cli, refused, rows, succeeded

PLUTOS, KRAKEN = RIGS["three plutos"], RIGS["kraken"]
LINES = ["channels", "levels", "clipping", "coherence", "drift", "sustained rate"]


def findings(rig, emulator, seconds=1, on_chunk=lambda _: None):
    return {name: (well, said) for name, well, said in check_rig(rig.radio(emulator), seconds, on_chunk)}


def test_a_kraken():
    with RIGS["kraken2"].start(Transmitter(70, 15)) as emulator:
        report = succeeded(cli("doctor", "--radio", emulator.uri, "--seconds", "1")).stdout
    assert [line[6:].partition(":")[0] for line in report.splitlines()] == LINES
    assert "unknown" in report


def test_a_dead_channel():
    with KRAKEN.start(Transmitter(70, 15)) as emulator:
        emulator.world.cables = emulator.world.cables * [1, 1, 1, 0, 1]
        found = findings(KRAKEN, emulator, 0.5)
    assert "channel 3" in found["coherence"][1]
    assert (found["coherence"][0], found["drift"][0]) == (False, True)


def test_a_shared_link_is_named():
    with PlutoEmulator(world_of(PLUTOS.array, clock=Clock()), 0, link_bytes_s=6e6) as emulator:
        options = ("--frequency", "3.5e9", "--sample-rate", "521e3", "--seconds", "2")
        result = cli("doctor", "--radio", PLUTOS.uri(emulator), *options)
    assert result.returncode == 1
    assert "link that the boards share is the bottleneck" in result.stdout


@pytest.mark.parametrize(("drift_deg_min", "path_db", "well"), [(0, 43, True), (300, 22, False)])
def test_drift_fails_only_on_evidence(drift_deg_min, path_db, well):
    with PLUTOS.start(Transmitter(70, 18), drift_deg_min=drift_deg_min) as emulator:
        emulator.boards[0].path_db = path_db
        found = findings(PLUTOS, emulator, 3)
    assert [name for name in found if not found[name][0]] == ["drift"] * (not well), found
    rate, sigma = (float(part.partition("°")[0]) for part in found["drift"][1].split(" ± "))
    assert rate < 5 * sigma if well else rate > 8 * sigma


@given(st.integers(0, 999), st.integers(2, 30), st.integers(2, 12), st.floats(0, 200))
def test_the_drifts_error_bar_can_be_believed(seed, measurements, channels, deg_min):
    rng = np.random.default_rng(seed)
    times_s, rates = np.cumsum(rng.uniform(0.2, 1, measurements)), np.linspace(0, deg_min, channels)
    phases_deg = np.outer(times_s / 60, rates) + rng.normal(0, 0.8, (measurements, channels))
    found = drift(times_s, np.exp(1j * np.radians(phases_deg + rng.uniform(0, 360, channels))), 0.8)
    assert abs(found.deg_min - deg_min) < 4.5 * found.sigma_deg_min


def test_the_findings_outlast_the_link():
    with PLUTOS.start(Transmitter(70, 15)) as emulator:
        sizes = []
        found = findings(
            PLUTOS, emulator, 1, lambda chunk: sizes.append(chunk.size) or (sum(sizes) > 1e5 and emulator.close())
        )
    assert found["levels"][0] and found["reference"][0]
    assert not found["sustained rate"][0]
    assert "radio lost" in found["sustained rate"][1]


@pytest.mark.parametrize("path_db", [22, 200])
def test_a_bundle_holds_what_a_bug_report_needs_even_when_alignment_fails(in_tmp_path, path_db):
    rig = RIGS["one pluto"]
    with rig.start(Transmitter(70, 15)) as emulator:
        emulator.boards[0].path_db = path_db
        command = ("doctor", "--radio", rig.uri(emulator), "--frequency", "3.5e9", "--seconds", "1", "--bundle")
        result = cli(*command)
        refused(cli(*command), "exists already")
    assert result.returncode == (path_db == 200)
    with zipfile.ZipFile("doctor.zip") as bundle:
        assert bundle.read("findings.txt").decode() == result.stdout
        assert "pyadi-iio" in bundle.read("versions.txt").decode().replace("_", "-")
        assert ": aligning" in bundle.read("log.txt").decode()
        (board,) = (each for each in json.loads(bundle.read("attributes.json")).values() if isinstance(each, dict))
        assert (board["hw_serial"], board["ad9361-phy/xo_correction"]) == (emulator.boards[0].serial, "40000159")
        assert bundle.getinfo("unaligned_0.sigmf-data").file_size == 16 * 10**6
        bundle.extractall()
    assert ": aligning" not in result.stderr
    if path_db == 22:
        calibration_of("one pluto").save("lab.npz")
        table = rows(cli("estimate", "samples", "--calibration", "lab.npz"))
        assert np.median([float(row["angle_deg"]) for row in table]) == pytest.approx(70, abs=0.5)
        assert len(table) > 990
