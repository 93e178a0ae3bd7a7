import numpy as np
import pytest

from doa_ntk import Tracker
from support import Rig


def follow(rig, times_s, truth, mix=None):
    """The identity of the bearing nearest each source, in each frame."""
    found, tracker = rig.fit().estimate(rig.covariances(truth, 10, mix=mix)), Tracker()
    batches = np.array_split(np.arange(len(truth)), 7)
    identities = np.concatenate([tracker.update(times_s[batch], found[batch]) for batch in batches])
    gaps = np.nan_to_num(abs((found.angles_deg[:, None] - truth[:, :, None] + 180) % 360 - 180), nan=360)
    return np.take_along_axis(identities, gaps.argmin(2), 1)


@pytest.mark.parametrize("rate_deg_s", [2, 8, 30])
@pytest.mark.parametrize("mix", [None, np.diag([4, 1])])
def test_crossing_sources_keep_their_identities(rig, rate_deg_s, mix):
    times_s = np.arange(0, 50 / rate_deg_s, 0.01)
    truth = np.stack([65 + rate_deg_s * times_s, 115 - rate_deg_s * times_s], 1)
    apart = follow(rig, times_s, truth, mix)[abs(truth[:, 0] - truth[:, 1]) > 16]
    assert set(apart[0]) == {1, 2}
    assert np.mean(apart == apart[0]) > 0.99


def test_a_source_keeps_its_identity_through_zero():
    times_s = np.arange(0, 4, 0.02)
    assert set(follow(Rig("circle"), times_s, 340 + 10 * times_s[:, None]).flat) == {1}


@pytest.mark.parametrize("frames", [1, 10])
@pytest.mark.parametrize("gap_s", [0.3, 2, 8, 300])
def test_transmitters_that_take_turns_keep_their_identities_across_silences(frames, gap_s):
    turns = np.array([0, 1, 0, 0, 2, 1, 2, 0, 1]).repeat(frames)
    times_s = (gap_s * np.arange(9)[:, None] + 0.005 * np.arange(frames)).ravel()
    identities = follow(Rig("circle").among(-20), times_s, np.array([70.0, 110, 200])[turns, None])
    assert identities[:, 0].tolist() == (turns + 1).tolist()


def test_a_moving_source_is_found_again_where_it_was_heading():
    times_s = np.r_[0:2:0.01, 7:8:0.01]
    assert set(follow(Rig("circle"), times_s, 40 + 6 * times_s[:, None]).flat) == {1}


def test_a_source_that_passes_a_silent_one_s_place_keeps_its_own_identity():
    times_s = np.r_[0:1:0.01, 30:40:0.01]
    identities = follow(Rig("circle"), times_s, np.where(times_s < 1, 70, 8 * times_s - 210)[:, None])
    assert identities[:, 0].tolist() == [1] * 100 + [2] * 1000
