"""Finding where one transmitter hands over to another, as a TDD base station does to its handset.

Power cannot show that, but direction can. The stream is cut into cells, much shorter than a slot. A run is the cells
whose principal eigenvectors agree. One run hands over to the next if the change between them is

1. larger than noise explains,
2. abrupt, which fading and the beat of two steady carriers are not, and
3. an exchange: one direction loses power and the other gains it, so that nobody has merely joined or left.

In a weak signal, noise can make a drift look abrupt. So a handover that is not plain to see is believed only while
nearly all recent changes have been handovers too, which is so for slots and never for a drift.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .compiled import kernel, power, scaled, step

SLOT_CELLS = 4  # the fewest in a run
_RAMP_CELLS = 2  # between two runs, that may belong to neither
_SETTLED = 16  # after so many, one more hardly moves a run's beam
_CLEAR = 0.2  # the most variance of an eigenvector that shows a direction. It is 0.1 for 16 samples at 0 dB
_AGREE, _DIFFER = 3.0, 8.0  # in variances
_STILL, _APART = 0.002, 0.02  # squared distances that count as none, and as some: 1° and 3° on a small array
_PLAIN = 50.0  # in variances of a single cell
_ABRUPT = 0.8  # of the way from one run to the next, that lies between their facing cells
_MEMORY, _MOST_DRIFTS = 32, 0.15  # changes, and the share of them that may be no handover
_EXCHANGE = 2.0  # ratio of powers
_QUIET = 1.4  # a cell's power over the noise. A signal at 0 dB makes it 2

# Rows of `Runs`, after a ring of the last cells.
_RUN, _NEXT, _LAST, _ROWS = SLOT_CELLS, SLOT_CELLS + 1, SLOT_CELLS + 2, SLOT_CELLS + 3
_SEEN, _FIRST, _END, _CELLS, _STRAYS, _UNFIT = range(6)


class Beams(NamedTuple):
    """What some covariances hold, each as one source in white noise."""

    vectors: NDArray  # (N, M) principal eigenvectors
    values: NDArray  # (N,) their eigenvalues
    noise: NDArray  # (N,) the mean of the other eigenvalues

    @classmethod
    def make(cls, count: int, channels: int) -> "Beams":
        return cls(np.empty((count, channels), complex), np.empty(count), np.empty(count))


class Runs(NamedTuple):
    """The state of `follow`."""

    covariances: NDArray
    beams: Beams
    variances: NDArray
    counts: NDArray
    drifts: NDArray  # (1,) that share
    spare: NDArray

    @classmethod
    def make(cls, channels: int) -> "Runs":
        covariances, spare = np.zeros((_ROWS, channels, channels), complex), np.zeros(channels, complex)
        counts, drifts = np.zeros(6, np.int64), np.full(1, _MOST_DRIFTS - 0.5 / _MEMORY)
        return cls(covariances, Beams.make(_ROWS, channels), np.zeros(_ROWS), counts, drifts, spare)


@kernel
def follow(cells: NDArray, snapshots: NDArray, longest_gap: int, s: Runs, ended: NDArray, beams: Beams) -> int:
    """Take the covariances of more cells, and return how many runs they end.

    Each gets a row of ``ended``: the cell that showed it, the run's first cell and its end, and the first cell of the
    run that it hands over to, or -1. It also gets two of ``beams``: its own and that run's.
    """
    counts, made = s.counts, 0
    for index in range(len(cells)):
        now, samples = counts[_SEEN], snapshots[index]
        cell = now % SLOT_CELLS
        counts[_SEEN] += 1
        _blend(s.covariances[cell], cells[index], 1.0)
        _describe(s, cell, samples)
        if counts[_CELLS] and _agrees(s, cell, _RUN):
            _extend(s, cell, samples)
            continue
        counts[_UNFIT] = counts[_UNFIT] + 1 if s.variances[cell] < _CLEAR else 0
        counts[_STRAYS] += not _quiet(s, cell)
        begins = counts[_UNFIT] >= SLOT_CELLS and _pool(s, samples)
        first_cell = (now + 1) % SLOT_CELLS
        handover = begins and counts[_CELLS] > 0 and _hands_over(s, first_cell)
        if begins and not handover and _quiet(s, _NEXT):  # only what lay under the run
            begins = False
        changed = begins or counts[_STRAYS] > SLOT_CELLS + _RAMP_CELLS
        if counts[_CELLS] and changed:
            s.drifts[0] += ((not handover) - s.drifts[0]) / _MEMORY
            handover = handover and (s.drifts[0] < _MOST_DRIFTS or _plain(s))
        if counts[_CELLS] and (changed or now - counts[_END] >= longest_gap):
            ended[made, 0], ended[made, 1], ended[made, 2] = now, counts[_FIRST], counts[_END]
            ended[made, 3] = now + 1 - SLOT_CELLS if handover else -1
            _copy(s.beams, _RUN, beams, 2 * made)
            _copy(s.beams, _NEXT, beams, 2 * made + 1)
            made, counts[_CELLS] = made + 1, 0
        if begins:
            _blend(s.covariances[_RUN], s.covariances[_NEXT], 1.0)
            counts[_FIRST], counts[_CELLS] = now + 1 - SLOT_CELLS, SLOT_CELLS
            _reach(s, cell, samples)
    return made


@kernel
def edges(samples: NDArray, beams: Beams, leaving: int, coming: int) -> tuple[int, int]:
    """Where in ``samples`` (M, T) one beam most likely ends, and the next begins. Either may be -1, for none."""
    first, second = leaving if leaving >= 0 else coming, coming if coming >= 0 else leaving
    noise_before, noise_after = beams.noise[first], beams.noise[second]
    gain_before, gain_after = beams.values[first] / noise_before, beams.values[second] / noise_after
    cost_before, cost_after = math.log(gain_before), math.log(gain_after)
    before = after = best_before = best = 0.0
    likeliest = end = start = 0
    for t in range(samples.shape[1]):
        old, new, total = 0j, 0j, 0.0
        for m in range(len(samples)):
            old += beams.vectors[first, m].conjugate() * samples[m, t]
            new += beams.vectors[second, m].conjugate() * samples[m, t]
            total += power(samples[m, t])
        if leaving >= 0:
            before += _evidence(power(old) / noise_before, total / noise_before, gain_before, cost_before, len(samples))
        if coming >= 0:
            after += _evidence(power(new) / noise_after, total / noise_after, gain_after, cost_after, len(samples))
        if before > best_before:
            best_before, likeliest = before, t + 1
        if best_before - after > best:
            best, end, start = best_before - after, likeliest, t + 1
    return end, start


@step
def _evidence(in_beam: float, total: float, gain: float, log_gain: float, channels: int) -> float:
    """A sample's log likelihood ratio against noise, from powers over the noise.

    One that leaves four times the noise outside the beam is another transmitter's, however strong it is inside.
    """
    return min(in_beam * (1 - 1 / gain) - log_gain, 4 * channels - (total - in_beam))


@step
def _blend(mean: NDArray, new: NDArray, share: float) -> None:
    for i in range(len(mean)):
        for j in range(len(mean)):
            mean[i, j] = new[i, j] if share == 1 else mean[i, j] + scaled(new[i, j] - mean[i, j], share)


@step
def _copy(source: Beams, row: int, target: Beams, to: int) -> None:
    for m in range(source.vectors.shape[1]):
        target.vectors[to, m] = source.vectors[row, m]
    target.values[to], target.noise[to] = source.values[row], source.noise[row]


@step
def _describe(s: Runs, row: int, samples: float) -> None:
    """A row's beam by power iteration, and its variance (Kaveh and Barabell, 1986), which is 1 if it has none."""
    matrix, vector, spare = s.covariances[row], s.beams.vectors[row], s.spare
    channels, trace, squares, loudest = len(matrix), 0.0, 0.0, 0
    for i in range(channels):
        trace += matrix[i, i].real
        loudest = i if matrix[i, i].real > matrix[loudest, loudest].real else loudest
        for j in range(channels):
            squares += power(matrix[i, j])
    s.variances[row] = 1.0
    s.beams.values[row] = s.beams.noise[row] = value = trace / channels
    if not squares > trace * trace * (channels + 8) / (channels + 2) ** 2:  # less than an eigenvalue of 3 among ones
        return
    for i in range(channels):
        vector[i] = scaled(matrix[i, loudest], 1 / trace)
    for _ in range(3):
        length = 0.0
        for i in range(channels):
            total = 0j
            for j in range(channels):
                total += matrix[i, j] * vector[j]
            spare[i] = total
            length += power(total)
        value = math.sqrt(length)
        for i in range(channels):
            vector[i] = scaled(spare[i], 1 / value)
    rest = max(trace - value, 1e-6 * trace)
    second = min(math.sqrt(max(squares - value * value, 0.0)), rest)  # the next eigenvalue is no larger
    s.beams.values[row], s.beams.noise[row] = value, rest / (channels - 1)
    if value > second:
        s.variances[row] = min(value * rest / (samples * (value - second) ** 2), 1.0)


