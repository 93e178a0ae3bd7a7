"""The contract that every method keeps, and the paper's results."""

import numpy as np
import pytest

import doa_ntk
from doa_ntk import Array, InputError
from doa_ntk.estimators import METHODS
from support import METRE_WAVE_HZ, Rig, misses, right, rms


@pytest.fixture(scope="module", params=METHODS)
def method(request):
    return request.param


@pytest.fixture(scope="module")
def rig():
    return Rig("line", tolerance=0, scatterers=0)


@pytest.fixture(scope="module")
def estimator(rig, method):
    return rig.fit(3, method=method)


def test_result_is_ascending_and_padded(rig, estimator):
    scenes = [[], [100.0], [125.0, 60.0]]
    frames = np.concatenate([rig.covariances(np.array([scene]), 10) for scene in scenes])
    found = estimator.estimate(frames, snapshots=1000)
    assert found.count.tolist() == [0, 1, 2]
    assert found.angles_deg.shape == found.sigma_deg.shape == found.snr_db.shape == (3, 5)
    for table in (found.angles_deg, found.sigma_deg, found.snr_db):
        assert np.isfinite(table).sum(1).tolist() == [0, 1, 2]
    assert found.angles_deg[2, :2] == pytest.approx([60, 125], abs=3)
    assert found.snr_db[2, :2] == pytest.approx([10, 10], abs=2)
    assert found.status[:2].tolist() == ["no signal", "ok"]


def test_batches_scale_and_precision_do_not_matter(rig, estimator):
    frames = rig.covariances(rig.directions((0, 60), 2000), 10)
    whole = estimator.estimate(frames).angles_deg
    for index in (0, 1999):
        single = estimator.estimate((frames[index] * 1e-12).astype(np.complex64))
        np.testing.assert_allclose(single.angles_deg[0], whole[index], atol=1e-3)
    assert estimator.estimate(frames[:0], sources=2).angles_deg.shape == (0, 2)


def test_bad_frames_are_named_and_spare_the_rest(rig, estimator):
    frames = rig.covariances(np.full((6, 1), 90.0), 10)
    frames[0, 1, 2], frames[1], frames[2, 0, 3], frames[3, 4, 4] = np.nan, 0, 99, np.inf
    frames[4, 2], frames[4, :, 2] = 0, 0
    for sources in (None, 1):
        found = estimator.estimate(frames, sources=sources)
        assert found.status.tolist() == [
            *("NaN or infinite samples", "all-zero samples", "not a covariance", "NaN or infinite samples"),
            *("dead channel", "ok"),
        ]
        assert np.isnan(found.angles_deg[:4]).all()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"covariances": np.eye(5)}, "has 5 channels, but the calibration has 6"),
        ({"covariances": np.ones((6, 100))}, "shape"),
        ({"sources": 6}, "too many sources"),
        ({"sources": 0}, "at least 1"),
        ({"snapshots": 0}, "snapshots"),
        ({"snapshots": [1, 2]}, "one for each"),
    ],
)
def test_bad_arguments(estimator, arguments, cause):
    with pytest.raises(InputError, match=cause):
        estimator.estimate(**{"covariances": np.eye(6)} | arguments)


def test_never_trusted_and_wrong(rig, estimator):
    for offsets in ((0,), (0, 6), (0, 15), (0, 45, 100)):
        truth = rig.directions(offsets, margin=15)
        found = estimator.estimate(rig.covariances(truth, 5), sources=len(offsets))
        assert np.mean(found.trusted & ~right(found, truth)) < 0.01


def test_frequency_and_faults_withdraw_trust(rig, estimator):
    frames = rig.covariances(np.full((3, 1), 90.0), 10)
    found = estimator.estimate(
        frames, frequency_hz=METRE_WAVE_HZ * np.array([1, 1.02, 1]), faults=[0, 0, doa_ntk.Status.CLIPPING]
    )
    assert found.status.tolist() == ["ok", "wrong frequency", "clipping"]


def test_spectrum_peaks_at_the_sources(rig, estimator):
    angles = np.arange(0, 180.1, 0.5)
    spectrum = estimator.spectrum(rig.covariances(np.array([[50.0, 110]]), 15)[0], angles, 2)
    assert sorted(angles[np.argsort(spectrum)[-2:]]) == [50, 110]


@pytest.mark.parametrize("channels", [2, 3, 16, 32])
def test_any_channel_count(method, channels):
    rig = Rig(Array.ula(channels, 0.4), tolerance=0, scatterers=0)
    truth = rig.directions(frames=50, margin=50)
    found = rig.fit(4, method=method).estimate(rig.covariances(truth, 15))
    assert rms(misses(found, truth)) < (8 if method == "root-music" else 0.3)


@pytest.mark.parametrize(
    ("truth", "limit_deg"), [([95.0], 0.25), ([30.09, 134.95], 0.8), ([30.09, 74.95, 134.95], 0.8)]
)
def test_ntk_prf_in_the_papers_setting(rig, truth, limit_deg):
    truth = np.tile(truth, (200, 1))
    found = rig.fit(0.9, 5, method="ntk-prf").estimate(rig.covariances(truth, 5), sources=truth.shape[1])
    assert rms(misses(found, truth)) < limit_deg


def test_root_music_is_exact_on_an_ideal_array_and_says_it_is_uncalibrated():
    array = Array.ula(8, 0.5)
    response = array.steering([33.3, 101.7], METRE_WAVE_HZ)
    frame = response.T @ response.conj() + 0.1 * np.eye(8)
    for method in ("root-music", "ntk-ml"):
        found = doa_ntk.fit(array, method, frequency_hz=METRE_WAVE_HZ).estimate(frame)
        assert found.angles_deg[0, :2] == pytest.approx([33.3, 101.7], abs=1e-3)
        assert (found.status[0], found.trusted[0]) == ("uncalibrated", False)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"method": "ntk-prf"}, "evenly spaced"), ({"method": "magic"}, "no method"), ({"depth": 3}, "no option 'depth'")],
)
def test_bad_fits(options, cause):
    with pytest.raises(InputError, match=cause):
        Rig("circle").fit(**options)
