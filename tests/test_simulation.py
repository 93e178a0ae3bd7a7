import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import doa_ntk
from doa_ntk import InputError
from doa_ntk.devices.radios import make_radio
from doa_ntk.devices.radios.base import Request
from doa_ntk.emulators.world import Receivers, World
from doa_ntk.simulation.cables import cable_delays_s, cable_response
from doa_ntk.simulation.fullwave import FullWaveArray
from doa_ntk.simulation.scene import NOISE_RMS, Scene, Transmitter
from doa_ntk.simulation.trials import Trials
from support import EXAMPLE, execute, succeeded


@pytest.mark.parametrize("share", [1, 1.2])
def test_agrees_with_another_solver(tmp_path, share):
    """The paper's array in nec2c, with finer segments, for a wave from 37°."""
    cards = ["CE", *(f"GW {m + 1} 21 {0.3 * m} 0 -0.235 {0.3 * m} 0 0.235 0.004" for m in range(6)), "GE 0"]
    cards += [*(f"LD 4 {m + 1} 11 11 50 0" for m in range(6)), f"FR 0 1 0 0 {299.8 * share} 0"]
    cards += ["EX 1 1 1 0 90 37 0", "XQ", "EN"]
    (tmp_path / "in").write_text("\n".join(cards) + "\n")
    succeeded(execute("nec2c", "-i", "in", "-o", "out", cwd=tmp_path))
    table = (tmp_path / "out").read_text().partition("CURRENTS AND LOCATION")[2].splitlines()
    segments = [line.split() for line in table if line.split()[:1] and line.split()[0].isdigit()]
    theirs = np.array([complex(float(row[6]), float(row[7])) for row in segments[10::21]])
    ours = FullWaveArray().at(3.5e9 * share).response(37)
    assert np.linalg.norm(ours * np.vdot(ours, theirs) / np.vdot(ours, ours) - theirs) < 0.01 * np.linalg.norm(theirs)


def test_tolerances_and_scatterers_are_seeded():
    first, again, other = (FullWaveArray(tolerance=1, scatterers=2, seed=seed).response(40) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert abs(first - other).max() > 0.05


def test_samples_have_the_exact_covariance():
    antennas = FullWaveArray()
    scene = Scene(antennas, [Transmitter(40, 3), Transmitter(100, 3, tone_hz=1234)], 1e5)
    measured = doa_ntk.covariances(scene.samples(200_000), 200_000)[0] / NOISE_RMS**2
    np.testing.assert_allclose(measured, Trials(antennas).exact(np.array([[40, 100]]), 3)[0], atol=0.06)


def mismatch(samples, expected, share=0.0):
    """How far the response, in a narrow channel at this share of the sample rate, is from the expected one."""
    near = np.fft.fft(samples)[:, abs(np.fft.fftfreq(samples.shape[1]) - share) < 0.01]
    heard = np.linalg.eigh(near @ near.conj().T)[1][:, -1]
    return 1 - abs(np.vdot(heard, expected)) / np.linalg.norm(expected)


@pytest.mark.parametrize("source", ["60,snr=30", "60,snr=30,tone=12e6"])
def test_a_retune_and_a_new_run_meet_the_same_wires_and_cables(source):
    uri, request = f"sim:?source={source}&tolerance=1&scatterers=2&cables=1", Request(sample_rate_hz=40e6, pace=False)
    retuned = make_radio(uri, request)
    retuned.tune(3.8e9)
    antennas = FullWaveArray(tolerance=1, scatterers=2).at(3.8e9).response(60)
    centre, edge = (antennas * cable_response(cable_delays_s(6, 1), hz) for hz in (3.8e9, 3.812e9))
    for radio in (retuned, make_radio(uri + "&built=3.5GHz", request._replace(frequency_hz=3.8e9))):
        samples = radio.read().samples
        assert mismatch(samples, edge, 0.3) < 1e-4 < 0.01 < mismatch(samples, centre, 0.3)


@pytest.mark.parametrize("cables", [{"cables_m": 1.0}, {"matched_cables": True}])
def test_the_emulators_keep_their_wires_and_cables(cables):
    world = World(doa_ntk.Array.ula(3, 0.03), [Transmitter(60, 30)], tolerance=1, boot=0, drift_deg_min=0, **cables)
    receivers = Receivers(world, range(3), 2.4e9, 1e-3, 2**15)
    for frequency_hz in (3.5e9, 3.8e9):
        receivers.change(frequency_hz=frequency_hz, phases=np.zeros(3))
    samples = receivers.render(int(30e6 * (world.now_s + 1)), 0.0, 2**14, 30e6).view(np.complex64)[..., 0]
    antennas = FullWaveArray(world.array, 3.5e9, 1).at(3.8e9).response(60)
    assert mismatch(samples, antennas * world.cables_at(3.812e9)[0], 0.4) < 3e-4
    assert (mismatch(samples, antennas, 0.4) < 1e-3) == ("matched_cables" in cables)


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


def test_a_site_has_the_clutter_noise_elevation_and_polarisation_that_are_asked_for():
    def power(options, source="70,snr=20"):
        samples = make_radio(f"sim:?source={source}&{options}", Request(pace=False)).read().samples
        return np.mean(abs(samples / NOISE_RMS) ** 2)

    assert power("ambient=10", "none") == pytest.approx(11, rel=0.03)
    assert power("", "70,snr=20,tilt=60") - 1 == pytest.approx((power("") - 1) / 4, rel=0.05)
    assert power("", "70,snr=40,tilt=90") == pytest.approx(1, rel=0.03) != power("lean=3", "70,snr=40,tilt=90")

    antennas, times_s = FullWaveArray(), np.arange(0, 36, 0.01)
    cluttered, clean = (Transmitter(0, 0, 10, clutter_db=level).amplitudes(antennas, times_s) for level in (-20, None))
    assert 10 * np.log10(np.mean(abs(cluttered - clean) ** 2)) == pytest.approx(-20, abs=1.5)
    high, cone = Transmitter(60, elevation_deg=40).amplitudes(antennas, 0), antennas.response(67.48)
    assert abs(np.vdot(high, cone)) / np.linalg.norm(high) / np.linalg.norm(cone) > 0.9999
