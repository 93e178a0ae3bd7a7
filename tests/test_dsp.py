import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doa_ntk import InputError, Status, covariances
from doa_ntk.dsp.clipping import clipped_ranges
from doa_ntk.dsp.covariance import Accumulator
from doa_ntk.dsp.filters import Decimator, inner_products, subtract_mixtures
from doa_ntk.dsp.roots import polynomial_roots
from doa_ntk.dsp.subspace import decompose
from doa_ntk.stream.integrity import worst
from doa_ntk.stream.records import Fault
from support import python, succeeded

seeds = st.integers(0, 2**32)


def noise(seed, *shape):
    return np.random.default_rng(seed).standard_normal((*shape, 2)).view(complex)[..., 0]


@given(seeds, st.integers(2, 32), st.integers(16, 1500), st.floats(0, 0.9), st.integers(1, 4))
def test_covariance_matches_its_definition_in_any_pieces(seed, channels, snapshots, share, average):
    overlap = int(share * snapshots)
    hop = snapshots - overlap
    window = snapshots + (average - 1) * hop
    x = noise(seed, channels, window + 3 * hop + 5 % hop).astype(np.complex64)
    accumulator = Accumulator(channels, snapshots, overlap, average)
    cuts = np.sort(np.random.default_rng(seed).integers(0, x.shape[1], 6))
    found = np.concatenate([accumulator.push(piece) for piece in np.split(x, cuts, 1)])
    frames = [x[:, start : start + window].astype(complex) for start in range(0, 4 * hop, hop)]
    np.testing.assert_allclose(found, [frame @ frame.conj().T / window for frame in frames], atol=1e-5)


@given(seeds, st.integers(2, 7), st.integers(0, 5), st.integers(32, 700), st.floats(-0.5, 0.5))
def test_decimator_matches_its_definition_in_any_pieces(seed, channels, octaves, length, offset):
    x, taps, step = noise(seed, channels, 40_000), noise(seed, length).real / length, 2**octaves
    decimator = Decimator(channels, taps, offset, step, remove_dc=False)
    cuts = np.sort(np.random.default_rng(seed).integers(0, x.shape[1], 4))
    found = np.concatenate([decimator.push(piece) for piece in np.split(x, cuts, 1)], 1)
    shifted = x * np.exp(-2j * np.pi * offset * np.arange(x.shape[1]))
    exact = np.array([np.correlate(row, taps)[::step] for row in shifted])
    assert exact.shape[1] - found.shape[1] in (0, 1, 2)
    np.testing.assert_allclose(found, exact[:, : found.shape[1]], atol=1e-4)


def test_decimator_removes_dc_from_the_start_and_outlives_a_nan():
    x = np.full((2, 4000), 3 - 4j)
    x[0, 2000] = np.nan
    found = Decimator(2, np.ones(9) / 9, 0.01, 4, remove_dc=True).push(x)
    assert 0 < np.isnan(found).sum() < 10
    assert np.nanmax(abs(found)) < 1e-5


@given(seeds, st.integers(1, 8), st.integers(1, 11), st.integers(1, 1500))
def test_inner_products_and_mixtures(seed, rows, columns, size):
    a, b = noise(seed, rows, size).astype(np.complex64), noise(seed + 1, columns, size).astype(np.complex64)
    np.testing.assert_allclose(inner_products(list(a), list(b)), a @ b.conj().T, atol=2e-3)
    weights = noise(seed + 2, rows, columns)
    exact = a - weights @ b
    subtract_mixtures(a, weights, list(b))
    np.testing.assert_allclose(a, exact, atol=1e-4)


def test_only_a_run_with_a_cold_cache_says_that_it_is_compiling(tmp_path):
    code, cold = (
        "import doa_ntk; doa_ntk.covariances([[1] * 99] * 2, 16)",
        os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
    )
    assert [succeeded(python("-c", code, env=cold)).stderr.count("compiling") for _ in range(2)] == [1, 0]


def test_millions_of_snapshots_keep_their_precision():
    x = (noise(1, 2, 3_000_000) * 1e-2 + 1).astype(np.complex64)
    exact = x.astype(complex) @ x.astype(complex).conj().T / x.shape[1]
    np.testing.assert_allclose(covariances(x, x.shape[1])[0], exact, rtol=3e-7)


