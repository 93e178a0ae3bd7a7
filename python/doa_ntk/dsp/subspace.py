"""From covariances to signal subspaces: screen each frame, whiten it, decompose it and count its eigenvalues."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .compiled import kernel, power, scaled, step
from .eigen import eigh
from .status import Status

PRECISION = 3e-7  # eigenvalues this far below the total are rounding in a single-precision covariance
FLOOR_TOLERANCE = 1.05  # how unequal the noise floors may stay after whitening
_CROSSTALK = 0.005  # coherence between channels that is put down to the receivers
_DETECTION_SIGMAS = 4.3  # about one false alarm in 100,000 frames


class Subspaces(NamedTuple):
    """Eigendecompositions of F whitened covariances, each scaled to a trace of 1."""

    values: NDArray  # (F, M), descending
    vectors: NDArray  # (F, M, M), one a row
    snapshots: NDArray  # (F,)
    rank: NDArray  # (F,) eigenvalues that stand above the noise
    status: NDArray  # (F,) OK, NO_SIGNAL, DEAD_CHANNEL, or what is wrong with the samples; then values are zero


def decompose(covariances: NDArray, snapshots: NDArray, whitening: NDArray, leak: float = 0.0) -> Subspaces:
    """Decompose (F, M, M) covariances after scaling channel m by ``whitening[m]``.

    Eigenvalues under ``leak`` times the largest are the receivers' own, and do not count.
    """
    frames, channels = covariances.shape[:2]
    result = Subspaces(
        np.zeros((frames, channels)),
        np.zeros((frames, channels, channels), complex),
        np.array(snapshots, float),
        np.zeros(frames, np.int64),
        np.zeros(frames, np.uint8),
    )
    scratch = (
        np.empty((channels, channels), complex),
        np.empty((channels + 1, channels)),
        np.empty((2, channels), complex),
    )
    _decompose(np.require(covariances, complex, ["C", "W"]), np.array(whitening, float), float(leak), *result, *scratch)
    return result


@kernel
def _decompose(
    covariances: NDArray,
    whitening: NDArray,
    leak: float,
    values: NDArray,
    vectors: NDArray,
    snapshots: NDArray,
    rank: NDArray,
    status: NDArray,
    matrix: NDArray,
    real: NDArray,
    spare: NDArray,
) -> None:
    for f in range(len(covariances)):
        status[f] = _whiten(covariances[f], whitening, matrix)
        if status[f] != Status.OK.value:
            continue
        weakest = 1.0
        for m in range(len(matrix)):
            weakest = min(weakest, matrix[m, m].real)
        coherent = _coherent(matrix, snapshots[f])
        eigh(matrix, values[f], vectors[f], real, spare)
        if coherent:
            rank[f] = _rank(values[f], snapshots[f], leak)
        else:
            status[f] = Status.NO_SIGNAL.value
        # A live channel holds at least the noise that the others show. Two channels cannot vouch for each other.
        if weakest < 1e-9 or (len(matrix) > 2 and weakest < 0.1 * values[f, len(matrix) - 2]):
            status[f] = Status.DEAD_CHANNEL.value


@step
def _whiten(covariance: NDArray, whitening: NDArray, matrix: NDArray) -> int:
    channels = len(matrix)
    trace = size = skew = lowest = 0.0
    for i in range(channels):
        trace += covariance[i, i].real * whitening[i] * whitening[i]
        lowest = min(lowest, covariance[i, i].real)
        for j in range(i + 1):
            size += power(covariance[i, j])
            skew += power(covariance[i, j] - covariance[j, i].conjugate())
    if not math.isfinite(size + skew):
        return Status.NOT_FINITE.value
    if size + skew == 0:
        return Status.ALL_ZERO.value
    if skew > 1e-6 * size or lowest < 0 or trace == 0:
        return Status.NOT_COVARIANCE.value
    for i in range(channels):
        for j in range(i + 1):
            matrix[i, j] = scaled(covariance[i, j], whitening[i] * whitening[j] / trace)
            matrix[j, i] = matrix[i, j].conjugate()
    return Status.OK.value


@step
def gamma_limit(shape: float, sigmas: float) -> float:
    """The value that a Gamma(shape, 1) variable passes as rarely as a Gaussian passes ``sigmas`` (Wilson-Hilferty)."""
    root = 1 - 1 / (9 * shape) + sigmas / (3 * math.sqrt(shape))
    return shape * root * root * root


@step
def _coherent(matrix: NDArray, snapshots: float) -> bool:
    """Whether the channels share a signal. Coherence does not depend on their noise floors, as eigenvalues do."""
    if snapshots < 2:
        return True  # one snapshot cannot tell; only the fit to the array's response can
    evidence, pairs = 0.0, 0
    for i in range(len(matrix)):
        unshared = 1.0
        for j in range(i):
            shared = power(matrix[i, j]) / (matrix[i, i].real * matrix[j, j].real + 1e-300)
            unshared *= max(1 - shared, 1e-9)
        evidence -= math.log(unshared)
        pairs += i
    # On noise, each pair's -(N - 1) log(1 - |coherence|²) is a unit exponential. In short frames the pairs are not
    # quite independent, which widens the tail of their sum.
    sigmas = _DETECTION_SIGMAS * (1 + math.sqrt(len(matrix) - 2) / snapshots)
    return evidence > gamma_limit(float(pairs), sigmas) / (snapshots - 1) + pairs * _CROSSTALK**2


@step
def _rank(values: NDArray, snapshots: float, leak: float) -> int:
    """The most eigenvalues whose last is further above the mean of the rest than noise puts it once in 10,000."""
    channels = len(values)
    usable = min(channels, int(snapshots))
    rest = 0.0
    for k in range(usable - 2, 0, -1):
        rest += max(values[k + 1], PRECISION)
        size, samples = usable - k, max(float(channels), snapshots) - k
        edge = 2 * (math.sqrt(size) + 1.25 + 0.8 / (size - 1)) / math.sqrt(samples - 1)
        if values[k] > FLOOR_TOLERANCE * math.exp(edge) * rest / (size - 1) + leak * values[0]:
            return k + 1
    return 1


@step
def noise_power(values: NDArray, snapshots: float, rank: int) -> float:
    """Noise in each channel, from the eigenvalues past ``rank``."""
    rest = 0.0
    for k in range(rank, len(values)):
        rest += values[k]
    return max(rest / (len(values) - rank) * snapshots / max(snapshots - rank, 1.0), 1e-12)


@step
def eigenvector_variance(value: float, noise: float, snapshots: float) -> float:
    """Variance of a signal eigenvector's error along each noise direction (Kaveh and Barabell, 1986)."""
    signal = max(value - noise, 1e-6 * noise)
    return noise * (signal + noise) / (snapshots * signal * signal)


def principal_variance(subspaces: Subspaces) -> NDArray:
    """`eigenvector_variance` of each frame's first eigenvector, (F,)."""
    variance = np.empty(len(subspaces.values))
    _principal_variance(subspaces.values, subspaces.snapshots, variance)
    return variance


@kernel
def _principal_variance(values: NDArray, snapshots: NDArray, variance: NDArray) -> None:
    for f in range(len(values)):
        variance[f] = eigenvector_variance(values[f, 0], noise_power(values[f], snapshots[f], 1), snapshots[f])
