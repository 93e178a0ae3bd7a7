"""The KrakenSDR's drivers against emulators that do what Heimdall's source does."""

import contextlib
import struct
import threading
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doa_ntk import Array, Bearings, InputError
from doa_ntk.devices.radios import heimdall, make_radio
from doa_ntk.devices.radios.base import Request
from doa_ntk.simulation.scene import Transmitter
from doa_ntk.status import Status
from rehearsal import RIGS, Listener, calibration_of
from support import cli, until

# Servers that are quick, tuned already, and mend nothing by themselves.
SERVERS = {
    "kraken": {"frequency_hz": 433.92e6, "cal_frames": 10**9},
    "kraken2": {"frequency_hz": 433.92e6, "cal_s": 1e9, "cooldown_s": 0.1},
}
both = pytest.mark.parametrize("name", SERVERS)


@contextlib.contextmanager
def kraken(name, source=None, query="", request=(), world=(), **server):
    """An emulator, and a radio that is open on it."""
    rig = RIGS[name]
    calibration_of(name)  # first, for it takes a while
    rig = rig._replace(make=partial(rig.make, **SERVERS[name] | server), query=query or "timeout=20")
    with (
        rig.start(source or Transmitter(70, 15), **dict(world)) as emulator,
        rig.radio(emulator, **dict(request)) as radio,
    ):
        yield emulator, radio


def samples(radio):
    """The next chunk that has any."""
    chunks = []
    until(lambda: chunks.append(radio.read()) or chunks[-1].size)
    return chunks[-1]


def listen_until(radio, name, done):
    """Every bearing until ``done``, and then some from after it."""
    listener, heard = Listener(radio, calibration_of(name)), []
    for _, found in listener:
        heard.append(found)
        if done():
            radio.expect(70)
            return Bearings.concatenate([*heard, listener.take(50)])


def assert_right(found, within_deg=1.0):
    """No trusted bearing is wrong, and the last ones are trusted."""
    assert np.nanmax(abs(found.angles_deg[found.trusted] - 70)) < within_deg
    assert found.trusted[-50:].mean() > 0.9


@both
def test_a_slip_is_mended(name):
    with kraken(name) as (emulator, radio):
        samples(radio)
        before = emulator.calibrations
        emulator.inject("slip")
        Listener(radio, calibration_of(name)).until("sample slip")
        assert_right(listen_until(radio, name, lambda: emulator.calibrations > before))


@both
def test_a_slip_in_silence_is_mended_at_the_next_recheck(name):
    with kraken(name, Transmitter(70, -60), "recheck=0.3") as (emulator, radio):
        samples(radio)
        emulator.inject("slip")
        until(lambda: radio.read() and not emulator.tuners.tuning.now.lags.any())


def test_a_closed_web_port_is_named(caplog):
    with kraken("kraken2") as (emulator, radio):
        samples(radio)
        emulator._listeners[-1].shutdown(2)
        emulator.inject("slip")
        until(lambda: radio.read() and "web=PORT" in caplog.text)


@both
def test_a_small_retune_keeps_the_phases(name):
    with kraken(name) as (emulator, radio):
        samples(radio)
        radio.tune(wanted_hz := RIGS[name].frequency_hz + 200)
        assert_right(listen_until(radio, name, lambda: abs(emulator.tuner_hz - wanted_hz) <= 1))


@both
def test_bearings_hold_under_drift_between_the_servers_checks(name):
    """Ninety times the emulators' usual drift, and a ninetieth of the usual wait between rechecks."""
    world = {"drift_deg_min": 270}
    with kraken(name, query="recheck=1", world=world) as (emulator, radio):
        samples(radio)
        enough_s = emulator.world.now_s + 2.5
        found = listen_until(radio, name, lambda: emulator.world.now_s > enough_s)
    assert_right(found, 2.5)
    assert found.trusted.mean() > 0.97


@both
@pytest.mark.parametrize(("query", "calibrations"), [("", 2), ("recheck=0", 1)])
def test_phases_of_unknown_age_are_renewed_unless_that_is_declined(name, query, calibrations):
    rig = RIGS[name]
    rig = rig._replace(make=partial(rig.make, **SERVERS[name]), query=query)
    with rig.start() as emulator:
        emulator.hold(0.6)
        with rig.radio(emulator) as radio:
            samples(radio)
        assert emulator.calibrations == calibrations


