"""The offset between the track's clock and the radio's.

The array measures the same direction as the track does, but for an unknown and smooth error in each direction. So the
offset shows only where one direction is passed at different speeds. On a steady circle it looks like a turned array.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import median_abs_deviation

from ...geo.routes import Route
from ...util.angles import wrap
from .gauge import Gauged, RigidFit, harmonics

REACH_S = 120.0  # of the search, either way
USUAL_SIGMA_S = 3.0  # of a computer's clock that is set from the network now and then, with a radio's buffers
_MOST_POINTS = 1200
_COARSE_DEG, _FINE_DEG = 6.0, 1.0  # that a typical point turns between two offsets that are tried
_OVERLAP = 0.7  # of the most points that any offset puts on the track. With fewer, a fit comes too easily
_AS_WELL = 1.02  # of the least misfit. A minute's stop in a long walk changes it by only a few hundredths
_HARMONICS, _POINTS_A_TERM = 8, 8
_BLOCKS, _DRAWS = 20, 400
_SURE_SIGMAS, _CLEARLY = 4.0, 0.3  # by which an offset must fit worse to be ruled out, and the share of the misfit


class Clock(NamedTuple):
    ahead_s: float  # the track's, of the radio's
    sigma_s: float
    found: bool = False  # and not just assumed


def few(count: int) -> slice:
    return slice(None, None, -(-count // _MOST_POINTS))


def _offsets(route: Route, times_s: NDArray, turn_deg: float, longest_s: float) -> NDArray:
    """Those worth trying."""
    rate_deg_s = np.quantile(abs(route.rates_deg_s(np.r_[times_s - REACH_S, times_s, times_s + REACH_S])), 0.9)
    step_s = np.clip(turn_deg / max(float(rate_deg_s), 1e-3), 0.1, longest_s)
    offsets_s = np.arange(-(steps := int(REACH_S / step_s)), steps + 1) * step_s
    overlaps = np.array([np.isfinite(route.bearings_deg(times_s + each)).sum() for each in offsets_s])
    return offsets_s[overlaps >= _OVERLAP * overlaps.max()]


def roughly_ahead_s(route: Route, times_s: NDArray, rigid: RigidFit) -> float:
    """An offset at which the drawn array fits about as well as at any, and which is otherwise as small as can be."""
    offsets_s = _offsets(route, times_s, _COARSE_DEG, 2.0)
    misfits = np.array([1 - rigid.score(route.bearings_deg(times_s + each)) for each in offsets_s])
    return float(min(offsets_s[misfits <= _AS_WELL * misfits.min()], key=abs))


class Matcher:
    """Compares the directions that the array measured at ``times_s`` with a track's."""

    def __init__(self, times_s: NDArray, gauged: Gauged) -> None:
        seen = np.flatnonzero(gauged.weights)
        seen = seen[few(max(len(seen), 1))]
        self._times_s, self._bearings_deg = times_s[seen], gauged.bearings_deg[seen]
        self._weights = gauged.weights[seen]
        self._basis = harmonics(self._bearings_deg, min(_HARMONICS, len(seen) // (2 * _POINTS_A_TERM)))

    def costs(self, route: Route, ahead_s: float) -> NDArray:
        """Each point's misfit, which grows slowly once it is large. One that is off the track has the mean."""
        errors = np.exp(1j * np.radians(self._bearings_deg - route.bearings_deg(self._times_s + ahead_s)))
        known, terms = np.isfinite(errors), self._basis.shape[1]
        if known.sum() <= 2 * terms:
            return np.full(len(known), 1e3)
        errors, weights, basis = errors[known], self._weights[known], self._basis[known]
        errors_deg = wrap(np.degrees(np.angle(errors * (weights @ errors).conj())))
        weighted = basis.T * weights / weights.sum()
        errors_deg -= basis @ np.linalg.solve(weighted @ basis + 1e-6 * np.eye(terms), weighted @ errors_deg)
        own = np.log1p(errors_deg**2 * weights / 4 * len(errors) / (len(errors) - terms))
        costs = np.full(len(known), own.mean())
        costs[known] = own
        return costs

    def clock(self, route: Route, prior_s: float) -> Clock:
        """The offset that fits best, with its spread when whole stretches of the walk are drawn again at random.

        Without evidence it is zero, to within ``prior_s``.
        """
        if len(self._times_s) < _BLOCKS:
            return Clock(0.0, prior_s)
        offsets_s = _offsets(route, self._times_s, _FINE_DEG, 0.25)
        blocks = int(np.clip(np.ptp(self._times_s) / route.wander_s, _BLOCKS / 2, _BLOCKS))
        starts = np.linspace(0, len(self._times_s), blocks, endpoint=False).astype(int)
        costs = np.array([np.add.reduceat(self.costs(route, each), starts) for each in offsets_s])
        draws = np.random.default_rng(0).multinomial(blocks, np.full(blocks, 1 / blocks), _DRAWS)

        def best_among(tried: NDArray) -> tuple[float, float, bool]:
            """The offset, its sigma, and whether the draws keep clear of the ends."""
            picks_s = offsets_s[tried][(costs[tried] @ np.c_[np.ones(blocks), draws.T]).argmin(0)]
            low_s, high_s = np.quantile(picks_s[1:], [0.025, 0.975])
            # That is four sigmas wide if the blocks are independent and nothing was fitted to them. Neither is so.
            return picks_s[0], max((high_s - low_s) / 2.5, 0.1), max(-low_s, high_s) < 3 * prior_s

        possible = _possible(costs)
        best_s, sigma_s, _ = best_among(possible)
        if (likely := possible & (abs(offsets_s) <= 4 * prior_s)).any():
            if (close := best_among(likely))[2]:
                best_s, sigma_s, _ = close
            if sigma_s > prior_s:
                return Clock(0.0, prior_s)
        kept = prior_s**2 / (prior_s**2 + sigma_s**2) if abs(best_s) < 3 * prior_s else 1.0
        return Clock(float(kept * best_s), float(np.sqrt(kept) * sigma_s), True)


def _possible(costs: NDArray) -> NDArray:
    """The offsets that are not clearly worse than the best, from each one's cost in each block.

    All the evidence may lie in one block, where the walker stood still. So chance is judged by the typical block.
    """
    best = costs[costs.sum(1).argmin()]
    chance = median_abs_deviation(costs - best, axis=1, scale="normal") * np.sqrt(len(best))
    return (costs - best).sum(1) <= np.maximum(_SURE_SIGMAS * chance, _CLEARLY * best.sum())
