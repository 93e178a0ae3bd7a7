"""Regression over frequency: ordinary kriging with a Matérn 5/2 kernel, on the log of the frequency.

Each element's response over its ideal one, at each angle, is a draw of one process. So a few sweeps give hundreds of
draws, which show how fast and how smoothly this array changes. One sweep gives the prior alone.
"""

from __future__ import annotations

from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

#: The RMS change of an element's relative response for each unit of log frequency, where no second sweep shows it.
#: Coupled half-wave dipoles give 1 to 3.
USUAL_SLOPE = 3.0
_USUAL_LENGTH = 0.1  # between the bandwidths of a dipole and of a stray rod near it
_SLOPES, _LENGTHS = np.geomspace(0.5, 32, 13), _USUAL_LENGTH * 2.0 ** np.arange(-2.5, 2.6, 0.5)
_NOISE_SHARES = (0.03, 0.2, 1.0)  # of a sweep's error, the part that another frequency's does not share
_NEGLIGIBLE = 8.0  # of log probability
_DRAWS = 12  # as many independent ones as the smooth patterns of a few elements are worth


class Process(NamedTuple):
    """A mixture of kernels. Two sweeps cannot show how sharply the response bends, so no one length will do."""

    slopes: tuple[float, ...] = (USUAL_SLOPE,)
    lengths: tuple[float, ...] = (_USUAL_LENGTH,)
    weights: tuple[float, ...] = (1.0,)
    noise_share: float = 1.0

    def variogram(self, a: NDArray, b: NDArray) -> NDArray:
        """Half the expected squared difference between each of ``a`` and each of ``b``."""
        distance = 5**0.5 * abs(a[:, None] - b)[..., None] / self.lengths
        variances = 0.6 * np.multiply(self.slopes, self.lengths) ** 2 * self.weights
        return (1 - (1 + distance + distance**2 / 3) * np.exp(-distance)) @ variances

    @classmethod
    def posterior(cls, places: NDArray, draws: NDArray, noise: NDArray) -> Process:
        """By the restricted likelihood of the ``draws`` (K, D) at K ``places``, each with ``noise`` (K,)."""
        if len(places) < 2 or not draws.size:
            return cls()
        steps = np.diff(np.eye(len(places)), axis=0)
        seen = (steps @ draws @ draws.conj().T @ steps.T).real / draws.shape[1]

        def cost(slope: float, length: float, noise_share: float) -> float:
            expected = np.diag(noise_share * noise) - cls((slope,), (length,)).variogram(places, places)
            expected = steps @ expected @ steps.T
            misfit = np.trace(np.linalg.solve(expected, seen)) + np.linalg.slogdet(expected)[1]
            return _DRAWS * misfit + (np.log([slope / USUAL_SLOPE, length / _USUAL_LENGTH]) ** 2).sum()

        tried = np.array(list(product(_SLOPES, _LENGTHS, _NOISE_SHARES)))
        costs = np.array([cost(*each) for each in tried])
        likely = costs < costs.min() + _NEGLIGIBLE
        weights, (slopes, lengths, noise_shares) = np.exp(costs.min() - costs[likely]), tried[likely].T
        weights /= weights.sum()
        return cls(tuple(slopes), tuple(lengths), tuple(weights), float(weights @ noise_shares))


class Kriging:
    """For T angles at once. Each has its own ``noise`` (T, K), which is large where a sweep did not go."""

    def __init__(self, process: Process, places: NDArray, noise: NDArray) -> None:
        self._process, self._places = process, places
        self._among = process.variogram(places, places)
        system = np.zeros((len(noise), len(places) + 1, len(places) + 1))
        system[:, :-1, :-1] = self._among - process.noise_share * noise[:, :, None] * np.eye(len(places))
        system[:, -1, :-1] = system[:, :-1, -1] = 1
        self._inverse = np.linalg.inv(system)

    def at(self, place: float) -> tuple[NDArray, NDArray]:
        """Each sweep's weight (T, K), and the variance (T,) that would be left if the sweeps had no error."""
        apart = self._process.variogram(self._places, np.array([place]))[:, 0]
        weights = (self._inverse @ np.r_[apart, 1])[:, :-1]
        # The kernel's variance levels off past the ends, where a resonance that no sweep has seen may bend it further.
        beyond = max(self._places[0] - place, place - self._places[-1], 0)
        unseen = (USUAL_SLOPE * beyond**2 / _USUAL_LENGTH) ** 2
        return weights, np.maximum(2 * weights @ apart - ((weights @ self._among) * weights).sum(1), 0) + unseen
