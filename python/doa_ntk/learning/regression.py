"""Kernel regression from angle to array response.

Point n measures the response only up to a complex scale c, at an angle that may be off by t. For channel m, with y
the measured and s the slope of the response, both over the ideal response::

    c_n y_nm + t_n s_nm = 1 + f_m(θ_n) + noise

Each f_m is a Gaussian process with the kernels of `prior`. The scales and angle errors are solved for jointly and
integrated out, and the variance of every term is chosen by marginal likelihood.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .layout import Layout
from .prior import Prior

_LEAST_NOISE = 1e-7  # keeps the kernel matrices invertible on exact data
_START_NUGGET, _START_LABEL = 1e-3, 0.3
# Each variance is pulled towards a small share of its first guess, with the weight of a few observations. So a term
# must earn its place, and a noisy sweep falls back towards the ideal array instead of fitting its noise.
_HYPERPRIOR_SHARE = 0.002
_LEAST_PULL, _MOST_PULL = 0.3, 3.0  # on a clean sweep, and on a noisy one
_NOISY = 3e-3  # variance of each element's relative error
_ENOUGH_OBSERVATIONS = 30  # with fewer, no term can earn its place, so the pull is towards the first guess itself


class Points(NamedTuple):
    """N measurements of the response."""

    angles_deg: NDArray  # (N,)
    vectors: NDArray  # (N, M) whitened, of unit length and any phase
    noise: NDArray  # (N,) variance of each element
    share: NDArray  # (N,) of one capture's unexplained scatter; under 1 where captures were merged
    label_variance: NDArray  # (N,) of each angle, in square degrees, as far as that is known beforehand

    def take(self, index: NDArray | slice) -> Points:
        return Points(*(field[index] for field in self))


class Prediction(NamedTuple):
    """The response at T angles, to within a scale, and its uncertainty."""

    mean: NDArray  # (T, M) of unit length
    covariance: NDArray  # (T, M, M), with one capture's unexplained scatter but not its noise or label error


def first_guess(prior: Prior) -> NDArray:
    """Variances of the prior's terms, then of the scatter that nothing explains, then of the labels in degrees."""
    return np.r_[prior.start, _START_NUGGET, _START_LABEL]


