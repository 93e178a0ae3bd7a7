"""``uhd://`` and ``soapy://``: the real UHD and SoapySDR, with test devices in place of the makers' drivers."""

import contextlib
import csv
import itertools
import json
import re
import signal
import sys

import numpy as np
import pytest

from doa_ntk import InputError
from doa_ntk.devices.radios import make_radio, sdr_unit, soapy, usrp
from doa_ntk.devices.radios.base import Request
from doa_ntk.devices.radios.driver import Driver
from doa_ntk.simulation.scene import Transmitter
from rehearsal import world_of
from sdr_bench import Bench
from support import DOA_NTK, cli, column, rows, running, succeeded, until

FOUR, TWO, HZ, RATE_HZ = "ula:4:0.0343", "ula:2:0.035", 1.9e9, 250e3
SOURCE = Transmitter(70, 12)


@contextlib.contextmanager
def bench_of(name, array=FOUR, reference="code", boot=0, rate_hz=RATE_HZ, band=None):
    world = world_of(array, SOURCE, boot=boot)
    if reference:
        world.connect_reference(reference, rate_hz, band)
    with Bench(world, name) as bench:
        yield bench
        assert not bench.searched


def radio_of(bench, query="reference=code", **request):
    return make_radio(f"{bench.uri}?{query}", Request(frequency_hz=HZ, sample_rate_hz=RATE_HZ)._replace(**request))


def heard(radio, count=30_000):
    """The next unbroken samples."""
    pieces = []

    def enough():
        chunk = radio.read()
        pieces[:] = [*([] if chunk.segment else pieces), chunk.samples]
        return sum(piece.shape[1] for piece in pieces) >= count

    until(enough)
    return np.hstack(pieces)


def phase_error_deg(bench, samples, order=slice(None)):
    """Of the source's phases across the channels, from those that its path and the reference's give."""
    world = bench.world
    truth = (world.antennas(HZ).response(SOURCE.angle_deg) * world.cables_at(HZ)[0] / world.couplers)[order]
    values, vectors = np.linalg.eigh(samples @ samples.conj().T)
    assert values[-1] > 10 * values[-2], "the channels are not coherent"
    errors = vectors[:, -1] / truth
    return abs(np.angle(errors / errors[0], deg=True)).max()


def fails(radio, cause):
    with radio, pytest.raises(InputError, match=cause):
        until(lambda: radio.read() is None)


@pytest.mark.parametrize(
    ("name", "array"), [("b210", FOUR), ("two x310s", FOUR), ("lime", FOUR), ("bladerf", FOUR), ("rspduo", TWO)]
)
def test_each_model_is_set_up_aligned_and_released(name, array):
    with bench_of(name, array) as bench:
        with radio_of(bench) as radio:
            samples = heard(radio)
            assert phase_error_deg(bench, samples) < 1.5
            assert 10 * np.log10(np.mean(abs(samples) ** 2)) == pytest.approx(-38, abs=6)  # 12 dB over the noise
            assert radio.health.drops == (None if name == "bladerf" else 0)
            assert len(json.loads(json.dumps(radio.attributes))) >= len(bench.devices)
            for values in (side for board in bench.boards for side in board.values):
                assert not values["agc"]
                assert values["gain"] == (18 if name == "rspduo" else 30)
                if bench.uri.startswith("uhd"):
                    assert not values["iq_tracking"]
                else:
                    assert values["bandwidth"] == {"lime": 1.4e6, "bladerf": RATE_HZ, "rspduo": 300e3}[name]
        until(lambda: not bench.connections)


@pytest.mark.parametrize(("name", "switched"), [("b210", True), ("lime", False)])
def test_noise_as_the_reference(name, switched, tmp_path):
    with bench_of(name, reference="noise", band=None if switched else (0.2, 0.4)) as bench:
        if switched:
            bench.world.follow_switch(tmp_path / "switch")
        query = f"switch=sh -c 'echo $0 > {tmp_path}/switch'" if switched else "band=50e3:100e3"
        with radio_of(bench, f"reference=noise&{query}") as radio:
            assert phase_error_deg(bench, heard(radio)) < 3


@pytest.mark.parametrize(("name", "antenna"), [("b210", "TX/RX"), ("bladerf", "RX")])
def test_channels_come_in_the_order_listed_and_from_the_port_named(name, antenna):
    query = f"reference=code&channels=1,0;1&antenna={antenna.lower()}"
    with bench_of(name) as bench, radio_of(bench, query) as radio:
        assert phase_error_deg(bench, heard(radio), [1, 0, 3]) < 1.5
        assert bench.boards[1].values[1]["antenna"] == antenna


