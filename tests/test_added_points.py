"""Adding a point to a large calibration writes that point, and a crash meanwhile costs no other."""

import os
import zipfile

import numpy as np
import pytest

from doa_ntk import Calibration
from doa_ntk.sweeping.sweep import Sweep
from support import Rig, capture


@pytest.fixture(params=[{}, {"stretch": 1, "route": [[1, 2, 0]], "receiver_gains": 1j}], ids=["sweep", "walk"])
def large(request, tmp_path):
    """A file with 1000 points, and those with 300 more to come."""
    whole = Rig("line").calibration(np.linspace(0, 180, 1300)).replace(**request.param)
    whole = whole.replace(radio_settings=["{}"] * 1000 + ['{"longer": 1}'] * 300)
    whole.select(slice(1000)).save(tmp_path / "lab.npz")
    return tmp_path / "lab.npz", whole


def add(path, whole, count):
    whole.select(slice(count)).save(path, Calibration.load(path))


def test_only_the_new_points_are_written(large):
    path, whole = large
    for count in (1001, 1002, 1010):
        before = path.read_bytes()
        add(path, whole, count)
        assert path.read_bytes().startswith(before)
        assert path.stat().st_size < 1.03 * len(before)
        assert Calibration.load(path).fingerprint == whole.select(slice(count)).fingerprint
    assert Calibration.load(path).radio_settings[-1] == '{"longer": 1}'
    with zipfile.ZipFile(path) as archive, np.load(path) as stored:
        assert (archive.testzip(), stored["version"]) == (None, 2)


def test_a_crash_or_a_full_disk_costs_only_the_new_point(large, monkeypatch):
    path, whole = large
    size = path.stat().st_size
    add(path, whole, 1001)
    for end in (path.stat().st_size - 22, size + 900, size + 3):
        os.truncate(path, end)
        assert len(Calibration.load(path)) == 1000
    add(path, whole, 1002)

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*lab\.npz"):
        add(path, whole, 1003)
    assert len(Calibration.load(path)) == 1002


def test_any_other_change_is_written_whole(large):
    path, whole = large
    stale, changed = Calibration.load(path), whole.select(slice(1, 1002))
    for each, before in ((changed, stale), (whole.select(slice(1001)), stale), (whole, Calibration.load(path))):
        each.save(path, before)
        assert Calibration.load(path).fingerprint == each.fingerprint


def test_a_resumed_sweep_adds_in_place(tmp_path):
    rig, path = Rig("line"), tmp_path / "lab.npz"
    rig.calibration(np.linspace(0, 90, 600)).save(path)
    before, sweep = path.read_bytes(), Sweep(path, rig.array, [100, 110], resume=True)
    for angle_deg in (90, 100):
        assert sweep.offer(capture(rig, angle_deg))[0]
    sweep.close()
    assert path.read_bytes().startswith(before)
    assert Calibration.load(path).angles_deg[-2:].tolist() == [90, 100]
