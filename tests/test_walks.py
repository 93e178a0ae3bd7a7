"""Calibrating from a walk or a drive. benchmarks/walks.py measures the same on more arrays and seeds."""

import json
import re
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from doa_ntk import Array, Calibration, InputError, Station, fit
from doa_ntk.cli import parser
from doa_ntk.geo.compass import Orientation, as_compass
from doa_ntk.geo.earth import destination
from doa_ntk.learning.band import learn
from doa_ntk.outputs.report import write_report
from doa_ntk.simulation.fullwave import FullWaveArray
from doa_ntk.simulation.routes import Motion, as_gpx, as_logged, laps
from doa_ntk.simulation.scene import Scene, Transmitter, receiver_gains
from doa_ntk.stream.records import Chunk, Segment
from doa_ntk.sweeping.walks import listening, sectors
from doa_ntk.sweeping.walks.clock import Clock
from doa_ntk.sweeping.walks.listening import Heard, Listener
from doa_ntk.sweeping.walks.sifting import Fate
from doa_ntk.sweeping.walks.survey import Outing, Survey
from doa_ntk.util.angles import wrap
from support import cli, column, rms, rows, succeeded

HERE, START_S, HZ, HEADING_DEG = (48.1, 11.5), 1.8e9, 433.92e6, 70.0
CIRCLE, LINE = "uca:5:0.24", "ula:5:0.25"
STATION = f'array = "{CIRCLE}"\nfrequency = {HZ}\nlatitude = {HERE[0]}\nlongitude = {HERE[1]}\n'
GAINS, WALK = receiver_gains(5, 1), Outing(HERE)


@cache
def antennas(array=CIRCLE):
    return FullWaveArray(Array.parse(array), HZ, 1, 2, 1)


def as_covariances(vectors):
    return (vectors[:, :, None] * vectors[:, None].conj() + np.eye(5)) * np.outer(GAINS, GAINS.conj())


@cache
def walked(turns=(1, -1), speed_m_s=4.0, seed=1, array=CIRCLE, centre_m=0, radius_m=250):
    """The true track, and what was heard along it."""
    truth = laps(destination(HERE, 0, centre_m), radius_m, turns, speed_m_s, START_S, seed)
    times_s, motion = np.arange(0.5, len(truth.times_s) - 1), Motion(truth, HERE, False, HEADING_DEG)
    vectors = Transmitter(0, 20, clutter_db=-15, motion=motion).amplitudes(antennas(array), times_s)
    return truth, Heard(START_S + times_s, as_covariances(vectors), np.full(len(times_s), 1e3), HZ)


def surveyed(truth, heard, ahead_s=2.0, outing=WALK, array=CIRCLE):
    return Survey(Array.parse(array), heard, as_logged(truth, 3, ahead_s, 1), outing)


def errors_deg(made, array=CIRCLE, angles_deg=None, heading_deg=None):
    """Of true bearings, and their sigmas."""
    angles_deg = np.arange(0.3, 360, 3) if angles_deg is None else angles_deg
    found = fit(made).estimate(as_covariances(10 * antennas(array).response(angles_deg)), 1000, 1)
    assert found.trusted.all()
    orientation = Orientation(made.turning, heading_deg=made.heading_deg)
    bearings_deg = as_compass(Station(heading_deg=heading_deg), orientation, found.angles_deg[:, 0])
    return wrap(bearings_deg - HEADING_DEG + angles_deg), found.sigma_deg[:, 0]


def run(*arguments):
    """A command, in this process."""
    args = parser().parse_args([str(each) for each in arguments])
    args.typed = {name for name, value in vars(args).items() if value != args.default(name)}
    return args.run(args)


@pytest.fixture
def files(in_tmp_path):
    Path("roof.toml").write_text(STATION)
    Path("true.toml").write_text(f"{STATION}heading = {HEADING_DEG}")


def simulate(truth, *options):
    Path("true.gpx").write_text(as_gpx(truth))
    site = "--clutter=-15", "--tolerance=1", "--scatterers=2", "--receivers", "--seed=1"
    run("simulate", *site, *options, "-o", "w")


def test_two_laps_give_true_bearings_with_no_station_file(files):
    truth = laps(HERE, 250, [2], 1.4, START_S, 1)
    simulate(truth, "--station=true.toml", "--beacon-track=true.gpx", "--sample-rate=250")
    Path("walk.gpx").write_text(as_gpx(as_logged(truth, 3, 2, 1)))
    command = "calibrate --from w.sigmf-meta --station roof.toml --beacon-track walk.gpx -o roof.npz"
    assert "cannot be found" in succeeded(cli(*command.split())).stderr
    assert rms(errors_deg(Calibration.load("roof.npz"))[0]) < 1
    site = "--tolerance=1", "--scatterers=2", "--receivers", "--seed=1", "--source=30,snr=20", "--seconds=0.05"
    run("simulate", "--station=roof.toml", *site, "-o", "later")
    table = rows(succeeded(cli("estimate", "later.sigmf-meta", "--calibration", "roof.npz")))
    assert np.array(column(table, "bearing_deg")) == pytest.approx(HEADING_DEG - 30, abs=2)


