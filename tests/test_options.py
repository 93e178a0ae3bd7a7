"""What users type: every option is followed, or else refused."""

from pathlib import Path

import numpy as np
import pytest

from doa_ntk import Array, Calibration, InputError
from doa_ntk.simulation.scene import Transmitter
from doa_ntk.sweeping.plan import plan
from support import EXAMPLE, LINE, cli, column, refused, rows, simulated, succeeded

pytestmark = pytest.mark.usefixtures("in_tmp_path")
SWEEP = f"calibrate {' '.join(LINE)} -o new.npz"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (f"{SWEEP} --from sweep.csv --angles 0:90:10", "--angles has no effect with --from"),
        (f"{SWEEP} --radio sim: --width 10kHz", "--width has no effect without several"),
        (f"{SWEEP} --radio sim: --frequency 3.4GHz,3.5GHz --channel +1e4:1e4", "--channel has no effect with several"),
        (f"{SWEEP} --from sweep.csv --rotator 127.0.0.1:1", "--rotator has no effect"),
        (f"{SWEEP} --radio sim: --keep-doubtful", "--keep-doubtful has no effect"),
        (f"{SWEEP} --radio sim: --gain 20", "--gain has no effect"),
        (f"{SWEEP} --radio sim: --resume --overwrite", "--overwrite has no effect"),
        ("estimate x --calibration c.npz --bursts --snapshots 500", "--snapshots has no effect"),
        ("estimate x --calibration c.npz --array ula:6:0.04", "--array has no effect"),
        ("estimate x --calibration c.npz --depth 2", "--depth is for"),
        ("estimate x --calibration c.npz --frequency 3.2e9", "says that its frequency is 3.5e+09 Hz"),
        ("live --radio x --calibration c.npz --sample-rate 1e6", "says that its sample rate is 200000 Hz"),
        ("live --radio sim: --calibration c.npz --keep-dc", "--keep-dc has no effect"),
        ("record --radio sim: -o .", "it is a folder"),
        ("estimate x.sigmf-mta --calibration c.npz", "recording not found: x.sigmf-mta"),
        ("estimate x --calibration c.npz --frequency 3.5GB", "must be in Hz or have a unit"),
    ],
)
def test_refusals(command, cause, recording):
    Calibration.load(EXAMPLE).save("c.npz")
    Path("sweep.csv").write_text("angle,file\n60,x\n")
    refused(cli(*command.split()), cause)


@pytest.mark.parametrize("command", [("estimate",), ("live", "--radio")], ids=lambda command: command[0])
@pytest.mark.parametrize(
    ("options", "frequency_hz", "status"),
    [
        (["--frequency", "3GHz"], 3e9, "wrong frequency"),
        (["--frequency", "3500.1 MHz"], 3.5001e9, "ok"),
        (["--channel=+9e6:4e6"], 3.509e9, "ok"),
        (["--channel", "3.5GHz:4MHz", "--frequency", "3.491e9"], 3.5e9, "ok"),
    ],
)
def test_a_recording_with_no_frequency_is_judged_at_the_one_given(command, options, frequency_hz, status):
    np.save("x.npy", simulated(Transmitter(30, 20)))
    table = rows(cli(*command, "x.npy", "--calibration", EXAMPLE, "--sample-rate", "40 MS/s", *options))
    assert set(column(table, "frequency_hz")) == {frequency_hz}
    assert {(row["status"], row["trusted"]) for row in table} == {(status, str(status == "ok").lower())}


def test_the_home_folder_and_brackets_in_names(monkeypatch):
    (folder := Path("sweep [May]")).mkdir()
    monkeypatch.setenv("HOME", str(folder.resolve()))
    for angle_deg in (60, 90):
        for channel, row in enumerate(simulated(Transmitter(angle_deg, 20), count=2000)):
            row.tofile(folder / f"{angle_deg}_ch{channel}.dat")
    (folder / "sweep.csv").write_text("angle,file\n60,60_ch*.dat\n90,90_ch[0-5].dat\n")
    succeeded(cli("calibrate", "--from", folder / "sweep.csv", *LINE, "--output=~/lab.npz"))
    succeeded(cli("report", "~/lab.npz"))
    succeeded(cli("simulate", "--seconds", "0.01", "--output=~/x"))
    assert rows(cli("estimate", "~/x", "--calibration", EXAMPLE, "--log=~/p.csv"))
    assert {"lab.npz", "lab.html", "x.sigmf-meta", "p.csv"} <= {path.name for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("text", "meant"), [("0:10:180", "0:180:10"), ("-60:5:60", "-60:60:5"), ("30:10:150", "30:150:10")]
)
def test_angles_in_matlabs_order_are_questioned(text, meant):
    with pytest.raises(InputError, match=f"Did you mean {meant}"):
        plan(text, Array.ula(4, 0.1))
    first, last, step = map(int, meant.split(":"))
    assert plan(meant, Array.ula(4, 0.1)) == list(range(first, last + 1, step))
