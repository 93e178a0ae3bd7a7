"""What a few points say about which of the plausible builds an array is, under one guess at how it stands.

The response is ``b(θ) = m(θ) + Σ w_k f_k(θ)``: the builds' mean, and their departures from it, with Gaussian weights.
A point fixes only the direction ``y`` of ``b``, so it says that ``b`` has nothing across ``y`` but the point's echoes,
its noise and its label's error. That is linear in ``w``, and the evidence for each guess has a closed form.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag, cho_factor, cho_solve

from .builds import interpolate, plausible_builds, sample_angles

UNMODELLED = 2e-5  # variance of each element of the unit response that no build explains
_BUILDS = 600  # several times the numbers that ten points on six channels give
_ANY_PHASE = math.sqrt(2 * math.pi)  # the Gaussian with the density of a uniform phase
_ANY_GAIN = 0.2
_OFF_HORIZON = 0.1  # of the echoes' power, which then lies where the horizon's responses have none


class Sightings(NamedTuple):
    """N measurements of the response, each from another direction."""

    angles_deg: NDArray  # (N,)
    vectors: NDArray  # (N, M) whitened, of unit length and any phase
    noise: NDArray  # (N,) variance of each element
    sigma_deg: NDArray  # (N,) of each angle, as far as it is known

    @property
    def size(self) -> int:
        return len(self.angles_deg)

    def take(self, index: NDArray) -> Sightings:
        return Sightings(*(field[index] for field in self))

    def without(self, wrong: tuple[int, ...]) -> Sightings:
        return self.take(np.delete(np.arange(self.size), wrong))


class Drawing:
    """The builds of an array with these positions, as a ``mean`` (G, M) and ``departures`` (K, G, M) from it."""

    def __init__(self, positions_wl: NDArray, misplaced: tuple[int, ...] = ()) -> None:
        self.positions_wl, self.misplaced, self.angles_deg = positions_wl, misplaced, sample_angles(positions_wl)
        channels = len(positions_wl)
        builds = plausible_builds(positions_wl, _BUILDS) / math.sqrt(channels)
        self.mean = builds.mean(0)
        self.departures = (builds - self.mean) / math.sqrt(len(builds))
        self.slope = interpolate(self.mean, self.angles_deg + 0.5) - interpolate(self.mean, self.angles_deg - 0.5)
        horizon = self.mean.T @ self.mean.conj() / (abs(self.mean) ** 2).sum()
        self.clutter = (1 - _OFF_HORIZON) * horizon + _OFF_HORIZON * np.eye(channels) / channels


class Guess(NamedTuple):
    """How the labels see the array, and which points to believe."""

    drawing: Drawing
    sense: int  # -1 if the labels turn against the drawing's angles
    zero_deg: float  # the drawing's angle of label 0
    zero_sigma_deg: float
    matched: bool  # whether the channels' phases are equal, or else anything
    wrong: tuple[int, ...]  # points that have a wrong label or no direct path
    log_prior: float

    def drawn_deg(self, labels_deg: NDArray) -> NDArray:
        return self.zero_deg + self.sense * labels_deg


class Roughness(NamedTuple):
    clutter: float  # power of each point's echoes, over its direct path's
    label_deg: float
    build: float  # variance of the departures, over the builds' own


class Evidence:
    """The linear system of one guess."""

    def __init__(self, guess: Guess, points: Sightings) -> None:
        self.guess, drawing = guess, guess.drawing
        points = points.without(guess.wrong)
        angles_deg, channels = guess.drawn_deg(points.angles_deg), len(drawing.positions_wl)
        mean, slope = interpolate(drawing.mean, angles_deg), interpolate(drawing.slope, angles_deg)
        self.phases, self._others = np.ones(channels, complex), guess.zero_sigma_deg * drawing.slope[None]
        if not guess.matched:
            ratios = points.vectors * mean.conj()
            self.phases = np.exp(1j * np.angle(np.linalg.eigh(ratios.T @ ratios.conj())[1][:, -1]))
            gains = (np.eye(channels) - 1 / channels)[:, None] * drawing.mean
            self._others = np.concatenate([self._others, _ANY_GAIN * gains, 1j * _ANY_PHASE * gains])
        vectors = points.vectors * self.phases.conj()
        bases = np.linalg.svd(vectors[:, :, None])[0].conj().swapaxes(1, 2)  # each point's direction, then the rest
        across = bases[:, 1:]

        def seen(values: NDArray) -> tuple[NDArray, NDArray]:
            """The parts of (K, N, M) along each point (K, N), and across them all as real numbers (K, 2N(M - 1))."""
            parts = (bases @ values.transpose(1, 2, 0)).transpose(2, 0, 1)
            return parts[..., 0], np.ascontiguousarray(parts[..., 1:]).view(float).reshape(len(values), -1)

        (self._length,), (self._residual,) = seen(mean[None])
        features = [interpolate(each, angles_deg) for each in (drawing.departures, self._others)]
        self._along, self._across = seen(np.concatenate(features))
        self._kernels = [part.T @ part for part in np.split(self._across, [len(drawing.departures)])]
        echoes = across @ drawing.clutter @ across.conj().swapaxes(1, 2) / 2
        self._echoes = block_diag(
            *(np.kron(each.real, np.eye(2)) + np.kron(each.imag, [[0, -1], [1, 0]]) for each in echoes)
        )
        self._labels = block_diag(*(np.outer(each, each) for each in seen(slope[None])[1].reshape(len(slope), -1)))
        self._noise = np.diag(np.repeat(points.noise + UNMODELLED, 2 * channels - 2) / 2)
        self._noise += self._labels * np.repeat(points.sigma_deg**2, 2 * channels - 2)

    def _solved(self, rough: Roughness) -> tuple[NDArray, NDArray, tuple[NDArray, bool]]:
        """Each weight's prior variance, the covariance of the points' own errors, and the factor of the whole."""
        variances = np.r_[np.full(len(self.guess.drawing.departures), rough.build), np.ones(len(self._others))]
        errors = self._noise + rough.clutter * self._echoes + rough.label_deg**2 * self._labels
        return variances, errors, cho_factor(errors + rough.build * self._kernels[0] + self._kernels[1])

    def log_odds(self, rough: Roughness) -> float:
        """Of the guess and these points, against points whose directions are random."""
        variances, _, factor = self._solved(rough)
        pull, freedom = cho_solve(factor, self._residual), len(self.phases) - 1
        lengths = abs(self._length - (variances * (self._across @ pull)) @ self._along)
        # The density of a direction carries the response's length along it, and a random one's is (M - 1)! / π^(M - 1).
        each = 2 * freedom * np.log(lengths + 1e-9) - freedom * math.log(2) - math.lgamma(freedom + 1)
        return float(self.guess.log_prior - self._residual @ pull / 2 - np.log(np.diag(factor[0])).sum() + each.sum())

    def responses(self, rough: Roughness, draws: int = 0, seed: Sequence[int] = (0,)) -> NDArray:
        """The posterior's mean and then so many draws from it, (1 + draws, G, M) at `sample_angles` of the labels."""
        (variances, errors, factor), drawing = self._solved(rough), self.guess.drawing
        rng = np.random.default_rng(seed)
        weights = np.sqrt(variances) * rng.standard_normal((1 + draws, len(variances)))
        noise = rng.standard_normal((1 + draws, len(errors))) @ np.linalg.cholesky(errors).T
        weights[0], noise[0] = 0, 0
        weights -= variances * (self._across @ cho_solve(factor, (self._residual + weights @ self._across + noise).T)).T
        built, others = np.split(weights, [len(drawing.departures)], 1)
        samples = drawing.mean + np.tensordot(built, drawing.departures, 1) + np.tensordot(others, self._others, 1)
        return interpolate(samples, self.guess.drawn_deg(drawing.angles_deg)) * self.phases
