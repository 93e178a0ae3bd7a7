"""Changing a radio's settings while it runs, and pausing a replay."""

import numpy as np
import pytest

from doa_ntk import InputError
from doa_ntk.devices.radios import make_radio
from doa_ntk.devices.radios.base import Request
from doa_ntk.devices.radios.driver import Driver
from doa_ntk.simulation.scene import Transmitter
from rehearsal import RIGS, Listener, calibration_of
from support import ROOT, until

RECORDING = str(ROOT / "tests/data/0.2.0/morning.sigmf-meta")


@pytest.mark.parametrize("name", ["three plutos", "fmcomms5"])
def test_bearings_stay_right_after_a_change_of_rate(name):
    rig = RIGS[name]
    with rig.start(Transmitter(70, 15, clutter_db=-30)) as emulator, rig.radio(emulator) as radio:
        listener = Listener(radio, calibration_of(name))
        listener.until("ok")
        with pytest.raises(InputError, match="sample rate in Hz must be"):
            radio.set_sample_rate(100e3)
        radio.set_sample_rate(600e3)
        assert radio.tuning == (rig.frequency_hz, 40, 600e3, ("freq", "gain", "rate"))
        until(lambda: radio.read() and radio.sample_rate_hz == 600e3)
        radio.expect(70)
        found = listener.take(100)
        assert {board.rate_hz for board in emulator.boards} == {600e3}
        assert found.trusted.mean() > 0.9
        assert np.median(found.strongest(1)) == pytest.approx(70, abs=1)


def test_the_simulators_time_sources_and_duration_carry_on_at_a_new_rate():
    with make_radio("sim:?source=40,rate=100,snr=40", Request(sample_rate_hz=100e3, pace=False)) as radio:
        driver = Driver(radio, seconds=0.5)
        first = driver.read()
        driver.command({"rate": 40e3})
        second, *rest = iter(driver.read, None)
    elapsed_s = first.size / 100e3
    assert second.segment.sample_rate_hz == 40e3
    assert second.segment.time_s - first.segment.time_s == pytest.approx(elapsed_s, abs=1e-5)
    assert not rest
    assert second.size == second.segment.length == round((0.5 - elapsed_s) * 40e3)
    last, following = (np.mean(x[1] * x[0].conj()) for x in (first.samples[:, -64:], second.samples[:, :64]))
    assert abs(np.angle(following / last, deg=True)) < 1


@pytest.mark.parametrize("uri", ["sim:", RECORDING])
def test_a_pause_and_values_that_it_has_already_change_no_sample(uri):
    request = Request(gain_db=20)
    with make_radio(uri, request) as radio, make_radio(uri, request) as twin:
        driver = Driver(radio)
        driver.read(), twin.read()
        driver.command({"freq": radio.tuning.frequency_hz, "gain": 20, "rate": radio.sample_rate_hz, "pause": True})
        assert (driver.read().size, driver.paused, driver.refusal) == (0, True, "")
        driver.command({"pause": False})
        chunk = driver.read()
        assert chunk.segment is None
        np.testing.assert_array_equal(chunk.samples, twin.read().samples)


@pytest.mark.parametrize(
    ("uri", "command", "cause"),
    [
        (RECORDING, {"rate": 1234}, "a recording has one sample rate"),
        (RECORDING, {"freq": 1e8}, "cannot be tuned"),
        ("sim:", {"gain": 3}, "no gain"),
        ("kraken://127.0.0.1:1", {"rate": 1e6}, "Kraken's server"),
        ("kraken://127.0.0.1:1", {"pause": True}, "only a recording or the simulator"),
        ("pluto://127.0.0.1:1?reference=code", {"rate": 2e6}, "external code"),
    ],
)
def test_a_refusal_names_its_cause_until_a_command_is_accepted(uri, command, cause, monkeypatch):
    radio = make_radio(uri, Request(frequency_hz=433e6))
    monkeypatch.setattr(radio, "read", lambda: None)  # it is never opened
    driver, before = Driver(radio), str(radio.tuning)
    assert not set(command) & set(radio.tuning.adjustable)
    driver.command(command)
    driver.read()
    assert cause in driver.refusal
    driver.command({"freq": radio.tuning.frequency_hz})
    driver.read()
    assert (driver.refusal, str(radio.tuning)) == ("", before)
    radio.close()


@pytest.mark.parametrize("command", [{"rate": 0}, {"rate": "fast"}, {"pause": "no"}, {"pause": np.ones(2)}])
def test_bad_values_are_refused_and_the_stream_goes_on(command):
    with make_radio("sim:", Request()) as radio:
        driver = Driver(radio)
        driver.command(command)
        assert driver.read().segment.sample_rate_hz == 200e3
        assert "must be" in driver.refusal
