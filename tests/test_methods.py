"""The contract that every method keeps."""

from functools import cache

import numpy as np
import pytest

import doa_ntk
from doa_ntk import Array, InputError
from doa_ntk.estimators import METHODS, method_class
from support import METRE_WAVE_HZ, Rig, misses, rms, scored

BRIEFLY = {"dnn": {"iterations": 2000}, "dnn-prf": {"iterations": 3000}}
LINE_ONLY = ("ntk-prf", "root-music", "esprit", "aux-array", "dnn-prf")
# RMS error for one source at 15 dB. The textbook methods ignore coupling, ls-svm gives the nearest swept angle,
# and the networks are trained briefly.
LIMITS_DEG = {"root-music": 8, "esprit": 8, "aux-array": 8, "dnn": 8, "ls-svm": 1.7, "ntk": 1, "svr": 1, "dnn-prf": 1}


@pytest.fixture(scope="module", params=METHODS)
def method(request):
    return request.param


@pytest.fixture(scope="module")
def rig():
    return Rig("line", tolerance=0, scatterers=0)


@pytest.fixture(scope="module")
def estimator(rig, method):
    return rig.fit(3, method=method, **BRIEFLY.get(method, {}))


def test_result_is_ascending_and_padded(rig, estimator):
    scenes = [[], [90.0], [114.0, 78.0]]
    weaker_db = 7 if estimator.method in ("ntk", "ls-svm") else 0  # eigenvectors tell sources apart by their powers
    mixes = [None, None, np.diag([1, 10 ** (-weaker_db / 10)])]
    frames = [rig.covariances(np.array([scene]), 15, mix=mix) for scene, mix in zip(scenes, mixes, strict=True)]
    found = estimator.estimate(np.concatenate(frames), snapshots=1000)
    counts = [0, 1, 1 if estimator.method == "svr" else 2]
    assert found.count.tolist() == counts
    assert found.angles_deg.shape == found.sigma_deg.shape == found.snr_db.shape == (3, 5)
    for table in (found.angles_deg, found.sigma_deg, found.snr_db):
        assert np.isfinite(table).sum(1).tolist() == counts
    if counts[2] == 2:
        assert found.angles_deg[2, :2] == pytest.approx([78, 114], abs=8)
        assert found.snr_db[2, :2] == pytest.approx([15 - weaker_db, 15], abs=2)
    else:
        assert not found.trusted[2]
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
    """Nor is that for want of trust. Methods that ignore coupling, or cannot separate sources, rightly get less."""
    least = {1: 0.3 if estimator.method in ("root-music", "esprit", "aux-array") else 0.85}
    least |= dict.fromkeys((2, 3), 0.85 if estimator.method in ("ntk-ml", "music") else 0)
    for offsets in ((0,), (0, 6), (0, 15), (0, 45, 100)):
        truth = rig.directions(offsets, margin=15)
        found = estimator.estimate(rig.covariances(truth, 5), sources=len(offsets))
        good, wrong = scored(found, truth)
        assert wrong < 0.01
        assert good >= least[len(offsets)]
        assert (found.count[found.trusted] == len(offsets)).all()


def test_clutter_widens_sigma_and_keeps_trust(estimator):
    site = Rig("line", tolerance=0, scatterers=0).among(clutter_db=-15)
    truth = site.directions(margin=60)
    found = estimator.estimate(site.covariances(truth, 15))
    good, wrong = scored(found, truth)
    assert good > (0.9 if estimator.method in ("ntk-ml", "ntk-prf", "music", "bartlett", "capon") else 0.4)
    assert wrong < 0.02
    assert np.median(found.clutter_db[found.trusted, 0]) == pytest.approx(-15, abs=2)


def test_frequency_and_faults_withdraw_trust(rig, estimator):
    frames = rig.covariances(np.full((3, 1), 90.0), 10)
    found = estimator.estimate(
        frames, frequency_hz=METRE_WAVE_HZ * np.array([1, 1.5, 1]), faults=[0, 0, doa_ntk.Status.CLIPPING]
    )
    assert found.status.tolist() == ["ok", "wrong frequency", "clipping"]


