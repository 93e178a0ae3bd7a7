import numpy as np
import pytest

import doa_ntk
from doa_ntk import Array
from doa_ntk.outputs.report import write_report
from support import METRE_WAVE_HZ, Rig, misses, right, rms


@pytest.mark.parametrize(
    "label",
    [lambda a: 90 - a, lambda a: a - 90, lambda a: -a, lambda a: (360 - a) % 360, lambda a: a + 37],
    ids=["from broadside, clockwise", "from broadside", "clockwise", "compass", "any zero"],
)
@pytest.mark.parametrize(("array", "method"), [("line", "ntk-ml"), ("line", "ntk-prf"), ("circle", "ntk-ml")])
def test_bearings_follow_the_users_labels(array, method, label):
    rig = Rig(array)
    sweep, truth = rig.sweep_deg(5), rig.directions(margin=40)
    estimator = doa_ntk.fit(rig.labelled(label(sweep), rig.covariances(sweep[:, None], 20)), method)
    found = estimator.estimate(rig.covariances(truth, 10))
    assert right(found, label(truth), 2).mean() > 0.97
    if rig.is_line:  # not merely the same direction, but written the same way
        assert np.nanmax(abs(found.angles_deg - label(truth))) < 3


@pytest.mark.parametrize("wiring", ["reversed", "swapped", "mirrored spectrum"])
def test_any_wiring(rig, wiring):
    order = {"reversed": np.arange(rig.channels)[::-1], "swapped": [0, 3, 2, 1, *range(4, rig.channels)]}.get(wiring)

    def receive(angles_deg, snr_db):
        frames = rig.covariances(angles_deg, snr_db)
        return frames.conj() if order is None else frames[:, order][:, :, order]

    sweep, truth = rig.sweep_deg(), rig.directions()
    found = doa_ntk.fit(rig.labelled(sweep, receive(sweep[:, None], 20))).estimate(receive(truth, 5))
    assert rms(misses(found, truth) / rig.bound_deg(truth, 5)) < 1.2


@pytest.mark.parametrize("wrong_by", [(), (6,), (40, -60, 90)])
def test_wrong_points_are_named_and_left_out(rig, wrong_by, caplog):
    sweep = rig.sweep_deg(6) + rig.rng.uniform(-2, 2, len(rig.sweep_deg(6)))
    labels = np.r_[70.0, 95, 40, rig.rng.permutation(np.r_[sweep, sweep[::4]])]
    actual = labels + np.r_[wrong_by, np.zeros(len(labels) - len(wrong_by))]
    estimator = doa_ntk.fit(rig.labelled(labels, rig.covariances(actual[:, None], 20)))
    assert estimator.model.outliers.tolist() == list(range(len(wrong_by)))
    assert ("70°" in caplog.text) == bool(wrong_by)
    assert rig.over_bound(estimator) < 1.2


def test_a_point_with_the_transmitter_off(rig):
    sweep = rig.sweep_deg()
    frames = rig.covariances(sweep[:, None], 20)
    frames[5] = rig.covariances(np.zeros((1, 0)), 0)[0]
    assert doa_ntk.fit(rig.labelled(sweep, frames)).model.outliers.tolist() == [5]


def test_single_snapshot_vectors(rig):
    sweep, truth = rig.sweep_deg(5), rig.directions()
    clean = rig.antennas.response(sweep) * np.exp(7j * rig.rng.random((len(sweep), 1)))
    vectors = rig.gains * (clean + rig.rng.normal(0, 0.01, (*clean.shape, 2)).view(complex)[..., 0])
    found = doa_ntk.fit(rig.labelled(sweep, vectors, 1)).estimate(rig.covariances(truth, 10))
    assert right(found, truth, 1).mean() > 0.95


def test_a_noisy_sweep_is_no_worse_than_one_phase_calibration():
    array, sweep, ours, theirs = Array.ula(4, 0.5), np.arange(20, 161, 10.0), [], []
    ideal = doa_ntk.fit(array, frequency_hz=METRE_WAVE_HZ)
    for seed in range(8):
        rng = np.random.default_rng(seed)
        truth = rng.uniform(45, 135, (200, 1))
        response = array.steering(np.r_[sweep, truth[:, 0]], METRE_WAVE_HZ)
        vectors = response * np.exp(1j * (7 * rng.random(4) + rng.normal(0, 0.3, response.shape)))
        frames = vectors[15:, :, None] * vectors[15:, None].conj()
        estimator = doa_ntk.fit(doa_ntk.Calibration(array, METRE_WAVE_HZ, sweep, vectors[:15], 1))
        ours.append(misses(estimator.estimate(frames, 1, 1), truth))
        theirs.append(misses(ideal.estimate(frames * np.outer(vectors[7].conj(), vectors[7]), 1, 1), truth))
    assert rms(ours) < rms(theirs)


@pytest.mark.parametrize("zero_deg", [0, 12])
@pytest.mark.parametrize("last_deg", [50, 70, 180])
def test_coupling_in_a_sector_is_not_taken_for_a_turned_line(last_deg, zero_deg):
    rig, sweep_deg = Rig("line", tolerance=0, scatterers=0), np.arange(0, last_deg + 1, 10.0)
    estimator = doa_ntk.fit(rig.labelled(sweep_deg + zero_deg, rig.covariances(sweep_deg[:, None], 20, 20_000), 20_000))
    truth = np.linspace(15, 45, 20)[:, None]
    assert misses(estimator.estimate(rig.covariances(truth, 20)), truth + zero_deg).max() < 0.7


@pytest.mark.parametrize("angles_deg", [np.linspace(0, 180, 10), np.arange(0, 51, 10.0)])
def test_held_out_errors_stay_real_on_a_lines_axis(angles_deg, tmp_path):
    calibration = Rig("line", tolerance=0, scatterers=0).calibration(angles_deg)
    assert abs(doa_ntk.fit(calibration).model.held_out_deg).max() < 30
    calibration.save(tmp_path / "lab.npz")
    assert "held-out" in write_report(tmp_path / "lab.npz", tmp_path / "lab.html")


def test_a_clean_sweep_of_a_long_line_loses_no_points():
    assert not len(Rig(Array.ula(32, 0.4), tolerance=0, scatterers=0).fit(1.5).model.outliers)
