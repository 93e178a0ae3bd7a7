"""Among echoes and ambient noise, a trusted bearing's error bar can be believed, and most bearings are trusted."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import doa_ntk
from doa_ntk import Array
from doa_ntk.dsp.chance import chance_residual, residual_chance, student_factor
from doa_ntk.dsp.compiled import interpreted
from doa_ntk.simulation.site import random_clutter
from doa_ntk.util.angles import wrap
from support import ARRAYS, METRE_WAVE_HZ, Rig, misses, right, rms, scored

SITE_ARRAYS = ARRAYS | {"long line": Array.ula(10, 0.35)}
FRAMES = 1500


@cache
def _fitted(array):
    return Rig(array, lean_deg=3).fit()


@pytest.fixture(params=SITE_ARRAYS)
def site(request):
    """A rig, with an estimator from its clean sweep."""
    rig = Rig(SITE_ARRAYS[request.param], lean_deg=3)
    rig.estimator = _fitted(rig.array)
    return rig


def clutter(rig, level_db, sources=1):
    return 10 ** (level_db / 20) * random_clutter(rig.antennas, (FRAMES, sources), rig.rng)


def phases(rig, columns=1):
    return np.exp(2j * np.pi * rig.rng.random((FRAMES, 1, columns)))


def estimate(rig, arrivals, snr_db=15, snapshots=1000):
    return rig.estimator.estimate(rig.received(arrivals, snr_db, snapshots), snapshots)


@pytest.mark.parametrize(
    ("level_db", "snr_db", "snapshots", "least"), [(-25, 15, 1000, 0.98), (-15, 40, 10**6, 0.98), (-10, 15, 1000, 0.88)]
)
def test_clutter_widens_sigma(site, level_db, snr_db, snapshots, least):
    truth = site.directions(frames=FRAMES)
    found = estimate(site, site.among(level_db).arrivals(truth), snr_db, snapshots)
    good, wrong = scored(found, truth)
    assert good > least and wrong < 0.015
    assert 0.92 < np.mean((misses(found, truth) < 2 * found.sigma_deg[:, :1])[found.trusted]) < 0.985
    assert np.median(found.clutter_db[:, 0]) == pytest.approx(level_db, abs=2)


def test_a_clean_signal_keeps_sigma_at_the_bound(site):
    truth = site.directions(frames=FRAMES)
    found = estimate(site, site.arrivals(truth), 0)
    assert 0.95 < np.quantile(found.sigma_deg[:, :1] / site.bound_deg(truth, 0), 0.9) < 1.2
    assert np.median(found.clutter_db[:, 0]) < -35


def test_weighting_for_clutter_beats_a_beamformer_on_close_elements():
    rig = Rig(Array.ula(6, 0.25))
    estimator, truth = rig.fit(), rig.directions(frames=FRAMES)
    frames = rig.among(-15).covariances(truth, 15)
    beams = doa_ntk.fit(estimator.model.points, "bartlett").estimate(frames, sources=1)
    assert np.median(misses(estimator.estimate(frames), truth)) < 0.95 * np.median(misses(beams, truth))


def test_two_sources_or_a_strong_echo_in_clutter(site):
    truth = site.directions((0, 70), FRAMES)
    found = estimate(site, site.among(-18).arrivals(truth))
    assert min(scored(found, truth)[0], scored(found, truth[:, ::-1])[0]) > 0.95 and scored(found, truth)[1] < 0.03
    found = estimate(site, site.arrivals(truth[:, :1]) + 0.5 * phases(site) * site.among().arrivals(truth[:, 1:]))
    good, wrong = scored(found, truth)
    assert good > 0.85 and wrong < 0.03


@pytest.mark.parametrize(("apart_deg", "level"), [(20, 1), (30, 0.3), (50, 0.7), (90, 1)])
def test_a_clean_echo_is_resolved_at_any_phase(site, apart_deg, level):
    truth = site.directions((0, apart_deg), FRAMES)
    direct, echo = np.split(site.arrivals(truth), 2, 1)
    assert right(estimate(site, direct + level * phases(site) * echo), truth).mean() > 0.9


def test_a_source_beside_two_echoes_or_a_strong_source_with_its_own():
    site = Rig("irregular")
    site.estimator, truth = site.fit(), site.directions((0, 60, 150), FRAMES)
    first, second, third = np.split(site.arrivals(truth), 3, 1)
    echoed = first + 0.7 * phases(site) * second
    assert right(estimate(site, echoed + 0.7 * phases(site) * third), truth).mean() > 0.8
    assert right(estimate(site, np.concatenate([echoed, 0.15 * third], 1), 25), truth).mean() > 0.9


def test_a_source_for_all_but_one_channel():
    rig = Rig("circle")
    truth = rig.directions((0, 35, 70, 105))
    found = rig.fit().estimate(rig.covariances(truth, 10))
    assert np.mean((misses(found, truth) < 5).all(1)) > 0.7 and scored(found, truth)[1] < 0.02


def test_a_wide_signals_delayed_echoes_are_clutter_and_no_sources(site):
    truth = site.directions(frames=FRAMES)
    found = estimate(site, np.concatenate([site.arrivals(truth), clutter(site, -19, 8)], 1), 25)
    assert right(found, truth).mean() > 0.98
    assert np.median(found.clutter_db[:, 0]) == pytest.approx(-12, abs=3)


@pytest.mark.parametrize("ambient_db", [0, 10, 20])
def test_ambient_noise_gives_no_bearing_and_hides_none(site, ambient_db):
    site.among(ambient_db=ambient_db)
    for snapshots in (1000, 10**5):
        assert estimate(site, site.arrivals(site.directions(())), 0, snapshots).trusted_sources.any(1).mean() < 0.02
    for offsets, over_db in (((0,), 3), ((0, 70), 10)):
        truth = site.directions(offsets)
        found = estimate(site, site.arrivals(truth), ambient_db + over_db)
        assert right(found, truth).mean() > 0.95
        assert np.median(misses(found, truth)) < 0.5


def test_ambient_noise_is_no_excuse_to_miss_a_weak_source():
    rig = Rig(Array.ula(4, 0.42))
    truth = rig.directions()
    assert right(rig.fit().estimate(rig.covariances(truth, -8)), truth).mean() > 0.95


def test_noise_that_receivers_share_gives_no_bearing_and_hides_none(rig):
    shared = np.zeros((rig.channels,) * 2, complex)
    shared[2, 3] = 0.13j * rig.gains[2] * rig.gains[3].conj()

    def frames(angles_deg, snr_db):
        return rig.covariances(angles_deg, snr_db, 20_000) + shared + shared.conj().T

    estimator = doa_ntk.fit(rig.labelled(rig.sweep_deg(), frames(rig.sweep_deg()[:, None], 20), 20_000))
    assert np.mean(estimator.estimate(frames(rig.directions(()), 0), 20_000).count == 0) > 0.99
    truth = rig.directions()
    found = estimator.estimate(frames(truth, -10), 20_000)
    assert right(found, truth).mean() > 0.98
    assert rms(misses(found, truth) / rig.bound_deg(truth, -10, 20_000)) < 1.7


@pytest.mark.parametrize("case", ["tilted", "above", "bounce", "drift"])
def test_other_errors_widen_sigma_too(site, case):
    truth = site.directions(frames=FRAMES)
    up_deg = {"above": 20.0, "bounce": 5.0}.get(case, 0.0)
    arrivals = site.arrivals(truth, up_deg, 45.0 * (case == "tilted"))
    if case == "bounce":
        arrivals += 0.7 * phases(site) * site.arrivals(truth, -8.0)
    if case == "drift":
        arrivals *= np.exp(1j * np.radians(site.rng.normal(0, 10, arrivals.shape)))
    cone = np.degrees(np.arccos(np.cos(np.radians(truth)) * np.cos(np.radians(up_deg))))
    good, wrong = scored(estimate(site, arrivals), cone if site.is_line else truth)
    assert good > 0.9 and wrong < 0.04


def test_nonsense_is_seldom_trusted(site):
    truth = site.directions(frames=FRAMES)
    lost = estimate(site, site.among(-15).arrivals(truth) * phases(site, site.channels))
    assert scored(lost, truth)[1] < 0.035
    assert "elevation" in doa_ntk.Status(np.bincount(lost.status_code).argmax()).advice
    assert scored(estimate(site, clutter(site, 0)), truth)[1] < 0.08


@pytest.mark.parametrize("snr_db", [-3, 15])
def test_three_elements_work_at_a_good_site(snr_db):
    rig = Rig(Array.ula(3, 0.4))
    estimator, truth = rig.fit(), rig.directions(frames=FRAMES, margin=45)
    good, wrong = scored(estimator.estimate(rig.among(-15).covariances(truth, snr_db)), truth)
    assert good > 0.9 and wrong < 0.04


def test_two_elements_allow_for_a_source_that_they_cannot_count():
    rig = Rig(Array.ula(2, 0.4))

    def frames(angles_deg, mix=None):
        return rig.received(rig.array.steering(angles_deg, METRE_WAVE_HZ), 30, mix=mix)

    estimator = doa_ntk.fit(rig.labelled(rig.sweep_deg(), frames(rig.sweep_deg()[:, None])))
    truth = rig.directions((0, 60), margin=40)
    weak = estimator.estimate(frames(truth, np.diag([1, 0.03])))
    assert weak.trusted.mean() > 0.95 and np.quantile(misses(weak, truth[:, :1]) / weak.sigma_deg, 0.9) < 2
    assert not estimator.estimate(frames(truth)).trusted.any()


def test_a_doubtful_weak_source_does_not_veto_a_strong_one(site):
    truth = site.directions(frames=FRAMES)
    found = estimate(site, np.concatenate([site.arrivals(truth), clutter(site, -5)], 1), 20)
    doubted = ~found.trusted & (found.count == 2)
    assert doubted.mean() > 0.5
    assert scored(found[doubted], truth[doubted])[0] > 0.9
    stream = found[doubted].strongest(2, trusted=True)
    assert np.mean((abs(wrap(stream[:, :1] - truth[doubted])) < 10) & np.isnan(stream[:, 1:])) > 0.85


def test_of_two_equal_lobes_the_swept_one_is_given_but_not_trusted():
    array, sweep_deg = Array.ula(4, 1.0), np.arange(75, 106, 5.0)
    rig, gains = Rig(array), np.exp(1j * np.arange(4) ** 2)

    def frames(angles_deg):
        return rig.received(gains * array.steering(angles_deg, METRE_WAVE_HZ), 10)

    truth = rig.rng.uniform(77, 103, (400, 1))
    found = doa_ntk.fit(rig.labelled(sweep_deg, frames(sweep_deg[:, None]))).estimate(frames(truth))
    assert np.mean(misses(found, truth) < 1) > 0.99
    assert np.mean(found.status == "ambiguous array") > 0.5


@given(st.floats(1e-4, 0.05), st.floats(0.5, 30), st.floats(1, 300))
def test_the_chance_of_a_residual_and_its_inverse(chance, freedom, length):
    share = interpreted(chance_residual)(chance, freedom, length)
    assert interpreted(residual_chance)(share, freedom, length) == pytest.approx(chance)


def test_the_tube_formula_and_students_factor():
    rng, grid = np.random.default_rng(0), Array.ula(5, 0.5).steering(np.arange(0, 180, 0.25), METRE_WAVE_HZ) / 5**0.5
    vectors = rng.standard_normal((20_000, 5, 2)).view(complex)[..., 0]
    left = 1 - abs(vectors @ grid.conj().T).max(1) ** 2 / (abs(vectors) ** 2).sum(1)
    assert np.quantile(left, 0.01) == pytest.approx(
        interpreted(chance_residual)(0.01, 3.5, 2 * np.pi * 2**0.5), rel=0.06
    )
    assert [1.96 * interpreted(student_factor)(f) for f in (1.5, 3.5)] == pytest.approx([3.182, 2.365], rel=0.005)


def test_on_many_channels_ambient_noise_hides_no_source():
    rig = Rig(Array.ula(24, 0.4), tolerance=0, scatterers=0)
    estimator, truth = rig.fit(2), rig.directions(frames=100)
    assert right(estimator.estimate(rig.among(ambient_db=10).covariances(truth, 4)), truth).mean() > 0.95


def test_shared_noise_that_the_sweep_did_not_show_is_no_source(rig):
    shared = np.zeros((rig.channels,) * 2, complex)
    shared[2, 3] = 0.3j * rig.gains[2] * rig.gains[3].conj()
    found = rig.fit().estimate(rig.covariances(rig.directions(()), 0, 20_000) + shared + shared.conj().T, 20_000)
    assert np.mean(found.count == 0) > 0.95


def test_a_source_that_a_doubtful_echo_saves_keeps_an_honest_sigma():
    rig = Rig(Array.ula(5, 0.45))
    estimator, truth = rig.fit(), rig.directions(frames=6000)
    found = estimator.estimate(rig.among(-10).covariances(truth, 15))
    saved = (found.count == 2) & (found.trusted_sources.sum(1) == 1)
    scores = (abs(found.angles_deg - truth) / found.sigma_deg)[saved[:, None] & found.trusted_sources]
    assert len(scores) > 100 and np.mean(scores < 2) > 0.9


def test_two_sources_that_are_asked_for_are_found_when_one_eigenvalue_holds_them(rig):
    truth = rig.directions((0, 40), margin=40)
    found = rig.fit().estimate(rig.covariances(truth, -8, mix=np.ones((2, 2))), sources=2)
    assert np.mean((misses(found, truth) < 12).all(1)) > 0.8
