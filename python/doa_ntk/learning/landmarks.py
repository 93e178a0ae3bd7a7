"""The model that a few points give, such as landmarks: too few to learn from alone, but enough to choose among builds.

No few points settle how the array stands, how rough they are, or whether one of them is wrong. So each guess is
weighed by its evidence, the likeliest gives the response, and all of them give its errors.
"""

import math
from collections.abc import Iterator
from itertools import combinations, product

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp, softmax

from ..array import line_axis_deg
from ..dsp.subspace import principal_variance
from ..util.angles import unit_vectors, wrap
from ..util.blas import one_thread
from .allowances import tabulate_measured
from .builds import interpolate
from .coverage import Coverage
from .layout import Layout, learn_layout
from .measurements import Measurements
from .model import ArrayModel
from .posterior import UNMODELLED, Drawing, Evidence, Guess, Roughness, Sightings
from .receivers import learn_receivers
from .spread import DRAWS, Search, Spread, unit
from .sweep_model import check_channels_live
from .tabulation import amid_ambient_noise

FEWEST, FEW, MOST_MATCHED = 3, 10, 24  # angles; behind matched cables, more may still leave most of the circle unseen
# Prior odds: that a point is wrong, that cables said to be matched are not, and that two cables are swapped.
_WRONG_POINT, _NOT_MATCHED, _SWAPPED = 0.05, 0.02, 0.01
# Half of all labels count as the drawing does, a quarter from another of its axes, and the rest from anywhere.
_AS_DRAWN, _SQUARE, _ANYWHERE = 0.5, 0.25 / 7, 0.25 / 720
_SQUARE_SIGMA_DEG, _ANYWHERE_SIGMA_DEG = 2.0, 6.0
_TURNS_DEG = np.arange(0, 360, 2.0)
_USUAL = Roughness(0.02, 1.0, 1.0)
_ROUGHNESS = [Roughness(*each) for each in product((1e-4, 3e-3, 0.01, 0.03, 0.1), (0.2, 1.5), (0.3, 1.0, 3.0))]
_PASSED = 0.99  # of the draws must seem to have a direct path, for real arrays have longer tails than a Gaussian
_WEIGHED = 12  # guesses that are tried at every roughness


def suits(points: Measurements) -> bool:
    """Whether these are a few points that speak for every direction, unlike the start of a sweep or a sector."""
    angles_deg = np.unique(_places(points.angles_deg))
    if points.matched_cables:
        return len(angles_deg) <= MOST_MATCHED
    is_line = line_axis_deg(points.array.in_wavelengths(points.frequency_hz[0])) is not None
    # Where a line's axis lies among the labels is not known yet.
    return FEWEST <= len(angles_deg) <= FEW and _span_deg(angles_deg) > (90 if is_line else 180)


