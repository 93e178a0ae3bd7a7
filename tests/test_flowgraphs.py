"""Every .grc is compiled by grcc and run, on a screen of 1366 × 768 that its window must fit."""

import csv
import subprocess
import sys
import threading

import pytest

import doa_ntk
from companion import FLOWGRAPHS, RELEASED, TWO, compiled, driven
from doa_ntk import Calibration
from doa_ntk.simulation.scene import Transmitter
from rehearsal import RIGS, calibration_of, world_of
from sdr_bench import Bench
from support import EXAMPLE, POSITION, free_port, python, refused, until

pytestmark = pytest.mark.usefixtures("in_tmp_path")
LIVE = ["live_estimator", "live_ntk_prf"]
RADIOS = {"live_pluto": "three plutos", "live_fmcomms5": "fmcomms5", "live_kraken": "kraken"}


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    """Each program by its name; and those of release 0.2.0's flowgraphs, as ``old NAME``."""
    programs = compiled(tmp_path_factory.mktemp("generated"), *FLOWGRAPHS.values())
    released = compiled(tmp_path_factory.mktemp("released"), *RELEASED.values())
    assert set(programs) == {*LIVE, *RADIOS, "live_usrp", "live_station", "split_antenna", "split_desk", "calibrate"}
    assert set(released) == set(RELEASED)
    return programs | {f"old {name}": path for name, path in released.items()}


@pytest.fixture
def drive(generated, screen):
    return lambda name, *arguments, **variables: driven(generated[name], *arguments, screen=screen, **variables)


@pytest.mark.parametrize("name", [*LIVE, "old live_ntk_prf"])
def test_examples_run_unedited(drive, name):
    shown = drive(name, "live")
    assert shown["status"] == "2 sources, trusted"
    assert shown["needles"] == pytest.approx(shown["truth"], abs=5)  # they move, and the parts are painted in turn
    assert shown["readouts"] == pytest.approx(shown["truth"], abs=8)


def test_calibrate_in_the_window_then_go_live_on_that_file(drive, tmp_path):
    rig = "sim:?receivers=1&tolerance=1&scatterers=2&seed=4"
    shown = drive("calibrate", "sweep", "--radio", rig)
    assert shown["asked"] == [f"{angle}°" for angle in range(0, 181, 10)]
    assert "held-out error" in shown["message"]
    assert "Good." in (tmp_path / "lab.npz.html").read_text()
    assert shown["plotted"] == 19
    assert shown["suggestion"].startswith("Most useful")
    assert len(Calibration.load(tmp_path / "lab.npz")) == 19
    shown = drive("live_estimator", "live", "--radio", f"{rig}&{TWO}", "--calibration", "lab.npz")
    assert shown["status"] == "2 sources, trusted"
    assert shown["readouts"] == pytest.approx([55, 118], abs=0.5)
    assert shown["needles"] == pytest.approx([55, 118], abs=0.5)


def test_a_press_in_the_window_takes_every_frequency(drive):
    shown = drive("calibrate", "sweep", "--frequencies", "3.4GHz,3.5GHz", "--angles", "50:130:20")
    assert (len(shown["asked"]), shown["plotted"]) == (5, 5)
    assert sorted(Calibration.load("lab.npz").frequency_hz) == [3.4e9] * 5 + [3.5e9] * 5


@pytest.mark.parametrize("name", ["live_ntk_prf", "old live_estimator"])
def test_the_realign_and_check_buttons(drive, name):
    shown = drive(name, "realign", "--radio", f"sim:?boot=2&{TWO}")
    assert "not trusted: calibration does not fit" in shown["before"]["status"]
    assert "Passed" in shown["notice"]
    assert ["unchecked" in setup for setup in shown["setups"]] == [True, False]
    assert shown["after"]["needles"] == pytest.approx([55, 118], abs=1.5)


def test_a_second_sweep_offers_to_resume_or_to_take_a_new_name(drive, generated, screen, tmp_path):
    Calibration.load(EXAMPLE).select(slice(8, 11)).save("lab.npz")
    before = (tmp_path / "lab.npz").read_bytes()
    assert drive("calibrate", "sweep", "--angles", "45,90", ANSWER="begin")["asked"] == ["45°", "90°"]
    assert ((tmp_path / "lab.npz").read_bytes(), len(Calibration.load("lab-2.npz"))) == (before, 2)
    assert drive("old calibrate", "sweep", "--angles", "45,90", ANSWER="resume")["asked"][-2:] == ["50°", "90°"]
    assert Calibration.load("lab.npz").angles_deg.tolist() == [40, 45, 50, 90]


def test_a_bearing_is_held_with_its_age_and_keeps_its_number_across_a_silence(drive):
    shown = drive("live_estimator", "fade", "--radio", "sim:?source=70,burst=0.5,every=4&clutter=-25")
    ((held_deg, held_colour, *_),), ((headline, colour, lines),) = shown["silent"]["held"], shown["silent"]["cards"]
    assert (shown["silent"]["needles"], held_colour, colour) == ([], "#66707e", "#66707e")
    assert held_deg == pytest.approx(70, abs=2) == float(headline.rstrip("°"))
    assert lines[0][0].startswith("Source 1 ")
    assert [card[2][0][0].split()[:2] for card in shown["again"]] == [["Source", "1"]]


