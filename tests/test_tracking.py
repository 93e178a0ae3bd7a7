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


def test_a_pause_is_bridged_but_a_long_one_is_a_new_source():
    identities = follow(Rig("line"), np.array([0, 0.1, 2, 2.1, 20]), np.full((5, 1), 70.0))
    assert identities[:, 0].tolist() == [1, 1, 1, 1, 2]