def test_a_slow_start_up_is_waited_for_but_not_for_ever():
    with kraken("kraken2", cooldown_s=1e3) as (_, radio):
        until(lambda: "calibrating" in radio.health.state)
        radio._opened_s -= 90  # a start-up on hardware, and a retune
        assert not radio.read().size
        radio._opened_s -= 90
        with pytest.raises(InputError, match="no usable samples: the Kraken is calibrating"):
            radio.read()


def test_the_noise_source_never_passes_for_a_signal():
    with kraken("kraken2", cal_s=0.5) as (emulator, radio):
        segments = 0
        while segments < 3:  # each check breaks the stream
            chunk = samples(radio)
            segments += bool(chunk.segment)
            assert np.mean(abs(chunk.samples) ** 2) < 0.04  # the source is at 0.11, and the signal near 0.006
        assert emulator.calibrations == 1


def test_v2_keeps_a_client_whose_thread_stalls(caplog):
    with kraken("kraken2") as (emulator, radio):
        samples(radio)
        connections, deliver, resumed = set(emulator.connections), radio.deliver, threading.Event()

        def stall(*_):
            radio.deliver, until_s = deliver, emulator.world.now_s + 1
            until(lambda: emulator.world.now_s > until_s or not emulator.connections)
            resumed.set()

        radio.deliver = stall
        until(lambda: radio.read() and resumed.is_set())
        assert connections & emulator.connections


def test_doctor_gives_the_setting_for_v2_on_ethernet():
    rig = RIGS["kraken2"]
    with rig._replace(make=partial(rig.make, ethernet=True)).start() as emulator:
        result = cli("doctor", "--radio", emulator.uri)
    assert result.returncode == 1
    assert "net.ipv4.tcp_wmem" in result.stdout


def test_v1_outlives_a_client_that_leaves_during_a_long_frame():
    """The frames are longer than the time-out, too."""
    with kraken("kraken", query="timeout=1&recheck=0", request={"frequency_hz": None}, decimation=64) as (
        server,
        radio,
    ):
        assert samples(radio).segment.sample_rate_hz == 37500
        radio.close()
        assert not radio._thread.is_alive()  # or the end of the program would cut the connection
        until(lambda: not server.connections)
        assert (server.closed.is_set(), radio.health.drops) == (False, 0)


def test_v1_outlives_a_time_out():
    with kraken("kraken", query="timeout=0.2") as (emulator, radio):
        samples(radio)
        emulator.stall_s = 0.8
        emulator.inject("stall")
        until(lambda: radio.read() and radio.health.drops)
        radio.expect(70)
        samples(radio)
        assert not emulator.closed.is_set()


@both
@pytest.mark.parametrize(("level_dbfs", "clipped"), [(-10, False), (-3, True)])
def test_clipping_takes_more_than_a_sample_on_the_rail(name, level_dbfs, clipped):
    with kraken(name, Transmitter(70, 37 + level_dbfs)) as (emulator, radio):  # the noise is at -37 dBFS
        response = emulator.world.antennas(RIGS[name].frequency_hz).response(70)
        emulator.world.cables = [0.3, 1, 1, 1, 1] / abs(response)  # the first channel's rails alone are not turned
        radio.expect(70)
        chunks = [samples(radio) for _ in range(12)]
    loudest = np.mean([np.mean(abs(chunk.samples) ** 2, 1).max() for chunk in chunks])
    assert 10 * np.log10(loudest) == pytest.approx(level_dbfs, abs=1.5)
    share = np.mean([sum(end - start for start, end, _ in chunk.faults) / chunk.size for chunk in chunks])
    assert share > 0.9 if clipped else share < 0.01
    assert {fault.status for chunk in chunks for fault in chunk.faults} <= {Status.CLIPPING}


@both
def test_the_nearest_gain_step_is_sent_however_near(name):
    with kraken(name, request={"gain_db": 19.9}) as (emulator, radio):  # it starts at 20.7
        samples(radio)
        assert emulator.gain == 197


