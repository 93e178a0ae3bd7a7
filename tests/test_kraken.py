"""The KrakenSDR's drivers against emulators that do what Heimdall's source does."""

import contextlib
import struct
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from doa_ntk import InputError
from doa_ntk.devices.radios import heimdall
from doa_ntk.simulation.scene import Transmitter
from rehearsal import RIGS, Listener, calibration_of
from support import until

KRAKEN = RIGS["kraken"]


def test_the_krakens_stale_frames_are_dropped():
    with KRAKEN.start(Transmitter(200, 15)) as emulator:
        emulator.world.place(Transmitter(200, 15))
        for _ in range(2):  # the second connection finds frames from before the transmitter moved
            with KRAKEN.radio(emulator) as radio:
                first = Listener(radio, calibration_of("kraken")).take(1)
            assert first.angles_deg[0, 0] == pytest.approx(emulator.world.air.now.transmitters[0].angle_deg, abs=1)
            time.sleep(0.2)
            emulator.world.place(Transmitter(60, 15))
            time.sleep(0.05)
        until(lambda: not emulator.connections)
        assert emulator.cut_frames == 0


def test_a_kraken_that_ignores_a_retune_is_an_error():
    with KRAKEN.start() as emulator:
        emulator.retune = lambda _: None
        with KRAKEN.radio(emulator) as radio, pytest.raises(InputError, match="acknowledged the new settings"):
            until(lambda: radio.read().samples.size)


def test_a_kraken_with_other_channels_or_another_rate():
    for request, cause in (
        ({"channels": 6}, "stock KrakenSDR has 5 channels"),
        ({"sample_rate_hz": 1e6}, "configuration"),
    ):
        with (
            KRAKEN.start() as emulator,
            KRAKEN.radio(emulator, **request) as radio,
            pytest.raises(InputError, match=cause),
        ):
            until(lambda: radio.read().samples.size)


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
