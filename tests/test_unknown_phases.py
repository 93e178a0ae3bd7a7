"""A radio with no reference, whose phases are new at every start."""

import csv
import signal

import pytest

from doa_ntk import Calibration, blocks
from doa_ntk.blocks import flowgraphs
from doa_ntk.simulation.scene import Transmitter
from rehearsal import RIGS, calibration_of
from support import DOA_NTK, EXAMPLE, cli, refused, rows, running, succeeded, until

RIG = RIGS["one pluto"]._replace(query="reference=none")


@pytest.fixture
def emulator(in_tmp_path):
    calibration_of("one pluto").save("lab.npz")
    with RIG.start(Transmitter(90, 20), boot=4) as started:
        yield started


def test_nothing_is_trusted_until_it_is_realigned_from_the_terminal(emulator):
    with running(*DOA_NTK, "live", "--radio", RIG.uri(emulator), "--calibration", "lab.npz") as live:
        table = csv.DictReader(live.stdout)
        assert {next(table)["status"] for _ in range(200)} == {"phases unknown"}
        print("sideways\nRealign 90°", file=live.stdin, flush=True)
        row = next(row for row in table if row["trusted"] == "true")
        assert (float(row["angle_deg"]), float(row["sigma_deg"])) == pytest.approx((90, 5), abs=0.7)
        emulator.world.place(Transmitter(130, 20))
        print("check 130", file=live.stdin, flush=True)
        row = next(row for row in table if row["trusted"] == "true" and float(row["sigma_deg"]) < 2)
        assert float(row["angle_deg"]) == pytest.approx(130, abs=1.5)
        live.send_signal(signal.SIGINT)
        said = live.communicate(timeout=30)[1]
    for expected in ("type realign ANGLE", "phases are unknown", "no such command", "Realigned at 90°", "Passed"):
        assert said.count(expected) >= 1
    assert not emulator.boards[0].sending


def test_a_realignment_lasts_until_the_radio_changes(emulator):
    statuses = []
    estimator = blocks.Estimator("lab.npz", on_bearings=lambda _, found, *__: statuses.append(found.status[-1]))
    source = blocks.CoherentSource(RIG.uri(emulator), frequency_hz=RIG.frequency_hz)
    flowgraph = flowgraphs.live(source, [flowgraphs.Chain(blocks.Covariance(2), estimator)])
    flowgraph.start()
    try:
        for change in (lambda: source.set_gain_db(35), lambda: emulator.inject("disconnect")):
            estimator.post({"realign_deg": 90})
            until(lambda: statuses[-1:] == ["ok"])
            change()
            until(lambda: statuses[-1] == "phases unknown")
    finally:
        flowgraph.stop()
        flowgraph.wait()


def test_files_cannot_carry_phases_to_another_start_but_a_recording_keeps_its_own(emulator):
    radio, realign = ("--radio", RIG.uri(emulator)), ("realign", "--calibration", "lab.npz", "--angle", "90")
    refused(cli(*realign, *radio, "-o", "today.npz"), "realign in doa-ntk live")
    for name in "ab":
        succeeded(cli("record", *radio, "--frequency", "3.5e9", "--seconds", "0.05", "-o", name))
    succeeded(cli(*realign, "--radio", "a", "-o", "today.npz"))
    table = rows(cli("estimate", "a", "b", "--calibration", "today.npz"))
    assert {(row["file"], row["status"]) for row in table} == {("a", "ok"), ("b", "phases unknown")}


def test_a_sweep_takes_stored_angles_again_after_the_phases_have_changed(emulator):
    recorder = blocks.CalibrationRecorder("new.npz", RIG.array, "40,90,140")
    source = blocks.CoherentSource(RIG.uri(emulator), frequency_hz=RIG.frequency_hz)
    flowgraph, asked = flowgraphs.calibration(source, recorder), []
    flowgraph.start()
    try:
        while remaining_deg := recorder.progress.remaining_deg:
            emulator.world.place(Transmitter(remaining_deg[0], 20))
            recorder.capture()
            until(lambda: not recorder.progress.busy)
            asked.append(remaining_deg[0])
            if asked == [40, 90]:
                source.set_frequency_hz(RIG.frequency_hz + 1)
                until(lambda: recorder.progress.remaining_deg[0] == 90)
    finally:
        flowgraph.stop()
        flowgraph.wait()
    assert asked == [40, 90, 90, 40, 140]
    assert (Calibration.load("new.npz").receiver_gains[:2] != 1).any()


def test_it_can_be_realigned_at_the_start_on_every_channel():
    radio, channels = (
        "sim:?boot=1&source=60,tone=40e3&source=120,tone=-50e3",
        ("--channel=+40e3:80e3", "--channel=-50e3:80e3"),
    )
    with running(*DOA_NTK, "live", "--radio", radio, "--calibration", EXAMPLE, *channels, "--realign", "90") as live:
        for angle_deg in (60, 120):
            trusted = (line.split(",") for line in live.stdout if ",true,ok," in line)
            assert next(row for row in trusted if abs(float(row[1]) - angle_deg) < 1 and float(row[2]) > 4)