@step
def _overlap(s: Runs, first: int, second: int) -> complex:
    total = 0j
    for m in range(len(s.spare)):
        total += s.beams.vectors[first, m].conjugate() * s.beams.vectors[second, m]
    return total


@step
def _distance(s: Runs, first: int, second: int) -> float:
    """The squared sine of the angle between two rows' vectors."""
    return min(max(1 - power(_overlap(s, first, second)), 0.0), 1.0)


@step
def _agrees(s: Runs, cell: int, run: int) -> bool:
    # A cell that straddles two slots has a large variance of its own, which must not excuse it.
    variance = min(s.variances[cell], 4 * s.variances[run] * (s.counts[_CELLS] if run == _RUN else SLOT_CELLS))
    return s.variances[cell] < _CLEAR and _distance(s, cell, run) < _AGREE * variance + _STILL


@step
def _quiet(s: Runs, row: int) -> bool:
    others = len(s.spare) - 1
    level = (s.beams.values[row] + others * s.beams.noise[row]) / (others + 1)
    return s.counts[_CELLS] > 0 and level < _QUIET * s.beams.noise[_RUN]


@step
def _extend(s: Runs, cell: int, samples: float) -> None:
    s.counts[_CELLS] += 1
    _blend(s.covariances[_RUN], s.covariances[cell], 1 / s.counts[_CELLS])
    _reach(s, cell, samples)


