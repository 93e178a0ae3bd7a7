"""One calibration at other frequencies: the same wires, solved again, behind cables of unequal length."""

import re

import numpy as np
import pytest

import doa_ntk
from doa_ntk import InputError
from doa_ntk.learning import band
from doa_ntk.learning.cables import cable_lengths_wl
from doa_ntk.learning.frequencies import swept_frequencies
from doa_ntk.learning.kriging import Kriging, Process
from doa_ntk.outputs.report import write_report
from doa_ntk.simulation.trials import Trials
from doa_ntk.sweeping.describing import describe
from doa_ntk.sweeping.verification import Verifier
from support import LINE, METRE_WAVE_HZ, Rig, cli, column, misses, right, rms, rows, scored, succeeded


class Tuned:
    """A rig whose cables differ by ``cables_wl`` RMS, at any share of the frequency that it was built for."""

    def __init__(self, array, cables_wl, seed=0):
        self.rig, self.rng = Rig(array), np.random.default_rng(seed)
        self.cables_wl = self.rng.normal(0, cables_wl, self.rig.channels)

    def at(self, share, clutter_db=None):
        gains = self.rig.gains * np.exp(-2j * np.pi * (share - 1) * self.cables_wl)
        return Trials(self.rig.antennas.at(share * METRE_WAVE_HZ), gains, self.rng.integers(2**32), clutter_db)

    def calibration(self, shares, angles_deg=None):
        angles_deg = self.rig.sweep_deg() if angles_deg is None else angles_deg
        first, *rest = (self.at(share).calibration(angles_deg) for share in shares)
        for other in rest:
            first = first.merged(other)
        return first

    def found(self, estimator, share, clutter_db=None):
        truth = self.rig.directions(frames=200)
        frames = self.at(share, clutter_db).covariances(truth, 15)
        return estimator.estimate(frames, frequency_hz=share * METRE_WAVE_HZ), truth


@pytest.mark.parametrize("array", ["line", "circle"])
def test_one_sweep_carries_on_with_a_growing_sigma_until_that_is_too_wide(array):
    rig, sigmas = Tuned(array, 0.3), []
    estimator = doa_ntk.fit(rig.calibration([1]))
    for share in (1, 1.0035, 0.97, 1.05):
        found, truth = rig.found(estimator, share, -30)
        assert scored(found, truth)[0] > 0.9
        assert (misses(found, truth)[:, 0] < 3 * found.sigma_deg[:, 0])[found.trusted].mean() > 0.95
        sigmas.append(np.median(found.sigma_deg[:, 0]))
    assert sigmas == sorted(sigmas)
    assert sigmas[1] < 1.5 * sigmas[0]
    for share in (0.88, 1.5):
        assert set(rig.found(estimator, share)[0].status) == {"wrong frequency"}


def test_one_sweep_is_seldom_wrong_behind_long_cables_that_it_cannot_see():
    rig = Tuned("circle", 0)
    estimator, wrong = doa_ntk.fit(rig.calibration([1])), []
    for share in np.linspace(0.97, 1.03, 12):
        rig.cables_wl = rig.rng.normal(0, 2, 5)
        wrong.append(scored(*rig.found(estimator, share))[1])
    assert np.mean(wrong) < 0.03


def test_drift_between_two_close_sweeps_is_not_carried_across_the_band():
    rig, ratios = Tuned("line", 0.3), []
    first, second = rig.calibration([1]), rig.calibration([1.0025])
    for _ in range(4):
        drift = np.exp(1j * np.radians(rig.rng.normal(0, 1.5, 6)))
        estimator = doa_ntk.fit(first.merged(second.replace(receiver_gains=drift)))
        found, truth = rig.found(estimator, 1.03)
        assert np.median(found.sigma_deg[:, 0]) < 4
        ratios.append(rms(misses(found, truth) / found.sigma_deg[:, :1]))
    assert max(ratios) < 1.5