@pytest.mark.parametrize(
    ("name", "array", "fault"),
    [("b210", FOUR, "overflow"), ("b210", FOUR, "slip"), ("lime", FOUR, "overflow"), ("rspduo", TWO, "overflow")],
)
def test_lost_samples_are_counted_and_mended(name, array, fault):
    """A LimeSDR's overflow, and the slip, show only in the time stamps."""
    with bench_of(name, array) as bench, radio_of(bench) as radio:
        heard(radio, 1)
        bench.inject(fault)
        until(lambda: radio.read().segment and radio.health.drops)
        assert phase_error_deg(bench, heard(radio)) < 1.5
        assert radio.health.drops == 1


@pytest.mark.parametrize("name", ["b210", "lime"])
def test_a_device_that_falls_silent_or_is_unplugged_is_opened_again(name, monkeypatch):
    monkeypatch.setattr(usrp, "SILENCE_S", 0.2)  # in the world's time, so a slow test device is not silent
    with bench_of(name) as bench, radio_of(bench) as radio:
        heard(radio, 1)
        last = bench.devices[-1]
        last.plugged = False
        if name == "b210":
            last.silent = True
        else:
            bench.inject("disconnect")
        until(lambda: not radio.read().size and "radio lost" in radio.health.state)
        last.plugged, last.silent = True, False
        assert phase_error_deg(bench, heard(radio)) < 1.5


def test_a_limesdr_that_is_slow_to_calibrate_still_starts_with_the_rest():
    with bench_of("lime") as bench:
        bench.devices[1].calibrates_s = 0.6
        with radio_of(bench) as radio:
            assert phase_error_deg(bench, heard(radio)) < 1.5


def test_a_start_that_comes_too_late_is_made_again():
    with bench_of("b210") as bench:
        bench.devices[0].held_up_s = 0.2
        with radio_of(bench) as radio:
            assert phase_error_deg(bench, heard(radio)) < 1.5
            assert radio.health.drops == 1


def test_a_retune_is_followed_and_one_out_of_range_is_undone(caplog):
    with bench_of("b210") as bench, radio_of(bench, frequency_hz=2.4e9) as radio:
        heard(radio, 1)
        radio.tune(7e9)
        until(lambda: radio.read() and "Going back" in caplog.text)
        assert "must be from 5e+07 to 6e+09, not 7e+09" in caplog.text
        radio.tune(HZ)
        until(lambda: (segment := radio.read().segment) and segment.frequency_hz == HZ)
        assert phase_error_deg(bench, heard(radio)) < 1.5


@pytest.mark.parametrize(("name", "given_hz"), [("two x310s", 200e6 / 667), ("lime", 300e3)])
def test_the_rate_changes_while_running(name, given_hz):
    with (
        bench_of(name, reference="noise", band=(0.2, 0.4)) as bench,
        radio_of(bench, "reference=noise&band=50e3:100e3") as radio,
    ):
        heard(radio)
        with pytest.raises(InputError, match="band must be"):
            radio.set_sample_rate(1e6)
        radio.set_sample_rate(300e3)
        bench.world.connect_reference("noise", given_hz, (50e3 / given_hz, 100e3 / given_hz))
        until(lambda: (segment := radio.read().segment) and segment.sample_rate_hz == given_hz)
        assert phase_error_deg(bench, heard(radio)) < 3
        assert radio.tuning.sample_rate_hz == given_hz == bench.boards[-1].shared["rate"]


def test_a_rate_that_turns_out_wrong_goes_back_to_the_last_good_one():
    with (
        bench_of("rspduo", TWO, "noise", band=(0.2, 0.4)) as bench,
        radio_of(bench, "reference=noise&band=50e3:100e3") as radio,
    ):
        heard(radio)
        driver = Driver(radio)
        driver.command({"rate": 300e3})  # for which an RSPduo gives 2 MS/s, too much for the band
        until(lambda: driver.read() and driver.refusal)
        assert "band must be" in driver.refusal
        assert radio.tuning.sample_rate_hz == RATE_HZ
        until(lambda: (segment := driver.read().segment) and segment.sample_rate_hz == RATE_HZ)
        assert phase_error_deg(bench, heard(radio)) < 3


def test_the_rate_that_the_device_gives_is_the_one_reported(caplog):
    with bench_of("two x310s", reference="noise", band=(0.2, 0.4)) as bench:
        with radio_of(bench, "reference=noise&band=60e3:120e3", sample_rate_hz=300e3) as radio:
            segments = []
            until(lambda: segments.append(radio.read().segment) or segments[-1])
        assert segments[-1].sample_rate_hz == radio.sample_rate_hz == 200e6 / 667
        assert "gives 299850.075 S/s when asked for 300000" in caplog.text
        fails(radio_of(bench, sample_rate_hz=300e3), "The code must be sent at the receivers' rate")


