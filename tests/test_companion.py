"""Our blocks as Companion has them: on its canvas, taking from each other, and following their variables."""

import csv
import json
import runpy
from itertools import combinations
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import yaml

from companion import FLOWGRAPHS, RELEASED, compiled, driven, edited
from doa_ntk import Array, Calibration, InputError, blocks
from doa_ntk.blocks.sharing import Shared
from doa_ntk.estimators import LIVE
from doa_ntk.estimators.options import OPTIONS, suited
from support import EXAMPLE, POSITION, ROOT, cli, column, execute, python, succeeded

pytestmark = pytest.mark.usefixtures("in_tmp_path")
CANVAS = 685, 425  # in Companion's first window, of 800 × 600
DEFINITIONS = {
    (definition := yaml.safe_load(path.read_text()))["label"]: definition for path in ROOT.glob("grc/*.block.yml")
}


def test_flowgraphs_open_whole_and_fit_the_first_window(screen):
    paths = [*FLOWGRAPHS.values(), *RELEASED.values()]
    drawn = json.loads(succeeded(python(ROOT / "tests/draw_flowgraphs.py", *paths, env=screen)).stdout.splitlines()[-1])
    for path in paths:
        saved, found = yaml.safe_load(path.read_text()), drawn[str(path)]
        assert found["errors"] == []
        assert (len(found["boxes"]), found["links"]) == (len(saved["blocks"]) + 1, len(saved["connections"]))
    for name, path in FLOWGRAPHS.items():
        boxes = np.array(list(drawn[str(path)]["boxes"].values()))
        # GNU Radio's own block for four USRP channels is nearly as tall as that canvas.
        assert (boxes[:, 2:].max(0) <= ((1200, 560) if name == "live_usrp" else CANVAS)).all(), name
        assert not any((a[:2] < b[2:]).all() and (b[:2] < a[2:]).all() for a, b in combinations(boxes, 2)), name


@pytest.mark.parametrize(("name", "links"), [("live_estimator", 3), ("live_ntk_prf", 4), ("calibrate", 2)])
def test_a_chain_is_its_blocks_and_a_wire_between_each_two(name, links):
    graph = yaml.safe_load(FLOWGRAPHS[name].read_text())
    kinds = [block["id"] for block in graph["blocks"] if block["id"] != "parameter"]
    assert all(kind.startswith("doa_ntk_") for kind in kinds)
    assert len(graph["connections"]) == links == len(kinds) - 1


def test_parameters_follow_their_variables_or_are_refused(tmp_path, screen):
    lab = Calibration.load(EXAMPLE)
    lab.replace(angles_deg=lab.angles_deg + 20).save("turned.npz")
    Path("station.toml").write_text('radio="sim:?source=55,tone=-40e3&source=118,tone=40e3&clutter=-40"')
    values = {"width": "40e3", "snapshots": "1000", "count": "0", "history": "30", "method": "'ntk-ml'"}
    values["calibration"] = repr(str(EXAMPLE))
    slider = {"value": "-40e3", "start": "-40e3", "stop": "40e3", "step": "20e3", "widget": "slider"}
    path = edited(
        "live_station",
        tmp_path,
        ("offset", "variable_qtgui_range", slider),
        *((name, "variable", {"value": value}) for name, value in values.items()),
        select={"offset_hz": "offset", "width_hz": "width"},
        covariance={"snapshots": "snapshots"},
        estimator={"calibration": "calibration", "method": "method", "sources": "count"},
        display={"history_s": "history"},
    )
    graph = yaml.safe_load(path.read_text())
    graph["blocks"] = [block for block in graph["blocks"] if block["name"] != "server"]
    graph["connections"] = [link for link in graph["connections"] if link[2] != "server"]
    path.write_text(yaml.safe_dump(graph))
    shown = driven(
        compiled(tmp_path, path)["live_station"], "variables", "--station-file", "station.toml", screen=screen
    )
    assert shown["start"] + shown["offset"] + shown["width"] == pytest.approx([55, 118, 55, 118], abs=1)
    assert shown["calibration"] == pytest.approx([75, 138], abs=1)
    assert shown["level_db"] == pytest.approx(-27, abs=3)  # as with no channel selected
    for name, cause in (
        ("history", "DoA Display refused: history_s cannot change"),
        ("width", "Channel Select refused: a channel must lie within"),
        ("calibration", "DoA Estimator refused: calibration file not found"),
        ("method", "DoA Estimator refused: there is no method 'guess'"),
    ):
        assert cause in shown[f"refused {name}"]
    assert {row["method"] for row in csv.DictReader(Path("bearings.csv").open())} == {"ntk-ml", "root-music"}  # noqa: SIM115


def test_a_replay_pauses_stays_open_and_is_saved_in_true_bearings(screen):
    succeeded(cli("simulate", "--source", "55", "--source", "118", "--clutter=-30", "--seconds", "2", "-o", "scene"))
    Path("station.toml").write_text(f'radio="scene.sigmf-meta"\ncalibration="{EXAMPLE}"\n{POSITION}')
    shown = driven("doa-ntk", "replay", "live", "--station", "station.toml", screen=screen)
    assert shown["paused"]["needles"] == pytest.approx([55, 118], abs=2)
    assert shown["paused"]["time_s"] < 1.9
    assert shown["open"]
    assert sorted(float(text.rstrip("°")) for text in shown["held"]) == pytest.approx([35, 332], abs=2)
    (folder,) = Path().glob("bearings-*")
    tables = {path.stem: list(csv.DictReader(path.read_text().splitlines())) for path in folder.glob("*.csv")}
    assert set(tables) == {"bearings", "spatial_spectrum", "band", "levels"}
    assert column(tables["bearings"][-2:], "bearing_deg") == pytest.approx([35, 332], abs=2)
    assert column(tables["bearings"], "time_s")[-1] > 1.9
    peak = max(tables["spatial_spectrum"], key=lambda row: float(row["power_db"]))
    assert min(abs(float(peak["bearing_deg"]) - each) for each in (35, 332)) < 2
    assert (folder / "window.png").read_bytes().startswith(b"\x89PNG")


