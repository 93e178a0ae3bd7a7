"""The default method against the Cramér-Rao bound, and the honesty of its count, sigma and trust."""

import numpy as np
import pytest

import doa_ntk
from doa_ntk import Array, InputError
from support import ARRAYS, ECHO, Rig, misses, right, rms, scored

UNEQUAL = np.diag([10**1.5, 1])


@pytest.mark.parametrize(
    ("limit", "case"),
    [
        (1.15, {}),
        (1.25, {"snr_db": -10}),
        (1.3, {"offsets": (0, 45, 100)}),
        (1.3, {"offsets": (0, 15), "margin": 40}),
        (1.4, {"offsets": (0, 8), "margin": 60}),
        (1.5, {"offsets": (0, 40), "mix": UNEQUAL}),
        (1.4, {"offsets": (0, 50), "mix": ECHO}),
    ],
)
def test_at_the_bound(rig, limit, case):
    assert 0.85 < rig.over_bound(rig.fit(), **case) < limit


def test_a_source_near_a_lines_axis_is_not_overshot():
    rig = Rig("line", tolerance=0, scatterers=0)
    estimator, truth = rig.fit(2), rig.rng.uniform(0, 6, (1000, 1))
    assert rms(misses(estimator.estimate(rig.covariances(truth, 20), sources=1), truth)) < 0.48


@pytest.mark.parametrize("points", [10, 200, 1800])
def test_sparse_and_dense_sweeps(points):
    rig = Rig("line", tolerance=0, scatterers=0)
    assert rig.over_bound(rig.fit(180 / (points - 1))) < 1.2


@pytest.mark.parametrize(
    ("offsets", "snr_db", "snapshots", "mix"),
    [
        ((0,), -7, 1000, None),
        ((0,), 15, 16, None),
        ((0,), 40, 10**6, None),
        ((0, 45, 100), 5, 1000, None),
        ((0, 40), 5, 1000, UNEQUAL),
        ((0, 50), 5, 1000, ECHO),
    ],
)
def test_counts_and_trusts(rig, offsets, snr_db, snapshots, mix):
    truth = rig.directions(offsets)
    found = rig.fit().estimate(rig.covariances(truth, snr_db, snapshots, mix), snapshots)
    assert right(found, truth).mean() > 0.95


@pytest.mark.parametrize("snapshots", [1000, 10**6])
def test_noise_floors_that_moved_add_no_source(rig, snapshots):
    estimator, floors = rig.fit(), np.diag(abs(rig.gains) ** 2 * np.linspace(0, 0.8, rig.channels))
    silence = estimator.estimate(rig.covariances(rig.directions(()), 0, snapshots) + floors, snapshots)
    assert np.mean(silence.count == 0) > 0.995
    truth = rig.directions()
    assert right(estimator.estimate(rig.covariances(truth, 10, snapshots) + floors, snapshots), truth).mean() > 0.97


@pytest.mark.parametrize("array", [*ARRAYS, Array.ula(3, 0.4)])
def test_a_receivers_second_eigenvalue_is_no_source(array):
    rig = Rig(array)

    def leaky(angles_deg):
        stray = rig.gains * np.exp(7j * rig.rng.random((len(angles_deg), rig.channels)))
        return rig.covariances(angles_deg, 35) + 40 * stray[:, :, None] * stray[:, None].conj()

    truth, sweep = rig.directions(), rig.sweep_deg(5)
    found = doa_ntk.fit(rig.labelled(sweep, leaky(sweep[:, None]))).estimate(leaky(truth))
    assert right(found, truth).mean() > 0.99


@pytest.mark.parametrize(
    ("snr_db", "label_error_deg", "low", "high"), [(0, 0, 0.85, 1.15), (40, 0, 0.4, 1.6), (30, 0.5, 0.2, 1.6)]
)
def test_sigma_covers_noise_and_the_calibration(rig, snr_db, label_error_deg, low, high):
    sweep, truth = rig.sweep_deg(5), rig.directions()
    actual = sweep + rig.rng.normal(0, label_error_deg, len(sweep))
    estimator = doa_ntk.fit(rig.labelled(sweep, rig.covariances(actual[:, None], 20)))
    found = estimator.estimate(rig.covariances(truth, snr_db), sources=1)
    assert low < rms(misses(found, truth) / found.sigma_deg) < high