def test_a_figure_of_eight_gives_angles_from_the_vehicles_nose(files):
    truth, beacon = laps(destination(HERE, 100, 1000), 250, [1, -1], 10, START_S, 1, True), "--beacon-at=48.1,11.5"
    simulate(truth, "--station=true.toml", "--vehicle-track=true.gpx", beacon, "--sample-rate=500")
    Path("car.gpx").write_text(as_gpx(as_logged(truth, 3, 2, 1)))
    run("calibrate", "--from=w", "--station=roof.toml", "--vehicle-track=car.gpx", beacon, "-o", "car.npz")
    made = Calibration.load("car.npz")
    assert np.isnan(made.heading_deg)
    assert re.search(r"clock is [12]\.\d .*counter-clockwise.* points \+(69|70|71)°", made.notes), made.notes
    assert rms(errors_deg(made, heading_deg=0)[0]) < 1


def test_another_programs_recording_of_bursts_in_a_channel_with_gaps(files):
    """Half a second in every three, on a clock in another zone, beside a stronger signal that stands still."""
    truth, rate_hz, size = laps(HERE, 250, [1, -1], 8, START_S, 1), 4000, 2000
    beacon = Transmitter(0, 20, tone_hz=1000, burst_s=0.2, every_s=0.5, motion=Motion(truth, HERE, False, HEADING_DEG))
    scene = Scene(antennas(), [beacon, Transmitter(200, 23, tone_hz=-1000)], rate_hz, GAINS)
    captures = []
    with Path("w.sigmf-data").open("wb") as data:
        for number in range(len(truth.times_s) // 3):
            scene._sent = 3 * number * rate_hz
            data.write(scene.samples(size).T.tobytes())
            stamp = f"{np.datetime64(int(START_S + 3 * number + 3600), 's')}.000000000+01:00"
            captures.append({"core:sample_start": number * size, "core:datetime": stamp, "core:frequency": HZ - 1000})
    fields = {"core:datatype": "cf32_le", "core:num_channels": 5, "core:sample_rate": rate_hz, "core:version": "1.2.0"}
    Path("w.sigmf-meta").write_text(json.dumps({"global": fields, "captures": captures, "annotations": []}))
    Path("walk.gpx").write_text(as_gpx(as_logged(truth, 3, 2, 1)))
    command = "calibrate", "--from=w", "--station=roof.toml", "--beacon-track=walk.gpx", "--channel=+1000:1000"
    run(*command, "-o", "roof.npz")
    assert rms(errors_deg(Calibration.load("roof.npz"))[0]) < 1

    Path("w.sigmf-meta").write_text(json.dumps({"global": fields, "captures": [{"core:frequency": HZ}]}))
    with pytest.raises(InputError, match=r"core:datetime.*--start"):
        run(*command, "-o", "other.npz")


def test_a_typed_start_stands_in_for_a_recordings_own(files):
    truth = laps(HERE, 250, [1, -1], 10, START_S, 1)
    simulate(truth, "--station=true.toml", "--beacon-track=true.gpx", "--sample-rate=250")
    Path("w.sigmf-meta").write_text(Path("w.sigmf-meta").read_text().replace("2027-01-15", "1970-01-01"))
    command = "calibrate", "--from=w", "--station=roof.toml", "--beacon-track=true.gpx", "-o", "roof.npz"
    with pytest.raises(InputError, match=r"1970.*--start"):
        run(*command)
    run(*command, "--start=2027-01-15 09:00:40+01:00")
    assert re.search(r"clock is -(39\.[7-9]|40\.[0-3])", Calibration.load("roof.npz").notes)


def test_a_live_run_keeps_no_samples_and_gets_its_track_afterwards(files, monkeypatch):
    truth = laps(HERE, 250, [1, -1], 10, START_S, 1)
    Path("walk.gpx").write_text(as_gpx(truth))
    radio = "--radio=sim:?walk=walk.gpx&at=48.1,11.5&heading=70&tolerance=1&scatterers=2&seed=1&receivers=1"
    monkeypatch.setattr("doa_ntk.devices.radios.simulator.paced_size", lambda _: 5000)
    monkeypatch.setattr("doa_ntk.devices.radios.base.Pacer.wait", lambda *_: None)
    run("calibrate", "--listen", "--station=roof.toml", radio, "--sample-rate=1000", "--seconds=320", "-o", "heard.npz")
    assert Path("heard.npz").stat().st_size < 1e6
    run("calibrate", "--from=heard.npz", "--station=roof.toml", "--beacon-track=walk.gpx", "-o", "roof.npz")
    assert rms(errors_deg(Calibration.load("roof.npz"))[0]) < 0.5


def test_a_long_walk_is_kept_in_longer_slots(monkeypatch):
    monkeypatch.setattr(listening, "MAX_POINTS", 100)
    listener, scene = Listener(5, 1000), Scene(antennas(), [Transmitter(0, 20)], 1000)
    for number in range(30):
        listener.push(Chunk(scene.samples(12_800), None if number else Segment(START_S, 1000, HZ)))
        assert sum(len(part.times_s) for part in listener._parts) <= 150
    heard = listener.heard()
    assert (len(heard.times_s), heard.snapshots.sum()) == pytest.approx((96, 384_000), rel=0.05)
    assert np.average(heard.times_s - START_S, weights=heard.snapshots) == pytest.approx(192, abs=0.5)


@pytest.mark.parametrize("ahead_s", [-2, 75])
def test_the_clocks_offset_is_found(ahead_s):
    clock = surveyed(*walked(), ahead_s).clock
    assert clock.found
    assert abs(clock.ahead_s - ahead_s) < 3 * clock.sigma_s < 1


def test_standing_still_shows_a_large_offset_on_a_steady_circle():
    truth, heard = walked((2,), 2.0, None)
    pause = np.r_[:700, [700] * 90, 700 : len(heard.times_s)]
    truth = truth.take(pause)._replace(times_s=START_S + np.arange(len(pause)))
    clock = surveyed(truth, heard.take(pause)._replace(times_s=truth.times_s + 0.5), -50).clock
    assert abs(clock.ahead_s + 50) < min(3 * clock.sigma_s, 6)


def test_a_steady_circle_hides_the_offset_and_sigma_allows_for_it():
    made = surveyed(*walked((2,), 2.0, None)).calibration()
    errors, sigmas = errors_deg(made)
    assert "cannot be found" in made.notes
    assert errors.std() < 0.6 < abs(errors.mean()) < made.heading_sigma_deg < sigmas.min()
    known = surveyed(*walked((2,), 2.0, None), outing=replace(WALK, clock=Clock(2, 0))).calibration()
    assert rms(errors_deg(known)[0]) < 0.6
    assert np.isnan(surveyed(*walked((2,), 12.0, None)).calibration().heading_deg)


@pytest.mark.parametrize(("speed_m_s", "turns", "own_deg"), [(4.0, (1, -1), 73), (4.0, (1, -1), 0), (12.0, (2,), 70)])
def test_angles_count_from_the_stations_own_heading(speed_m_s, turns, own_deg):
    made = surveyed(*walked(turns, speed_m_s, None), outing=replace(WALK, heading_deg=own_deg)).calibration()
    assert made.heading_deg == own_deg
    assert rms(errors_deg(made, heading_deg=own_deg)[0]) < 1.5


@pytest.mark.parametrize(("order", "turning"), [([0, 4, 3, 2, 1], "clockwise"), ([0, 1, 3, 2, 4], "c")])
def test_an_array_that_is_wired_otherwise(order, turning):
    built = str(Array(Array.parse(CIRCLE).positions_m[order]))
    made = surveyed(*walked(array=built)).calibration()
    assert "given position" not in made.notes
    assert made.turning.startswith(turning)  # a swap may be taken for either
    assert rms(errors_deg(made, built)[0]) < 1


def test_a_line_that_is_walked_on_one_side():
    truth, heard = walked(array=LINE)
    ahead = np.sin(np.radians(Motion(truth, HERE, False, HEADING_DEG).angles_deg(heard.times_s - START_S))) > 0.1
    made = surveyed(truth, heard.take(ahead), array=LINE).calibration()
    assert rms(errors_deg(made, LINE, np.arange(30, 150))[0]) < 1
    assert sectors.wanting(made, learn(made.measurements)) == []


@pytest.mark.parametrize(
    ("ahead_s", "outing", "cause"),
    [
        (7202, WALK, r"2 h ahead.*time zone.*--time-zone=\+2$"),
        (-19_800, replace(WALK, zone_h=-1), r"4.5 h behind.*--time-zone=-5.5$"),
        (86_400 * 3, WALK, "another day: it runs from 2027-01-18"),
        (1e5 / 2, WALK, "time zone|does not overlap"),
        (0, Outing((11.5, 48.1)), "km from the station"),
        (0, Outing((48.105, 11.5)), "does not follow the track"),
        (0, Outing(HERE, driven=True), "beside it, not round it|does not follow"),
        (0, replace(WALK, gps_sigma_m=50), r"too near.*further out"),
    ],
)
def test_a_track_that_does_not_belong_is_named(ahead_s, outing, cause):
    with pytest.raises(InputError, match=cause):
        surveyed(*walked(), ahead_s, outing)


def test_a_misplaced_station_is_named_and_sigma_allows_for_it():
    made = surveyed(*walked(), outing=Outing(destination(HERE, 90, 110))).calibration()
    east_m, north_m = map(float, re.search(r"(-?\d+) m east and (-?\d+) m north", made.notes).groups())
    assert (east_m, north_m) == pytest.approx((-110, 0), abs=35)
    assert made.heading_sigma_deg > 5


def test_a_transmitter_that_stands_still_is_not_taken_for_the_beacon():
    truth, heard = walked()
    still = as_covariances(np.repeat(10 * antennas().response([40.0]), len(heard.times_s), 0))
    with pytest.raises(InputError, match="does not follow the track"):
        surveyed(truth, heard._replace(covariances=still))


def test_a_blocked_sector_is_dropped_and_the_report_asks_for_it_again(tmp_path):
    truth, heard = walked()
    bearings_deg = wrap(HEADING_DEG - Motion(truth, HERE, False, HEADING_DEG).angles_deg(heard.times_s - START_S), 0)
    behind, covariances = abs(bearings_deg - 200) < 22, heard.covariances.copy()
    covariances[behind] = as_covariances(10 * antennas().response([20.0]))  # a wall's echo, as strong as ever
    survey = surveyed(truth, heard._replace(covariances=covariances))
    assert (survey.fates[behind] == Fate.BLOCKED).mean() > 0.95 > 0.02 > (survey.fates[~behind] == Fate.BLOCKED).mean()
    survey.calibration().save(tmp_path / "roof.npz")
    said = write_report(tmp_path / "roof.npz", tmp_path / "roof.html")
    first, last = map(float, re.search(r"true bearings need another pass: (\d+)° to (\d+)°\.", said).groups())
    assert (first, last) == pytest.approx((178, 222), abs=11)
    with pytest.raises(InputError, match="would mirror"):
        run("edit", tmp_path / "roof.npz", "--turning=clockwise", "-o", tmp_path / "other.npz")
    assert all(text in (tmp_path / "roof.html").read_text() for text in ("<polygon", ">blocked<", "north is up"))


def test_stops_and_what_is_near_are_dropped_and_the_rest_weighted_by_range():
    truth, heard = walked((2,), 2.0, None, centre_m=85, radius_m=100)
    pause = np.r_[:200, [200] * 60, 200 : len(heard.times_s)]
    truth = truth.take(pause)._replace(times_s=START_S + np.arange(len(pause)))
    survey = surveyed(truth, heard.take(pause)._replace(times_s=truth.times_s + 0.5))
    made = survey.calibration()
    ranges_m = np.hypot(*made.route[made.route[:, 2] == Fate.USED, :2].T)
    assert set(made.route[:, 2]) >= {Fate.STOPPED, Fate.TOO_NEAR}
    assert not (abs(made.times_s - START_S - 230) < 20).any()
    assert ranges_m.min() > 30
    assert made.label_sigma_deg == pytest.approx(np.degrees(3 / ranges_m), rel=0.01)


def test_held_out_error_sees_an_error_that_a_whole_stretch_shares():
    made = surveyed(*walked((1,))).calibration()
    wrong = made.stretch == 5
    models = (learn(made.replace(angles_deg=made.angles_deg + each * wrong).measurements) for each in (0, 4))
    before_deg, after_deg = (model.held_out_deg[model.points.stretch == 5].mean() for model in models)
    assert after_deg - before_deg == pytest.approx(-4, abs=0.7)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--beacon-track a.gpx", "goes with --from"),
        ("--from w --vehicle-track a.gpx", "--beacon-at"),
        ("--from w --beacon-track a.gpx --angles 1,2", "--angles has no effect"),
        ("--from w --beacon-track a.gpx --beacon-at 1,2", "--beacon-at has no effect"),
        ("--from w.csv --time-zone 2", "--time-zone has no effect"),
        ("--from w.sigmf-meta", "give --beacon-track"),
        ("--listen --beacon-track a.gpx", "no effect with --listen"),
    ],
)
def test_options_that_make_no_sense(files, options, cause):
    with pytest.raises(InputError, match=cause):
        run("calibrate", "--station=roof.toml", *options.split(), "-o", "roof.npz")
