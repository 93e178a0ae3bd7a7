"""Plutos and the FMComms5, through the real libiio and pyadi-iio."""

import signal
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from doa_ntk import InputError
from doa_ntk.devices.radios import usb
from doa_ntk.devices.radios.iio_unit import RX_LO, TX_LO, IioUnit
from doa_ntk.emulators.iiod import PlutoEmulator
from doa_ntk.simulation.scene import Transmitter
from rehearsal import RIGS, Listener, calibration_of
from support import DOA_NTK, cli, rows, running, until

PLUTOS = RIGS["three plutos"]


@pytest.fixture(autouse=True, scope="module")
def swept_beforehand():
    calibration_of("three plutos")


def finds_70(radio):
    radio.expect(70)
    found = Listener(radio, calibration_of("three plutos")).take(60)
    assert found.trusted.mean() > 0.9
    assert np.median(found.strongest(1)) == pytest.approx(70, abs=0.4)


def test_each_boards_own_clock_correction_is_replaced(monkeypatch):
    with PLUTOS.start(Transmitter(70, 15)) as emulator:
        with monkeypatch.context() as patch, PLUTOS.radio(emulator) as radio, pytest.raises(InputError, match="clock"):
            patch.setattr(IioUnit, "set_clock", lambda *_: None)
            until(lambda: radio.read().size)
        with PLUTOS.radio(emulator) as radio:  # whose rate is set already, from the wrong figure
            finds_70(radio)
        assert [(board._rate_ppm, board.chips[0].tuning.now.ppm) for board in emulator.boards] == [(0, 0)] * 3


def test_one_board_keeps_its_crystals_correction():
    with RIGS["one pluto"].start() as emulator, RIGS["one pluto"].radio(emulator) as radio:
        until(lambda: radio.read().size)
        assert emulator.boards[0].values["iio:device0", "", "", "xo_correction"] == "40000159"


@pytest.mark.parametrize(
    ("path_db", "source", "level_db"),
    [
        (22, Transmitter(70, 15), (-14, -10)),
        (55, Transmitter(70, 5), (-10, -10)),  # with a 30 dB attenuator, it is under the noise
        (0, Transmitter(70, 15), (-26, -19)),  # a bare cable
        (22, Transmitter(70, 30), (-10, -10)),  # barely heard at the first level that is tried
        (40, Transmitter(70, 18), (-10, -10)),  # a signal 10 dB over it
        (50, Transmitter(70, 30, tone_hz=1e5), (-10, -10)),  # a tone 30 dB over it
    ],
)
def test_the_reference_finds_its_level(path_db, source, level_db):
    with PLUTOS.start(source) as emulator:
        first, levels = emulator.boards[0], []
        first.path_db, write = path_db, first.write
        first.write = lambda *args: (
            write(*args),
            first.sending and first.tx_gain_db > -89 and levels.append(first.tx_gain_db),
        )
        with PLUTOS.radio(emulator) as radio:
            finds_70(radio)
            assert radio.health.drops == 0
    assert level_db[0] <= levels[-1] <= level_db[1]
    assert max(levels) <= -10


@pytest.mark.parametrize(
    ("path_db", "query", "cause"),
    [
        (200, "", "no reference is heard.* sent by .*serial.* at -10 dB, the most"),
        (40, "&level=-22", "too weak.* dB more"),
    ],
)
def test_a_reference_that_cannot_be_measured_is_named_and_the_computer_is_not(path_db, query, cause):
    rig = PLUTOS._replace(query=PLUTOS.query + query)
    with rig.start(Transmitter(70, 18)) as emulator, rig.radio(emulator) as radio:
        emulator.boards[0].path_db = path_db
        with pytest.raises(InputError, match=cause):
            until(lambda: radio.read().size)
        assert radio.health.drops == 0


def test_exclusive_boards_are_released_and_come_back_in_their_order(caplog):
    with PLUTOS.start(Transmitter(70, 15)) as emulator:
        emulator.exclusive = True
        with PLUTOS.radio(emulator) as radio:
            until(lambda: radio.read().size)
            emulator.boards.reverse()
            emulator.inject("disconnect")
            until(lambda: radio.read() and "changed places" in caplog.text)
            finds_70(radio)
            emulator.stall_s = 1.3  # so that it is our side that gives up
            drops = radio.health.drops
            emulator.inject("stall")
            until(lambda: radio.read() and radio.health.drops > drops)
            finds_70(radio)
        until(lambda: not emulator.connections)


def test_boards_in_another_order_than_the_sweeps_are_named_and_can_be_put_right(tmp_path):
    calibration_of("three plutos").save(tmp_path / "lab.npz")
    with PLUTOS.start(Transmitter(70, 15)) as emulator:
        serials = [board.serial for board in emulator.boards]
        emulator.boards[1:] = emulator.boards[:0:-1]
        live = ("live", "--calibration", tmp_path / "lab.npz", "--seconds", "0.1", "--radio")
        result = cli(*live, PLUTOS.uri(emulator))
        assert {row["status"] for row in rows(result)} == {"phases unknown"}
        assert f"{serials[2]} and {serials[1]} are not in the order" in result.stderr
        assert f"&serials={','.join(serials)}" in result.stderr
        with PLUTOS._replace(query=f"{PLUTOS.query}&serials={','.join(s[-5:] for s in serials)}").radio(
            emulator
        ) as radio:
            finds_70(radio)
        other = PLUTOS._replace(query=f"{PLUTOS.query}&serials={serials[0]},{serials[1]},beef")
        with other.radio(emulator) as radio, pytest.raises(InputError, match="serial number beef"):
            until(lambda: radio.read().size)


