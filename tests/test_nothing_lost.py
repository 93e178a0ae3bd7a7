"""Other programs, readers that leave, slips of the hand and dropped terminals."""

import signal
import socket
import struct
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from doa_ntk import Calibration
from doa_ntk.devices.rotator import Rotator
from doa_ntk.simulation.scene import Transmitter
from rehearsal import RIGS, calibration_of
from support import DOA_NTK, EXAMPLE, LINE, POSITION, cli, execute, fetch, refused, running, simulated, succeeded, until

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def test_a_calibration_has_one_writer():
    sweep = ("calibrate", "--radio", "sim:", *LINE, "--resume", "-o", "lab.npz", "--angles")
    with running(*DOA_NTK, *sweep, "0:180:0.02") as first:
        until(Path("lab.npz").exists)
        first.send_signal(signal.SIGSTOP)
        refused(cli(*sweep, "1,2,3"), "another program is writing lab.npz")
        refused(cli("edit", EXAMPLE, "-o", "lab.npz", "--overwrite"), "another program is writing")
        first.kill()  # which must not keep the next one out
    before = len(Calibration.load("lab.npz"))
    succeeded(cli(*sweep, "179,180"))
    assert len(Calibration.load("lab.npz")) == before + 2
    assert not list(Path().glob(".*.lock"))


def test_so_has_a_recording():
    record = ("record", "--radio", "sim:", "-o", "x", "--overwrite")
    with running(*DOA_NTK, *record) as first:
        until(Path("x.sigmf-meta").exists)
        refused(cli(*record, "--seconds", "0.1"), "another program is writing")
        first.terminate()
        written = int(first.communicate(timeout=30)[1].split("Wrote ")[1].split()[0])
    assert Path("x.sigmf-data").stat().st_size == 48 * written


def test_an_interrupted_verification_keeps_its_angles():
    rig = RIGS["kraken"]
    calibration_of("kraken").save("lab.npz")
    with rig.start(Transmitter(41, 20)) as emulator:
        verify = ("verify", "--radio", rig.uri(emulator), "--calibration", "lab.npz", "--angles", "40,90,140")
        result = cli(*verify, "-o", "verified.npz", input="\n")
    assert (result.returncode, "saved in verified.npz" in result.stderr) == (1, True)
    assert Calibration.load("verified.npz").verification[:, :2] == pytest.approx(np.array([[40, 1]]), abs=0.4)


def test_an_angle_outside_the_sweep_does_not_discard_the_others():
    calibration = Calibration.load(EXAMPLE)
    calibration.select(calibration.angles_deg <= 100).save("lab.npz")
    result = cli("verify", "--radio", "sim:", "--calibration", "lab.npz", "--angles", "42,83,160", "-o", "verified.npz")
    assert "not scored: 160°" in succeeded(result).stderr
    assert Calibration.load("verified.npz").verification[:, 0].tolist() == [42, 83]


@pytest.mark.parametrize("command", [("estimate",), ("live", "--radio")], ids=lambda command: command[0])
def test_the_log_is_whole_when_the_reader_of_the_output_leaves(command):
    np.save("x.npy", simulated(Transmitter(60, 20), count=8000 * 32))
    options = ("--calibration", EXAMPLE, "--snapshots", "32", "--sources", "1", "--log", "p.csv")
    with running(*DOA_NTK, *command, "x.npy", *options) as program:
        assert program.stdout.readline().startswith("time_s")
        program.stdout.close()
        assert program.wait(60) == 0
    assert len(Path("p.csv").read_text().splitlines()) == 8001


