"""The real client libraries against the emulators."""

import contextlib
import socket
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

from doa_ntk import InputError
from doa_ntk.devices.radios import make_radio
from doa_ntk.devices.radios.base import Request
from doa_ntk.simulation.routes import as_gpx, laps
from doa_ntk.simulation.scene import Transmitter
from doa_ntk.stream.alignment.reference import code
from doa_ntk.sweeping.capture import capture_from
from rehearsal import RIGS, Listener, calibration_of
from support import POSITION, cli, column, refused, rms, rows, succeeded, until


@pytest.mark.parametrize("name", RIGS)
def test_yesterdays_calibration_holds_after_a_restart(name):
    rig, calibration, errors = RIGS[name], calibration_of(name), []
    with rig.start(boot=2) as emulator, rig.radio(emulator) as radio:
        listener = Listener(radio, calibration)
        for angle_deg in (41.0, 77.0, 103.0, 137.0) if rig.is_line else (13.0, 111.0, 207.0, 301.0):
            emulator.world.place(Transmitter(angle_deg, 15))
            radio.expect(angle_deg)
            found = listener.take(100)
            assert found.trusted.mean() > 0.97
            assert np.mean(found.count == 1) > 0.97
            errors += list(found.strongest(1)[:, 0] - angle_deg)
    print(f"{name}: RMSE {rms(errors):.3f}°")
    assert rms(errors) < 0.5


@pytest.mark.parametrize("name", ["three plutos", "kraken", "kraken2"])
def test_frequency_and_gain_change_while_running(name):
    rig = RIGS[name]
    with rig.start(Transmitter(70, 15)) as emulator, rig.radio(emulator) as radio:
        listener = Listener(radio, calibration_of(name))
        listener.until("ok")
        radio.tune(rig.frequency_hz * 1.15)
        listener.until("wrong frequency")
        with pytest.raises(InputError, match=r"frequency in Hz must be|outside this Kraken"):
            radio.tune(7e9)
        radio.tune(rig.frequency_hz)
        radio.set_gain(50 if name.startswith("kraken") else 71)
        if name.startswith("kraken"):
            listener.until("clipping")
        radio.set_gain(15 if name.startswith("kraken") else 30)
        listener.until("ok")
        assert np.median(listener.take(50).angles_deg[:, 0]) == pytest.approx(70, abs=0.5)


@pytest.mark.parametrize(("name", "drops"), [("three plutos", True), ("kraken", True), ("kraken2", None)])
def test_drops_are_counted_and_break_the_stream(name, drops):
    with RIGS[name].start() as emulator, RIGS[name].radio(emulator) as radio:
        until(lambda: radio.read().samples.size)
        before = radio.health.drops
        if drops is None:
            assert str(radio.health).endswith("drops: unknown")
            return
        for _ in range(20):  # one that lands among the Kraken's calibration frames loses nothing
            emulator.inject("overflow")
            until(lambda: radio.read().segment)
            if radio.health.drops > before:
                break
        assert radio.health.drops > before
        assert str(radio.health).endswith(f"drops: {radio.health.drops}")


@pytest.mark.parametrize(
    ("uri", "cause"),
    [
        ("kraken://127.0.0.1", "stops at 1766 MHz.*Wideband"),
        ("kraken2://127.0.0.1?lo=1e9", "2500 MHz after the mixer"),
        ("kraken://", "name the Kraken"),
        ("kraken://127.0.0.1:http", "cannot read"),
        ("pluto://?reference=internal", "nothing is scanned for"),
        ("pluto://ip:?reference=internal", "nothing is scanned for"),
        ("pluto://127.0.0.1", "reference=internal"),
        ("pluto://127.0.0.1:1,127.0.0.1:2?reference=none", "reference=internal"),
        ("pluto://127.0.0.1?reference=noise", "either a switch or a band"),
    ],
)
def test_bad_radios_are_refused_before_any_connection(uri, cause):
    with pytest.raises(InputError, match=cause):
        make_radio(uri, Request(frequency_hz=3.5e9))