def test_a_renumbered_board_is_found_on_usb(tmp_path, monkeypatch):
    monkeypatch.setattr(usb, "_DEVICES", tmp_path)
    for port, serial, number in (("1-2", "1044aa", 17), ("1-3", "1044bb", 9)):
        (tmp_path / port).mkdir()
        for name, value in (("serial", serial), ("busnum", 3), ("devnum", number)):
            (tmp_path / port / name).write_text(f"{value}\n")
    found = [usb.current_address("usb:1.5.5", serial) for serial in ("1044AA", "bb", "cc", "")]
    assert found == ["usb:3.17.5", "usb:3.9.5", "usb:1.5.5", "usb:1.5.5"]


def test_oscillators_that_were_left_off_come_on_and_ours_rests_when_idle():
    with PLUTOS.start(Transmitter(70, 15)) as emulator:
        for board in emulator.boards[:2]:
            for oscillator in (RX_LO, TX_LO):
                board.write(("iio:device0", "OUTPUT", oscillator, "powerdown"), "1")
        with PLUTOS.radio(emulator) as radio:
            finds_70(radio)
            until(lambda: radio.read() and not any(board.powered(TX_LO) for board in emulator.boards))
        until(lambda: not emulator.connections)
        assert not emulator.boards[0].powered(TX_LO)


@pytest.mark.parametrize("reference", ["internal", "noise&switch=sh -c 'echo $0 > switch'"])
def test_boards_may_start_further_apart_than_the_code_is_long(reference, monkeypatch, in_tmp_path):
    def start(unit, prompt=IioUnit.start):
        if unit.serial == emulator.boards[1].serial:
            emulator.hold(emulator.world.now_s + 0.3)
        prompt(unit)

    monkeypatch.setattr(IioUnit, "start", start)
    with PLUTOS.start(Transmitter(70, 15)) as emulator:
        if reference != "internal":
            emulator.world.connect_reference("noise", 1e6)
            emulator.world.follow_switch(Path("switch").resolve())
        with PLUTOS._replace(query=f"reference={reference}").radio(emulator) as radio:
            finds_70(radio)


def test_buffers_grow_until_a_busy_computer_keeps_up():
    with PLUTOS.start(Transmitter(70, 15)) as emulator:
        samples = emulator._samples

        def late(*arguments):
            emulator.hold(emulator.world.now_s + 0.08)
            return samples(*arguments)

        emulator._samples = late
        with PLUTOS.radio(emulator) as radio:
            until(lambda: radio.read() and emulator.boards[0]._size == 2**17)
            drops = radio.health.drops
            finds_70(radio)
            assert radio.health.drops == drops > 0


def test_boards_without_a_shared_clock_are_named():
    for clock_ppm in (4, 1e-3):
        with PLUTOS.start() as emulator, PLUTOS.radio(emulator) as radio:
            emulator.boards[1].chips[0].clock_ppm = clock_ppm
            with pytest.raises(InputError, match=r"channels 2, 3: .* do not share a clock"):
                until(lambda: radio.read().samples.size)


def test_a_pluto_with_one_receiver_gets_the_remedy():
    rig = PLUTOS._replace(make=partial(PlutoEmulator, receivers_each=1))
    with rig.start() as emulator, rig.radio(emulator) as radio, pytest.raises(InputError, match="mode 2r2t"):
        until(lambda: radio.read().samples.size)


def test_the_settings_that_keep_phases_still_are_made():
    with RIGS["fmcomms5"].start() as emulator, RIGS["fmcomms5"].radio(emulator, gain_db=33) as radio:
        until(lambda: radio.read().samples.size)
        for chip in ("iio:device0", "iio:device1"):
            values = {key[1:]: value for key, value in emulator.boards[0].values.items() if key[0] == chip}
            assert values["INPUT", "voltage1", "hardwaregain"] == "33.000000 dB"
            assert values["INPUT", "voltage0", "quadrature_tracking_en"] == "0"
            assert values["OUTPUT", "altvoltage0", "frequency"] == "3500000000"


def test_ctrl_c_releases_the_radio_and_silences_its_transmitter(tmp_path):
    calibration_of("three plutos").save(tmp_path / "lab.npz")
    with PLUTOS.start(Transmitter(70, 15)) as emulator:
        with running(*DOA_NTK, "live", "--radio", PLUTOS.uri(emulator), "--calibration", tmp_path / "lab.npz") as live:
            assert "true,ok" in live.stdout.readline() + live.stdout.readline()
            live.send_signal(signal.SIGINT)
            assert "drops: " in live.communicate(timeout=30)[1]
        assert live.returncode == 0
        until(lambda: not emulator.connections)
        assert (emulator.boards[0].sending, emulator.boards[0].tx_gain_db) == (False, -89.75)
