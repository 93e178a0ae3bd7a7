"""The papers' results, and the commands that compare methods."""

import csv
import re

import numpy as np
import pytest

import doa_ntk
from doa_ntk.estimators import LIVE
from doa_ntk.estimators.ls_svm import NOISE
from doa_ntk.reproduction.svm_paper import SvmPaper
from doa_ntk.simulation.fullwave import FullWaveArray
from support import EXAMPLE, Rig, cli, column, misses, python, refused, rms, rows, succeeded

WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys(["jax", "optax", "sklearn", "matplotlib"]))
from doa_ntk.cli import main
sys.exit(main(sys.argv[1:]))
"""


@pytest.fixture(scope="module")
def rig():
    return Rig("line", tolerance=0, scatterers=0)


@pytest.mark.parametrize(
    ("truth", "limit_deg"), [([95.0], 0.25), ([30.09, 134.95], 0.8), ([30.09, 74.95, 134.95], 0.8)]
)
def test_ntk_prf_in_the_papers_setting(rig, truth, limit_deg):
    truth = np.tile(truth, (200, 1))
    found = rig.fit(0.9, 5, method="ntk-prf").estimate(rig.covariances(truth, 5), sources=truth.shape[1])
    assert rms(misses(found, truth)) < limit_deg


@pytest.mark.parametrize("snr_db", [0, 5, 20])
def test_ntk_ml_resolves_the_close_pair_without_being_told_the_count(rig, snr_db):
    truth = np.tile([70.09, 85.05], (300, 1))
    found = rig.fit(0.9, snr_db).estimate(rig.covariances(truth, snr_db))
    assert np.mean((found.count == 2) & (misses(found, truth) < 7.48).all(1)) >= 0.99


def test_ls_svm_in_the_four_class_case():
    counts = [row[1:] for row in SvmPaper(0, True).four_classes().table.rows]
    np.testing.assert_array_equal(counts, 250 * np.eye(4, 5))


def test_ls_svm_labels_noise_and_other_directions_as_noise(rig):
    estimator = doa_ntk.fit(rig.calibration(np.arange(70.5, 110)), "ls-svm", class_deg=10)
    assert estimator.labels_deg == pytest.approx([75, 85, 95, 105])
    silence = np.linalg.eigh(rig.covariances(np.zeros((200, 0)), 0))[1][:, :, -1]
    assert np.mean(estimator.classify(silence) == NOISE) > 0.97
    found = estimator.estimate(rig.covariances(np.array([[30.0], [76.0]]), 10))
    assert (found.count.tolist(), found.trusted.tolist()) == ([0, 1], [False, True])


def test_s_parameters_are_reciprocal_and_passive_and_a_lone_dipole_is_matched():
    s = FullWaveArray(tolerance=1).scattering(3.5e9)
    np.testing.assert_allclose(s, s.T, atol=0.01)
    assert np.linalg.norm(s, 2) < 1.01
    apart = FullWaveArray(doa_ntk.Array.ula(2, 1.0), 3.5e9).scattering(3.5e9)
    assert abs(apart[0, 0]) == pytest.approx((73 - 50) / (73 + 50), abs=0.04)
    assert abs(apart[0, 1]) < 0.02


@pytest.mark.slow
def test_reproduce(tmp_path):
    result = succeeded(cli("reproduce", "--quick", "-o", tmp_path, timeout=500))
    tables = {path.stem: list(csv.DictReader(path.read_text().splitlines())) for path in tmp_path.glob("*.csv")}
    assert len(tables) == result.stdout.count("\n\n|") == 11
    assert [len(list(tmp_path.glob(f"*.{kind}"))) for kind in ("png", "svg", "pdf")] == [8] * 3
    errors = tables["figure_2_inner"]
    assert column(errors, "ntk-ml") == pytest.approx(column(errors, "Cramér-Rao bound"), rel=0.15)
    assert max(column(errors, "ntk-prf")) < 1 < min(column(errors, "aux-array")) < min(column(errors, "root-music"))
    assert min(column(tables["figure_4"], "ntk-ml")) >= 0.99
    refused(cli("reproduce", "--quick", "-o", tmp_path), "exists already")
    before = (tmp_path / "figure_3.csv").read_text()
    for seed, same in ((0, True), (1, False)):
        succeeded(cli("reproduce", "--only", "figure_3", "--seed", seed, "-o", tmp_path, "--overwrite"))
        assert ((tmp_path / "figure_3.csv").read_text() == before) == same


def test_compare_ranks_on_angles_that_the_fits_have_not_seen(tmp_path):
    rig = Rig("circle")
    rig.calibration(np.repeat(rig.sweep_deg(), 2)).save(path := tmp_path / "roof.npz")
    result = succeeded(python("-c", WITHOUT_EXTRAS, "compare", path))
    errors = {method: float(rms) for method, rms in re.findall(r"^\| \d +\| (\S+) +\| (\S+)", result.stdout, re.M)}
    assert list(errors)[-2:] == ["ntk", "ls-svm"]
    assert errors["music"] < errors["music:response=ideal"]
    assert errors["ntk-ml"] < 0.3
    assert errors["ls-svm"] == pytest.approx(10)  # it would be exact on an angle that it had seen
    assert "Skipped esprit: esprit needs a line" in result.stderr
    assert "Skipped svr: svr needs scikit-learn" in result.stderr
    refused(cli("compare", path, "--method", "esprit"), "needs a line")
    refused(cli("compare", path, "--frequency", "1e9"), "no sweep at 1e+09 Hz")
    rig.calibration(np.arange(5) * 10.0).save(path)
    refused(cli("compare", path), "at least 6 different angles")


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    path = tmp_path_factory.mktemp("scene") / "echo"
    succeeded(cli("simulate", "--source", "70,echo=115,echo_db=-1", "--seconds", "0.02", "-o", path))
    return path


def test_a_methods_options_reach_it_from_the_command_line(scene):
    chosen = ("--calibration", EXAMPLE, "--method", "music", "--response", "ideal", "--smoothing", "4")
    for command in (("estimate", scene), ("live", "--radio", scene)):
        table = rows(cli(*command, *chosen, "--forward-backward"))
        assert column(table, "angle_deg") == pytest.approx([70, 115] * 4, abs=5)  # coupling is ignored
    refused(cli("estimate", scene, "--calibration", EXAMPLE, "--smoothing", "4"), "--smoothing is for root-music")


def test_a_missing_extra_is_named_with_its_command(scene, tmp_path):
    for method in ("svr", "dnn", "dnn-prf"):
        result = python("-c", WITHOUT_EXTRAS, "estimate", scene, "--calibration", EXAMPLE, "--method", method)
        refused(result, f'pip install ".[baselines]" numpy=={np.__version__}')
    refused(python("-c", WITHOUT_EXTRAS, "reproduce", "-o", tmp_path), 'pip install ".[baselines]"')
    refused(python("-c", WITHOUT_EXTRAS, "compare", EXAMPLE, "-o", tmp_path), 'pip install ".[baselines]"')


def test_the_live_path_imports_no_extra():
    code = f"""
import sys
from doa_ntk.cli import main
for method in {LIVE}:
    assert main(["live", "--radio", "sim:", "--seconds", "0.01", "--calibration", {EXAMPLE!r}, "--method", method]) == 0
sys.exit(", ".join({{"jax", "optax", "sklearn", "matplotlib", "neural_tangents"}} & sys.modules.keys()) or 0)
"""
    succeeded(python("-c", code))
