"""What users wrote and stored with 0.2.0. ``data/0.2.0`` was made by that release: never make it again."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from doa_ntk import Calibration
from support import ROOT, cli, column, python, rows, succeeded


@pytest.fixture(autouse=True)
def stored(in_tmp_path):
    shutil.copytree(ROOT / "tests/data/0.2.0", ".", dirs_exist_ok=True)


@pytest.mark.parametrize("name", ["lab.npz", "realigned.npz"])
def test_calibrations_open_whole_and_are_saved_as_they_were(name):
    Calibration.load(name).save("again.npz")
    with np.load(name) as before, np.load("again.npz") as after:
        assert set(before) == set(after)
        for key in before:
            np.testing.assert_array_equal(before[key], after[key])


def test_a_recording_gives_the_bearings_that_it_gave_and_the_logs_grow():
    before = list(csv.DictReader(Path("log.csv").read_text().splitlines()))
    for log in ("log.csv", "log.jsonl"):
        table = rows(cli("estimate", "morning.sigmf-meta", "--station", "station.toml", "--log", log))
    for name, within in (("time_s", 0), ("angle_deg", 0.05), ("bearing_deg", 0.05), ("frequency_hz", 0)):
        assert column(table, name) == pytest.approx(column(before, name), abs=within)
    assert [row["status"] for row in table] == [row["status"] for row in before] == ["ok"] * 4
    assert list(table[0])[: len(before[0])] == list(before[0])
    grown = list(csv.DictReader(Path("log.csv").read_text().splitlines()))
    assert (grown[:4], [list(row) for row in grown]) == (before, [list(before[0])] * 8)
    assert [list(json.loads(line)) for line in Path("log.jsonl").read_text().splitlines()] == [list(before[0])] * 8
    assert {row["method"] for row in table} == {"ntk-ml"}


def test_a_script_that_uses_the_documented_names():
    assert succeeded(python("script.py")).stdout.split() == ["60", "60", "60", "60"]
