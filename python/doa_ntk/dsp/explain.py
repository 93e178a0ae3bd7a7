"""Explain each frame by the fewest sources that the noise and the calibration's own error allow.

This one fit gives the count, the angles, their sigma and the grounds for trust. docs/ntk-ml.md has the reasoning.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .compiled import kernel, power, step
from .diagnose import diagnose
from .matrices import invert
from .refine import evaluate, refine
from .search import scan, scan_pairs, take_peak
from .status import Status
from .subspace import Subspaces, eigenvector_variance, gamma_limit, noise_power
from .table import Scratch, Table, nearest

DRIFT = 2e-3  # share of an eigenvector that may stay unexplained at any SNR: 2.5° of phase error on each channel
_MINOR = 10**-1.8  # an eigenvalue this far below the first, or under twice the noise, may be the receivers' own
_MAX_ECHOES = 2  # sources beyond the rank
_ECHO_CHANCE = 3e-3  # an echo is believed if chance would improve the fit as much this rarely
_HOPELESS = 0.3  # share of an eigenvector that echoes placed one at a time leave only if it is no sum of a few
_TIGHT, _LOOSE = 2.7, 4.5  # limits on the residual, in Gaussian sigmas
_RIVAL_MARGIN = 10.0  # in log-likelihood
_SWAP_CHANCE = 1e-3


class Explanation(NamedTuple):
    """Sources of F frames, in no order and in the table's own angles."""

    angles_deg: NDArray  # (F, K)
    variance: NDArray  # (F, K), in square degrees
    snr: NDArray  # (F, K)
    sources: NDArray  # (F,)
    status: NDArray  # (F,)


class _Frame(NamedTuple):
    values: NDArray
    vectors: NDArray
    snapshots: float


def explain(table: Table, subspaces: Subspaces, limit: int, asked: int = 0) -> Explanation:
    """Find up to ``limit`` sources in each frame. If ``asked`` is not zero, give exactly that many."""
    frames = len(subspaces.rank)
    angles, variance, snr = np.full((3, frames, limit), np.nan)
    result = Explanation(angles, variance, snr, np.zeros(frames, np.int64), subspaces.status.copy())
    _explain(table, Scratch.make(table, limit), subspaces, asked, result)
    return result


@kernel
def _explain(table: Table, s: Scratch, subspaces: Subspaces, asked: int, out: Explanation) -> None:
    limit = out.angles_deg.shape[1]
    for f in range(len(out.sources)):
        frame = _Frame(subspaces.values[f], subspaces.vectors[f], subspaces.snapshots[f])
        angles, rank, status = out.angles_deg[f], subspaces.rank[f], out.status[f]
        if frame.values[0] == 0 or (rank == 0 and asked == 0):
            continue
        count, fits, rival = 0, False, False
        used = min(rank, limit) + 1
        # Leave out minor eigenvalues, the weakest first, for as long as they do not look like sources.
        while used > 1 and not fits:
            used -= 1
            count, fits, rival = _count(table, s, frame, used, angles)
            value = frame.values[used - 1]
            if value > _MINOR * frame.values[0] and value > 2 * noise_power(frame.values, frame.snapshots, used):
                break
        if status == Status.OK.value and (count > used or not fits):
            fault = diagnose(frame.values, frame.vectors[:used], frame.snapshots)
            if not fits:
                status = Status.TOO_MANY_SOURCES.value if rank > limit else fault
            elif fault != Status.MISFIT.value:  # likelier than echoes that happen to mimic it
                status = fault
        if count < asked or (count > asked > 0 and not fits):
            if status == Status.OK.value:
                status = Status.FEWER_SOURCES.value
            # An eigenvalue too small to count may still hold a source, and its weight allows for that.
            count = used = asked
            _place(table, s, frame, used, angles[:count], math.inf)
        # With a source for every eigenvalue but one, only that one's level can show that there are no more.
        if status == Status.OK.value and count == len(frame.values) - 1 and asked == 0 and subspaces.raised[f]:
            status = Status.TOO_MANY_SOURCES.value
        if status == Status.OK.value and rival:
            status = Status.AMBIGUOUS.value
        _describe(table, s, frame, used, angles[:count], out.variance[f], out.snr[f])
        for k in range(count, limit):
            angles[k] = math.nan
        out.sources[f], out.status[f] = count, status


@step
def _weigh(s: Scratch, frame: _Frame, rank: int, least_variance: float) -> None:
    noise = noise_power(frame.values, frame.snapshots, rank)
    for i in range(rank):
        s.weights[i] = 1 / (eigenvector_variance(frame.values[i], noise, frame.snapshots) + least_variance)


