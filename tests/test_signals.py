"""Narrow channels and bursts."""

import numpy as np
import pytest

import doa_ntk
from doa_ntk.simulation.fullwave import FullWaveArray
from doa_ntk.simulation.scene import Scene, Transmitter
from doa_ntk.simulation.trials import Trials
from doa_ntk.stream.front_end import FrontEnd
from doa_ntk.stream.records import Chunk, Segment
from support import EXAMPLE, cli, column, rms, rows, simulated

RATE_HZ = 1e6


def bearings(samples, *selected, pieces=37, **framing):
    front_end = FrontEnd(6, **{"snapshots": 200, "selected": selected} | framing)
    whole = Chunk(samples.astype(np.complex64), Segment(0.0, RATE_HZ, 3.5e9, length=samples.shape[1]))
    size = -(-whole.size // pieces)
    made = list(front_end.frames(whole.cut(start, start + size) for start in range(0, whole.size, size)))
    frames, metadata = (np.concatenate([each[part] for each in made]) for part in (0, 1))
    known = (metadata[name] for name in ("snapshots", "frequency_hz", "fault"))
    return metadata, doa_ntk.fit(EXAMPLE).estimate(frames, next(known), None, *known)


@pytest.mark.parametrize("offset_hz", [0, 123_456])
def test_a_neighbour_40_db_up_and_dc_are_rejected(offset_hz):
    sources = [Transmitter(60, -10, tone_hz=offset_hz + 2e3), Transmitter(120, 30, tone_hz=offset_hz + 13e3)]
    samples = (
        Scene(FullWaveArray(), sources, RATE_HZ).samples(2_000_000) + 0.1 * np.exp(1j * np.arange(6) ** 2)[:, None]
    )
    metadata, found = bearings(samples, (offset_hz, 25e3))
    assert np.mean(found.trusted & (found.count == 1)) > 0.98
    assert 0.85 < rms((found.strongest(1)[:, 0] - 60) / found.sigma_deg[:, 0]) < 1.15
    assert set(metadata["frequency_hz"]) == {3.5e9 + offset_hz}


def test_a_slip_is_seen_on_the_whole_band_when_a_narrow_channel_is_selected(caplog):
    samples = Scene(FullWaveArray(), [Transmitter(60)], RATE_HZ).samples(200_000)
    samples[3] = np.roll(samples[3], 9)
    _, found = bearings(samples, (1e5, 10e3))
    assert set(found.status) == {"sample slip"}
    assert "channel 3 is 9 samples late" in caplog.text


def test_narrowed_noise_counts_zero():
    _, found = bearings(Scene(FullWaveArray(), [], RATE_HZ).samples(2_000_000), (-2e5, 33e3))
    assert np.mean(found.count == 0) > 0.99


@pytest.mark.parametrize("snr_db", [0, 30])
def test_each_burst_gets_one_bearing_as_good_as_its_samples(snr_db):
    antennas = FullWaveArray()
    samples = Scene(antennas, [Transmitter(70, snr_db, burst_s=0.002, every_s=0.0313)], RATE_HZ).samples(3_150_000)[
        :, 5000:
    ]
    metadata, found = bearings(samples, bursts=True)
    assert metadata["time_s"] == pytest.approx(np.arange(1, 101) * 0.0313 - 0.005, abs=3e-5)
    assert metadata["snapshots"] == pytest.approx(2000, abs=40)
    assert found.trusted.mean() > 0.98
    assert rms(found.strongest(1) - 70) < 1.25 * Trials(antennas).bound_deg(np.array([[70.0]]), snr_db, 2000).item()


@pytest.mark.parametrize("command", ["live", "estimate"])
def test_bursts_on_two_channels_at_once(tmp_path, command):
    sources = ("50,tone=-60e3,burst=0.002,every=0.5", "130,tone=30e3,burst=0.002,every=0.4")
    assert (
        cli(
            "simulate", "--source", sources[0], "--source", sources[1], "--seconds", "1.3", "-o", tmp_path / "s"
        ).returncode
        == 0
    )
    source = ("--radio", tmp_path / "s.sigmf-meta") if command == "live" else (tmp_path / "s",)
    table = rows(
        cli(
            command,
            *source,
            "--calibration",
            EXAMPLE,
            "--bursts",
            "--channel=-60e3:40e3",
            "--channel",
            "3500.03MHz:40kHz",
        )
    )
    for frequency_hz, angle_deg, times_s in (("3499940000", 50, [0.5, 1]), ("3500030000", 130, [0.4, 0.8, 1.2])):
        own = [row for row in table if row["frequency_hz"] == frequency_hz and float(row["time_s"]) > 0.01]
        assert column(own, "time_s") == pytest.approx(times_s, abs=2e-4)
        assert column(own, "angle_deg") == pytest.approx([angle_deg] * len(times_s), abs=1)


@pytest.mark.parametrize("selected", [(), ((1e5, 50e3),)])
def test_a_clipped_burst_is_still_one_burst(selected):
    samples = simulated(Transmitter(70, 25, burst_s=0.01, every_s=0.1, tone_hz=1e5), count=550_000, rate_hz=RATE_HZ)
    samples = samples[:, 50_000:].copy()
    samples[:, 100_000:400_000] = np.clip(samples[:, 100_000:400_000].view(np.float32), -0.15, 0.15).view(np.complex64)
    metadata, found = bearings(samples, *selected, bursts=True)
    assert metadata["time_s"] == pytest.approx(0.05 + 0.1 * np.arange(5), abs=5e-4)
    assert found.status.tolist() == ["ok", "clipping", "clipping", "clipping", "ok"]


@pytest.mark.parametrize(("burst_s", "frames"), [(None, 4), (0.1, 1)])
def test_bursts_find_a_transmitter_that_is_on_from_the_start(burst_s, frames):
    metadata, found = bearings(simulated(Transmitter(70, burst_s=burst_s), count=10**6, rate_hz=RATE_HZ), bursts=True)
    assert (metadata["time_s"][0], found.trusted.tolist()) == (pytest.approx(0, abs=1e-4), [True] * frames)
    assert metadata["snapshots"].sum() == pytest.approx((burst_s or 1) * RATE_HZ, rel=0.01)
    assert found.angles_deg[:, 0] == pytest.approx(70, abs=0.1)
