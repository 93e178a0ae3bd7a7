"""Noise that is not white: unequal floors, noise that the receivers share, and ambient noise from all around.

It is equation 2 of docs/ntk-ml.md, ``N = σ² I + β S + ν Q + ν' Q' + D``. The eigenvalues that such noise explains are
no sources. The fit is covariance matching: least squares on ``|G (R - N) G|``, where ``G²`` is the inverse of R outside
the sources' eigenvectors.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .chance import gamma_limit
from .compiled import power, scaled, step
from .matrices import invert
from .workspace import Frame

_FLOOR_SPREAD = 4.0  # the most that the floors may differ by, when they are unknown or have moved since the sweep
_FLOOR_SIGMA = 0.3  # the prior on each floor's change: that spread is two of these either way
# The shapes hold nothing that the sweep did not face, such as metal behind a line. On full-wave arrays, that left
# ambient noise up to 0.35 from the best fit in RMS, and up to 2.5 times it in one direction.
_SHAPE_ERROR, _SHAPE_MARGIN = 0.4, 2.5
_RISEN = 1.3  # over the sweep's floor: more than the scatter of a last eigenvalue
_FIT_SIGMAS = 3.0
_SHAPES = 4  # I, S, Q and Q'


class Colours(NamedTuple):
    """The shapes that noise can take at the whitened receivers."""

    shapes: NDArray  # (4, M, M): I, S, Q and Q'
    spread: NDArray  # (M,) the most that such noise's first eigenvalue can be, over each of the others

    @classmethod
    def of(cls, shared: NDArray, *ambient: NDArray) -> "Colours":
        """``shared`` is S, whose diagonal is zero. ``ambient`` is Q and Q', from the horizon and the sky, if known."""
        white = np.eye(len(shared))
        ambient = ambient or (0 * white, 0 * white)
        values = np.maximum(np.linalg.eigvalsh([white + shared, *ambient])[:, ::-1], 1e-9)
        spread = np.maximum(_SHAPE_MARGIN * (values[:, :1] / values).max(0), _FLOOR_SPREAD)
        return cls(np.array([white, shared, *ambient], complex), spread)


class NoiseFit(NamedTuple):
    """Working memory. The terms are the shapes, and then each channel's floor."""

    precision: NDArray  # (M, M) G²
    products: NDArray  # (4, M, M) G² times each shape
    normal: NDArray  # (2, 4 + M, 4 + M) the normal matrix, and a copy to invert
    target: NDArray  # (4 + M,)
    levels: NDArray  # (4 + M,) of each term
    covariance: NDArray  # (M, M) N itself

    @classmethod
    def make(cls, channels: int) -> "NoiseFit":
        square, terms = np.empty((_SHAPES + 2, channels, channels), complex), _SHAPES + channels
        return cls(square[0], square[2:], np.empty((2, terms, terms)), np.empty(terms), np.empty(terms), square[1])


@step
def above_coloured_noise(colours: Colours, fit: NoiseFit, frame: Frame, rank: int) -> int:
    """The fewest eigenvalues that leave only noise, at most ``rank``. If fewer, ``fit.covariance`` is that noise."""
    values, channels = frame.values, len(frame.values)
    for k in range(rank if frame.snapshots >= 2 * channels else 0):
        # Two eigenvalues cannot contradict so many terms, so there the noise must be seen to have risen.
        possible = k < 2 or k < channels - 2 or values[channels - 1] > _RISEN * frame.floor
        for j in range(k + 1, channels):  # sources only raise eigenvalues (Weyl), so each later one bounds the noise
            possible &= values[k] < colours.spread[j] * values[j]
        if possible and _is_noise(colours, fit, frame, k, rank):
            return k
    return rank


