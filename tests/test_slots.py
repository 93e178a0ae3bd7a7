"""``--bursts`` on transmitters that take turns, and on signals that only seem to."""

import numpy as np
import pytest

import doa_ntk
from doa_ntk.simulation.fullwave import FullWaveArray
from doa_ntk.simulation.scene import NOISE_RMS, Transmitter
from doa_ntk.stream.front_end import FrontEnd
from doa_ntk.stream.records import Chunk, Segment
from doa_ntk.stream.slots import SlotTracker
from support import EXAMPLE, simulated

SLOT_S, LEAD_S, SLOTS, ANGLES_DEG = 0.0005, 0.0007, 12, (50, 125)


@pytest.fixture(scope="module")
def estimator():
    return doa_ntk.fit(EXAMPLE)


def tdd(rate_hz, snrs_db, guard_s=0.0):
    slots = (
        np.arange(int((LEAD_S + SLOTS * SLOT_S + min(3e4 / rate_hz, 0.006)) * rate_hz)) / rate_hz - LEAD_S
    ) / SLOT_S
    sources = ([Transmitter(*each, clutter_db=-20)] for each in zip(ANGLES_DEG, snrs_db, strict=True))
    base, handset, silence = (simulated(*each, count=len(slots), rate_hz=rate_hz) for each in (*sources, []))
    sending = (slots >= 0) & (slots < SLOTS) & (slots % 1 < 1 - guard_s / SLOT_S)
    return np.where(sending, np.where(slots % 2 < 1, base, handset), silence)


def framed(samples, rate_hz, selected=(), size=5003):
    whole = Chunk(samples.astype(np.complex64), Segment(0.0, rate_hz, 3.5e9, length=samples.shape[1]))
    chunks = (whole.cut(start, start + size) for start in range(0, whole.size, size))
    made = list(FrontEnd(6, 1000, selected, bursts=True).frames(chunks))
    return tuple(np.concatenate([each[part] for each in made]) for part in (0, 1))


@pytest.mark.parametrize(("rate_hz", "selected"), [(200e3, ()), (2.4e6, ()), (2.4e6, ((500e3, 400e3),)), (30e6, ())])
@pytest.mark.parametrize(("snrs_db", "guard_s"), [((15, 15), 0), ((25, 3), 0), ((3, 25), 30e-6), ((6, 6), 100e-6)])
def test_each_slot_is_a_frame_with_one_bearing(estimator, rate_hz, selected, snrs_db, guard_s):
    covariances, metadata = framed(tdd(rate_hz, snrs_db, guard_s), rate_hz, selected)
    assert metadata["time_s"] == pytest.approx(LEAD_S + SLOT_S * np.arange(SLOTS), abs=SLOT_S / 5)
    values = np.linalg.eigvalsh(covariances)
    assert (values[:, -2] < 2 * values[:, -3]).all()  # nothing of the other one
    found = estimator.estimate(covariances, metadata["snapshots"])
    assert found.strongest(1)[:, 0] == pytest.approx(ANGLES_DEG * (SLOTS // 2), abs=4)


def test_slots_do_not_depend_on_the_chunks():
    samples = tdd(1e6, (25, 5))
    (whole, metadata), (cut, again) = (framed(samples, 1e6, size=size) for size in (10**6, 97))
    np.testing.assert_array_equal(metadata, again)
    np.testing.assert_allclose(whole, cut, rtol=1e-4, atol=1e-8)


def handovers(samples):
    windows = samples.shape[1] // 512
    endings = SlotTracker(6, 512, 200e3).push(samples[:, : 512 * windows].astype(np.complex64), [1.0] * windows)
    return sum(bool(ending.successor) for some in endings.values() for ending in some)


@pytest.mark.parametrize("snr_db", [3, 10, 30])
def test_beats_fading_and_company_are_no_handovers(snr_db):
    antennas, rng, noise = FullWaveArray(), np.random.default_rng(0), simulated(count=40_000)
    times_s = np.arange(noise.shape[1]) / 200e3

    def paths(angles_deg, offsets_hz):
        waves = np.exp(2j * np.pi * (np.outer(offsets_hz, times_s) + rng.random((len(angles_deg), 1))))
        return noise + NOISE_RMS * (10 ** (snr_db / 10) / len(waves)) ** 0.5 * antennas.response(angles_deg).T @ waves

    for spread_hz in (30, 100, 300, 1000):
        # Before a weak drift has shown itself, its first steps may pass.
        assert handovers(paths(np.array([60.0, 110]), [0, spread_hz])) <= 3 * (snr_db < 10)
        assert handovers(paths(rng.uniform(40, 140, 8), rng.uniform(-spread_hz, spread_hz, 8))) <= 3 * (snr_db < 10)
    steady = Transmitter(60, snr_db, clutter_db=-15)
    assert not handovers(simulated(steady, Transmitter(110, snr_db)))
    assert not handovers(simulated(steady, Transmitter(110, snr_db + 20, burst_s=SLOT_S, every_s=2 * SLOT_S)))
