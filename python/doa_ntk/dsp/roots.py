"""Polynomial root finding (PRF) for a uniform line array: steps 2 and 3 of the paper's Algorithm 1."""

import math

import numpy as np
from numpy.typing import NDArray

from .compiled import kernel, power, scaled, step
from .subspace import Subspaces

_MAX_ITERATIONS = 100


def polynomial_roots(subspaces: Subspaces, count: NDArray, gains: NDArray, order: NDArray) -> NDArray:
    """Roots of ``p(z)^H Un Un^H p(z)``, with ``p(z) = [1, z, ..., z^(M-1)]`` seen through the channels' ``gains``.

    ``Un`` is each frame's noise subspace for its ``count`` sources, and ``order`` lists the channels along the line.
    Roots come in pairs z and 1/conj(z). Returns the inner one of each pair, (F, M - 1), nearest the unit circle
    first; NaN where the count is zero.
    """
    frames, channels = subspaces.values.shape
    roots = np.full((frames, channels - 1), np.nan, complex)
    start = 0.7 * np.exp(2j * np.pi * (np.arange(channels - 1) + 0.3) / (channels - 1))
    scratch = np.empty(channels, complex), np.empty(2 * channels - 1, complex)
    _roots(
        subspaces.vectors, count.astype(np.int64), gains.astype(complex), order.astype(np.int64), start, roots, *scratch
    )
    return roots


@kernel
def _roots(
    vectors: NDArray,
    count: NDArray,
    gains: NDArray,
    order: NDArray,
    start: NDArray,
    roots: NDArray,
    along: NDArray,
    coefficients: NDArray,
) -> None:
    channels = len(gains)
    middle = channels - 1
    for f in range(len(vectors)):
        if count[f] == 0:
            continue
        for lag in range(channels):
            coefficients[middle + lag] = 0.0
        for k in range(count[f], channels):
            for i in range(channels):
                along[i] = vectors[f, k, order[i]].conjugate() * gains[order[i]]
            for lag in range(channels):
                for i in range(channels - lag):
                    coefficients[middle + lag] += along[i].conjugate() * along[i + lag]
        for lag in range(1, channels):
            coefficients[middle - lag] = coefficients[middle + lag].conjugate()
        inner = roots[f]
        for i in range(middle):
            inner[i] = start[i]
        _aberth(coefficients, inner)
        for i in range(1, middle):
            j, root = i, inner[i]
            while j > 0 and power(inner[j - 1]) < power(root):
                inner[j] = inner[j - 1]
                j -= 1
            inner[j] = root


@step
def _over(top: complex, bottom: complex) -> complex:
    return scaled(top * bottom.conjugate(), 1 / (power(bottom) + 1e-300))


@step
def _aberth(coefficients: NDArray, inner: NDArray) -> None:
    """Aberth's simultaneous iteration on the inner roots alone; each one's mirror image stands for its partner."""
    degree = len(coefficients) - 1
    for _ in range(_MAX_ITERATIONS):
        largest = 0.0
        for i in range(len(inner)):
            z = inner[i]
            value, slope = coefficients[degree], 0j
            for k in range(degree - 1, -1, -1):
                slope = slope * z + value
                value = value * z + coefficients[k]
            repulsion = 0j
            for j in range(len(inner)):
                other = inner[j].conjugate()
                repulsion += _over(other, z * other - 1) + _over(1.0 + 0j, z - inner[j])  # zero for z itself
            move = _over(value, slope - value * repulsion)
            z -= move
            inner[i] = scaled(z, 1 / power(z)) if power(z) > 1 else z
            largest = max(largest, power(move))
        if math.sqrt(largest) < 1e-7:
            return