def test_spectrum_peaks_at_the_sources(rig, estimator):
    angles = np.arange(0, 180.1, 0.5)
    spectrum = estimator.spectrum(rig.covariances(np.array([[50.0, 110]]), 15)[0], angles, 2)
    peaks = np.flatnonzero((spectrum[1:-1] > spectrum[:-2]) & (spectrum[1:-1] > spectrum[2:])) + 1
    highest = sorted(angles[peaks[np.argsort(spectrum[peaks])[-2:]]])
    assert highest == pytest.approx([50, 110], abs=4 if estimator.method == "bartlett" else 0.5)


@cache
def line_of(channels):
    """A model, which takes seconds to learn for the longest; and frames with their truth."""
    rig = Rig(Array.ula(channels, 0.4), tolerance=0, scatterers=0)
    truth = rig.directions(frames=50, margin=50)
    return rig.fit(min(4, 48 / channels)).model, rig.covariances(truth, 15), truth


@pytest.mark.parametrize("channels", [2, 3, 16, 32])
def test_any_channel_count(method, channels, request):
    if channels == 32 and method in (*BRIEFLY, "svr") and not request.config.getoption("examples"):
        pytest.skip("it trains for a minute: give --examples 40")
    model, frames, truth = line_of(channels)
    if method == "aux-array" and channels < 4:
        with pytest.raises(InputError, match="at least 4"):
            method_class(method)(model)
        return
    options = {name: value * (3 if channels == 32 else 1) for name, value in BRIEFLY.get(method, {}).items()}
    found = method_class(method)(model, **options).estimate(frames)
    assert rms(misses(found, truth)) < LIMITS_DEG.get(method, 0.3)


@pytest.mark.parametrize("first_deg", [0, -180])
def test_a_circle_is_served_right_round_or_refused(method, first_deg):
    rig = Rig("circle")
    calibration = rig.calibration(np.arange(0, 360, 4.0) + first_deg)
    if method in LINE_ONLY:
        with pytest.raises(InputError, match="evenly spaced"):
            doa_ntk.fit(calibration, method)
        return
    truth = np.arange(-3.3, 360, 1.1)[:, None]
    found = doa_ntk.fit(calibration, method, **BRIEFLY.get(method, {})).estimate(rig.covariances(truth, 15))
    assert rms(misses(found, truth)) < LIMITS_DEG.get(method, 0.3)
    assert first_deg <= found.angles_deg[:, 0].min() < found.angles_deg[:, 0].max() < first_deg + 360


@pytest.mark.parametrize("zero_deg", [0, 90])
def test_labels_that_turn_clockwise_through_360(rig, method, zero_deg):
    sweep_deg, truth = np.arange(0, 161, 4.0), rig.directions(frames=50, margin=50)
    calibration = rig.labelled((zero_deg - sweep_deg) % 360, rig.covariances(sweep_deg[:, None], 20))
    found = doa_ntk.fit(calibration, method, **BRIEFLY.get(method, {})).estimate(rig.covariances(truth, 15))
    assert rms(misses(found, zero_deg - truth)) < LIMITS_DEG.get(method, 0.3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "magic"}, "no method"),
        ({"depth": 3}, "no option 'depth'"),
        ({"method": "dnn", "iterations": 0}, "iterations must be"),
        ({"method": "ls-svm", "class_deg": 400}, "2 to 90 classes"),
        ({"method": "music", "response": "best"}, "learned or ideal"),
        ({"method": "music", "response": "ideal", "smoothing": 3}, "smoothing needs a line"),
        ({"method": "capon", "response": "ideal", "forward_backward": True}, "opposite each one"),
    ],
)
def test_bad_fits(options, cause):
    with pytest.raises(InputError, match=cause):
        Rig("circle").fit(**options)