@pytest.fixture(scope="module")
def swept():
    rig = Tuned("line", 2)
    return rig, rig.calibration([0.94, 0.97, 1, 1.03, 1.06])


@pytest.mark.parametrize(("method", "within_deg"), [("ntk-ml", 0.15), ("ntk-prf", 0.6), ("music", 0.2)])
def test_between_sweeps_it_is_as_good_as_at_them_and_takes_no_fit(swept, method, within_deg, monkeypatch):
    rig, calibration = swept
    estimator = doa_ntk.fit(calibration, method)
    monkeypatch.setattr(band, "learn_sweep", None)
    for share in (0.951, 1.015, 1.048):
        found, truth = rig.found(estimator, share)
        assert rms(misses(found, truth)) < within_deg
        assert right(*rig.found(estimator, share, -20)).mean() > 0.9


def test_frames_that_hop_about_keep_their_order(swept):
    rig, calibration = swept
    shares, truth = np.tile([1.04, 0.95, 1.0], 4), np.linspace(40, 140, 12)[:, None]
    frames = [rig.at(share).covariances(angle[None], 20)[0] for share, angle in zip(shares, truth, strict=True)]
    assert right(doa_ntk.fit(calibration).estimate(frames, frequency_hz=shares * METRE_WAVE_HZ), truth, 0.5).all()


def test_a_realignment_at_any_frequency_restores_them_all_and_can_be_checked_and_verified_at_others(swept):
    before, calibration = swept
    rig = Tuned("line", 2)
    rig.rig = Rig("line", boot=1)
    assert (rig.cables_wl == before.cables_wl).all()

    def heard(angle_deg, share):
        return rig.at(share).covariances(np.array([[angle_deg]]), 25)[0], angle_deg, None, share * METRE_WAVE_HZ

    with pytest.raises(InputError, match="several frequencies"):
        calibration.realigned(*heard(75.0, 1)[:2])
    with pytest.raises(InputError, match="the nearest sweep is at"):
        calibration.realigned(*heard(75.0, 1.4))
    restored = calibration.realigned(*heard(75.0, 1.02)).checked(*heard(120.0, 0.96))
    assert rms(misses(*rig.found(doa_ntk.fit(restored), 1.05))) < 0.2
    verified = Verifier(restored).verified(rig.calibration([0.955, 1.045], np.array([50.0, 110])))
    assert len(verified.verification) == 4
    assert verified.measurements.verified_error_deg < 0.2


def test_separate_bands_in_one_file_do_not_mix():
    rig = Tuned("circle", 2)
    estimator = doa_ntk.fit(rig.calibration([0.6, 1, 1.03]))
    for share in (0.601, 1.015):
        assert right(*rig.found(estimator, share), 2).mean() > 0.95
    assert set(rig.found(estimator, 0.8)[0].status) == {"wrong frequency"}


def test_a_sweep_of_a_sector_does_not_spoil_its_neighbours_elsewhere():
    rig = Tuned("circle", 1)
    whole = rig.calibration([0.97, 1.03])
    found, truth = rig.found(doa_ntk.fit(whole.merged(rig.calibration([1], np.arange(20, 90, 10.0)))), 1.01)
    assert rms(misses(found, truth)) < 1.5 * rms(misses(*rig.found(doa_ntk.fit(whole), 1.01)))
    assert scored(found, truth)[0] > 0.95


def test_a_few_angles_at_each_of_several_frequencies_are_one_sweep_unless_they_are_the_same_angles():
    rig = Tuned("line", 0)
    shares, angles_deg = np.linspace(0.97, 1.03, 18), np.random.default_rng(1).permutation(np.arange(5, 180, 10.0))
    first, *rest = (rig.at(share).calibration(angle[None]) for share, angle in zip(shares, angles_deg, strict=True))
    for other in rest:
        first = first.merged(other)
    assert swept_frequencies(first.measurements) == pytest.approx([METRE_WAVE_HZ])
    assert rms(misses(*rig.found(doa_ntk.fit(first), 1))) < 0.5
    assert len(swept_frequencies(rig.calibration([0.99, 1, 1.01], np.array([10.0, 100])).measurements)) == 3


