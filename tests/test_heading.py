"""A calibration that is made from true bearings, and knows its own heading."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doa_ntk import Array, Calibration, fit
from doa_ntk.geo.compass import Orientation, true_bearings
from doa_ntk.geo.earth import bearing_and_range, destination
from doa_ntk.geo.heading import oriented
from doa_ntk.outputs.kraken_map import MapServer
from doa_ntk.outputs.log import Log
from doa_ntk.pipeline.batch import Batch
from doa_ntk.pipeline.finder import Finder
from doa_ntk.station import Station
from doa_ntk.util.angles import wrap

CIRCLE, LINE, HZ = Array.uca(5, 0.24), Array.ula(5, 0.25), 433e6
ROUND = np.arange(0, 360, 10.0)


def surveyed(drawn, built, heading_deg, bearings_deg=ROUND):
    phases = np.exp(2j * np.pi * np.random.default_rng(0).random(5))
    vectors = built.steering(heading_deg - bearings_deg, HZ) * phases
    covariances = 100 * vectors[:, :, None] * vectors[:, None].conj() + np.eye(5)
    return Calibration(drawn, HZ, bearings_deg, covariances, 1e4)


def test_the_published_geodesic_from_flinders_peak_to_buninyong():
    found = bearing_and_range((-37.95103342, 144.42486789), (-37.65282114, 143.92649554))
    assert found == pytest.approx((306.86816, 54972.271), abs=2e-3)


@given(st.floats(-85, 85), st.floats(-180, 180), st.floats(0, 360), st.floats(1, 1e5))
def test_a_destination_lies_at_its_bearing_and_range(latitude, longitude, bearing_deg, range_m):
    found = bearing_and_range((latitude, longitude), destination((latitude, longitude), bearing_deg, range_m))
    assert (wrap(found[0] - bearing_deg), found[1]) == pytest.approx((0, range_m), abs=1e-4)


@pytest.mark.parametrize(
    ("drawn", "built", "bearings_deg", "turning"),
    [
        (CIRCLE, CIRCLE, ROUND, "counter-clockwise"),
        (CIRCLE, Array.uca(5, 0.24, clockwise=True), ROUND, "clockwise"),
        (CIRCLE, Array(CIRCLE.positions_m[[0, 1, 3, 2, 4]]), ROUND, None),
        (LINE, LINE, np.arange(-30, 110, 10.0), "counter-clockwise"),
        (LINE, LINE, np.arange(140, 290, 10.0), "clockwise"),
    ],
)
def test_the_heading_and_the_turning_are_found(drawn, built, bearings_deg, turning):
    found = oriented(surveyed(drawn, built, 123, bearings_deg))
    back_deg = true_bearings(Station(), Orientation(found.turning, heading_deg=found.heading_deg), found.angles_deg)
    assert wrap(back_deg - bearings_deg) == pytest.approx(0, abs=1e-6)
    if turning:
        assert (found.turning, found.heading_deg) == (turning, pytest.approx(123, abs=0.01))
    assert drawn is CIRCLE or found.angles_deg.max() < 180


def test_what_a_survey_adds_is_stored_and_a_sweep_is_as_it_was(tmp_path):
    plain = surveyed(CIRCLE, CIRCLE, 0)
    made = oriented(plain).replace(label_sigma_deg=0.7, stretch=np.arange(36) // 6 + 1, route=[[1, 2, 0]], notes="é")
    for calibration, version in ((plain, 1), (made, 2)):
        calibration.save(tmp_path / "a.npz")
        with np.load(tmp_path / "a.npz") as stored:
            assert (stored["version"], "stretch" in stored) == (version, version == 2)
    loaded = Calibration.load(tmp_path / "a.npz")
    assert (loaded.fingerprint, loaded.notes, loaded.route.tolist()) == (made.fingerprint, "é", [[1, 2, 0]])
    assert made.replace(heading_deg=1).fingerprint != made.fingerprint


def test_merged_surveys_count_from_one_heading():
    first, second = (oriented(surveyed(CIRCLE, CIRCLE, 50), each).replace(stretch=1) for each in (50, 57))
    both = first.merged(second)
    assert wrap(both.angles_deg[36:] - first.angles_deg) == pytest.approx(0, abs=1e-6)
    assert (both.heading_deg, set(both.stretch)) == (50, {1, 2})


def test_the_headings_error_widens_sigma():
    made = oriented(surveyed(CIRCLE, CIRCLE, 50)).replace(heading_sigma_deg=2)
    assert fit(made).estimate(made.covariances[:3], 1e4).sigma_deg[:, 0] == pytest.approx(2, rel=0.15)


@pytest.mark.parametrize(("own_deg", "expected_deg"), [(None, 40), (60, 50)])
def test_outputs_take_the_stations_heading_or_else_the_calibrations(own_deg, expected_deg, tmp_path):
    made = oriented(surveyed(CIRCLE, CIRCLE, 50))
    finder, station = Finder(made), Station(latitude_deg=1, longitude_deg=2, heading_deg=own_deg)
    batch = Batch(np.zeros(1), finder.estimator.estimate(made.covariances[4], 1e4), None, finder.origin)
    server = MapServer(station, "127.0.0.1:0")
    server.write(batch)
    fields = server.doa_value().split(", ")
    assert (float(fields[1]) + float(fields[10])) % 360 == pytest.approx(expected_deg, abs=0.1)
    for _ in range(2):
        log = Log.appending(tmp_path / "a.csv", station=station if own_deg else None)
        log.write(batch)
        log.close()
    rows = np.genfromtxt(tmp_path / "a.csv", delimiter=",", names=True)
    assert rows["bearing_deg"] == pytest.approx([expected_deg] * 2, abs=0.1)
