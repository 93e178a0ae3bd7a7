"""Captures of a transmitter that is seldom on."""

import numpy as np
import pytest

from doa_ntk import Array
from doa_ntk.devices.radios.base import Request
from doa_ntk.devices.radios.recording import Recording
from doa_ntk.simulation.scene import Scene, Transmitter
from doa_ntk.stream.front_end import FrontEnd
from doa_ntk.stream.records import Chunk, Segment
from doa_ntk.sweeping.capture import WAIT_S, Gatherer, capture_from
from doa_ntk.sweeping.sweeper import Sweeper
from support import Rig, simulated

RATE_HZ = 50e3


def swept(path, transmitter, selected=(), seconds=6.5):
    """The progress before and after one live capture, which begins 0.3 s into the scene, and the time that it took."""
    samples = simulated(transmitter, count=int(seconds * RATE_HZ), rate_hz=RATE_HZ)[:, int(0.3 * RATE_HZ) :]
    whole = Chunk(samples, Segment(0.0, RATE_HZ, 3.5e9, mark=10**9))
    sweeper = Sweeper(path, Array.ula(6, 0.0257), "70,80", lambda _: True)
    sweeper.capture()
    for frames in FrontEnd(6, 1000, selected).frames(whole.cut(at, at + 2000) for at in range(0, whole.size, 2000)):
        before = sweeper.progress
        sweeper.push(frames)
        if not sweeper.progress.busy:
            return sweeper, before, frames.metadata["time_s"][-1]
    raise AssertionError("the capture never ended")


@pytest.mark.parametrize(
    ("burst_s", "every_s", "selected"), [(0.05, 1, ()), (0.002, 1, ()), (0.5, 3, ()), (0.05, 1, ((5e3, 10e3),))]
)
def test_a_point_holds_only_the_bursts(tmp_path, burst_s, every_s, selected):
    beacon = Transmitter(70, 20, burst_s=burst_s, every_s=every_s, tone_hz=5e3, clutter_db=-15)
    sweeper, before, _ = swept(tmp_path / "lab.npz", beacon, selected)
    assert (sweeper.progress.message, sweeper.progress.waiting) == ("Saved 70°.", "")
    assert f"{WAIT_S:g} s" in before.waiting
    values = np.linalg.eigvalsh(sweeper.sweep.calibration.covariances[0])
    assert values[-1] / values[0] > 0.4 * 600 * min(burst_s * RATE_HZ / 1000, 1)


@pytest.mark.parametrize(("snr_db", "cause"), [(-60, "no signal"), (-6, "the SNR is only -6 dB")])
def test_silence_and_a_weak_signal_are_named_after_the_wait(tmp_path, snr_db, cause):
    sweeper, _, took_s = swept(tmp_path / "lab.npz", Transmitter(70, snr_db))
    assert cause in sweeper.progress.message and f"within {WAIT_S:g} s" in sweeper.progress.message
    assert took_s == pytest.approx(WAIT_S, abs=0.3)


def test_ambient_noise_on_close_elements_is_not_taken_for_the_beacon():
    scene = Scene(Rig(Array.ula(4, 0.15)).antennas, [Transmitter(70, 32, burst_s=0.1)], RATE_HZ, 0.1, ambient_db=10)
    gatherer = Gatherer(70, 4000)
    for frames in FrontEnd(4, 1000).push(Chunk(scene.samples(60_000)[:, 20_000:], Segment(0.0, RATE_HZ))):
        gatherer.add(frames)
    assert gatherer.finished and gatherer.capture().objection() is None


def test_a_beacon_that_clips_is_not_taken_for_silence():
    samples = simulated(Transmitter(70, 60, burst_s=0.1), count=60_000, rate_hz=RATE_HZ)[:, 20_000:].copy()
    gatherer = Gatherer(70, 4000)
    for frames in FrontEnd(6, 1000).push(Chunk(samples.view(np.float32).clip(-1, 1).view(np.complex64), Segment())):
        gatherer.add(frames)
    assert "clipping" in gatherer.capture().objection()


def test_a_steady_signal_needs_no_wait(tmp_path):
    sweeper, _, took_s = swept(tmp_path / "lab.npz", Transmitter(70, 5), seconds=1.5)
    assert not sweeper.progress.refused and took_s < 0.6


@pytest.mark.parametrize(("rate_deg_s", "objection"), [(0, ""), (10, "moved")])
def test_a_recording_is_searched_for_bursts_among_changing_echoes(tmp_path, rate_deg_s, objection):
    beacon = Transmitter(70, 15, rate_deg_s, burst_s=0.05, clutter_db=-15)
    np.save(tmp_path / "x.npy", simulated(beacon, count=110_000, rate_hz=RATE_HZ)[:, 5000:])
    with Recording([str(tmp_path / "x.npy")], Request(6, None, 3.5e9, RATE_HZ, pace=False)) as recording:
        capture = capture_from(recording, 70, 6000)
    assert capture.snapshots == 6000
    assert objection in capture.objection() if objection else capture.objection() is None
