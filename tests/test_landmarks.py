"""Calibrating on a few transmitters at known places."""

from pathlib import Path

import numpy as np
import pytest

import doa_ntk
from doa_ntk import Array, Calibration, InputError, Station
from doa_ntk.devices.radios import make_radio
from doa_ntk.devices.radios.base import Request
from doa_ntk.simulation.fullwave import FullWaveArray
from doa_ntk.simulation.scene import Scene, Transmitter, receiver_gains
from doa_ntk.simulation.trials import Trials
from doa_ntk.sweeping import listening
from doa_ntk.sweeping.capture import Capture
from doa_ntk.sweeping.landmark_list import Landmark, read_landmarks
from doa_ntk.sweeping.landmark_survey import account, calibration_of, check_side
from doa_ntk.util.angles import wrap
from support import Rig, cli, misses, refused, rms, scored, succeeded, write_sigmf

pytestmark = pytest.mark.usefixtures("in_tmp_path")
ARRAY, HZ = Array.parse("uca:5:0.24:cw"), 433.92e6
ANTENNAS, ROOF = FullWaveArray(ARRAY, HZ, 1, 1, 0), Station(latitude_deg=52.0, longitude_deg=0.0)
FIVE, ALL_ROUND = np.array([10.0, 75, 150, 230, 290]), np.arange(0, 360, 2.0)[:, None]


def site(matched=False, clutter_db=None):
    return Trials(ANTENNAS, 1.0 if matched else receiver_gains(5, 1), 0, clutter_db)


def afterwards(known, matched=False):
    return doa_ntk.fit(known, frequency_hz=HZ).estimate(site(matched).covariances(ALL_ROUND, 15))


@pytest.mark.parametrize(("count", "most_deg"), [(3, 3.5), (5, 2.0), (10, 1.0)])
def test_a_few_points_serve_all_round_and_sigma_says_how_well(count, most_deg):
    found = afterwards(site().calibration(np.arange(count) * 360 / count + 7))
    right, wrong = scored(found, ALL_ROUND)
    assert right > 0.9 and wrong == 0
    assert rms(misses(found, ALL_ROUND)) < 1.2 * np.nanmedian(found.sigma_deg) < 1.8 * most_deg
    assert rms(misses(found, ALL_ROUND)) < most_deg


@pytest.mark.parametrize("labels", [lambda deg: deg, lambda deg: 90 - deg, lambda deg: deg + 33])
def test_each_of_six_is_found_without_it_however_they_are_counted(labels):
    angles_deg = np.arange(6) * 60.0
    whole = site().calibration(angles_deg).replace(angles_deg=labels(angles_deg))
    found = doa_ntk.fit(whole.select(slice(1, None))).estimate(whole.covariances[0])
    held_out_deg = doa_ntk.fit(whole).model.held_out_deg
    assert found.trusted[0] and abs(wrap(found.angles_deg[0, 0] - whole.angles_deg[0])) < 4
    assert 0.3 < rms(held_out_deg) < 3


@pytest.mark.parametrize("zero_deg", [0, 90])
def test_five_serve_a_line_whether_they_count_from_its_axis_or_from_broadside(zero_deg):
    line, truth = Rig("line"), np.arange(20, 161.0)[:, None]
    calibration = line.calibration(np.array([35.0, 60, 95, 120, 140]))
    estimator = doa_ntk.fit(calibration.replace(angles_deg=calibration.angles_deg - zero_deg))
    right, wrong = scored(estimator.estimate(line.covariances(truth, 15)), truth - zero_deg)
    assert right > 0.95 and wrong == 0


def test_one_side_is_a_sector_unless_the_cables_are_matched():
    sector = site(True).calibration(np.arange(20, 121, 25.0))
    found = afterwards(sector, True)
    assert not found.trusted[70:].any() and set(found.status[62:66]) == {"outside the calibrated sector"}
    sector.replace(matched_cables=True).save("side.npz")
    before, after = afterwards(doa_ntk.matched_array(ARRAY), True), afterwards("side.npz", True)
    assert scored(after, ALL_ROUND)[0] > 0.95
    assert rms(misses(after, ALL_ROUND)) < rms(misses(before, ALL_ROUND))
    assert np.nanmedian(after.sigma_deg[100:160]) < np.nanmedian(before.sigma_deg[100:160])


@pytest.mark.parametrize("blocked", [False, True])
def test_a_wrong_or_blocked_landmark_is_left_out(blocked):
    frames = site(clutter_db=-15).covariances(FIVE[:, None], 20)
    frames[2] = site(clutter_db=20 if blocked else -15).covariances(FIVE[2:3, None] + 30 * (not blocked), 5)[0]
    calibration = Calibration(ARRAY, HZ, FIVE, frames, 1000)
    assert doa_ntk.fit(calibration).model.outliers.tolist() == [2]
    right, wrong = scored(afterwards(calibration), ALL_ROUND)
    assert right > 0.85 and wrong == 0


