"""The textbook methods, against their own definitions and against doa_py."""

import sys
from types import ModuleType

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import doa_ntk
from doa_ntk import Array, InputError
from doa_ntk.simulation.fullwave import FullWaveArray
from doa_ntk.simulation.scene import Scene, Transmitter, receiver_gains
from support import ECHO, METRE_WAVE_HZ, Rig, misses, rms

TEXTBOOK = ("root-music", "esprit", "music", "capon", "bartlett")


def ideal_frame(array, angles_deg, mix=None, gains=1.0, noise=1e-3):
    response = gains * array.steering(angles_deg, METRE_WAVE_HZ)
    mix = np.eye(len(response)) if mix is None else mix
    return response.T @ mix @ response.conj() + noise * np.eye(array.channels)


@pytest.mark.parametrize("truth_deg", [[64], [50, 100], [40, 85, 130]])
@pytest.mark.parametrize(("channels", "spacing_wl"), [(6, 0.3), (8, 0.5)])
def test_agreement_with_doa_py(monkeypatch, truth_deg, channels, spacing_wl):
    monkeypatch.setitem(sys.modules, "cvxpy", ModuleType("cvxpy"))  # only for its sparse methods
    from doa_py import algorithm, arrays

    array, theirs = Array.ula(channels, spacing_wl), arrays.UniformLinearArray(channels, spacing_wl)
    samples = Scene(FullWaveArray(array, METRE_WAVE_HZ), map(Transmitter, truth_deg), 1e6).samples(1000)
    samples = samples.astype(complex) - samples.mean(1, keepdims=True)  # as doa_py does
    # Its angles count from broadside, and its light travels at 3e8 m/s.
    given, grid = (samples, len(truth_deg), theirs, 3e8), np.arange(-90, 90, 0.002)
    spectrum = algorithm.music(*given, grid)
    peaks = np.flatnonzero((spectrum[1:-1] > spectrum[:-2]) & (spectrum[1:-1] > spectrum[2:])) + 1
    expected = {
        "root-music": (algorithm.root_music(*given), 1e-4),
        "esprit": (algorithm.esprit(*given), 1e-4),
        "music": (np.sort(grid[peaks[np.argsort(spectrum[peaks])[-len(truth_deg) :]]]), 0.005),
    }
    for method, (angles_deg, within_deg) in expected.items():
        estimator = doa_ntk.fit(array, method, frequency_hz=METRE_WAVE_HZ)
        found = estimator.estimate(doa_ntk.covariances(samples), sources=len(truth_deg))
        assert found.angles_deg[0] == pytest.approx(90 + angles_deg, abs=within_deg)


@given(st.integers(5, 12), st.floats(20, 80), st.floats(15, 80))
def test_subspace_methods_are_exact_on_an_ideal_array_and_say_it_is_uncalibrated(channels, first_deg, gap_deg):
    array, truth = Array.ula(channels, 0.45), [first_deg, first_deg + gap_deg]
    for method in ("ntk-ml", "root-music", "esprit", "music"):
        found = doa_ntk.fit(array, method, frequency_hz=METRE_WAVE_HZ).estimate(ideal_frame(array, truth), sources=2)
        assert found.angles_deg[0] == pytest.approx(truth, abs=1e-3 if method in TEXTBOOK[:2] else 0.03)
        assert (found.status[0], found.trusted[0]) == ("uncalibrated", False)


def test_capon_and_bartlett_follow_their_definitions():
    array, angles = Array.uca(7, 0.5), np.arange(0, 360, 0.01)
    frame, a = ideal_frame(array, [359.8, 130], noise=0.5), array.steering(angles, METRE_WAVE_HZ) / np.sqrt(7)
    spectra = {
        "bartlett": np.einsum("tm,mn,tn->t", a.conj(), frame, a).real / 0.5,
        "capon": 1 / np.einsum("tm,mn,tn->t", a.conj(), np.linalg.inv(frame), a).real / 0.5,
    }
    for method, spectrum in spectra.items():
        estimator = doa_ntk.fit(array, method, frequency_hz=METRE_WAVE_HZ)
        np.testing.assert_allclose(estimator.spectrum(frame, angles), 10 * np.log10(spectrum), atol=1e-6)
        peaks = np.flatnonzero((spectrum > np.roll(spectrum, 1)) & (spectrum > np.roll(spectrum, -1)))
        expected = np.sort(angles[peaks[np.argsort(spectrum[peaks])[-2:]]])
        assert estimator.estimate(frame, sources=2).angles_deg[0] == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("method", TEXTBOOK[:4])
@pytest.mark.parametrize(
    "remedy", [{"forward_backward": True}, {"smoothing": 5}, {"forward_backward": True, "smoothing": 6}]
)
def test_coherent_sources_need_decorrelation(method, remedy):
    """Behind unequal receivers, with the cables out of order."""
    array, sweep_deg = Array(Array.ula(7, 0.45).positions_m[[3, 0, 6, 1, 2, 5, 4]]), np.arange(0, 181, 10.0)
    gains = receiver_gains(7, 1) ** 3
    frames = [ideal_frame(array, [angle], gains=gains) for angle in sweep_deg]
    calibration = doa_ntk.Calibration(array, METRE_WAVE_HZ, sweep_deg, frames, 1000)
    ideal = {"response": "ideal"} if method in ("music", "capon") else {}
    frame = ideal_frame(array, [72, 90], ECHO, gains)
    plain, mended = (doa_ntk.fit(calibration, method, **ideal, **options).estimate(frame) for options in ({}, remedy))
    assert not plain.trusted[0]
    assert mended.trusted[0]
    assert mended.angles_deg[0, :2] == pytest.approx([72, 90], abs=0.1)


def test_forward_backward_on_an_even_circle():
    array = Array.uca(8, 0.5)
    estimator = doa_ntk.fit(array, "music", frequency_hz=METRE_WAVE_HZ, forward_backward=True)
    found = estimator.estimate(ideal_frame(array, [200, 240], ECHO), sources=2)
    assert found.angles_deg[0] == pytest.approx([200, 240], abs=0.05)


def test_a_subarray_too_small_for_the_sources_gives_fewer_and_no_trust():
    rig = Rig("line")
    found = rig.fit(method="esprit", smoothing=2).estimate(rig.covariances(np.array([[60.0, 120]]), 10))
    assert (found.count[0], found.trusted[0]) == (1, False)


def test_decorrelation_is_refused_on_a_learned_response():
    with pytest.raises(InputError, match="not valid on a learned response"):
        Rig("line").fit(method="music", forward_backward=True)


@pytest.mark.parametrize("rods", [0, 2])
def test_a_line_that_was_swept_all_round_finds_two_sources_behind_it(rods):
    rig, truth = Rig("line", rods / 2, rods), np.linspace([30, 100], [80, 150], 60)
    estimator = doa_ntk.fit(rig.calibration(np.arange(0, 360, 10.0)), "music")
    assert rms(misses(estimator.estimate(rig.covariances(-truth, 20), sources=2), truth)) < 0.3