def test_interleaved_and_reversed_memory():
    x = noise(2, 100, 3).astype(np.complex64)
    for view in (x.T, x.T[:, ::-1]):
        np.testing.assert_allclose(covariances(view, 50), covariances(view.copy(), 50), atol=1e-6)


def test_a_nan_spoils_only_its_own_frames():
    x = noise(3, 2, 600)
    x[1, 250] = np.nan
    assert np.isnan(covariances(x, 100, average=2)).any((1, 2)).tolist() == [False, True, True, False, False]


@pytest.mark.parametrize(
    ("arguments", "cause"), [((8,), "snapshots"), ((100, 100), "overlap"), ((10**5, 99999), "1024")]
)
def test_bad_framing(arguments, cause):
    with pytest.raises(InputError, match=cause):
        Accumulator(4, *arguments)


def _clipped(x):
    faults = [Fault(*each, Status.CLIPPING) for each in clipped_ranges(x)]
    starts = np.arange(0, x.shape[1] - 999, 1000)
    return worst(faults, starts, starts + 1000) != 0


@pytest.mark.parametrize("scale", [1, 2048, 1e-3])
def test_clipping_is_seen_at_any_full_scale(scale):
    wide, tone = noise(4, 2, 8000), np.exp(0.1j * np.arange(8000)) * np.ones((2, 1))
    for x in (0.7 * wide, 1.4 * tone + 0.02 * wide):
        assert _clipped(scale * np.clip(x.view(float), -1, 1).view(complex)).all()
    constellation = np.sign(wide.view(float)).view(complex)
    for x in (
        wide,
        tone,
        np.round(0.6 * wide),
        np.round(3.2 * tone + 0.7 * wide) - (0.127 + 0.114j),
        np.round(100 * tone + wide),
        constellation,
    ):
        assert not _clipped(scale * x).any()


@given(seeds, st.integers(2, 32), st.integers(1, 40), st.floats(-30, 30))
def test_eigendecomposition_matches_lapack(seed, channels, snapshots, exponent):
    x = noise(seed, channels, snapshots)
    matrix = x @ x.conj().T / (abs(x) ** 2).sum()
    found = decompose(matrix[None] * 10**exponent, np.array([2]), np.ones(channels))
    values, vectors = found.values[0], found.vectors[0]
    np.testing.assert_allclose(values, np.linalg.eigvalsh(matrix)[::-1], atol=1e-12)
    np.testing.assert_allclose(vectors.T * values @ vectors.conj(), matrix, atol=1e-12)
    np.testing.assert_allclose(vectors @ vectors.conj().T, np.eye(channels), atol=1e-12)


@pytest.mark.parametrize(
    "matrix", [np.eye(4), np.diag([1.0, 3, 2, 3]), np.ones((4, 4)), np.kron(np.eye(2), [[2, 1], [1, 2]])]
)
def test_repeated_eigenvalues(matrix):
    found = decompose(matrix[None], np.array([1000]), np.ones(4))
    np.testing.assert_allclose(
        found.vectors[0].T * found.values[0] @ found.vectors[0].conj(), matrix / matrix.trace(), atol=1e-12
    )


@given(seeds, st.integers(2, 24), st.data())
def test_roots_match_numpy(seed, channels, data):
    sources = data.draw(st.integers(1, max(channels - 2, 1)))
    x = noise(seed, channels, 50)
    found = decompose((x @ x.conj().T)[None], np.array([50]), np.ones(channels))
    roots = polynomial_roots(found, np.array([sources]), np.ones(channels), np.arange(channels))[0]
    projector = found.vectors[0, sources:].T @ found.vectors[0, sources:].conj()
    expected = np.roots([projector.trace(lag) for lag in range(channels - 1, -channels, -1)])
    both = np.r_[roots, 1 / roots.conj()]
    assert (abs(expected[:, None] - both).min(1) < 1e-5 * (1 + abs(expected) ** 2)).all()
    assert (np.diff(abs(roots)) <= 0).all()


@pytest.mark.parametrize(("channels", "snapshots"), [(2, 16), (6, 16), (32, 16), (6, 1000)])
def test_noise_counts_zero_whatever_its_floors(channels, snapshots):
    x = noise(5, 1000, channels, snapshots) * np.geomspace(1, 1.7, channels)[:, None]
    found = decompose(x @ x.conj().swapaxes(1, 2), np.full(1000, snapshots), np.ones(channels))
    assert np.mean(found.rank == 0) > 0.997
    assert np.mean(found.status == Status.NO_SIGNAL) > 0.99