@pytest.mark.parametrize(("scheme", "cause"), [("kraken", "out_data_iface_type"), ("pluto", "does not answer")])
def test_a_radio_that_is_not_there(scheme, cause):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        uri = f"{scheme}://127.0.0.1:{closed.getsockname()[1]}" + "?reference=code" * (scheme == "pluto")
        refused(cli("live", "--radio", uri, "--array", "ula:2:0.2", "--frequency", "433e6"), cause)


@pytest.mark.parametrize("step_s", [-1e6, 1e8])
@pytest.mark.parametrize("name", ["one pluto", "kraken2"])
def test_a_step_of_the_wall_clock_hangs_no_capture_and_shows_in_the_times(name, step_s, monkeypatch):
    with RIGS[name].start(Transmitter(70, 20)) as emulator, RIGS[name].radio(emulator) as radio:
        until(lambda: radio.read().size)
        monkeypatch.setattr(time, "time", lambda true=time.time: true() + step_s)
        until(lambda: (segment := radio.read().segment) and abs(segment.time_s - time.time()) < 100)
        radio.expect(70)
        assert capture_from(radio, 70).objection() is None


def test_a_restart_during_a_stall_waits_for_the_reader_that_has_stalled():
    with RIGS["one pluto"].start() as emulator:
        radio, released, readers, most = RIGS["one pluto"].radio(emulator), threading.Event(), [], []
        stream, radio.close_wait_s = radio.stream, 0.01

        def stalling():
            readers.append(None)
            most.append(len(readers))
            released.wait()
            try:
                stream()
            finally:
                readers.pop()

        radio.stream = stalling
        with radio:
            until(lambda: readers)
        with radio:
            time.sleep(0.1)
            released.set()
            until(lambda: radio.read().size)
        until(lambda: not readers)
    assert most == [1, 1]


@contextlib.contextmanager
def emulating(*arguments):
    command = [sys.executable, "-m", "doa_ntk", "emulate", "--port", "0", "--patient", *arguments]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.terminate()
    assert process.returncode == 0


def test_rehearsing_from_the_command_line(tmp_path):
    calibration_of("fmcomms5").save(tmp_path / "lab.npz")
    rig = ("--array", RIGS["fmcomms5"].array, "--tolerance", "1", "--scatterers", "1")
    with emulating("fmcomms5", *rig, "--reference", "noise", "--switch-file", str(tmp_path / "a b")) as (process, uri):
        print("source 112,snr=15", file=process.stdin, flush=True)
        table = rows(cli("live", "--radio", uri, "--calibration", tmp_path / "lab.npz", "--seconds", "0.3"))
    assert np.median(column(table, "angle_deg")) == pytest.approx(112, abs=0.5)
    assert (tmp_path / "a b").read_text() == "off\n"


def test_an_emulated_beacon_follows_a_track(tmp_path):
    (tmp_path / "roof.toml").write_text(POSITION)
    (tmp_path / "walk.gpx").write_text(as_gpx(laps((52.2, 0.1), 100, [2], 10, 1.8e9, None)))
    calibration_of("kraken").save(tmp_path / "roof.npz")
    rig = ("--array", RIGS["kraken"].array, "--tolerance", "1", "--scatterers", "1")
    walk = ("--station", tmp_path / "roof.toml", "--beacon-track", tmp_path / "walk.gpx")
    with emulating("kraken", *rig, *walk) as (_, uri):
        table = rows(cli("live", "--radio", uri, "--calibration", tmp_path / "roof.npz", "--seconds", "1"))
    angles_deg = column([row for row in table if row["trusted"] == "true"], "angle_deg")
    assert 90 > angles_deg[0] > angles_deg[-1] + 2  # from the north, and clockwise at 5.7° a second


def test_the_reference_command_writes_the_code(tmp_path):
    succeeded(cli("reference", "--sample-rate", "1e6", "--frequency", "3.5e9", "-o", tmp_path / "code"))
    stored = np.fromfile(tmp_path / "code.sigmf-data", "<c8")
    np.testing.assert_allclose(stored, 0.2 * code(2**18), atol=1e-7)
    assert abs(stored.view(np.float32)).max() < 1
