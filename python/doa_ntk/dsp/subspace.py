"""From covariances to signal subspaces: screen each frame, whiten it, decompose it and count its eigenvalues."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..status import Status
from .chance import gamma_limit
from .compiled import kernel, power, scaled, step
from .matrices import eigh
from .noise import Colours, NoiseFit, above_coloured_noise
from .workspace import Frame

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
    floor: NDArray  # (F,) the receivers' noise during the calibration, on the same scale; zero if it is unknown
    status: NDArray  # (F,) OK, NO_SIGNAL, DEAD_CHANNEL, or what is wrong with the samples; then values are zero

    def covariances(self) -> NDArray:
        """The whitened covariances themselves, (F, M, M)."""
        return (self.vectors.swapaxes(1, 2) * self.values[:, None]) @ self.vectors.conj()


def decompose(
    covariances: NDArray,
    snapshots: NDArray,
    whitening: NDArray,
    leak: float = 0.0,
    floor: float = 0.0,
    colours: Colours | None = None,
) -> Subspaces:
    """Decompose (F, M, M) covariances after scaling channel m by ``whitening[m]``.

    Eigenvalues under ``leak`` times the largest are the receivers' own, and do not count. ``floor`` is the whitened
    noise power during the calibration, or zero if that is unknown. Noise that has the ``colours`` does not count
    either, and is replaced by white noise of the same power.
    """
    frames, channels = covariances.shape[:2]
    colours = colours or Colours.of(np.zeros((channels, channels)))
    result = Subspaces(
        np.zeros((frames, channels)),
        np.zeros((frames, channels, channels), complex),
        np.array(snapshots, float),
        np.zeros(frames, np.int64),
        np.zeros(frames),
        np.zeros(frames, np.uint8),
    )
    matrix, real, spare = (
        np.empty((channels, channels), complex),
        np.empty((channels + 1, channels)),
        np.empty((2, channels), complex),
    )
    covariances = np.require(covariances, complex, ["C", "W"])
    receivers = np.array(whitening, float), float(leak), float(floor), colours
    _decompose(covariances, *receivers, result, NoiseFit.make(channels), matrix, real, spare)
    return result


@kernel
def _decompose(
    covariances: NDArray,
    whitening: NDArray,
    leak: float,
    floor: float,
    colours: Colours,
    out: Subspaces,
    noise: NoiseFit,
    matrix: NDArray,
    real: NDArray,
    spare: NDArray,
) -> None:
    channels = len(matrix)
    for f in range(len(covariances)):
        values, snapshots = out.values[f], out.snapshots[f]
        out.status[f], trace = _whiten(covariances[f], whitening, matrix)
        if out.status[f] != Status.OK.value:
            continue
        weakest = 1.0
        for m in range(channels):
            weakest = min(weakest, matrix[m, m].real)
        heard = snapshots < 2 or _coherent(matrix, snapshots)
        eigh(matrix, values, out.vectors[f], real, spare)
        # A live channel holds at least the noise that the others show. Two channels cannot vouch for each other.
        if weakest < 1e-9 or (channels > 2 and weakest < 0.1 * values[channels - 2]):
            out.status[f] = Status.DEAD_CHANNEL.value
            continue
        if snapshots < 2:  # one snapshot shows no noise, so the calibration's stands in
            heard = trace > floor * gamma_limit(float(channels), _DETECTION_SIGMAS)
            for m in range(1, channels):
                values[m] = min(floor / trace, 0.5)
        out.floor[f] = floor / trace
        if heard:
            rank = _rank(values, snapshots, leak)
            out.rank[f] = above_coloured_noise(
                colours, noise, Frame(values, out.vectors[f], snapshots, out.floor[f]), rank
            )
            if 0 < out.rank[f] < rank:
                _whiten(covariances[f], whitening, matrix)
                _bleach(matrix, noise.covariance)
                eigh(matrix, values, out.vectors[f], real, spare)
        if out.rank[f] == 0:
            out.status[f] = Status.NO_SIGNAL.value


@step
def _bleach(matrix: NDArray, noise: NDArray) -> None:
    """Replace ``noise`` by white noise of the same power, so that it does not turn the signal's eigenvectors."""
    mean = 0.0
    for m in range(len(matrix)):
        mean += noise[m, m].real / len(matrix)
    for m in range(len(matrix)):
        for n in range(len(matrix)):
            matrix[m, n] -= noise[m, n]
        matrix[m, m] += mean


@step
def _whiten(covariance: NDArray, whitening: NDArray, matrix: NDArray) -> tuple[int, float]:
    """Fill ``matrix``, scaled to a trace of 1. Returns the status and the trace before that."""
    channels = len(matrix)
    trace = size = skew = lowest = highest = 0.0
    for i in range(channels):
        trace += covariance[i, i].real * whitening[i] * whitening[i]
        lowest, highest = min(lowest, covariance[i, i].real), max(highest, covariance[i, i].real)
        for j in range(i + 1):
            size += power(covariance[i, j])
            skew += power(covariance[i, j] - covariance[j, i].conjugate())
    if not size + skew < math.inf:  # isfinite() is x - x == 0, which reassociation folds away
        return Status.NOT_FINITE.value, trace
    if size + skew == 0:
        return Status.ALL_ZERO.value, trace
    if skew > 1e-6 * size or lowest < 0 or size > (2 * channels * highest) ** 2:
        return Status.NOT_COVARIANCE.value, trace
    for i in range(channels):
        for j in range(i + 1):
            matrix[i, j] = scaled(covariance[i, j], whitening[i] * whitening[j] / trace)
            matrix[j, i] = matrix[i, j].conjugate()
    return Status.OK.value, trace


@step
def _coherent(matrix: NDArray, snapshots: float) -> bool:
    """Whether the channels share a signal. Coherence does not depend on their noise floors, as eigenvalues do."""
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
    """Equation 4: a signal eigenvector's variance along each noise direction (Kaveh and Barabell, 1986)."""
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