def test_many_frequencies_are_described_by_the_worst(swept):
    assert describe(swept[1]).startswith("95 points at 5 frequencies from 281.805 to 317.78 MHz. The worst has 19")


@pytest.mark.parametrize("seed", range(5))
def test_cables_are_found_through_whole_cycles_only_where_the_steps_are_uneven(seed):
    rng = np.random.default_rng(seed)
    for offsets, most_wl in ((np.linspace(-0.08, 0.08, 5), 6), (np.array([-0.08, -0.05, -0.04, 0, 0.023, 0.08]), 60)):
        lengths_wl = rng.uniform(-most_wl, most_wl, 6)
        turns = -np.outer(offsets, lengths_wl) + rng.random((len(offsets), 1)) + rng.normal(0, 0.01, (len(offsets), 6))
        assert np.ptp(cable_lengths_wl(offsets, np.exp(2j * np.pi * turns)) - lengths_wl) < 0.6


@pytest.mark.parametrize("process", [Process((1,), (0.05,)), Process((8,), (0.3,))])
def test_kriging_finds_a_process_and_states_its_own_error(process):
    rng, places = np.random.default_rng(0), np.r_[np.linspace(-0.1, 0.1, 6), 0.013, 0.12]
    values, vectors = np.linalg.eigh(1e3 - process.variogram(places, places))
    draws = vectors * np.sqrt(np.maximum(values, 0)) @ rng.standard_normal((8, 2000))
    kriging = Kriging(Process.posterior(places[:6], draws[:6], np.full(6, 1e-9)), places[:6], np.full((1, 6), 1e-9))
    for place, truth in zip(places[6:], draws[6:], strict=True):
        weights, variance = kriging.at(place)
        assert rms(weights @ draws[:6] - truth) == pytest.approx(variance[0] ** 0.5, rel=0.5)


@pytest.mark.usefixtures("in_tmp_path")
@pytest.mark.parametrize("method", ["ntk-ml", "ntk-prf"])
def test_a_signal_40_mhz_wide_behind_unequal_cables_has_one_bearing(method):
    rig = ("--cables", "0.4", "--tolerance", "1", "--receivers", "--clutter=-25")
    radio = "sim:?cables=0.4&tolerance=1&receivers=1"
    succeeded(cli("calibrate", "--radio", radio, *LINE, "--headless", "-o", "lab.npz"))
    wide = ("--source", "70,snr=25", "--sample-rate", "40e6", "--seconds", "0.005", "-o", "wide")
    succeeded(cli("simulate", *rig, *wide))
    table = rows(cli("estimate", "wide.sigmf-meta", "--calibration", "lab.npz", "--method", method))
    assert [row["status"] for row in table] == ["ok"] * 200
    assert column(table, "angle_deg") == pytest.approx([70] * 200, abs=1.5)


def test_the_report_says_where_it_holds_and_the_bearings_agree(swept, tmp_path):
    rig, calibration = swept
    calibration.save(tmp_path / "lab.npz")
    said = write_report(tmp_path / "lab.npz", tmp_path / "lab.html").splitlines()[-1]
    low, good_low, good_high, high = sorted(
        1e6 * float(each) / METRE_WAVE_HZ for each in re.findall(r"\d{3}\.?\d*", said)
    )
    assert low < good_low < 0.94 < 1.06 < good_high < high
    assert said in (tmp_path / "lab.html").read_text()
    estimator = doa_ntk.fit(calibration)
    assert np.median(rig.found(estimator, good_high)[0].sigma_deg[:, 0]) < 1.1
    assert [rig.found(estimator, share)[0].trusted.any() for share in (high, 1.08 * high)] == [True, False]
