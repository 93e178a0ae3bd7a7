import numpy as np
import pytest

from doa_ntk import Bearings, Station, Status
from doa_ntk.devices.radios.base import Health
from doa_ntk.geo.compass import Orientation
from doa_ntk.pipeline.batch import Batch, Origin
from doa_ntk.pipeline.fading import HOLD_S
from doa_ntk.pipeline.radio_panel import Controls
from doa_ntk.pipeline.rose import Rose
from doa_ntk.pipeline.screen import LiveState
from doa_ntk.util.angles import wrap


def batch(*frames):
    """Frames as (angle or NaN, status)."""
    angles = np.array([[angle] for angle, _ in frames], float)
    codes = np.array([status for _, status in frames])
    found = Bearings(angles, angles * 0, angles * 0, np.isfinite(angles).sum(1), codes, angles * 0, codes[:, None])
    return Batch(np.zeros(len(found)), found, None, Origin())


class Clock:
    now_s = 0.0

    def __call__(self):
        return self.now_s


def test_a_bearing_goes_when_its_signal_or_its_stream_does():
    state = LiveState(clock=(clock := Clock()))
    state.write(batch((70, Status.OK), (np.nan, Status.NO_SIGNAL)), 0.01)
    assert [needle.angle_deg for needle in state.shown.needles] == [70]
    clock.now_s += 2 * HOLD_S
    assert state.shown == ((), None)
    state.write(batch((np.nan, Status.NO_SIGNAL), (12, Status.NO_SIGNAL)), 0.01)
    assert state.shown == ((), Status.NO_SIGNAL)


def test_slow_frames_do_not_blink_but_silence_still_clears_them():
    state = LiveState(clock=(clock := Clock()))
    state.write(batch((70, Status.OK)), 10.0)
    clock.now_s += 10
    assert state.shown.needles
    state.write(batch((np.nan, Status.NO_SIGNAL)), 10.0)
    assert not state.shown.needles


def test_one_odd_frame_does_not_set_the_status():
    state = LiveState()
    state.write(batch((10, Status.MISFIT), (11, Status.MISFIT), (70, Status.OK)), 0.01)
    assert state.shown.status == Status.MISFIT


def heard(state, *tracks, frequency_hz=1e9):
    """One frame, with a trusted bearing for each (number, angle)."""
    numbers, angles = np.array([tracks], float).transpose(2, 0, 1)
    zeros = np.zeros(angles.shape, int)
    found = Bearings(angles, angles * 0, angles * 0, np.array([len(tracks)]), zeros[:, 0], angles * 0, zeros)
    state.write(Batch(np.zeros(1), found, numbers.astype(int), Origin(frequency_hz=frequency_hz)))


def held(state):
    return [(needle.angle_deg, age_s) for needle, age_s in state.held]


def test_what_has_stopped_is_held_beside_what_goes_on_but_one_odd_frame_is_not():
    state = LiveState(clock=(clock := Clock()))
    heard(state, (1, 70))
    clock.now_s = 2
    heard(state, (2, 130), (3, 20))
    clock.now_s = 5
    heard(state, (2, 130))
    assert held(state) == [(70, 5)]
    clock.now_s = 3605
    assert held(state) == [(130, 3600)]
    state.write(batch((np.nan, Status.NO_SIGNAL))._replace(origin=Origin(frequency_hz=2e9)))
    assert held(state) == []


def test_an_untrusted_bearing_is_never_held():
    state = LiveState(clock=(clock := Clock()))
    state.write(batch((70, Status.MISFIT)))
    clock.now_s = 5
    assert held(state) == []


def test_time_stands_still_in_a_pause():
    state = LiveState(clock=(clock := Clock()))
    heard(state, (1, 70))
    state.radio.set_status(Health(), Controls(paused=True))
    clock.now_s = 100
    assert state.shown.needles
    state.radio.set_status(Health(), Controls())
    clock.now_s = 103
    assert held(state) == [(70, 3)]


@pytest.mark.parametrize("turning", ["clockwise", "counter-clockwise"])
@pytest.mark.parametrize("is_line", [False, True])
def test_the_rose_draws_each_needle_where_it_reads_and_turns_the_array_with_it(turning, is_line):
    rng = np.random.default_rng(1)
    view = {"is_line": is_line, "low_deg": -90, "high_deg": 90 if is_line else 270, "positions_wl": [0, 1, 1, 0]}
    for heading_deg, side in zip(rng.uniform(0, 360, 20), rng.choice([0, 180], 20), strict=True):
        station = Station(heading_deg=heading_deg, faces_deg=heading_deg + side + 20)
        rose = Rose(station, Orientation(turning, -90 if is_line else np.nan), view)
        angle_deg = rng.uniform(-89, 89)
        bearing_deg = heading_deg + angle_deg * (1 if turning == "clockwise" else -1)
        if is_line and side:
            bearing_deg = 2 * heading_deg + 180 - bearing_deg
        assert wrap(rose.reading(angle_deg) - bearing_deg) == pytest.approx(0, abs=1e-6)
        assert wrap(90 - rose.on_dial(angle_deg) - bearing_deg) == pytest.approx(0, abs=1e-6)
        assert rose.angle(bearing_deg) == pytest.approx(angle_deg)
        assert rose.span_deg[0] <= rose.on_axis(angle_deg) <= rose.span_deg[1]
        east, north = rose.positions[1]  # the element towards 0°
        assert wrap(np.degrees(np.arctan2(east, north)) - heading_deg) == pytest.approx(0, abs=1e-6)


def test_the_rose_keeps_the_array_s_angles_when_north_could_be_mirrored():
    rose = Rose(Station(heading_deg=30), Orientation(), {"is_line": False, "low_deg": 0, "high_deg": 360})
    assert (rose.north_up, rose.reading(70), "which way" in rose.obstacle) == (False, 70, True)