@step
def _reach(s: Runs, cell: int, samples: float) -> None:
    """The run now ends with this cell."""
    if s.counts[_CELLS] < _SETTLED or s.counts[_CELLS] % _SETTLED == 0:
        _describe(s, _RUN, samples * s.counts[_CELLS])
    _copy(s.beams, cell, s.beams, _LAST)
    s.counts[_END], s.counts[_STRAYS], s.counts[_UNFIT] = s.counts[_SEEN], 0, 0


@step
def _pool(s: Runs, samples: float) -> bool:
    """Whether the last cells make a run."""
    for cell in range(SLOT_CELLS):
        _blend(s.covariances[_NEXT], s.covariances[cell], 1 / (cell + 1))
    _describe(s, _NEXT, samples * SLOT_CELLS)
    agreeing = 0
    for cell in range(SLOT_CELLS):
        agreeing += _agrees(s, cell, _NEXT)
    return agreeing == SLOT_CELLS and s.variances[_NEXT] < _CLEAR


@step
def _plain(s: Runs) -> bool:
    """Whether single cells show the step between the runs, far above their noise."""
    variance = s.variances[0]
    for cell in range(1, SLOT_CELLS):
        variance = min(variance, s.variances[cell])
    return _distance(s, _RUN, _NEXT) > _PLAIN * variance


@step
def _hands_over(s: Runs, first_cell: int) -> bool:
    # Where the runs touch, one of the facing cells straddles the step and may lean halfway. A drift leaves a quarter.
    abrupt = 0.45 if s.counts[_SEEN] - s.counts[_END] == SLOT_CELLS and _plain(s) else _ABRUPT
    return (
        _distance(s, _RUN, _NEXT) > _DIFFER * (s.variances[_RUN] + s.variances[_NEXT]) + _APART
        and _leaning(s, first_cell) - _leaning(s, _LAST) > 2 * abrupt * _leaning(s, _NEXT)
        and _has_more(s, _RUN, _NEXT)
        and _has_more(s, _NEXT, _RUN)
    )


@step
def _leaning(s: Runs, row: int) -> float:
    """How much nearer a row is to the next run than to this one, from -1 to 1. Noise in other directions cancels."""
    old, new = power(_overlap(s, row, _RUN)), power(_overlap(s, row, _NEXT))
    return (new - old) / (new + old)


@step
def _has_more(s: Runs, own: int, other: int) -> bool:
    """Whether one row has far more power than the other, in its own beam with a null on the other's."""
    overlap, weights, excess = _overlap(s, other, own), s.spare, 0.0
    for m in range(len(weights)):
        weights[m] = s.beams.vectors[own, m] - overlap * s.beams.vectors[other, m]
    for i in range(len(weights)):
        for j in range(len(weights)):
            difference = s.covariances[own, i, j] - scaled(s.covariances[other, i, j], _EXCHANGE)
            excess += (weights[i].conjugate() * difference * weights[j]).real
    return excess > 0