def learn_landmarks(measured: Measurements) -> ArrayModel | None:
    """None if no build explains the points better than chance."""
    check_channels_live(measured)
    frequency_hz = float(np.median(measured.frequency_hz))
    receivers = learn_receivers(measured.covariances, measured.snapshots)
    found = receivers.decompose(measured.covariances, measured.snapshots)
    heard = np.flatnonzero(found.rank > 0)
    if not len(heard):
        return None
    heard = heard[np.argsort(wrap(measured.angles_deg[heard], 0), kind="stable")]
    noise = principal_variance(found) + measured.alignment_error
    captures = Sightings(measured.angles_deg, found.vectors[:, 0], noise, measured.label_sigma_deg).take(heard)
    points, places = _pooled(captures)
    with one_thread():
        weighed = _weighed(measured.array.in_wavelengths(frequency_hz), points, measured.matched_cables)
        odds = np.array([[evidence.log_odds(rough) for rough in _ROUGHNESS] for evidence in weighed])
        if odds.max() < 0 and not measured.matched_cables:
            return None
        best = logsumexp(odds, 1).argmax()
        guess, layout = weighed[best].guess, _layout(weighed[best])
        kept = ~np.isin(places, guess.wrong)
        coverage = Coverage.of(captures.angles_deg[kept], line_axis_deg(layout.positions_wl))
        if guess.matched or _spread(points.angles_deg, layout.positions_wl):
            coverage = coverage.all_round(captures.angles_deg)
        samples = np.tensordot(softmax(odds[best]), [weighed[best].responses(rough)[0] for rough in _ROUGHNESS], 1)
        spread = Spread(layout, coverage, samples, _draws(weighed, odds))
        residual = spread.residual(_PASSED)
        table = tabulate_measured(measured, layout, coverage, spread.mean, spread.errors, residual)
        receivers = amid_ambient_noise(receivers, layout, coverage, table)
        found_deg = captures.angles_deg.copy()
        for place in np.unique(places[kept]) if points.size - len(guess.wrong) > 1 else ():
            without = Evidence(guess._replace(wrong=(*guess.wrong, place)), points)
            search = Search(layout, coverage, without.responses(_ROUGHNESS[odds[best].argmax()])[0])
            found_deg[places == place] = search(captures.vectors[places == place])[0]
    held_out_deg = wrap(coverage.folded(found_deg) - coverage.folded(captures.angles_deg))[kept]
    used, outliers = measured.select(heard[kept]), np.delete(np.arange(len(measured)), heard[kept])
    return ArrayModel(
        measured.array, frequency_hz, receivers, layout, coverage, table, used, outliers, held_out_deg, residual
    )


def _draws(weighed: list[Evidence], odds: NDArray) -> NDArray:
    """Responses from every guess at every roughness, as many as the ``odds`` of each deserve."""
    counts = np.diff(np.round(np.cumsum(softmax(odds)) * DRAWS), prepend=0).astype(int).reshape(odds.shape)
    return np.concatenate(
        [weighed[i].responses(_ROUGHNESS[j], counts[i, j], [i, j])[1:] for i, j in np.argwhere(counts)]
    )


def _places(angles_deg: NDArray) -> NDArray:
    return wrap(angles_deg, 0).round(1) % 360


def _spread(angles_deg: NDArray, positions_wl: NDArray) -> bool:
    """Whether they leave no half of a circle empty, or span over half of a line's front."""
    if (axis_deg := line_axis_deg(positions_wl)) is not None:
        return bool(np.ptp(abs(wrap(angles_deg - axis_deg))) > 90)
    return _span_deg(angles_deg) > 180


def _span_deg(angles_deg: NDArray) -> float:
    """Of the shortest arc that holds them all."""
    angles_deg = np.sort(wrap(angles_deg, 0))
    return float(360 - np.diff(angles_deg, append=angles_deg[0] + 360).max())


def _pooled(captures: Sightings) -> tuple[Sightings, NDArray]:
    """One point for each place, since its captures share their echoes; and the place of each capture."""
    _, firsts, places = np.unique(_places(captures.angles_deg), return_index=True, return_inverse=True)
    groups = [captures.take(places == place) for place in range(len(firsts))]
    sums = [group.vectors.T / (group.noise + UNMODELLED) @ group.vectors.conj() for group in groups]
    vectors, noise = np.linalg.eigh(sums)[1][:, :, -1], np.array([group.noise.min() for group in groups])
    return Sightings(wrap(captures.angles_deg[firsts], 0), vectors, noise, captures.sigma_deg[firsts]), places


