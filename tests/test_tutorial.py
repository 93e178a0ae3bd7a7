"""The tutorials' commands, as written, against the simulator, the emulator and Hamlib's dummy rotator."""

import csv
import json
import re
import shlex
import shutil
import statistics
import subprocess
import sys

import pytest

from doa_ntk import Calibration
from support import ROOT, cli, column, free_port, succeeded


def commands_in(text):
    lines = re.findall(r"^doa-ntk .*", text.replace("\\\n", ""), re.M)
    return [shlex.split(line, comments=True)[1:] for line in lines]


def fenced(text, kind):
    return re.search(f"```{kind}\n(.*?)```", text, re.S)[1]


@pytest.mark.slow
def test_the_field_day(tmp_path, rotctld):
    text = (ROOT / "docs/field-day.md").read_text().replace("127.0.0.1:4533", rotctld).replace("8081", str(free_port()))
    commands = commands_in(text)
    emulate = [sys.executable, "-m", "doa_ntk", *commands[0], "--port", "0", "--patient"]
    with subprocess.Popen(emulate, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as emulator:
        try:
            station = fenced(text, "toml")
            (tmp_path / "roof.toml").write_text(
                re.sub(r'radio = ".*"', f'radio = "{emulator.stdout.readline().strip()}"', station)
            )
            printed = {}
            for command in commands[1:]:
                if command[0] == "live":
                    print(re.search(r"`(source .*?)`", text)[1], file=emulator.stdin, flush=True)
                printed[command[0]] = succeeded(cli(*command, cwd=tmp_path, timeout=200)).stdout
        finally:
            emulator.terminate()
    assert Calibration.load(tmp_path / "roof.npz").turning == "counter-clockwise"
    assert "Good. " in printed["report"] and "Verified on 3 angles" in printed["report"]
    logged = [json.loads(line) for line in (tmp_path / "day.jsonl").read_text().splitlines()]
    assert 1 <= len(logged) <= 6  # a burst each second; one may fall in a reference check, or be cut by one
    assert statistics.median(row["bearing_deg"] for row in logged if row["trusted"]) == pytest.approx(23, abs=0.5)
    assert "true,ok" in printed["estimate"]


@pytest.mark.slow
def test_coming_from_the_kraken_app(tmp_path):
    text = (ROOT / "docs/kraken-app.md").read_text().replace("8081", str(free_port()))
    for name, kind in (("roof.toml", "toml"), ("masts.csv", "csv")):
        (tmp_path / name).write_text(fenced(text, kind))
    shutil.copy(ROOT / "examples/walk.gpx", tmp_path)
    for command in commands_in(text):
        succeeded(cli(*command, cwd=tmp_path, timeout=200))
    steps = [
        list(csv.DictReader((tmp_path / f"{name}.csv").read_text().splitlines()))
        for name in ("first", "second", "third")
    ]
    assert [step[0]["calibration"][:4] for step in steps] == ["unca", "cal-", "cal-"]
    sigmas_deg = [statistics.median(column(step, "sigma_deg")) for step in steps]
    assert 3 < sigmas_deg[0] < 5 and sigmas_deg == sorted(sigmas_deg, reverse=True)
    for step, sigma_deg in zip(steps, sigmas_deg, strict=True):
        trusted = [row for row in step if row["trusted"] == "true"]
        assert len(trusted) > 0.9 * len(step)
        assert statistics.median(column(trusted, "bearing_deg")) == pytest.approx(160, abs=2 * sigma_deg)