def test_a_power_cycle_withdraws_trust_and_one_capture_restores_it(rig):
    calibration = rig.calibration(rig.sweep_deg())
    stale, trusted = doa_ntk.fit(calibration), []
    for boot in range(1, 60):
        later = Rig(rig.array, boot=boot)
        found = stale.estimate(later.covariances(later.directions(frames=20), 15))
        trusted.append(found.trusted_sources.any(1))
    assert np.mean(trusted) < 0.05
    assert "calibration does not fit" in found.status
    later.gains = later.gains * np.linspace(1, 1.5, rig.channels)
    restored = calibration.realigned(later.covariances(np.array([[75.0]]), 25)[0], 75)
    assert later.over_bound(doa_ntk.fit(restored)) < 1.3


def test_a_noisy_realignment_widens_sigma():
    rig, later = Rig("circle"), Rig("circle", boot=1)
    calibration, scores = rig.calibration(rig.sweep_deg()), []
    for _ in range(10):
        restored = calibration.realigned(later.covariances(np.array([[75.0]]), 0)[0], 75)
        estimator = doa_ntk.fit(restored.checked(later.covariances(np.array([[160.0]]), 30)[0], 160))
        truth = later.directions(frames=50)
        found = estimator.estimate(later.covariances(truth, 30), sources=1)
        scores.append(misses(found, truth) / found.sigma_deg)
    assert 0.5 < rms(scores) < 1.4


@pytest.mark.parametrize(
    ("angles", "known", "cause"), [([], 90, "no signal"), ([60, 120], 60, "more than one"), ([10], 10, "cover")]
)
def test_bad_realignments(angles, known, cause):
    rig = Rig("line")
    with pytest.raises(InputError, match=cause):
        rig.calibration(np.arange(50, 131, 10.0)).realigned(rig.covariances(np.array([angles], float), 20)[0], known)


def test_outside_the_sector_is_marked_not_pinned(rig):
    truth = rig.directions(frames=1000)
    found = doa_ntk.fit(rig.calibration(np.arange(50, 131, 5.0))).estimate(rig.covariances(truth, 5), sources=1)
    off = abs(truth[:, 0] - 90)
    assert right(found, truth)[off < 38].mean() > 0.97
    assert not found.trusted[off > 45].any()
    near = (off > 45) & (off < 60)
    assert np.median(misses(found, truth)[near]) < 3
    assert np.mean(found.status[near] == "outside the calibrated sector") > 0.8


def test_grating_lobes_are_marked():
    rig = Rig(Array.ula(5, 1.0), tolerance=0, scatterers=0)
    found = rig.fit(5).estimate(rig.covariances(rig.directions(), 20))
    assert set(found.status) == {"ambiguous array"}


def test_a_line_gives_the_mirror_image_of_a_source_behind_it():
    rig = Rig("line")
    truth = rig.directions()
    found = doa_ntk.fit(rig.calibration(np.arange(0, 360, 10.0))).estimate(rig.covariances(-truth, 10))
    assert right(found, truth, 1).mean() > 0.97


def test_asking_for_the_wrong_number_of_sources():
    rig = Rig("line")
    estimator, truth = rig.fit(), rig.directions((0, 50))
    strongest = estimator.estimate(rig.covariances(truth, 5, mix=np.diag([1, 4])), sources=1)
    assert right(strongest, truth[:, 1:], 1).all()
    padded = estimator.estimate(rig.covariances(truth[:, :1], 5), sources=2)
    assert np.mean((padded.source_status == "fewer sources than asked for").sum(1) == 1) > 0.99
    assert scored(padded, truth[:, :1])[0] > 0.8
    assert not estimator.estimate(rig.covariances(truth[:, :0], 5), sources=1).trusted.any()


def test_more_sources_than_the_array_can_find():
    rig = Rig("line")
    found = rig.fit().estimate(rig.covariances(rig.directions(np.arange(7) * 23, 50, 15), 15))
    assert not found.trusted.any()


def test_channels_that_have_come_apart_are_not_taken_for_echoes(rig):
    apart = np.arange(rig.channels) < 2
    found = rig.fit().estimate(rig.covariances(rig.directions(), 15) * (apart[:, None] == apart))
    assert not found.trusted.any()
    assert np.mean(found.status == "channels not coherent") > 0.95


def test_a_missing_antenna_is_a_dead_channel(rig):
    frames = rig.covariances(rig.directions(), 15)
    frames[:, 1], frames[:, :, 1] = 0, 0
    frames[:, 1, 1] = abs(rig.gains[1]) ** 2
    found = rig.fit().estimate(frames)
    assert not found.trusted.any()
    assert np.mean(found.status == "dead channel") > 0.9
