"""Every .grc is compiled by grcc and run, because grcc drops an unknown block and still succeeds."""

import ast
import csv
import json
import os
import runpy
import subprocess
import sys
import threading

import pytest
import yaml

import doa_ntk
from doa_ntk import Calibration
from doa_ntk.estimators import LIVE as LIVE_METHODS
from doa_ntk.estimators.options import OPTIONS
from doa_ntk.simulation.scene import Transmitter
from rehearsal import RIGS, calibration_of, world_of
from sdr_bench import Bench
from support import EXAMPLE, POSITION, ROOT, execute, free_port, python, refused, succeeded, until

FLOWGRAPHS = sorted([*ROOT.glob("examples/*.grc"), *ROOT.glob("calibration_tools/*.grc")])
LIVE = ["live_estimator", "live_ntk_prf"]
RADIOS = {"live_pluto": "three plutos", "live_fmcomms5": "fmcomms5", "live_kraken": "kraken"}
TWO = "source=55&source=118"


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    succeeded(execute("grcc", "-o", folder, *FLOWGRAPHS))
    assert {path.stem for path in folder.glob("*.py")} == {
        *LIVE,
        *RADIOS,
        "live_usrp",
        "live_station",
        "split_antenna",
        "split_desk",
        "calibrate",
    }
    return folder


@pytest.fixture
def drive(generated, screen, tmp_path):
    def run(name, scenario, *options):
        script, env = generated / f"{name}.py", os.environ | screen
        result = python(ROOT / "tests/drive_window.py", script, scenario, *options, env=env, cwd=tmp_path)
        return json.loads(succeeded(result).stdout.splitlines()[-1])

    return run


@pytest.mark.parametrize("name", LIVE)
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


@pytest.mark.parametrize("name", LIVE)
def test_the_realign_and_check_buttons(drive, name):
    shown = drive(name, "realign", "--radio", f"sim:?boot=2&{TWO}")
    assert "not trusted: calibration does not fit" in shown["before"]["status"]
    assert "Passed" in shown["notice"]
    assert ["unchecked" in setup for setup in shown["setups"]] == [True, False]
    assert shown["after"]["needles"] == pytest.approx([55, 118], abs=1.5)


def test_a_bearing_disappears_with_its_signal(drive):
    assert drive("live_estimator", "fade", "--radio", "sim:?source=70,burst=1,every=3") == {
        "needles": [],
        "readouts": ["–"],
    }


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
        shown = drive("live_kraken", "lost", "--radio", rig.uri(emulator))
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


def test_a_click_on_the_band_picks_one_of_two_transmitters_and_logs_it(drive, tmp_path):
    radio = "sim:?source=55,tone=-50e3&source=118,tone=40e3"
    (tmp_path / "station.toml").write_text(
        f'array="ula:6:0.0257"\nradio="{radio}"\nfrequency=3.5e9\ncalibration="{EXAMPLE}"\n' + POSITION
    )
    shown = drive("live_station", "select", "--station-file", "station.toml", "--address", "127.0.0.1:0")
    assert shown["needles"] == pytest.approx([118], abs=0.5)
    last = list(csv.DictReader((tmp_path / "bearings.csv").read_text().splitlines()))[-1]
    assert float(last["bearing_deg"]) == pytest.approx(332, abs=0.5)
    assert float(last["frequency_hz"]) == pytest.approx(3.5e9 + 40e3, abs=2e3)


def test_the_chain_split_over_zeromq(drive, generated, screen, tmp_path):
    address = f"tcp://127.0.0.1:{free_port()}"
    command = [sys.executable, generated / "split_antenna.py", "--radio", f"sim:?{TWO}", "--address", address]
    with subprocess.Popen(command, env=screen) as antenna:
        try:
            assert drive("split_desk", "live", "--address", address)["needles"] == pytest.approx([55, 118], abs=0.5)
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
    refused(python("-c", code, generated / "live_estimator.py", env=screen), "error in Covariance: a planted fault")


@pytest.mark.parametrize(
    ("flowgraph", "block", "parameter", "value"),
    [
        ("live_estimator", "covariance", "snapshots", "8"),
        ("live_estimator", "estimator", "sources", "6"),
        ("live_ntk_prf", "regression", "depth", "0"),
        ("calibrate", "recorder", "array", "uca:5:0.1"),
    ],
)
def test_companion_catches_bad_parameters(tmp_path, flowgraph, block, parameter, value):
    graph = yaml.safe_load(next(path for path in FLOWGRAPHS if path.stem == flowgraph).read_text())
    next(entry for entry in graph["blocks"] if entry["name"] == block)["parameters"][parameter] = value
    (tmp_path / "bad.grc").write_text(yaml.safe_dump(graph))
    result = execute("grcc", "-o", tmp_path, tmp_path / "bad.grc")
    assert result.returncode
    assert "Assertion" in result.stdout


@pytest.mark.parametrize(
    ("parameters", "options"),
    [
        ({"method": "capon", "smoothing": "4"}, {"response": "learned"}),
        (
            {"method": "music", "response": "ideal", "forward_backward": "True", "smoothing": "4"},
            {"response": "ideal", "forward_backward": True, "smoothing": 4},
        ),
        ({"method": "ls-svm", "class_deg": "15"}, {"class_deg": 15}),
    ],
)
def test_companion_passes_a_method_only_the_options_that_it_shows(tmp_path, parameters, options):
    graph = yaml.safe_load((ROOT / "examples/live_estimator.grc").read_text())
    next(entry for entry in graph["blocks"] if entry["id"] == "doa_ntk_estimator")["parameters"] |= parameters
    (tmp_path / "own.grc").write_text(yaml.safe_dump(graph))
    succeeded(execute("grcc", "-o", tmp_path, tmp_path / "own.grc"))
    calls = (
        node for node in ast.walk(ast.parse(next(tmp_path.glob("*.py")).read_text())) if isinstance(node, ast.Call)
    )
    call = next(call for call in calls if ast.unparse(call.func) == "doa_ntk.blocks.Estimator")
    given = {keyword.arg: ast.unparse(keyword.value) for keyword in call.keywords}
    assert (eval(given["method"]), eval(given["options"])) == (parameters["method"], options | {"max_sigma_deg": 10})


def test_the_estimator_block_has_the_methods_and_options_that_are_declared():
    generator = runpy.run_path(ROOT / "packaging/method_options.py")
    assert generator["DEFINITION"].read_text() == generator["current"]()
    parameters = yaml.safe_load(generator["current"]())["parameters"]
    assert next(entry for entry in parameters if entry["id"] == "method")["options"] == list(LIVE_METHODS)
    sink = yaml.safe_load((ROOT / "grc/doa_ntk_regression_sink.block.yml").read_text())["parameters"]
    for name in ("depth", "max_sigma_deg"):
        assert float(next(entry for entry in sink if entry["id"] == name)["default"]) == OPTIONS[name].default