@step
def _freedom(frame: _Frame, rank: int, sources: int) -> float:
    """Complex degrees of freedom left in the residual."""
    return max(rank * (len(frame.values) - sources) - sources / 2, 0.5)


@step
def _surprise(table: Table, s: Scratch, frame: _Frame, rank: int, angles: NDArray, sigmas: float) -> float:
    """The residual just evaluated, over the largest that noise and the calibration's error would leave.

    The loose limit is rarely passed by a right fit, and it also allows for a little drift in the receivers.
    """
    noise = noise_power(frame.values, frame.snapshots, rank)
    limit = gamma_limit(_freedom(frame, rank, len(angles)), sigmas)
    total = 0.0
    for i in range(rank):
        error = gain = 0.0
        for k in range(len(angles)):
            gain += power(s.amplitudes[k, i])
            error += power(s.amplitudes[k, i]) * nearest(table.normal, angles[k])
        # Sources that nearly cancel have large amplitudes, but their errors cancel too.
        error *= min(1.0, 2 * frame.values[0] / (max(frame.values[i], noise) * gain))
        allowed = limit * (eigenvector_variance(frame.values[i], noise, frame.snapshots) + error)
        total += s.misfit[i] / (allowed + rank * DRIFT * (sigmas == _LOOSE))
    return total


@step
def _place(table: Table, s: Scratch, frame: _Frame, rank: int, angles: NDArray, needed: float) -> tuple[float, bool]:
    """Find the best ``angles`` for ``rank`` eigenvectors. Returns the cost, and whether other angles fit as well.

    The search ends early if the cost stays far above the ``needed`` one.
    """
    signal, sources = frame.vectors[:rank], len(angles)
    _weigh(s, frame, rank, table.usual_error)
    cost = height = math.inf
    for k in range(sources):
        scan(table, s, signal, angles[:k])
        top, height = take_peak(table, s.score)
        angles[k] = table.grid_deg[top]
        if k + 1 >= rank:
            cost = refine(table, s, signal, angles[: k + 1])
    # Adding one source at a time goes wrong when they are close or coherent, so then move them two at a time.
    trial = s.angles[2][:sources]
    hopeless = needed < cost < math.inf and s.misfit[0] > _HOPELESS
    for first in range(0 if hopeless else sources - 1, 0, -1):
        for second in range(first):
            if cost < math.inf and _surprise(table, s, frame, rank, angles, _TIGHT) < 1:
                break
            _set_aside(angles, first, second, trial)
            scan_pairs(table, s, signal, trial[: sources - 2])
            others = s.angles[3][:sources]
            _copy(trial, others)
            for attempt in range(3):
                top, pair_height = take_peak(table, s.score)
                height = pair_height if attempt == 0 else height
                if pair_height < 0.95 * height:
                    break
                _copy(others, trial)
                trial[sources - 2], trial[sources - 1] = table.grid_deg[top], table.grid_deg[s.partner[top]]
                lower = refine(table, s, signal, trial)
                if lower < cost - 0.1:
                    cost = lower
                    _copy(trial, angles)
            evaluate(table, s, signal, angles)
    ambiguous = False
    for k in range(sources if cost < 4 * needed else 0):
        if sources > 1:
            _set_aside(angles, k, k, trial)
            scan(table, s, signal, trial[: sources - 1])
            height = math.nan
        cost, rival = _challenge(table, s, frame, rank, angles, k, cost, height)
        ambiguous |= rival
    return evaluate(table, s, signal, angles), ambiguous


@step
def _copy(source: NDArray, target: NDArray) -> None:
    for k in range(len(source)):
        target[k] = source[k]


@step
def _set_aside(angles: NDArray, first: int, second: int, others: NDArray) -> None:
    """Start ``others`` with every angle but those two."""
    kept = 0
    for k in range(len(angles)):
        if k != first and k != second:
            others[kept] = angles[k]
            kept += 1


@step
def _distance_deg(table: Table, a: float, b: float) -> float:
    """How far apart two bearings are. A line array's mirror images are one bearing."""
    direct = abs((a - b + 180) % 360 - 180)
    if math.isnan(table.mirror_deg):
        return direct
    return min(direct, abs((a + b - 2 * table.mirror_deg + 180) % 360 - 180))