@both
def test_another_clients_retune_is_named_and_undone(name, caplog):
    def take(emulator):
        with emulator.lock:
            if name == "kraken":
                emulator.retune(100_000_000)
            else:
                emulator.obey({"command": "set_frequency", "frequency": 100e6})

    with kraken(name) as (emulator, radio):
        samples(radio)
        take(emulator)
        until(lambda: radio.read() and emulator.tuner_hz > 100e6)
        assert_right(listen_until(radio, name, lambda: True))
        assert "another program has set it to 100 MHz" in caplog.text
        take(emulator)  # a second time is no accident, so it is left to have its way
        until(lambda: radio.read() and "another program" in radio.health.state)
        until_s = emulator.world.now_s + 0.3
        until(lambda: emulator.world.now_s > until_s)
        assert emulator.tuner_hz == 100e6


def test_another_clients_small_retune_is_not_trusted():
    with kraken("kraken2", request={"frequency_hz": None}) as (emulator, radio):
        samples(radio)
        before = emulator.calibrations
        emulator.obey({"command": "set_frequency", "frequency": 433.9205e6})
        assert_right(listen_until(radio, "kraken2", lambda: emulator.calibrations > before))


def test_each_wideband_ring_is_an_array_of_its_own():
    uri = "kraken2://127.0.0.1?wideband=1"
    with pytest.raises(InputError, match=r"uca:5:0\.0204:cw"):
        make_radio(uri, Request(None, Array.parse("uca:5:0.051:cw"), 3.5e9))
    radio = make_radio(uri, Request(None, Array.parse("uca:5:0.051:cw"), 1e9))
    radio.tune(2.499e9)
    for frequency_hz, ring in ((2.5e9, "0.0204"), (0.999e9, "0.1275")):
        with pytest.raises(InputError, match=f"uca:5:{ring}:cw"):
            radio.tune(frequency_hz)


def test_the_krakens_stale_frames_are_dropped():
    rig = RIGS["kraken"]._replace(query="recheck=0")
    with rig.start() as emulator:
        for angle_deg in (200, 60):  # the second connection finds frames from before the transmitter moved
            emulator.hold(emulator.world.now_s + 0.2)
            emulator.catch_up()
            emulator.world.place(Transmitter(angle_deg, 15))
            emulator.hold(emulator.world.now_s + 0.05)
            with rig.radio(emulator) as radio:
                first = Listener(radio, calibration_of("kraken")).take(1)
            assert first.angles_deg[0, 0] == pytest.approx(angle_deg, abs=1)


def test_a_kraken_that_ignores_a_retune_is_an_error():
    with RIGS["kraken"].start() as emulator:
        emulator.retune = lambda _: None
        with RIGS["kraken"].radio(emulator) as radio, pytest.raises(InputError, match="acknowledged the new settings"):
            samples(radio)


@pytest.mark.parametrize(
    ("asked", "cause"),
    [({"channels": 6}, "stock KrakenSDR has 5 channels"), ({"sample_rate_hz": 1e6}, "configuration")],
)
def test_a_kraken_with_other_channels_or_another_rate(asked, cause):
    with kraken("kraken", request=asked) as (_, radio), pytest.raises(InputError, match=cause):
        samples(radio)


@given(st.binary(min_size=1020, max_size=1020), st.binary(min_size=28, max_size=28))
def test_any_header_is_bounded_or_garbled(v1, v2):
    with contextlib.suppress(heimdall.Garbled):
        assert heimdall.v1_header(heimdall.V1_SYNC.to_bytes(4, "little") + v1)[1] <= heimdall.MAX_PAYLOAD_BYTES
    with contextlib.suppress(heimdall.Garbled):
        assert 0 < heimdall.v2_header(b"MCHQ" + v2)[1] <= heimdall.MAX_PAYLOAD_BYTES


def test_the_v1_header_has_the_firmwares_layout():
    fields = [0x2BF7B95A, 0, b"kraken5", 0, 5, 0, 700_000_000, 2_400_000, 1_200_000, 4096, 123, 8, 77, 0, 3, 32, 0b100]
    header, size = heimdall.v1_header(
        struct.pack("<II16s3I4x3QI4xQ2IQ3I32I4I768xI", *fields, *range(32), 1, 2, 6, 3, 7)
    )
    assert size == 5 * 4096 * 8
    named = (
        "frequency_hz",
        "sample_rate_hz",
        "index",
        "overdrive",
        "delay_synced",
        "iq_synced",
        "sync_state",
        "noise_source",
    )
    assert [header[name] for name in named] == [700_000_000, 1_200_000, 77, 4, 1, 2, 6, 3]
    assert header["gains"].tolist() == list(range(32))