class Regression:
    """The posterior, given the points and ``variances`` as in `first_guess`.

    ``slopes`` (N, M) is the derivative per degree of the unit response at each point, in the phase of its vector.
    """

    def __init__(self, layout: Layout, prior: Prior, points: Points, slopes: NDArray, variances: NDArray) -> None:
        self.layout, self.prior, self.points, self.variances = layout, prior, points, variances
        channels = len(layout.gains)
        self._ideal = layout.response(points.angles_deg).T / np.sqrt(channels)  # (M, N), like all below
        turn = np.exp(-1j * np.angle((points.vectors.T * self._ideal.conj()).sum(0)))
        self._y, self._s = turn * points.vectors.T / self._ideal, turn * slopes.T / self._ideal
        self._noise = (points.noise + _LEAST_NOISE) / abs(self._ideal) ** 2
        self._solve(prior.covariance(variances[:-2], points.angles_deg, points.angles_deg))

    def _solve(self, kernel: NDArray) -> None:
        (channels, size), (nugget, label) = self._y.shape, self.variances[-2:]
        diagonal = np.arange(size)
        kernel = kernel.copy()
        kernel[:, diagonal, diagonal] += self._noise + nugget * self.points.share
        self._inverse = inverse = np.linalg.inv(kernel)
        self._spread = np.concatenate([inverse * self._y[:, None], inverse * self._s[:, None]], 2)  # (M, N, 2N)
        normal = np.concatenate([(part.conj()[:, :, None] * self._spread).sum(0) for part in (self._y, self._s)])
        normal[diagonal + size, diagonal + size] += 1 / self._label_variances(label)
        self._nuisance_covariance = np.linalg.inv(normal)
        pull = self._spread.sum((0, 1)).conj()
        # Only a vector's direction is data. Its density carries |c|^(2M - 2), which stops the scales from shrinking.
        scales = np.ones(size, complex)
        for _ in range(12):
            nuisance = self._nuisance_covariance @ (pull + np.r_[(channels - 1) / scales.conj(), np.zeros(size)])
            scales = (scales + nuisance[:size]) / 2 if _ < 4 else nuisance[:size]
        self._scales, self._shifts = scales, nuisance[size:]
        self._weights = self._spread @ nuisance - inverse.sum(2)  # (M, N): the kernel's inverse times the targets

    def _label_variances(self, label: float) -> NDArray:
        """An angle's error is solved for as a complex number, so it takes twice a real variance."""
        return label * self.points.share + 2 * self.points.label_variance

    def tune(self, iterations: int) -> None:
        """Raise the marginal likelihood by MacKay's fixed-point updates, all variances at once."""
        angles, share = self.points.angles_deg, self.points.share
        terms = np.stack([term.ravel() for term in self.prior.terms(angles)])
        gain = self.prior.covariance(np.zeros(len(terms)), angles, angles)
        size, evidence = len(angles), min((self._y.size - len(angles)) / _ENOUGH_OBSERVATIONS, 1.0)
        floor = _HYPERPRIOR_SHARE**evidence * first_guess(self.prior)
        for _ in range(iterations):
            weights, label = self._weights, self._label_variances(self.variances[-1])
            taken = self._spread @ self._nuisance_covariance @ self._spread.conj().swapaxes(1, 2)
            precision = self._inverse - taken
            outer = weights.conj()[:, :, None] * weights[:, None]
            shift_variances = np.diagonal(self._nuisance_covariance)[size:].real
            seen = np.r_[
                (terms @ outer.ravel()).real,
                (abs(weights) ** 2 * share).sum(),
                (abs(self._shifts) ** 2 * share / label**2).sum(),
            ]
            expected = np.r_[
                (terms @ precision.conj().ravel()).real,
                (np.einsum("mnn->mn", precision).real * share).sum(),
                ((1 - shift_variances / label) * share / label).sum(),
            ]
            old = self.variances
            pull = np.full(len(old), _LEAST_PULL)
            pull[:-2] = np.clip(_MOST_PULL * (old[-2] + np.median(self._noise)) / _NOISY, _LEAST_PULL, _MOST_PULL)
            freedom = np.maximum(expected * old, 0)
            self.variances = np.minimum((seen * old**2 + pull * floor) / (freedom + pull), 30.0)
            self._solve(gain + (self.variances[:-2] @ terms).reshape(gain.shape))
            if (abs(np.log(self.variances / old)) * np.sqrt(freedom)).max() < 0.05:
                break

    def mean(self, angles_deg: NDArray) -> NDArray:
        """The unit response, (T, M). Its phase is smooth in angle."""
        cross = self.prior.covariance(self.variances[:-2], angles_deg, self.points.angles_deg)
        response = self._response(angles_deg, cross)
        return response / np.linalg.norm(response, axis=1, keepdims=True)

    def _response(self, angles_deg: NDArray, cross: NDArray) -> NDArray:
        return self.layout.response(angles_deg) * (1 + (cross @ self._weights[:, :, None])[:, :, 0].T)

    def predict(self, angles_deg: NDArray) -> Prediction:
        terms, nugget = self.variances[:-2], self.variances[-2]
        cross = self.prior.covariance(terms, angles_deg, self.points.angles_deg)
        own = np.concatenate(
            [np.einsum("mnn->mn", self.prior.covariance(terms, part, part)).real for part in _pieces(angles_deg)], 1
        )
        smoother = cross @ self._inverse
        own = np.maximum(own - np.einsum("mtn,mtn->mt", smoother, cross.conj()).real, 0) + nugget
        lever = np.concatenate([smoother * self._y[:, None], smoother * self._s[:, None]], 2)
        covariance = (lever @ self._nuisance_covariance).swapaxes(0, 1) @ lever.conj().transpose(1, 2, 0)
        covariance += own.T[:, :, None] * np.eye(len(own))
        return _unit(self._response(angles_deg, cross), covariance, self.layout.response(angles_deg))

    def _without_each(self) -> tuple[NDArray, NDArray, NDArray]:
        """For each point n, with it left out: the covariance (N, M, M) of its target, how far that target is from
        its prediction (N, M), and how much every point's scale and angle error then move (2N, N).

        The point's own scale and angle error must go too. They were fitted to it, and would leak it back in.
        """
        size = len(self._scales)
        own = np.arange(2 * size).reshape(2, size).T
        spread = self._spread.swapaxes(0, 1)  # (N, M, 2N)
        lever = (self._spread @ self._nuisance_covariance).swapaxes(0, 1)
        block = self._nuisance_covariance[own[:, :, None], own[:, None]]
        lever -= np.take_along_axis(lever, own[:, None], 2) @ np.linalg.solve(block, self._nuisance_covariance[own])
        precision = np.einsum("mnn->nm", self._inverse)[:, :, None] * np.eye(spread.shape[1])
        covariance = np.linalg.inv(precision - lever @ spread.conj().swapaxes(1, 2))
        surplus = (covariance @ self._weights.T[:, :, None])[:, :, 0]
        return covariance, surplus, np.einsum("nmj,nm->jn", lever.conj(), surplus)

    def leave_one_out(self) -> Prediction:
        """What the other points predict for each point, in closed form."""
        covariance, surplus, _ = self._without_each()
        mean = (self._scales * self._y + self._shifts * self._s).T - surplus
        covariance -= self._noise.T[:, :, None] * np.eye(mean.shape[1])
        ideal = self.layout.response(self.points.angles_deg)
        return _unit(ideal * mean, covariance, ideal)

    def without_each(self, angles_deg: NDArray) -> Iterator[NDArray]:
        """The response (T, M), of any length, as it is when each point in turn is left out."""
        _, surplus, moved = self._without_each()
        weights = self._weights[:, :, None] - self._inverse * surplus.T[:, None] + self._spread @ moved
        cross = self.prior.covariance(self.variances[:-2], angles_deg, self.points.angles_deg)
        ideal = self.layout.response(angles_deg)
        for part in _pieces(np.arange(len(surplus))):
            yield from ideal * (1 + (cross @ weights[:, :, part]).T)


def _pieces(values: NDArray) -> list[NDArray]:
    return np.array_split(values, -(-len(values) // 48))


def _unit(response: NDArray, covariance: NDArray, ideal: NDArray) -> Prediction:
    """Scale a response to unit length, and with it a covariance that is relative to the ideal response."""
    length = np.linalg.norm(response, axis=1, keepdims=True)
    scale = ideal / length
    return Prediction(response / length, covariance * scale[:, :, None] * scale[:, None].conj())