def _wirings(drawn_wl: NDArray, points: Sightings) -> Iterator[Drawing]:
    """The array as drawn; and with cables swapped, if that fits its builds better as it stands, or the ideal at all."""
    yield (drawn := Drawing(drawn_wl))
    expected, channels = unit(interpolate(drawn.mean, points.angles_deg)).conj(), np.arange(len(drawn_wl))

    def order(pair: tuple[int, ...]) -> NDArray:
        return np.where(np.isin(channels, pair), sum(pair) - channels, channels)

    pairs: list[tuple[int, ...]] = [(), *combinations(channels.tolist(), 2)]
    if pair := max(pairs, key=lambda each: float(np.linalg.norm(points.vectors * expected[:, order(each)], 2))):
        yield Drawing(drawn_wl[order(pair)], pair)
    seen = learn_layout(drawn_wl, points.angles_deg, points.vectors, np.ones(points.size, bool), None)
    if seen.misplaced and seen.misplaced != pair:
        yield Drawing(seen.positions_wl, seen.misplaced)


def _weighed(drawn_wl: NDArray, points: Sightings, matched: bool) -> list[Evidence]:
    """The guesses that are worth weighing."""
    size, drawings = points.size, list(_wirings(drawn_wl, points))
    cables = {True: 1 - _NOT_MATCHED, False: _NOT_MATCHED} if matched else {False: 1.0}

    def likeliest(wrongs: list[tuple[int, ...]]) -> list[tuple[float, Evidence]]:
        guesses = (
            guess
            for drawing, (equal, odds), wrong in product(drawings, cables.items(), wrongs)
            for guess in _stances(drawing, points, equal, wrong, odds * (_SWAPPED if drawing.misplaced else 1))
        )
        kept: list[tuple[float, Evidence]] = []
        for evidence in (Evidence(guess, points) for guess in guesses):
            kept = sorted([*kept, (-evidence.log_odds(_USUAL), evidence)], key=lambda pair: pair[0])[:_WEIGHED]
        return kept

    found = likeliest([(), *((point,) for point in range(size if size >= FEWEST else 0))])
    while (wrong := found[0][1].guess.wrong) and 2 * (len(wrong) + 1) < size:  # most of them must be right
        more = likeliest([(*wrong, point) for point in range(size) if point not in wrong])
        found = sorted(found + more, key=lambda pair: pair[0])[:_WEIGHED]
        if found[0][1].guess.wrong == wrong:
            break
    return [evidence for _, evidence in found]


def _stances(
    drawing: Drawing, points: Sightings, matched: bool, wrong: tuple[int, ...], odds: float
) -> Iterator[Guess]:
    """The array as drawn; and for labels that turn either way, its best quarter turn and its best turn of all."""
    right = points.without(wrong)

    def guess(sense: int, zero_deg: float, sigma_deg: float, share: float) -> Guess:
        log_prior = math.log(odds * share) + len(wrong) * math.log(_WRONG_POINT)
        return Guess(drawing, sense, zero_deg, sigma_deg, matched, wrong, log_prior)

    yield guess(1, 0.0, _SQUARE_SIGMA_DEG, _AS_DRAWN)
    for sense in (1, -1):
        expected = unit(interpolate(drawing.mean, np.add.outer(_TURNS_DEG, sense * right.angles_deg).ravel()))
        ratios = right.vectors * expected.reshape(len(_TURNS_DEG), *right.vectors.shape).conj()
        fits = (abs(ratios.sum(2)) ** 2).sum(1) if matched else np.linalg.norm(ratios, 2, (1, 2))
        square_deg = _TURNS_DEG[(fits * (_TURNS_DEG % 90 == 0)).argmax()]
        if (sense, square_deg) != (1, 0):
            yield guess(sense, square_deg, _SQUARE_SIGMA_DEG, _SQUARE)
        share = _ANYWHERE * _ANYWHERE_SIGMA_DEG * math.sqrt(2 * math.pi)
        yield guess(sense, _TURNS_DEG[fits.argmax()], _ANYWHERE_SIGMA_DEG, share)


def _layout(evidence: Evidence) -> Layout:
    guess = evidence.guess
    axes = unit_vectors(guess.drawn_deg(np.array([0.0, 90.0])))
    return Layout(guess.drawing.positions_wl @ axes.T, evidence.phases, guess.drawing.misplaced)