def test_devices_that_give_different_rates_are_named():
    with bench_of("b210") as bench:
        bench.boards[1].model = bench.boards[1].model._replace(rate=lambda asked: 1.01 * asked)
        fails(radio_of(bench), "different sample rates .* 252500 on .*serial=A1")


def test_a_set_of_boards_on_one_pps_needs_no_reference_to_start_together():
    with bench_of("two x310s", reference=None) as bench:
        with pytest.raises(InputError, match="add time=external"):
            radio_of(bench, "reference=none")
        with radio_of(bench, "reference=none&time=external") as radio:
            values = np.linalg.eigvalsh(np.cov(heard(radio)))
        assert values[-1] > 10 * values[-2]
        assert radio.health.drops == 0


def test_an_overflow_loses_the_phases_of_a_limesdr_with_no_reference():
    def epoch():
        segments = []
        until(lambda: segments.append(radio.read().segment) or segments[-1])
        return json.loads(segments[-1].settings)["phase_epoch"]

    with bench_of("lime", TWO, None) as bench, radio_of(bench, "reference=none") as radio:
        first = epoch()
        bench.inject("overflow")
        until(lambda: epoch() != first)
        assert bench.boards[0].shared["clock"] == "internal"


def test_a_clock_that_does_not_lock_is_named_and_a_running_radio_waits_for_it(monkeypatch):
    monkeypatch.setattr(sdr_unit, "LOCK_S", 0.0)
    with bench_of("two x310s") as bench:
        bench.boards[1].cabled = False
        fails(radio_of(bench), "does not lock to its external clock on board 1")
        bench.boards[1].cabled = True
        with radio_of(bench) as radio:
            heard(radio, 1)
            bench.boards[1].cabled = False
            bench.inject("disconnect")
            until(lambda: radio.read() and "does not lock" in radio.health.state)
            bench.boards[1].cabled = True
            until(lambda: radio.read() and radio.health.well)


@pytest.mark.parametrize(
    ("name", "query", "request_", "cause"),
    [
        ("b210", "channels=0,2", {}, "has 2 receive channels, counted from 0, so no channel 2"),
        ("b210", "antenna=RX1", {}, "no antenna=RX1: it offers RX2, TX/RX"),
        ("b210", "", {"gain_db": 80}, "gain in dB .* must be from 0 to 76, not 80"),
        ("b210", "subdev=:::", {}, "refuses its settings"),
        ("bladerf", "clock=external", {}, "no clock=external: it offers internal, ref_in"),
        ("lime", "", {"frequency_hz": 5e9}, "frequency in Hz .* must be from 0 to 3.8e"),
    ],
)
def test_settings_that_a_device_lacks_are_refused(name, query, request_, cause):
    with bench_of(name) as bench:
        fails(radio_of(bench, f"reference=code&{query}", **request_), cause)
        until(lambda: not bench.connections)


def test_one_device_under_two_names_is_refused():
    with bench_of("lime") as bench:
        bench.uri = f"soapy://{bench.addresses[0]};{bench.addresses[0].replace('serial=A0', 'serial=0')}"
        fails(radio_of(bench), "is named twice")


@pytest.mark.parametrize(
    ("uri", "cause"),
    [
        ("uhd://", "Nothing is searched for"),
        ("uhd://127.0.0.1", "KEY=VALUE"),
        ("uhd://serial=A", "give one type="),
        ("uhd://addr=127.0.0.1", "give one type="),
        ("uhd://type0=x300,addr0=127.0.0.1", "give one type="),
        ("uhd://type=b200,serial=A,type0=x300", "give one type="),
        ("uhd://type=b200", "with a serial="),
        ("uhd://type=b200,serial=", "KEY=VALUE"),
        ("uhd://type=b200,serial=A;", "KEY=VALUE"),
        ("uhd://type=b200,serial=A,type=x300", "each key once"),
        ("uhd://type=b200,serial0=A,serial1=B", "; goes between them"),
        ("uhd://type=b200,serial=A;type=b200,serial=A", "name each device once"),
        ("uhd://type=x300,serial=A", "needs an addr="),
        ("uhd://type=x300,mgmt_addr=127.0.0.1", "needs an addr="),
        ("uhd://type=x300,addr0=127.0.0.1,addr2=127.0.0.1", "needs an addr1="),
        ("uhd://type=n3xx,addr0=127.0.0.1,serial1=A", "needs an addr1="),
        ("uhd://type=x300,addr=127.0.0.1,serial99999=A", "32 channels at most"),
        ("uhd://type=x300,addr=127.0.0.255", "not the address of one device"),
        ("uhd://type=x300,addr=2147483647", "not the address of one device"),
        ("uhd://type=n3xx,addr=127.0.0.1,mgmt_addr=127.255.255.255", "not the address of one device"),
        ("uhd://type=soapy,addr=127.0.0.1", "use soapy://"),
        ("uhd://type=b200,serial=A?reference=internal", "reference=code or noise"),
        ("uhd://type=b200,serial=A;type=b200,serial=B?reference=none", "none for one device"),
        ("uhd://type=b200,serial=A?reference=code&channels=0,0", "each channel once"),
        ("uhd://type=b200,serial=A?reference=code&channels=0", "number of channels"),
        ("uhd://type=b200,serial=A?reference=code&clock=internal;external", "one for each device"),
        ("uhd://type=b200,serial=A?reference=code&antenna=A,B,C", "one for each channel"),
        ("soapy://", "Nothing is searched for"),
        ("soapy://serial=A", "give driver="),
        ("soapy://driver=remote,serial=A", "give driver="),
        ("soapy://driver=uhd,serial=A", "give driver="),
        ("soapy://driver=lime", "give its serial="),
        ("soapy://driver=bladerf,serial=ANY", "give its serial="),
        ("soapy://driver=lime,serial=A?reference=code&time=external", "no option 'time'"),
        ("soapy://driver=sdrplay,serial=A?reference=none", "two streams start apart"),
    ],
)
def test_an_address_that_would_start_a_search_never_reaches_a_library(uri, cause, monkeypatch):
    for module in (usrp, soapy):
        monkeypatch.setattr(module, "library", lambda: pytest.fail("it was accepted"))
    with pytest.raises(InputError, match=cause):
        make_radio(uri if "?" in uri else f"{uri}?reference=code", Request(frequency_hz=HZ))


