"""The commands of docs/field-day.md, as written, against the emulator and Hamlib's dummy rotator."""

import json
import re
import shlex
import statistics
import subprocess
import sys

import pytest

from doa_ntk import Calibration
from support import ROOT, cli, free_port, succeeded


@pytest.mark.slow
def test_the_field_day(tmp_path, rotctld):
    text = (ROOT / "docs/field-day.md").read_text().replace("127.0.0.1:4533", rotctld).replace("8081", str(free_port()))
    commands = [
        shlex.split(line, comments=True)[1:] for line in re.findall(r"^doa-ntk .*", text.replace("\\\n", ""), re.M)
    ]
    emulate = [sys.executable, "-m", "doa_ntk", *commands[0], "--port", "0", "--patient"]
    with subprocess.Popen(emulate, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as emulator:
        try:
            station = re.search(r"```toml\n(.*?)```", text, re.S)[1]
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