@step
def _is_noise(colours: Colours, fit: NoiseFit, frame: Frame, first: int, rank: int) -> bool:
    """Whether equation 2 matches the covariance from eigenvector ``first`` on."""
    values, vectors, snapshots, channels = frame.values, frame.vectors, frame.snapshots, len(frame.values)
    _normal_equations(colours, fit, values, vectors, first)
    _solve(fit, 1 / (snapshots * _FLOOR_SIGMA**2))
    left, coloured = float(channels - first), 0.0
    for a in range(len(fit.levels)):
        left -= fit.levels[a] * fit.target[a]
    for a in range(1, _SHAPES):
        for b in range(1, _SHAPES):
            coloured += fit.levels[a] * fit.normal[0, a, b] * fit.levels[b]
    freedom = ((channels - first) ** 2 - 1) / 2
    if rank - first == 1:  # that is how a weak source looks, so doubt the shapes only as far as the noise has risen
        coloured *= max(1 - frame.floor / values[channels - 1], 0.0)
    if left > 2 * gamma_limit(freedom, _FIT_SIGMAS) / snapshots + _SHAPE_ERROR**2 * coloured:
        return False
    for m in range(channels):
        for n in range(channels):
            total = complex(fit.levels[_SHAPES + m] * (m == n), 0.0)
            for a in range(_SHAPES):
                total += scaled(colours.shapes[a, m, n], fit.levels[a])
            fit.covariance[m, n] = scaled(total, values[channels - 1])
    # However strong, a source adds only 1 to what is left. On many channels the shapes' error could hide that.
    for i in range(first, channels):
        expected = 0.0
        for m in range(channels):
            for n in range(channels):
                expected += (vectors[i, m].conjugate() * fit.covariance[m, n] * vectors[i, n]).real
        if values[i] > _SHAPE_MARGIN * expected * (1 + (channels / snapshots) ** 0.5) ** 2:
            return False
    return True


@step
def _normal_equations(colours: Colours, fit: NoiseFit, values: NDArray, vectors: NDArray, first: int) -> None:
    """In units of the last eigenvalue: ``tr(G² A G² B)`` for each two terms, and ``tr(G² A)`` for each."""
    channels, precision, products, normal = len(values), fit.precision, fit.products, fit.normal[0]
    for m in range(channels):
        for n in range(m + 1):
            total = 0j
            for i in range(first, channels):
                total += scaled(vectors[i, m] * vectors[i, n].conjugate(), values[channels - 1] / values[i])
            precision[m, n], precision[n, m] = total, total.conjugate()
            normal[_SHAPES + m, _SHAPES + n] = normal[_SHAPES + n, _SHAPES + m] = power(total)
        fit.target[_SHAPES + m] = precision[m, m].real
    for a in range(_SHAPES):
        fit.target[a] = 0.0
        for m in range(channels):
            diagonal = 0.0
            for n in range(channels):
                total = 0j
                for j in range(channels):
                    total += precision[m, j] * colours.shapes[a, n, j].conjugate()
                products[a, m, n] = total
                diagonal += (total * precision[n, m]).real
            normal[a, _SHAPES + m] = normal[_SHAPES + m, a] = diagonal
            fit.target[a] += products[a, m, m].real
        for b in range(a + 1):
            trace = 0.0
            for m in range(channels):
                for n in range(channels):
                    trace += (products[a, m, n] * products[b, n, m]).real
            normal[a, b] = normal[b, a] = trace


@step
def _solve(fit: NoiseFit, ridge: float) -> None:
    """Fill ``fit.levels``. A shape whose level would be negative is left out."""
    terms, matrix, dropped = len(fit.levels), fit.normal[1], 0
    for _ in range(_SHAPES + 1):
        for a in range(terms):
            for b in range(terms):
                matrix[a, b] = fit.normal[0, a, b]
            matrix[a, a] += ridge if a >= _SHAPES else 1e12 * (dropped >> a & 1)
        invert(matrix, terms)
        worst = -1
        for a in range(terms):
            fit.levels[a] = 0.0
            for b in range(terms):
                fit.levels[a] += matrix[a, b] * fit.target[b]
            if a < _SHAPES and fit.levels[a] < -1e-6:
                worst = a
        if worst < 0:
            return
        dropped |= 1 << worst
