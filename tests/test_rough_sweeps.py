"""Sweeps made among echoes, or with labels that are out, say how rough they are."""

import numpy as np
import pytest

import doa_ntk
from doa_ntk import Array, Calibration
from doa_ntk.outputs.report import write_report
from doa_ntk.util.angles import wrap
from support import METRE_WAVE_HZ, Rig, misses, rms, scored

LINE, SECTOR_DEG = Array.ula(9, 0.5), np.arange(60, 121, 5.0)


def ideal(angles_deg, rng, room_db=-30, array=LINE):
    vectors = array.steering(angles_deg, METRE_WAVE_HZ)
    vectors = vectors + 10 ** (room_db / 20) * rng.normal(0, 0.5**0.5, (*vectors.shape, 2)).view(complex)[..., 0]
    return 1000 * vectors[:, :, None] * vectors[:, None].conj() + np.eye(array.channels)


def swept(frames, labels_deg=SECTOR_DEG, array=LINE):
    return Calibration(array, METRE_WAVE_HZ, labels_deg, frames, 1000)


@pytest.mark.parametrize(("label_deg", "room_db"), [(3, -30), (0, -6)])
def test_the_held_out_error_is_what_a_refit_gives_and_sigma_covers_it(label_deg, room_db):
    rng, stated, refitted, scores = np.random.default_rng(1), [], [], []
    for trial in range(12):
        calibration = swept(ideal(SECTOR_DEG + rng.normal(0, label_deg, 13), rng, room_db))
        estimator, truth = doa_ntk.fit(calibration), rng.uniform(65, 115, (50, 1))
        point = 1 + trial % 11
        if point not in estimator.model.outliers:
            without = doa_ntk.fit(calibration.select(np.arange(13) != point))
            refitted.append(without.estimate(calibration.covariances[point]).angles_deg[0, 0] - SECTOR_DEG[point])
            stated.append(estimator.model.held_out_deg[estimator.model.points.angles_deg == SECTOR_DEG[point]][0])
        found = estimator.estimate(ideal(truth[:, 0], rng, -60), sources=1)
        scores.append(misses(found, truth) / found.sigma_deg)
    assert rms(np.subtract(stated, refitted)) < 0.4 * rms(refitted)
    assert rms(scores) < 1.2


def test_a_room_that_bends_bearings_is_in_sigma_though_it_looks_like_wrong_labels():
    rng, scores = np.random.default_rng(2), []
    for _ in range(6):
        estimator, truth = (
            doa_ntk.fit(swept(ideal(SECTOR_DEG + rng.normal(0, 3, 13), rng, -8))),
            rng.uniform(70, 110, 99),
        )
        found = estimator.estimate(ideal(truth + rng.normal(0, 3, 99), rng, -8), sources=1)
        scores.append(misses(found, truth[:, None]) / found.sigma_deg)
    assert rms(scores) < 1.4


def test_a_rough_sweep_is_poor_and_a_clean_one_good(tmp_path):
    rng = np.random.default_rng(3)
    for label_deg, room_db, grade in ((3, -5, "Poor"), (0, -40, "Good")):
        swept(ideal(SECTOR_DEG + rng.normal(0, label_deg, 13), rng, room_db)).save(tmp_path / "lab.npz")
        verdict = write_report(tmp_path / "lab.npz", tmp_path / "lab.html")
        assert f": {grade}." in verdict and ("further from walls" in verdict) == (grade == "Poor")


@pytest.mark.parametrize(("array", "seed"), [("line", 3), (Array.uca(5, 0.24), 10)])
def test_swept_and_used_in_clutter(array, seed):
    rig = Rig(array, seed=seed).among(clutter_db=-10)
    for _ in range(10):
        truth = rig.directions()
        good, wrong = scored(rig.fit().estimate(rig.covariances(truth, 15)), truth)
        assert good > 0.75 and wrong < 0.05


def test_an_indoor_sweep_sets_how_much_clutter_is_usual():
    rig, shares = Rig(Array.ula(10, 0.45)), []
    for _ in range(4):
        truth = rig.directions()
        estimator = rig.among(-2).fit(5)
        shares.append(scored(estimator.estimate(rig.among(-1).covariances(truth, 15)), truth))
    good, wrong = np.mean(shares, 0)
    assert good > 0.65 and wrong < 0.05


def test_a_fine_sweep_averages_clutter_and_ambient_noise_away(rig):
    estimator, truth = rig.among(-12, 0).fit(1), rig.directions()
    found = estimator.estimate(rig.among().covariances(truth, 15))
    assert scored(found, truth)[0] > 0.97 and rms(misses(found, truth)) < 1