@step
def _challenge(
    table: Table, s: Scratch, frame: _Frame, rank: int, angles: NDArray, k: int, cost: float, height: float
) -> tuple[float, bool]:
    """Try source k on the scan's other high peaks and keep the best. Returns the cost, and whether it was a close call.

    The response outside the swept sector is a guess, so a peak there wins only if it fits far better.
    """
    signal, trial = frame.vectors[:rank], s.angles[2][: len(angles)]
    near_deg = table.grid_deg[1] - table.grid_deg[0]
    drift = s.weights[0] * DRIFT
    margin = _RIVAL_MARGIN + drift / 2
    runner_up = math.inf
    for _ in range(len(s.score)):
        top, peak = take_peak(table, s.score)
        height = peak if math.isnan(height) else height
        if peak <= 0 or peak < height - 0.07 - min(_RIVAL_MARGIN / s.weights[rank - 1], 0.3):
            break
        if abs(table.grid_deg[top] - angles[k]) < near_deg:
            continue
        _copy(angles, trial)
        trial[k] = table.grid_deg[top]
        other = refine(table, s, signal, trial)
        swept = nearest(table.swept, angles[k]) - nearest(table.swept, trial[k])
        if swept > 0:
            better = 4 * other + margin < cost
        elif swept < 0:
            better = other < 4 * cost + margin
        else:
            better = other < cost
        distinct = True
        for j in range(len(angles)):
            distinct &= _distance_deg(table, trial[k], angles[j]) > min(near_deg, 2.0)
        if distinct:
            runner_up = min(runner_up, cost if better else other)
        if better:
            cost = other
            _copy(trial, angles)
    error = nearest(table.normal, angles[k])
    close = runner_up < cost + _RIVAL_MARGIN * (1 + s.weights[0] * error)
    # Drift could also have swapped the two, unless it would have had to land very near the winner to do so.
    swapped = runner_up < cost + drift and (cost / runner_up) ** _freedom(frame, rank, len(angles)) > _SWAP_CHANCE
    return cost, close or swapped


@step
def _count(table: Table, s: Scratch, frame: _Frame, rank: int, angles: NDArray) -> tuple[int, bool, bool]:
    """A source for each eigenvector, and echoes if the residual needs them. Returns count, fit and ambiguity."""
    count = rank
    cost, ambiguous = _place(table, s, frame, rank, angles[:count], math.inf)
    if cost == math.inf:
        return count, False, ambiguous
    fits = _surprise(table, s, frame, rank, angles[:count], _LOOSE) < 1
    if _surprise(table, s, frame, rank, angles[:count], _TIGHT) < 1:
        return count, fits, ambiguous
    for sources in range(rank + 1, min(rank + _MAX_ECHOES, len(angles)) + 1):
        freedom = _freedom(frame, rank, sources)
        if freedom < 1 or (fits and sources > count + 1):
            break
        # An extra source takes up any residual somewhat. It must beat chance, over every place that it could go.
        places = (len(table.grid_deg) / 4) ** (sources - count)
        needed = cost * (_ECHO_CHANCE * (0.1 if fits else 1.0) / places) ** (1 / freedom)
        if needed < freedom / 4:  # noise alone leaves more
            continue
        trial = s.angles[4][:sources]
        lower, rival = _place(table, s, frame, rank, trial, needed)
        if lower < needed and _surprise(table, s, frame, rank, trial, _LOOSE) < 1:
            count, cost, fits, ambiguous = sources, lower, True, rival
            _copy(trial, angles)
            if _surprise(table, s, frame, rank, trial, _TIGHT) < 1:
                break
    return count, fits, ambiguous


@step
def _describe(
    table: Table, s: Scratch, frame: _Frame, rank: int, angles: NDArray, variance: NDArray, snr: NDArray
) -> None:
    """Each source's SNR, and the variance of its angle from noise and from the response's error along its curve."""
    sources = len(angles)
    _weigh(s, frame, rank, 1e-14)
    if evaluate(table, s, frame.vectors[:rank], angles) == math.inf:
        for k in range(sources):
            variance[k], snr[k] = math.inf, 0.0
        return
    # A residual beyond the expected shows an error across the curve, and twice as much may lie unseen along it,
    # because receivers drift in phase and a bearing is read from phase.
    freedom = _freedom(frame, rank, sources)
    surprise = _surprise(table, s, frame, rank, angles, _TIGHT)
    unseen = 0.0
    if surprise > 1:
        for i in range(rank):
            unseen += 2 * s.weights[i] * s.misfit[i] * (1 - 1 / surprise) / freedom
    invert(s.hessian, sources)
    noise = noise_power(frame.values, frame.snapshots, rank)
    for k in range(sources):
        drag = strength = 0.0
        for j in range(sources):
            drag += power(s.coupling[k, j]) * nearest(table.tangent, angles[j])
        for i in range(rank):
            strength += power(s.amplitudes[k, i]) * max(frame.values[i] - noise, 0.0)
        variance[k] = s.hessian[k, k] * ((1 + unseen) / 2 + drag / (s.coupling[k, k].real + 1e-300))
        snr[k] = strength / (noise * len(frame.values))