def test_the_bearings_follow_each_control_of_the_radio(drive):
    rig = RIGS["fmcomms5"]
    calibration_of("fmcomms5").save("lab.npz")
    with rig.start(Transmitter(70, 20, clutter_db=-30), boot=5) as emulator:
        shown = drive("live_fmcomms5", "controls", "--radio", rig.uri(emulator))
    for step in ("start", "gain", "rate"):
        assert (shown[step]["needle"]["trusted"], shown[step]["needle"]["frequency_hz"]) == (True, 3.5e9)
        assert shown[step]["needle"]["angle_deg"] == pytest.approx(70, abs=2)
    assert shown["start"]["level_db"] - shown["gain"]["level_db"] == pytest.approx(10, abs=1.5)
    assert shown["frequency"]["needle"]["frequency_hz"] == 3.6e9
    assert "9e+09" in shown["refusal"]


@pytest.mark.parametrize("name", RADIOS)
def test_the_flowgraphs_run_on_each_emulated_radio(drive, tmp_path, name):
    rig = RIGS[RADIOS[name]]
    calibration_of(RADIOS[name]).save(tmp_path / "lab.npz")
    with rig.start(Transmitter(70, 20), boot=5) as emulator:
        radio = ("--radio", rig.uri(emulator))
        shown = drive(name, "trusted", *radio)
        assert shown["needles"] == pytest.approx([70], abs=1)
        assert "drops: " in shown["radio"]
        sweep = ("--array", rig.array, "--frequency", rig.frequency_hz, "--angles", "70", "--output", "one.npz")
        assert drive("calibrate", "sweep", *radio, *sweep)["asked"] == ["70°"]
    point = Calibration.load(tmp_path / "one.npz")
    assert doa_ntk.fit(tmp_path / "lab.npz").estimate(point.covariances).angles_deg[0, 0] == pytest.approx(70, abs=0.5)


def test_the_window_says_that_the_radio_is_lost(drive, tmp_path):
    rig = RIGS["kraken"]
    calibration_of("kraken").save(tmp_path / "lab.npz")
    with rig.start(Transmitter(70, 20)) as emulator:

        def unplug():
            until(lambda: (tmp_path / "shown").exists())
            emulator.close()

        threading.Thread(target=unplug, daemon=True).start()
        shown = drive("old live_kraken", "lost", "--radio", rig.uri(emulator))
    assert "radio lost" in shown["radio"]
    assert shown["needles"] == []


def test_the_usrp_example_starts_its_boards_together(drive, tmp_path):
    """The real gr-uhd and UHD, on two test boards whose clocks are most of a second apart until they are set."""
    calibration_of("fmcomms5").save(tmp_path / "lab.npz")
    world = world_of(RIGS["fmcomms5"].array, Transmitter(70, 15), boot=9)
    world.connect_reference("noise", 1e6)
    world.follow_switch(tmp_path / "switch")
    with Bench(world, "two x310s") as bench:
        shown = drive("live_usrp", "trusted", "--address", *bench.addresses, "--switch", "sh -c 'echo $0 > switch'")
    assert shown["needles"] == pytest.approx([70], abs=1)
    assert abs(bench.boards[0].offset_ns - bench.boards[1].offset_ns) < 10e6


@pytest.mark.parametrize("name", ["live_station", "old live_station"])
def test_a_click_on_the_band_picks_one_of_two_transmitters_and_logs_it(drive, tmp_path, name):
    radio = "sim:?source=55,tone=-50e3&source=118,tone=40e3"
    (tmp_path / "station.toml").write_text(
        f'array="ula:6:0.0257"\nradio="{radio}"\nfrequency=3.5e9\ncalibration="{EXAMPLE}"\n' + POSITION
    )
    shown = drive(name, "select", "--station-file", "station.toml", "--address", "127.0.0.1:0")
    assert shown["needles"] == pytest.approx([118], abs=0.5)
    last = list(csv.DictReader((tmp_path / "bearings.csv").read_text().splitlines()))[-1]
    assert float(last["bearing_deg"]) == pytest.approx(332, abs=0.5)
    assert float(last["frequency_hz"]) == pytest.approx(3.5e9 + 40e3, abs=2e3)


@pytest.mark.parametrize("release", ["", "old "])
def test_the_chain_split_over_zeromq(drive, generated, screen, release):
    address = f"tcp://127.0.0.1:{free_port()}"
    command = [sys.executable, generated[f"{release}split_antenna"], "--radio", f"sim:?{TWO}", "--address", address]
    with subprocess.Popen(command, env=screen) as antenna:
        try:
            assert drive(f"{release}split_desk", "live", "--address", address)["needles"] == pytest.approx(
                [55, 118], abs=0.5
            )
        finally:
            antenna.kill()


def test_an_error_closes_the_window_with_a_failing_status(generated, screen):
    code = """
import runpy, sys
from doa_ntk import InputError, blocks
def fault(*_):
    raise InputError("a planted fault")
blocks.Covariance.process = fault
runpy.run_path(sys.argv.pop(), run_name="__main__")
"""
    refused(python("-c", code, generated["live_estimator"], env=screen), "error in Covariance: a planted fault")


def test_a_missing_file_is_named_with_no_traceback(generated, screen):
    refused(
        python(generated["live_kraken"], "--radio", "sim:", env=screen), "DoA Estimator: calibration file not found"
    )
