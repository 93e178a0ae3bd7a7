import numpy as np
import pytest
from gnuradio import gr
from hypothesis import given
from hypothesis import strategies as st

from doa_ntk import blocks
from doa_ntk.simulation.scene import Transmitter
from doa_ntk.stream.alignment import measure
from doa_ntk.stream.alignment.aligner import Aligner
from doa_ntk.stream.alignment.correction import REACH, Correction
from doa_ntk.stream.alignment.reference import Reference, code, looped, period
from doa_ntk.stream.phase_steps import PhaseSteps
from doa_ntk.stream.slips import SlipMonitor
from rehearsal import RIGS, Listener, UnalignedSource, calibration_of
from support import ARRAYS, Rig, until

PLUTOS = RIGS["three plutos"]
seeds = st.integers(0, 2**32)


def noise(rng, *shape):
    return rng.standard_normal((*shape, 2)).view(complex)[..., 0] * 0.5**0.5


def delayed(samples, delays):
    return np.fft.ifft(np.fft.fft(samples) * np.exp(-2j * np.pi * np.outer(delays, np.fft.fftfreq(len(samples)))))


def test_the_code_never_changes():
    """Users store it in their transmitters."""
    assert code(2**18)[:2] == pytest.approx([(-0.033931 - 0.367813j), (0.477424 - 0.608746j)], abs=1e-5)


@given(seeds)
def test_delays_and_phases_are_measured_and_removed(seed):
    rng, wave = np.random.default_rng(seed), code(2**16)
    delays, gains = rng.uniform(-2, 2, 3), rng.uniform(0.5, 2, 3) * np.exp(7j * rng.random(3))
    received = (gains[:, None] * delayed(wave, delays))[:, :16384]
    found = measure.fit(measure.spectra(received + 0.1 * noise(rng, 3, 16384), wave[:16384]), measure.inside(None))
    assert found.delays == pytest.approx(delays, abs=0.01)
    assert found.gains == pytest.approx(gains, rel=0.01)
    for correction in (Correction(found, None, rate_hz) for rate_hz in (1e4, 1e6)):
        aligned = correction.apply(received[:, : 2 * correction.hop + 2 * REACH])
        assert abs(aligned / abs(gains).mean() - wave[REACH : REACH + 2 * correction.hop]).max() < 0.05


def slips(samples):
    monitor = SlipMonitor(len(samples))
    for piece in np.array_split(samples, 5, 1):
        monitor.feed(piece, piece.shape[1])
    return monitor.lags.tolist()


def in_band(rng, low, high):
    return np.fft.ifft(np.fft.fft(noise(rng, 8192)) * measure.inside((low, high), np.fft.fftfreq(8192)))


@given(seeds, st.integers(12, 1200), st.sampled_from([1, -1]), st.sampled_from([0.08, 0.5]), st.sampled_from([1.5, 30]))
def test_slipped_channels_are_named(seed, size, sign, width, level):
    rng = np.random.default_rng(seed)
    lags = np.zeros(9, int)
    lags[rng.choice(9, 3, replace=False)] = sign * size
    signal = level * in_band(rng, -width, width) / np.sqrt(2 * width)
    samples = np.exp(7j * rng.random((9, 1))) * delayed(signal, lags) + noise(rng, 9, 8192)
    found = slips(samples)
    assert np.flatnonzero(found).tolist() == np.flatnonzero(lags).tolist()
    assert found == pytest.approx(lags.tolist(), abs=0.25 / width)  # half the width of the correlation's peak


@given(seeds, st.sampled_from(["noise", "tones", "halves", "two bands", "echo"]), st.sampled_from([3, 100]))
def test_no_slip_is_seen_where_there_is_none(seed, scene, level):
    rng, times = np.random.default_rng(seed), np.arange(8192)
    wide = noise(rng, 8192)
    signals = {
        "noise": [0 * wide] * 2,
        "tones": [np.exp(1j * rng.uniform(-3, 3) * times) for _ in range(2)],
        "halves": [in_band(rng, -0.2, 0), in_band(rng, 0, 0.2)],
        "two bands": [in_band(rng, -0.3, -0.2), in_band(rng, 0.1, 0.2)],
        "echo": [wide, np.roll(wide, 40)],
    }[scene]
    assert slips(level * np.exp(7j * rng.random((6, 2))) @ signals + noise(rng, 6, 8192)) == [0] * 6


def steps(samples):
    monitor = PhaseSteps()
    return [said for piece in np.split(samples.astype(np.complex64), 4, 1) if (said := monitor.feed(piece))]


@given(seeds, st.floats(20, 340), st.integers(4100, 12_000), st.sampled_from([[2, 3], [0, 1], [4]]))
def test_a_slip_on_a_tone_is_seen_as_it_happens(seed, step_deg, at, slipped):
    rng = np.random.default_rng(seed)
    samples = 6 * np.exp(7j * rng.random((6, 1)) + 0.3j * np.arange(16384)) + noise(rng, 6, 16384)
    samples[slipped, at:] *= np.exp(1j * np.radians(step_deg))
    (said,) = steps(samples)
    assert said.startswith(f"channel {' and '.join(map(str, slipped))} stepped")