@pytest.mark.parametrize(
    ("array", "heading_deg", "matched", "said"),
    [
        (ARRAY, None, True, "Its heading is"),
        (ARRAY, 60, True, "as drawn points to"),
        (Array.uca(5, 0.24), 40, True, "the other way round"),
        (Array.uca(5, 0.24), None, True, "the other way round"),
        (ARRAY, 40, False, "The cables are not matched"),
    ],
)
def test_landmarks_overrule_what_was_said_of_the_array(array, heading_deg, matched, said):
    landmarks = [Landmark(f"mast {deg}", (40 - deg) % 360, 0.1) for deg in FIVE]
    frames = site(matched, -20).covariances(FIVE[:, None], 20)
    heard = {each: Capture(each.bearing_deg, frame, 1000, HZ) for each, frame in zip(landmarks, frames, strict=True)}
    calibration = calibration_of(heard, array, heading_deg, True)
    text, found = account(calibration, landmarks), afterwards(calibration, matched)
    assert said in text and ("allows for that" in text) == (said != "Its heading is")
    true_deg = calibration.heading_deg + found.angles_deg[:, 0] * (1 if calibration.turning == "clockwise" else -1)
    assert found.trusted.mean() > 0.9 and rms(wrap(true_deg - 40 + ALL_ROUND[:, 0])[found.trusted]) < 3


def test_swapped_cables_are_found():
    order, small = [2, 1, 0, 3, 4], Trials(FullWaveArray(Array.uca(5, 0.14, True), HZ, 1, 1), clutter_db=-20)
    frames = small.covariances(FIVE[:, None], 20)[:, order][:, :, order]
    assert doa_ntk.fit(Calibration(small.antennas.array, HZ, FIVE, frames, 1000)).model.layout.misplaced == (0, 2)


def test_a_line_needs_a_landmark_on_the_side_that_it_watches():
    north = Rig("line").calibration(np.array([40.0, 90, 140])).replace(turning="counter-clockwise", heading_deg=90)
    check_side(north, Station(faces_deg=10))
    with pytest.raises(InputError, match="behind the line"):
        check_side(north, Station(faces_deg=170))


def listed(text):
    Path("masts.csv").write_text(text, "utf-8")
    return "masts.csv"


def test_a_list_reads_as_people_save_it():
    text = "Repeaters\n\nCallsign;Output (MHz);Lat;Long;True bearing (°);Notes\n"
    text += "A;433,1;52,1 N;0;;x\n;;\nB;434 MHz;52;0.1W\n"
    a, b, c = read_landmarks(listed(text + ";435.5;;;-10°\n"), ROOF)
    assert [(each.name, each.frequency_hz) for each in (a, b, c)] == [("A", 433.1e6), ("B", 434e6), ("line 7", 435.5e6)]
    assert [a.bearing_deg, b.bearing_deg, c.bearing_deg] == pytest.approx([0, 270, 350], abs=0.05)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("433.5,,,10", "line 4: the frequency of 433.5 Hz is too low"),
        ("145 MHz,,,10", "within 10%"),
        ("433 MHz,0,52,", "swapped"),
        ("433 MHz,52,0,", "too near"),
        ("433 MHz,n/a,0,", "not 'n/a'"),
        ("433 MHz,52.1,0,10", "either its bearing"),
        (",,,10", "no frequency"),
        ("", "3 to 24 landmarks, not 2"),
    ],
)
def test_a_bad_list_is_refused(row, cause):
    with pytest.raises(InputError, match=cause):
        read_landmarks(listed(f"frequency,latitude,longitude,bearing\n433e6,,,1\n434e6,,,2\n{row}"), ROOF)


def test_a_silent_repeater_is_tried_again(monkeypatch):
    radio, visits = make_radio("sim:", Request(5, ARRAY, HZ, pace=False)), []
    landmarks = [Landmark("quiet", 10, 1, 433e6), Landmark("loud", 100, 1, 435e6)]

    def keyed(_):
        visits.append(radio.tuning.frequency_hz)
        quiet = [Transmitter(10, carrier_hz=433e6)] * (len(visits) > 1)
        radio.scene.transmitters, radio._broken = (*quiet, Transmitter(100, carrier_hz=435e6)), True

    monkeypatch.setattr(radio, "expect", keyed)
    monkeypatch.setattr(listening, "_DWELL_S", 0.2)
    tries = list(listening.in_turn(radio, landmarks, 20, float))
    assert [(each.name, why[:9]) for each, _, why in tries] == [("quiet", "no signal"), ("loud", ""), ("quiet", "")]
    assert [capture.frequency_hz for _, capture, _ in tries[1:]] == pytest.approx([435e6, 433e6], abs=100)


def test_one_recording_can_hold_them_all():
    sources = [Transmitter(deg, carrier_hz=HZ + offset_hz) for deg, offset_hz in ((0, -6e4), (120, 3e4), (240, 7e4))]
    samples = Scene(ANTENNAS, sources, 200e3, receiver_gains(5, 1)).samples(40_000)
    write_sigmf("air", samples.T, channels=5, captures=[{"core:sample_start": 0, "core:frequency": HZ}], rate_hz=200e3)
    lines = [f"{each.carrier_hz},{(100 - each.angle_deg) % 360},air.sigmf-meta" for each in sources]
    text = "\n".join(["frequency,bearing,file", *lines, f"{HZ - 2e4},5,air.sigmf-meta"])
    command = "calibrate", "--array", "uca:5:0.24:cw", "--landmarks", listed(text), "-o", "air.npz"
    refused(cli(*command, "--angles", "0,10"), "--angles has no effect with --landmarks")
    assert "line 5 (5.0°) is left out: no signal" in succeeded(cli(*command)).stderr
    calibration = Calibration.load("air.npz")
    assert (len(calibration), calibration.heading_deg) == (3, pytest.approx(100, abs=5))