@pytest.mark.parametrize(
    ("address", "channels"),
    [
        ("uhd://type=b200,serial=A;type=b200, serial=B,master_clock_rate=16e6", 4),
        ("uhd://type=x300,addr0=127.0.0.1,addr1=localhost,second_addr0=127.0.0.1", 4),
        ("uhd://type=x300,resource=RIO0", 2),
        ("soapy://driver=bladerf,serial=f12ce103", 2),
    ],
)
def test_full_addresses_are_accepted(address, channels):
    """None is opened."""
    assert make_radio(f"{address}?reference=code", Request(frequency_hz=HZ)).channels == channels


@pytest.mark.parametrize(
    ("module", "uri", "package"),
    [("uhd", "uhd://type=b200,serial=A", "python3-uhd"), ("SoapySDR", "soapy://driver=lime,serial=A", "python3-soapy")],
)
def test_a_missing_library_is_named(module, uri, package, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(InputError, match=f"Install {package}"):
        make_radio(f"{uri}?reference=code", Request(frequency_hz=HZ))


def test_doctor_calibrate_live_and_record(tmp_path):
    """Sweep two B210s, then use that calibration on another day, and with LimeSDRs on the same antennas."""

    def radio(bench):
        return "--radio", f"{bench.uri}?reference=code", "--frequency", HZ, "--sample-rate", RATE_HZ

    saved = tmp_path / "lab.npz"
    with bench_of("b210") as bench:
        sweep = "calibrate", *radio(bench), "--array", FOUR, "--angles", "20:160:20", "--headless", "-o", saved
        with running(*DOA_NTK, *sweep) as program:
            for line in program.stderr:
                if asked := re.search(r"transmitter at (\d+)°", line):
                    bench.world.place(Transmitter(float(asked[1]), 20))
                    print(file=program.stdin, flush=True)
            assert program.wait() == 0
    for name in ("b210", "lime"):
        with bench_of(name, boot=1) as bench, running(*DOA_NTK, "live", *radio(bench), "--calibration", saved) as live:
            table = list(itertools.islice(csv.DictReader(live.stdout), 50))
            live.send_signal(signal.SIGINT)
            live.communicate(timeout=30)
            assert live.returncode == 0
        assert np.median(column(table, "angle_deg")) == pytest.approx(70, abs=1)
        assert np.mean([row["status"] == "ok" for row in table]) > 0.9
    with bench_of("bladerf", boot=2) as bench:
        succeeded(cli("record", *radio(bench), "--seconds", 0.5, "-o", tmp_path / "x"))
        found = cli("doctor", *radio(bench), "--seconds", 1).stdout
    assert all(f"ok    {line}" in found for line in ("channels: 4 at 0.25 MS/s", "levels", "clipping", "coherence"))
    table = rows(cli("estimate", tmp_path / "x.sigmf-meta", "--calibration", saved))
    assert np.median(column(table, "angle_deg")) == pytest.approx(70, abs=1)


@pytest.mark.parametrize("name", ["b210", "lime"])
def test_a_device_that_is_not_there(name):
    with bench_of(name) as bench:
        bench.devices[1].plugged = False
        fails(radio_of(bench), r"cannot reach .*serial=A1,port=\d+: .*[Nn]o (devices found|such device)")
        until(lambda: not bench.connections)
