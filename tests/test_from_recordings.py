"""``calibrate --from`` and ``verify --from``."""

import numpy as np
import pytest

import doa_ntk
from doa_ntk import Calibration
from doa_ntk.simulation.scene import Transmitter
from support import EXAMPLE, LINE, cli, refused, simulated, succeeded

ANGLES_DEG = list(range(40, 121, 10))
OURS = ("--channel=+40e3:20e3", "--sample-rate", "200e3")


def listed(folder, recordings):
    for angle_deg, samples in recordings.items():
        np.save(folder / f"{angle_deg}.npy", samples)
    (folder / "sweep.csv").write_text("angle,file\n" + "".join(f"{angle},{angle}.npy\n" for angle in recordings))
    return folder / "sweep.csv"


@pytest.fixture(scope="module")
def beside_a_neighbour(tmp_path_factory):
    def scene(angle_deg):
        ours, other = Transmitter(angle_deg, 15, tone_hz=40e3), Transmitter(angle_deg + 40, 25, tone_hz=-50e3)
        return simulated(ours, other, count=30_000)

    return listed(tmp_path_factory.mktemp("sweep"), {angle: scene(angle) for angle in ANGLES_DEG})


def test_a_sweep_takes_the_channel_that_it_is_given(beside_a_neighbour, tmp_path):
    path = tmp_path / "lab.npz"
    refused(cli("calibrate", "--from", beside_a_neighbour, *LINE, "-o", path), "40° is left out: there is a second")
    succeeded(cli("calibrate", "--from", beside_a_neighbour, *LINE, *OURS, "-o", path))
    found = doa_ntk.fit(path).estimate(doa_ntk.covariances(simulated(Transmitter(75, 20))))
    assert found.trusted.all()
    assert found.angles_deg[:, 0] == pytest.approx(75, abs=0.3)
    assert set(Calibration.load(path).frequency_hz) == {3.5e9 + 40e3}


def test_so_does_a_verification(beside_a_neighbour, tmp_path):
    succeeded(cli("verify", "--from", beside_a_neighbour, "--calibration", EXAMPLE, *OURS, "-o", tmp_path / "v.npz"))
    angles_deg, errors_deg, _ = Calibration.load(tmp_path / "v.npz").verification.T
    assert angles_deg.tolist() == ANGLES_DEG
    assert abs(errors_deg).max() < 0.2


def test_recorded_points_get_the_checks_that_live_ones_do(tmp_path):
    recordings = {angle: simulated(Transmitter(angle, 20)) for angle in ANGLES_DEG}
    recordings[50] = simulated(Transmitter(50, -8))
    recordings[70] = simulated(Transmitter(68, 20, rate_deg_s=40))
    recordings[90] = np.clip(recordings[90].view(np.float32), -0.1, 0.1).view(np.complex64)
    recordings[110] = simulated()
    command = ("calibrate", "--from", listed(tmp_path, recordings), *LINE, "-o", tmp_path / "lab.npz", "--overwrite")
    said = succeeded(cli(*command, "--snapshots", "19000")).stderr
    for angle, cause in ((50, "the SNR"), (70, "the transmitter or"), (90, "clipping"), (110, "no signal")):
        assert f"{angle}° is left out: {cause}" in said
    stored = Calibration.load(tmp_path / "lab.npz")
    assert (stored.angles_deg.tolist(), set(stored.snapshots)) == ([40, 60, 80, 100, 120], {19000})
    succeeded(cli(*command, "--keep-doubtful"))
    assert set(ANGLES_DEG) - set(Calibration.load(tmp_path / "lab.npz").angles_deg) == {90}
