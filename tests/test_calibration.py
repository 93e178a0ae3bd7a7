import contextlib
import io
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import doa_ntk
from doa_ntk import Array, Calibration, InputError
from support import EXAMPLE, ROOT, Rig

FIELDS = ("angles_deg", "frequency_hz", "covariances", "snapshots", "times_s", "radio_settings", "alignment_error")


@pytest.fixture
def calibration():
    return Calibration.load(EXAMPLE)


def test_round_trip_to_exactly_the_path_given(calibration, tmp_path):
    calibration.save(tmp_path / "lab")
    assert [path.name for path in tmp_path.iterdir()] == ["lab"]
    loaded = Calibration.load(tmp_path / "lab")
    assert loaded.array == calibration.array
    for name in FIELDS:
        np.testing.assert_array_equal(getattr(loaded, name), getattr(calibration, name))


def test_a_version_1_file_opens_whole():
    """The file stands for what users have stored: never make it again."""
    stored = Calibration.load(ROOT / "tests/data/version1.npz")
    assert stored.array == Array.ula(4, 0.06)
    assert stored.angles_deg.tolist() == list(range(30, 151, 20))
    assert (set(stored.frequency_hz), set(stored.snapshots)) == ({2.4e9}, {20000})
    assert "sim:" in stored.radio_settings[0]
    assert np.isfinite(stored.times_s).all()
    found = doa_ntk.fit(stored).estimate(stored.covariances, stored.snapshots)
    assert found.angles_deg[:, 0] == pytest.approx(stored.angles_deg, abs=0.3)


def test_a_version_2_file_opens_whole():
    stored = Calibration.load(ROOT / "tests/data/version2.npz")
    assert (len(stored), stored.unchecked, stored.realignment[:2]) == (8, True, (90, 5))
    assert np.ptp(np.angle(stored.receiver_gains[0])) > 1
    now = stored.measurements.covariances
    assert doa_ntk.fit(stored).estimate(now, stored.snapshots).angles_deg[:, 0] == pytest.approx(
        stored.angles_deg, abs=0.3
    )


def test_the_fingerprint_follows_all_that_changes_a_result(calibration):
    changes = {
        "frequency_hz": 3.501e9,
        "angles_deg": calibration.angles_deg + 1,
        "covariances": calibration.covariances.conj(),
        "snapshots": 7,
        "alignment_error": 1e-3,
        "turning": "clockwise",
        "verification": [[40, 1, 0]],
        "receiver_gains": [1, 1j, 1, 1, 1, 1],
        "realignment": (90, 5, False),
        "phase_epoch": "a",
        "label_sigma_deg": 1,
        "stretch": 1,
        "heading_sigma_deg": 1,
        "matched_cables": True,
    }
    notes = {"times_s": 5, "radio_settings": '{"a": 1}', "route": [[1, 2, 0]], "notes": "a"}
    assert {*changes, *notes, "heading_deg"} == set(calibration._fields())
    assert len(
        {calibration.replace(**{name: value}).fingerprint for name, value in changes.items()}
        - {calibration.fingerprint}
    ) == len(changes)
    assert calibration.replace(**notes).fingerprint == calibration.fingerprint


def test_a_full_disk_leaves_the_old_file(calibration, tmp_path, monkeypatch):
    path = tmp_path / "lab.npz"
    calibration.save(path)

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space.*lab\.npz"):
        calibration.select(slice(3)).save(path)
    assert len(Calibration.load(path)) == len(calibration)
    assert list(tmp_path.iterdir()) == [path]


def _archive(**changes):
    with np.load(EXAMPLE) as stored:
        fields = {name: value for name, value in (dict(stored) | changes).items() if value is not None}
    np.savez(buffer := io.BytesIO(), **fields)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "not found"),
        (b"", "empty"),
        (b"angle,file\n", "not a calibration"),
        (_archive()[:9000], "truncated"),
        (_archive(format=None), "another program"),
        (_archive(version=3), "upgrade"),
        (_archive(covariances=None), "has no 'covariances'"),
        (_archive(snapshots=np.array([{}], object)), "damaged"),
        (_archive(positions_m=np.eye(2) / 40), "2 channels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files(tmp_path, content, cause):
    path = tmp_path / "lab.npz"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(InputError, match=cause):
        Calibration.load(path)


@given(st.data())
def test_a_damaged_file_is_refused_or_unharmed(tmp_path_factory, data):
    content = bytearray(_archive())
    content[data.draw(st.integers(0, len(content) - 1))] ^= data.draw(st.integers(1, 255))
    path = tmp_path_factory.getbasetemp() / "damaged.npz"
    path.write_bytes(content)
    with contextlib.suppress(InputError):
        np.testing.assert_array_equal(Calibration.load(path).covariances, Calibration.load(EXAMPLE).covariances)


@pytest.mark.parametrize(
    ("value", "cause"), [(np.nan, "15° has NaN"), (0, "15° has all-zero"), (1j, "not a covariance")]
)
def test_bad_points_are_named(calibration, value, cause):
    covariances = calibration.covariances.copy()
    covariances[3] = value
    with pytest.raises(InputError, match=cause):
        Calibration(calibration.array, 3.5e9, calibration.angles_deg, covariances, 1000)


def test_a_sweep_of_noise_or_with_a_silent_channel_is_refused():
    rig = Rig("line")
    with pytest.raises(InputError, match="transmitter on"):
        rig.fit(snr_db=-60)
    rig.gains = rig.gains * [1, 1, 0, 1, 1, 1]
    with pytest.raises(InputError, match="channel 2 is silent"):
        rig.fit()


def test_several_frequencies_must_be_chosen_from(calibration):
    other = Calibration(calibration.array, 3.6e9, calibration.angles_deg, calibration.covariances, 1000)
    with pytest.raises(InputError, match="choose one"):
        doa_ntk.fit(calibration.merged(other)).estimate(np.eye(6))
    assert doa_ntk.fit(calibration.merged(other), frequency_hz=3.7e9).model.frequency_hz == pytest.approx(
        3.7e9, rel=1e-3
    )
