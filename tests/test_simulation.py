import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import doa_ntk
from doa_ntk import InputError
from doa_ntk.radios import make_radio
from doa_ntk.radios.base import Request
from doa_ntk.simulation.fullwave import FullWaveArray
from doa_ntk.simulation.scene import NOISE_RMS, Scene, Transmitter
from doa_ntk.simulation.trials import Trials
from support import EXAMPLE

# The paper's array by another NEC-2 program, nec2c: load voltages at 0°, 45° and 90°.
NEC2C = np.array(
    [
        [-0.5843 - 0.3173j, 0.7816 - 0.5917j, 0.1763 + 0.9885j, -1.0676 - 0.1994j, 0.8185 - 0.9946j, 0.2161 + 1.547j],
        [0.6506 - 0.1851j, 0.2216 + 0.8091j, -0.5346 + 0.3576j, -0.6188 - 0.3493j, 0.1192 - 0.8796j, 1.4373 + 0.1743j],
        [
            -1.1195 - 0.0415j,
            -0.8036 - 0.4281j,
            -1.0121 - 0.3249j,
            -1.0121 - 0.3249j,
            -0.8036 - 0.4281j,
            -1.1195 - 0.0415j,
        ],
    ]
)


def test_agrees_with_another_solver():
    response = FullWaveArray().response([0, 45, 90])
    turn = np.vdot(response, NEC2C)
    assert np.linalg.norm(response * turn / abs(turn) - NEC2C) < 0.01 * np.linalg.norm(NEC2C)


def test_tolerances_and_scatterers_are_seeded():
    first, again, other = (FullWaveArray(tolerance=1, scatterers=2, seed=seed).response(40) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert abs(first - other).max() > 0.05


def test_samples_have_the_exact_covariance():
    antennas = FullWaveArray()
    scene = Scene(antennas, [Transmitter(40, 3), Transmitter(100, 3, tone_hz=1234)], 1e5)
    measured = doa_ntk.covariances(scene.samples(200_000), 200_000)[0] / NOISE_RMS**2
    np.testing.assert_allclose(measured, Trials(antennas).exact(np.array([[40, 100]]), 3)[0], atol=0.06)


def found_in(source, seconds):
    scene = Scene(FullWaveArray(), [Transmitter.parse(source)], 1e5)
    return doa_ntk.fit(EXAMPLE).estimate(doa_ntk.covariances(scene.samples(int(seconds * 1e5))))


def test_sources_move_burst_and_echo():
    assert found_in("50,rate=100", 0.3).angles_deg[:, 0] == pytest.approx(50.5 + np.arange(30), abs=0.4)
    assert found_in("50,burst=0.02,every=0.05", 0.1).count.tolist() == [1, 1, 0, 0, 0] * 2
    assert found_in("50,echo=120", 0.01).angles_deg[0, :2] == pytest.approx([50, 120], abs=0.7)


@given(st.text("0123456789,=.-snrateburscho", max_size=20))
def test_any_source_is_read_or_refused(text):
    with contextlib.suppress(InputError):
        assert np.isfinite(Transmitter.parse(text).angle_at(1.0))


@pytest.mark.parametrize(
    ("uri", "cause"),
    [
        ("", "no radio given"),
        ("hackrf://0", "no radio 'hackrf'"),
        ("sim:?sorce=3", "no option 'sorce'"),
        ("sim:?source=60,snr=loud", "snr must be a number"),
        ("sim:?scatterers=1000", "from 0 to 16"),
        ("gone.sigmf-meta", "not found"),
    ],
)
def test_bad_radios(uri, cause):
    with pytest.raises(InputError, match=cause):
        make_radio(uri, Request())