def test_sigma_follows_where_the_sweep_was_rough():
    rig = Rig("circle")
    sweep_deg = rig.sweep_deg(5)[:, None]
    frames = np.where(
        sweep_deg[:, None] < 180, rig.among(-12).covariances(sweep_deg, 20), rig.among(-18).covariances(sweep_deg, 20)
    )
    estimator = doa_ntk.fit(rig.labelled(sweep_deg[:, 0], frames))
    rough, smooth = (
        np.median(
            estimator.estimate(rig.among().covariances(rig.rng.uniform(low, low + 120, (99, 1)), 20)).sigma_deg[:, 0]
        )
        for low in (30, 210)
    )
    assert rough > 1.8 * smooth


def plain_errors(calibration):
    """Held-out errors of a lookup table of phases, and of the ideal array with a gain for each channel."""
    labels_deg, vectors = calibration.angles_deg, np.linalg.eigh(calibration.covariances)[1][:, :, -1]
    alike = abs(np.exp(1j * np.angle(vectors)) @ np.exp(-1j * np.angle(vectors)).T) * (1 - np.eye(len(vectors)))
    grid_deg, gained = np.arange(labels_deg[0] - 10, labels_deg[-1] + 10, 0.05), []
    for point, vector in enumerate(vectors):
        ratios = np.delete(vectors / calibration.array.steering(labels_deg, METRE_WAVE_HZ), point, 0)
        grid = np.linalg.eigh(ratios.T @ ratios.conj())[1][:, -1] * calibration.array.steering(grid_deg, METRE_WAVE_HZ)
        gained.append(grid_deg[abs(grid @ vector.conj()).argmax()])
    return abs(labels_deg[alike.argmax(1)] - labels_deg), abs(gained - labels_deg)


@pytest.mark.parametrize("channels", [3, 6])
@pytest.mark.parametrize("trouble", ["echoes", "levels"])
def test_the_fit_is_no_worse_than_a_plain_one(channels, trouble):
    array, rng, labels_deg = Array.ula(channels, 0.35), np.random.default_rng(4), np.arange(40, 141, 5.0)
    for _ in range(8):
        vectors = array.steering(labels_deg, METRE_WAVE_HZ)
        noise = rng.normal(0, 1, (*vectors.shape, 2)).view(complex)[..., 0]
        if trouble == "echoes":
            vectors += 0.3 * noise
        else:  # gain controls that move, behind elements with rippled phases
            vectors *= np.exp(0.7 * noise.real + 0.5j * np.sin(labels_deg[:, None] / 12 + 7 * rng.random(channels)))
        model = doa_ntk.fit(Calibration(array, METRE_WAVE_HZ, labels_deg, vectors, 1)).model
        assert abs(model.held_out_deg).mean() < 1.1 * min(map(np.mean, plain_errors(model.points)))


def test_an_ideal_pair_falls_back_on_its_gains_and_keeps_its_axis():
    array, rng, labels_deg, ratios = Array.ula(2, 0.35), np.random.default_rng(4), np.arange(40, 141, 10.0), []
    for _ in range(16):
        vectors = array.steering(labels_deg, METRE_WAVE_HZ) + 0.1 * rng.normal(0, 1, (11, 2, 2)).view(complex)[..., 0]
        model = doa_ntk.fit(Calibration(array, METRE_WAVE_HZ, labels_deg, vectors, 1)).model
        assert model.coverage.front_deg == 0
        ratios.append(abs(model.held_out_deg).mean() / plain_errors(model.points)[1].mean())
    assert sorted(ratios)[-2] < 1.03


def test_a_lines_axis_never_passes_through_the_sector():
    array, rng, labels_deg = Array.ula(3, 0.3), np.random.default_rng(5), np.arange(40, 141, 10.0)
    for _ in range(12):
        actual_deg = np.where(rng.random(11) < 0.4, rng.uniform(0, 180, 11), 30 + abs(labels_deg - 100))
        model = doa_ntk.fit(swept(ideal(actual_deg, rng, -12, array), labels_deg, array)).model
        assert (wrap(model.points.angles_deg - model.coverage.front_deg, -1e-3) <= 180.001).all()


def test_a_narrow_sector_keeps_a_plain_axis_unless_it_shows_another():
    for seed in range(6):
        rig = Rig("line", seed=seed).among(clutter_db=-25)
        assert doa_ntk.fit(rig.calibration(SECTOR_DEG)).model.coverage.front_deg == 0


def test_an_end_that_the_rest_cannot_predict_is_kept():
    rng, frames = np.random.default_rng(7), []
    for angle_deg in SECTOR_DEG:  # an element goes into a null there
        fading = np.where(np.arange(9) == 4, 1 - 0.25 * (angle_deg == 120), 1)
        frames.append(ideal([angle_deg], rng, -35)[0] * np.outer(fading, fading))
    assert not len(doa_ntk.fit(swept(frames)).model.outliers)
