"""What a run of frames shows, and that each output gives each bearing its own trust."""

import csv

import numpy as np
import pytest

import doa_ntk
from doa_ntk import Bearings, History, Station, Status
from doa_ntk.outputs.kraken_map import MapServer
from doa_ntk.outputs.log import Log
from doa_ntk.pipeline.batch import Batch, Origin
from doa_ntk.pipeline.screen import LiveState
from support import EXAMPLE, cli, misses, rms, rows, succeeded

TIMES_S = np.arange(0, 10, 0.005)
MOVING = 40 + 10 * TIMES_S[:, None]


def reviewed(estimator, frames, history=None, start_s=0.0):
    history, results = history or History(), []
    for batch in np.array_split(np.arange(len(frames)), 100):
        found = estimator.estimate(frames[batch])
        results.append(history.review(estimator, start_s + TIMES_S[batch], frames[batch], 1000, found)[0])
    return Bearings.concatenate(results)


@pytest.mark.parametrize("wobble", ["fading", "white"])
def test_a_track_that_scatters_more_than_its_sigma_says_so(rig, wobble):
    errors = 2 * np.sin(2 * np.pi * 7 * TIMES_S) if wobble == "fading" else rig.rng.normal(0, 1.4, len(TIMES_S))
    estimator, frames = rig.fit(), rig.covariances(MOVING + errors[:, None], 15)
    alone, found = estimator.estimate(frames), reviewed(estimator, frames)
    assert rms(misses(alone, MOVING) / alone.sigma_deg[:, :1]) > 8
    assert 0.5 < np.median(found.sigma_deg[100:, 0]) / 1.4 < 2
    np.testing.assert_array_equal(found.angles_deg, alone.angles_deg)
    estimator.max_sigma_deg = 0.5
    assert np.mean(reviewed(estimator, frames).status == "too uncertain") > 0.9


@pytest.mark.parametrize("clutter_db", [None, -20, -10])
def test_a_source_that_only_moves_keeps_its_sigma_and_its_trust(rig, clutter_db):
    estimator, truth = rig.fit(), 90 + 50 * np.sin(2 * np.pi * TIMES_S[:, None] / 16)
    frames = rig.among(clutter_db).covariances(truth, 15)
    alone, found = estimator.estimate(frames), reviewed(estimator, frames)
    assert np.mean(found.sigma_deg[:, 0] < 1.01 * alone.sigma_deg[:, 0]) > 0.9
    assert "phases have changed" not in found.status


@pytest.mark.parametrize("error_deg", [20, 180])
def test_phases_that_stay_wrong_while_the_source_moves_are_found(rig, error_deg, caplog):
    estimator, history = rig.fit(), History()
    good = rig.among(-20).covariances(MOVING, 15)
    turns = np.exp(1j * np.radians(error_deg) * np.sqrt(2) * np.sin(np.arange(rig.channels) ** 2 * 2.0))
    found = reviewed(estimator, good * np.outer(turns, turns.conj()), history)
    assert set(found.status[-600:]) == {"phases have changed"} and not found.trusted_sources[-600:].any()
    assert "Realign" in caplog.text
    assert reviewed(estimator, good, history, 10).trusted[100:].mean() > 0.97


def test_wrong_phases_are_not_claimed_of_a_source_that_stands_still(rig):
    """Standing echoes could look just the same."""
    estimator, turns = rig.fit(), np.exp(3j * np.sin(np.arange(rig.channels) ** 2 * 2.0))
    frames = rig.among(-11).covariances(0 * MOVING + 60, 15) * np.outer(turns, turns.conj())
    assert "phases have changed" not in reviewed(estimator, frames).status


def test_estimate_reviews_a_recording_unasked(tmp_path):
    scene = "--source", "40,rate=25", "--clutter", "-20", "--ambient", "0", "--seconds", "4"
    for boot, status in ((0, "ok"), (2, "phases have changed")):
        succeeded(cli("simulate", *scene, "--boot", boot, "-o", tmp_path / f"{boot}"))
        table = rows(cli("estimate", tmp_path / f"{boot}", "--calibration", EXAMPLE))
        assert np.mean([row["status"] == status for row in table[-200:]]) > 0.95
        if not boot:
            assert np.median([float(row["clutter_db"]) for row in table]) == pytest.approx(-20, abs=3)


@pytest.fixture
def mixed():
    """A trusted source at 120°, beside a stronger one at 50° that is not."""
    table = np.array([[[50.0, 120]], [[12, 1]], [[20, 10]], [[-3, -21]]])
    return Bearings(*table[:3], np.array([2]), np.uint8([Status.MISFIT]), table[3], np.uint8([[Status.MISFIT, 0]]))


def test_each_output_gives_each_bearing_its_own_trust(mixed, tmp_path):
    station, origin = Station(latitude_deg=1, longitude_deg=2, heading_deg=0), Origin("", "clockwise", frequency_hz=1e9)
    log = Log.appending(tmp_path / "log.csv", station=station)
    log.write(Batch(np.zeros(1), mixed, None, origin))
    log.close()
    names = ("trusted", "status", "bearing_deg", "clutter_db")
    assert [
        [row[name] for name in names] for row in csv.DictReader((tmp_path / "log.csv").read_text().splitlines())
    ] == [
        ["false", "calibration does not fit", "", "-3.0"],
        ["true", "ok", "120.0", "-21.0"],
    ]
    server, state = MapServer(station, "127.0.0.1:0"), LiveState()
    server.write(Batch(np.zeros(1), mixed, None, origin))
    assert server.doa_value().split(", ")[1] == "120"
    state.write(Batch(np.zeros(1), mixed, np.array([[0, 1]]), origin))
    assert [(each.number, each.trusted, each.clutter_db) for each in state.shown.needles] == [
        (2, False, -3),
        (1, True, -21),
    ]
    assert doa_ntk.Tracker().update([0], mixed).tolist() == [[0, 1]]
    assert mixed.strongest(1, trusted=True).tolist() == [[120]]


def test_a_log_without_the_clutter_column_is_added_to_as_it_is(mixed, tmp_path):
    old = "time_s,angle_deg,sigma_deg,snr_db,trusted,status,frequency_hz,calibration\n0.0,1.0,0.1,9.0,true,ok,5,\n"
    (path := tmp_path / "log.csv").write_text(old)
    log = Log.appending(path)
    log.write(Batch(np.ones(1), mixed, None, Origin(frequency_hz=5)))
    log.close()
    assert (
        path.read_text()
        == old + "1.0,50.0,12.0,20.0,false,calibration does not fit,5,\n1.0,120.0,1.0,10.0,true,ok,5,\n"
    )