def test_the_map_goes_on_past_an_unread_output_and_a_client_that_resets():
    Path("s.toml").write_text(f'radio = "sim:?source=60,snr=20"\ncalibration = "{EXAMPLE}"\n{POSITION}')
    options = ("--snapshots", "32", "--serve", "127.0.0.1:0", "--log", "p.csv")
    with running(*DOA_NTK, "live", "--station", "s.toml", *options) as live:
        url = next(line for line in live.stderr if "Serving" in line).split()[1]
        for _ in range(5):
            with socket.create_connection(("127.0.0.1", int(url.split(":")[2].partition("/")[0]))) as client:
                client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                client.sendall(b"GET /doa.xml HTTP/1.0\r\n")
        until(lambda: Path("p.csv").stat().st_size > 2**19)  # eight times what the pipe holds
        full_ms = time.time() * 1000
        until(lambda: float(fetch(url.replace("doa.xml", "DOA_value.html")).partition(",")[0] or 0) > full_ms)
        live.terminate()
        assert live.wait(30) == 0
        assert "Traceback" not in live.stderr.read()


@pytest.mark.parametrize(
    "command",
    [
        "record --radio x -o x",
        "record --radio x.sigmf-data -o ./x.sigmf-meta",
        "report c.npz -o c.npz",
        "report c.npz -o link",
        "realign --radio x --calibration c.npz --angle 60 -o x.sigmf-data",
        "verify --from sweep.csv --calibration c.npz -o sweep.csv",
        f"calibrate --from sweep.csv {' '.join(LINE)} -o x.sigmf-meta",
    ],
)
def test_no_output_replaces_an_input(command, recording):
    Calibration.load(EXAMPLE).save("c.npz")
    Path("link").symlink_to("c.npz")
    Path("sweep.csv").write_text("angle,file\n60,x.sigmf-meta\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    refused(cli(*command.split(), "--overwrite"), "would destroy")
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def hang_up(program):
    for _ in range(2):  # from the terminal, and from the shell
        program.send_signal(signal.SIGHUP)
    program.wait(30)


FLOWGRAPH = """
import sys
from gnuradio import blocks as stock, gr
from doa_ntk import blocks
flowgraph, source = gr.top_block(), blocks.CoherentSource(sys.argv[1], frequency_hz=3.5e9, interleaved=True)
flowgraph.connect(source, stock.null_sink(8 * source.channels))
flowgraph.run()
"""


@pytest.mark.parametrize(
    "program", [(*DOA_NTK, "record", "--frequency", "3.5e9", "-o", "x", "--radio"), (sys.executable, "-c", FLOWGRAPH)]
)
def test_a_hang_up_turns_the_noise_source_off(program):
    """Nothing follows the switch, so the driver is still waiting for the noise when the signal comes."""
    switch = Path("switch")
    with RIGS["one pluto"].start() as emulator:
        uri = f"{emulator.uri}?reference=noise&switch=sh -c 'echo $0 > switch'"
        with running(*program, uri) as receiver:
            until(lambda: switch.exists() and switch.read_text() == "on\n")
            hang_up(receiver)
    assert switch.read_text() == "off\n"


def test_a_hang_up_stops_the_rotator(rotctld):
    uri = f"{rotctld}?turns=array"
    with running(
        *DOA_NTK, "calibrate", "--radio", "sim:", *LINE, "--rotator", uri, "--angles", "170", "-o", "c"
    ) as sweep:
        rotator = Rotator(uri)
        until(lambda: abs(rotator.angle_deg) > 1)
        hang_up(sweep)
    stopped_deg = rotator.angle_deg
    time.sleep(0.3)
    assert rotator.angle_deg == stopped_deg < 170


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("report c.npz", ""),
        ("estimate x --calibration c.npz --log p.csv", ""),
        ("estimate x --calibration c.npz", "closed"),
    ],
)
def test_a_closed_standard_output(command, cause, recording):
    Calibration.load(EXAMPLE).save("c.npz")
    result = execute("sh", "-c", '"$@" >&-', "sh", *DOA_NTK, *command.split())
    refused(result, cause) if cause else succeeded(result)
    assert cause or Path("c.html").exists() or len(Path("p.csv").read_text().splitlines()) == 11
