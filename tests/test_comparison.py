"""The figures of `compare`, its options and its ranking."""

import csv
from xml.etree import ElementTree

import numpy as np
import pytest

from doa_ntk import Array, InputError
from doa_ntk.sweeping.comparison import Candidate, Comparison, Score, fitted_to, ranked
from doa_ntk.sweeping.comparison_figures import NAMES, SNRS_DB, Conditions, Figures
from doa_ntk.sweeping.comparison_trials import HeldOutTrials
from doa_ntk.sweeping.scoring import resolved
from doa_ntk.util.figures import BOUND
from support import Rig, cli, column, refused, rms, succeeded


def curves_of(calibration, frequency_hz=None, snapshots=1000):
    comparison = Comparison(calibration, frequency_hz)
    figures = Figures(comparison, Conditions(10, 15, snapshots, 0), "")
    figures.add(fitted_to(comparison.folds, Candidate("ntk-ml")))
    tables = {name: result.table for name, result in figures.results().items()}
    return {name: dict(zip(table.header, np.array(table.rows).T, strict=True)) for name, table in tables.items()}


def test_figures_are_written_as_vectors_with_their_numbers(tmp_path):
    rig, name = Rig("line").among(-35), "$x_$ <b> & \x01.npz"
    rig.calibration(rig.sweep_deg(5)).save(tmp_path / name)
    command = ("compare", tmp_path / name, "--method", "music", "--method", "music:response=ideal", "-o", tmp_path)
    succeeded(cli(*command))
    tables = {path.stem: list(csv.DictReader(path.read_text().splitlines())) for path in tmp_path.glob("*.csv")}
    assert [row["method"] for row in tables["ranking"]] == ["music", "music:response=ideal"]
    for figure in NAMES:
        texts = " ".join(ElementTree.parse(tmp_path / f"{figure}.svg").getroot().itertext())
        assert "$x_$ <b> & ?.npz" in texts
        assert "music:response=ideal" in texts
        assert b"/Subtype /Image" not in (tmp_path / f"{figure}.pdf").read_bytes()
    errors, pairs = tables["error_against_snr"][-1], tables["resolution_against_snr"]
    assert float(errors[BOUND]) < float(errors["music"]) < float(errors["music:response=ideal"]) / 5
    assert column(pairs, "music")[0] < 0.1
    assert column(pairs, "music:response=ideal")[-1] < 0.7 < column(pairs, "music")[-1]
    refused(cli(*command), "exists already")


def test_a_clean_sweep_meets_the_bound_and_the_bound_is_the_true_arrays():
    rig = Rig("line")
    curves = curves_of(rig.calibration(rig.sweep_deg(5), 40), snapshots=200)
    by_angle, by_snr = curves["error_against_angle"], curves["error_against_snr"]
    angles_deg, bounded = by_angle["angle (°)"], ~np.isnan(by_angle[BOUND])
    assert angles_deg[bounded][[0, -1]].tolist() == [20, 160]
    for angle_deg, bound_deg in zip(angles_deg[bounded, None, None], by_angle[BOUND][bounded], strict=True):
        gain_db = 20 * np.log10(rms(abs(rig.antennas.response(angle_deg))))
        assert bound_deg == pytest.approx(rig.bound_deg(angle_deg, 10 - gain_db, 200)[0, 0], rel=0.03)
    middle = np.isin(SNRS_DB, (0, 10, 20))
    assert by_snr["ntk-ml"][middle] == pytest.approx(by_snr[BOUND][middle], rel=0.1)
    assert np.isnan(by_snr[BOUND][0])  # an error of that size folds at the axis


def test_echoes_in_the_sweep_stay_in_the_signals():
    """Signals made from a fitted response would follow the bound all the way down."""
    rig = Rig("circle").among(-20)
    calibration = rig.calibration(rig.sweep_deg(), 40)
    comparison, curves = Comparison(calibration), curves_of(calibration)
    measured = comparison.score(fitted_to(comparison.folds, Candidate("ntk-ml"))).rms_deg
    assert curves["error_against_snr"]["ntk-ml"][-1] == pytest.approx(measured, rel=0.1)
    assert measured > 30 * curves["error_against_snr"][BOUND][-1]


def test_no_fit_has_seen_the_angles_that_test_it():
    rig = Rig("circle")
    comparison = Comparison(rig.calibration(np.repeat(np.arange(-60, 61, 5.0), 2)))
    trials = HeldOutTrials(comparison, 1000, 0)
    pairs = trials.pairs()
    assert list(pairs)[:6] == [5, 10, 15, 20, 25, 30]
    for folds, scenes in [(comparison.folds, trials.singles), *((comparison.pair_folds, s) for s in pairs.values())]:
        for points, fold in zip(*scenes, strict=True):
            assert not np.isin(comparison.points.angles_deg[points], folds[fold].model.points.angles_deg).any()


def test_two_channels_give_errors_and_no_resolution():
    rig = Rig(Array.ula(2, 0.4))
    assert tuple(curves_of(rig.calibration(rig.sweep_deg()))) == NAMES[:2]


def test_resolution_needs_a_bearing_near_each_source_even_across_north():
    found = np.array([[4, 356], [1, 2], [0, 180], [355, np.nan]])
    assert resolved(found, np.tile([355.0, 5.0], (4, 1))).tolist() == [True, False, False, False]


def test_the_ranking_follows_the_errors_as_printed():
    errors = {"slow": (0.011, 1, 1), "quick": (0.0149, 1, 1), "a": (2.001, 1.5, 3), "b": (2.004, 1.2, 3)}
    scores = [Score(name, *map(float, each), 1, 1, 9.0 if name in "slow b" else 1.0) for name, each in errors.items()]
    assert [score.method for score in ranked(scores)] == ["slow", "quick", "b", "a"]


def test_options_are_read_and_named_in_one_way():
    candidate = Candidate.parse("esprit: smoothing=4.0, forward-backward")
    assert str(candidate) == "esprit:smoothing=4,forward_backward=true"
    assert Candidate.parse("esprit:forward_backward=False").options == {"forward_backward": False}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("musik", "no method"),
        ("music:depth=2", "no option 'depth'"),
        ("music:response", "learned or ideal"),
        ("music:forward_backward=maybe", "true or false"),
        ("ntk:depth=2,depth=3", "twice"),
        ("ntk:depth=0", "depth must be"),
    ],
)
def test_bad_options_are_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        Candidate.parse(text)
