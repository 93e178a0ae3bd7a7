import numpy as np

from doa_ntk import Bearings, Status
from doa_ntk.pipeline.batch import Batch, Origin
from doa_ntk.pipeline.screen import HOLD_S, LiveState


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