def typed(kind, **own):
    """A block's parameters as it is dropped on the canvas, but for its ``own``."""
    values = {}
    for parameter in DEFINITIONS[kind.title]["parameters"]:
        text = parameter.get("default", "")
        values[parameter["id"]] = eval(str(text)) if parameter["dtype"] in ("int", "real", "bool", "raw") else text
    options = {name: values.pop(name) or None for name in OPTIONS if name in values and "method" in values}
    values = {name: value for name, value in values.items() if name not in ("gui_hint", "trigger")}
    return kind, values | ({"options": options} if options else {}) | own


def filled(*dropped):
    shared = Shared(dropped, set)
    return [shared.filled(*block) for block in dropped]


@pytest.fixture
def circle():
    Calibration(Array.uca(5, 0.24), 433.92e6, [0, 90], [np.eye(5) + 9] * 2, 1000).save("lab.npz")


def test_blocks_take_the_count_frequency_and_array_from_the_calibration(circle):
    source, covariance, *_ = filled(*map(typed, (blocks.CoherentSource, blocks.Covariance, blocks.Estimator)))
    assert (source["channels"], source["frequency_hz"], covariance["channels"]) == (5, 433.92e6, 5)
    assert Array.parse(source["array"]) == Array.uca(5, 0.24)
    assert source["interleaved"] and covariance["interleaved"]


def test_blocks_take_the_rest_from_the_station_file_unless_it_is_typed(circle):
    Path("roof.toml").write_text('radio="sim:?seed=1"\ncalibration="lab.npz"\nfrequency="434 MHz"\ngain=9\nheading=5')
    source, estimator, display, log = filled(
        typed(blocks.CoherentSource, station="roof.toml", gain_db="12 dB"),
        typed(blocks.Estimator, calibration=""),
        *map(typed, (blocks.Display, blocks.BearingLog)),
    )
    assert [source[key] for key in ("radio", "frequency_hz", "gain_db", "channels")] == ["sim:?seed=1", 434e6, 12, 5]
    assert (estimator["calibration"], display["station"], log["station"]) == ("lab.npz", "roof.toml", "roof.toml")


def test_blocks_that_differ_are_not_guessed_between(circle):
    with pytest.raises(InputError, match="type its Channels, for the other blocks differ: 5, 6"):
        filled(typed(blocks.Covariance), typed(blocks.Estimator), typed(blocks.Estimator, calibration=EXAMPLE))


def test_a_recording_gives_its_own_channel_count_and_companion_s_early_calls_wait():
    succeeded(cli("simulate", "--array", "uca:4:0.03", "--seconds", "0.01", "-o", "scene"))
    flowgraph = SimpleNamespace()
    covariance = blocks.Placed(flowgraph, *typed(blocks.Covariance))
    covariance.set_block_alias("ours")
    blocks.Placed(flowgraph, *typed(blocks.CoherentSource, radio="scene.sigmf-meta"))
    assert (covariance.channels, covariance.alias()) == (4, "ours")


@pytest.mark.parametrize(
    ("flowgraph", "changes"),
    [
        ("live_estimator", {"covariance": {"snapshots": "8"}}),
        ("live_estimator", {"estimator": {"method": "guess"}}),
        ("calibrate", {"recorder": {"array": "uca:5:0.1", "channels": "6"}}),
    ],
)
def test_companion_catches_bad_parameters(tmp_path, flowgraph, changes):
    result = execute("grcc", "-o", tmp_path, edited(flowgraph, tmp_path, **changes))
    assert result.returncode
    assert "Assertion" in result.stdout


@pytest.mark.parametrize(
    ("method", "response", "passed"),
    [
        ("capon", "learned", {"response"}),
        ("music", "ideal", {"response", "forward_backward", "smoothing"}),
        ("esprit", "learned", {"forward_backward", "smoothing"}),
        ("ls-svm", "ideal", {"class_deg"}),
    ],
)
def test_a_method_gets_only_the_options_that_companion_shows(method, response, passed):
    options = typed(blocks.Estimator)[1]["options"] | {"response": response}
    hidden = {each["id"]: each.get("hide", "") for each in DEFINITIONS["DoA Estimator"]["parameters"]}
    shown = {
        name
        for name in options
        if name != "max_sigma_deg"
        and eval(hidden[name][2:-1].strip(), {"method": method, "response": response}) == "none"
    }
    assert set(suited(method, options)) - {"max_sigma_deg"} == passed == shown


def test_the_definitions_are_as_they_would_be_generated():
    generator = runpy.run_path(ROOT / "packaging/block_definitions.py")
    for path in generator["DEFINITIONS"]:
        assert path.read_text() == generator["current"](path)
    method = next(each for each in DEFINITIONS["DoA Estimator"]["parameters"] if each["id"] == "method")
    assert method["options"] == list(LIVE)
    for name in ("depth", "max_sigma_deg"):
        assert typed(blocks.NtkRegressionSink)[1][name] == OPTIONS[name].default