@pytest.mark.parametrize(("level", "step_deg", "late"), [(1.8, 22, 16384), (6, 90, 300)], ids=["small", "late"])
def test_a_slip_on_a_tone_is_seen_in_the_chunk_that_holds_it(level, step_deg, late):
    samples = level * np.exp(0.3j * np.arange(65536)) + noise(np.random.default_rng(0), 5, 65536)
    samples[3, -late:] *= np.exp(1j * np.radians(step_deg))
    assert [said[:17] for said in steps(samples)] == ["channel 3 stepped"]


@given(seeds, st.sampled_from(list(ARRAYS)), st.floats(0, 180), st.sampled_from([0, 1, 30]))
def test_a_source_that_jumps_is_no_slip(seed, array, jump_deg, level):
    rng = np.random.default_rng(seed)
    angles_deg = np.repeat(rng.uniform(0, 180) + np.array([0, jump_deg]), 8192)
    responses = Rig(array).antennas.response(angles_deg[[0, -1]]).repeat(8192, 0).T
    assert steps(level * responses * np.exp(0.3j * np.arange(16384)) + noise(rng, *responses.shape)) == []


@pytest.mark.parametrize("radiated_from", [None, 120.0], ids=["injected", "radiated"])
@pytest.mark.parametrize(
    "query", ["reference=internal", "reference=code", "reference=noise&band=3e5:4.2e5", "switched"]
)
def test_the_reference_never_enters_a_count_and_restores_the_phases(query, radiated_from, tmp_path):
    switched, phases = query == "switched", []
    rig = PLUTOS._replace(query=f"reference=noise&switch=sh -c 'echo $0 >{tmp_path}/switch'" if switched else query)
    for boot in (1, 2):
        with rig.start(boot=boot, reference_deg=radiated_from) as emulator:
            world = emulator.world
            if "internal" not in query:
                world.connect_reference(
                    "code" if "code" in query else "noise", 1e6, (0.3, 0.42) if "band" in query else None
                )
            if switched:
                world.follow_switch(tmp_path / "switch")
            with rig.radio(emulator) as radio:
                listener = Listener(radio, calibration_of("three plutos"))
                if boot == 1:  # long enough to take in a recheck
                    assert np.mean(listener.take(800).count == 0) > 0.995
                world.place(Transmitter(60, 15))
                radio.expect(60)
                until(lambda radio=radio: radio.read().samples.size)
                samples = np.concatenate([radio.read().samples for _ in range(4)], 1)
                phases.append(samples @ samples[0].conj())
    assert abs(np.angle(phases[0] / phases[1], deg=True)).max() < 2


def test_trust_is_withdrawn_while_the_reference_is_missing():
    rig = PLUTOS._replace(query="reference=code")
    with rig.start(Transmitter(70, 15)) as emulator:
        emulator.world.connect_reference("code", 1e6)
        with rig.radio(emulator) as radio:
            listener = Listener(radio, calibration_of("three plutos"))
            listener.until("ok")
            emulator.world.switch_reference(False)
            listener.until("reference check overdue")
            assert "no reference is heard" in radio.health.state
            emulator.world.switch_reference(True)
            listener.until("ok")


def test_fast_drift_is_followed():
    """Unchecked, this drift would put bearings degrees out within the test."""
    rig = PLUTOS._replace(query="reference=internal")
    with rig.start(Transmitter(70, 15), drift_deg_min=200) as emulator, rig.radio(emulator) as radio:
        found = Listener(radio, calibration_of("three plutos")).take(3000)
        assert radio.aligner.drift.deg_min > 100
    assert found.trusted.mean() > 0.9
    assert abs(found.strongest(1)[found.trusted] - 70).max() < 1.5


def test_the_align_block_after_another_source(tmp_path):
    source, batches = UnalignedSource(tmp_path / "switch"), []
    align = blocks.Align(4, "noise", f"sh -c 'echo $0 >{tmp_path}/switch'")
    covariance = blocks.Covariance(4)
    estimator = blocks.Estimator(calibration_of("fmcomms5"), on_bearings=lambda _, found, *__: batches.append(found))
    flowgraph = gr.top_block()
    for channel in range(4):
        flowgraph.connect((source, channel), (align, channel), (covariance, channel))
    flowgraph.connect(covariance, estimator)
    flowgraph.start()
    try:
        until(lambda: sum(map(len, batches)) > 300)
        source.overflow()  # new delays and phases, with only an rx_time tag to show for it
        until(lambda: sum(map(len, batches)) > 1000)
    finally:
        flowgraph.stop()
        flowgraph.wait()
    found = type(batches[0]).concatenate(batches)
    assert found.trusted.mean() > 0.99
    assert abs(found.strongest(1) - 70).max() < 1.5


def test_a_routine_check_of_an_always_on_code_holds_no_sample_back():
    rate_hz, piece, gains = 1e5, 1000, np.array([[1], [0.7j]])
    aligner, sent, end = Aligner(2, rate_hz, Reference("code")), code(period(rate_hz)), None
    for start in range(0, 300_000, piece):
        for chunk, position in aligner.push(gains * looped(sent, start, piece)):
            assert (end in (None, position), chunk.faults) == (True, ())
            end = position + chunk.size
        assert end is None or start + piece - end < 0.015 * rate_hz
    assert end > 298_000
