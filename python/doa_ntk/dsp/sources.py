"""The sources in each frame: their count, angles, variances, powers and clutter, and the grounds for trusting each.

This is the whole of `ntk-ml` for a frame. docs/ntk-ml.md states the model.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..status import Status
from .ambiguity import try_other_lobes
from .borrowing import borrow
from .compiled import kernel, power, step
from .diagnose import diagnose
from .echoes import direct_path_limit
from .order import ECHO_SHARE, choose_order, fit_sources, hidden_power, hides_more
from .subspace import Subspaces, noise_power
from .table import Table, nearest
from .weighting import is_cluttered, residual_share
from .workspace import Frame, Workspace


class Sources(NamedTuple):
    """Sources of F frames, in no order and in the table's own angles."""

    columns: NDArray  # (5, F, K), NaN past the count: see below
    counts: NDArray  # (F,)
    status: NDArray  # (F,) what is wrong with the whole frame


# The columns: degrees, square degrees, two power ratios, and a `Status` for what is wrong with that source alone.
ANGLE, VARIANCE, SNR, CLUTTER, STATUS = range(5)


def find_sources(table: Table, subspaces: Subspaces, limit: int, asked: int = 0) -> Sources:
    """Find up to ``limit`` sources in each frame. If ``asked`` is not zero, give at least that many."""
    frames = len(subspaces.rank)
    found = Sources(np.full((5, frames, limit), np.nan), np.zeros(frames, np.int64), subspaces.status.copy())
    _find_sources(table, Workspace.make(table, limit), subspaces, asked, found)
    return found


@kernel
def _find_sources(whole_table: Table, workspace: Workspace, subspaces: Subspaces, asked: int, out: Sources) -> None:
    table, s, limit = borrow(whole_table), borrow(workspace), out.columns.shape[2]
    for f in range(len(out.counts)):
        frame = Frame(subspaces.values[f], subspaces.vectors[f], subspaces.snapshots[f], subspaces.floor[f])
        angles, status = out.columns[ANGLE, f], out.status[f]
        if frame.values[0] == 0:
            continue
        rank, counted, believed, cost = choose_order(table, s, frame, subspaces.rank[f], angles)
        count = counted
        if count < asked:  # an eigenvalue too small to count may still hold a source, and its weight allows for that
            count = rank = asked
            cost = fit_sources(table, s, frame, rank, angles[:count])
        if cost == math.inf:
            count = 0
        for k in range(count, limit):
            angles[k] = math.nan
        if count > 0:
            for i in range(rank):
                # A hidden source with a share ε of the power turns the eigenvector by at most √(ε λ_last / λ).
                s.doubt[i] += ECHO_SHARE * hidden_power(frame, rank) / frame.values[i] * (asked == 0)
            ambiguous = try_other_lobes(table, s, rank, angles[:count], cost, out.columns[VARIANCE, f])
            _describe(table, s, frame, rank, subspaces.rank[f], out.columns[:, f, :count])
            _doubt(table, out.columns[:, f, :count], ambiguous, counted, believed)
            if status == Status.OK.value and (is_cluttered(s, rank) or count > rank > 1):
                status = diagnose(frame.values, frame.vectors[:rank], frame.snapshots)
            crowded = subspaces.rank[f] > limit == rank or (asked == 0 and hides_more(frame, rank))
            if status == Status.OK.value and crowded:
                status = Status.TOO_MANY_SOURCES.value
        if status == Status.OK.value and min(counted, count) == 0:
            status = Status.NO_SIGNAL.value
        out.counts[f], out.status[f] = count, status


@step
def _describe(table: Table, s: Workspace, frame: Frame, rank: int, heard: int, out: NDArray) -> None:
    """Each source's SNR, clutter level and whether it has a direct path, from the eigenvectors that hold its power.

    ``heard`` eigenvalues stand above the noise. Those past ``rank`` are delayed echoes, which are clutter too.
    """
    channels, sources = len(frame.values), out.shape[1]
    noise, limit = noise_power(frame.values, frame.snapshots, max(rank, heard)), direct_path_limit(table, s, sources)
    delayed = total = 0.0
    for i in range(rank, heard):
        delayed += frame.values[i] - noise
    for k in range(sources):
        strength = clutter = share = 1e-300
        for i in range(rank):
            part = power(s.amplitudes[k, i]) * max(frame.values[i] - noise, 0.0)
            gain = 1e-300
            for j in range(sources):
                gain += power(s.amplitudes[j, i])
            strength += part
            clutter += part * channels * s.excess[i] / gain
            share += part * residual_share(s, i)
        total += strength
        out[SNR, k], out[CLUTTER, k] = strength / (noise * channels), clutter / strength
        out[STATUS, k] = Status.MISFIT.value if share > limit * strength else Status.OK.value
    for k in range(sources):
        out[CLUTTER, k] += delayed / total


@step
def _doubt(table: Table, out: NDArray, ambiguous: int, counted: int, believed: int) -> None:
    """Mark the sources that were not swept, are ``ambiguous`` by their bits, or are past the strongest few."""
    for k in range(out.shape[1]):
        stronger = 0
        for j in range(out.shape[1]):
            stronger += out[SNR, j] > out[SNR, k]
        swept = nearest(table.swept, out[ANGLE, k]) > 0
        if table.high_deg == math.inf and not math.isnan(table.mirror_deg):  # a line that was swept on both sides
            swept |= nearest(table.swept, 2 * table.mirror_deg - out[ANGLE, k]) > 0
        if stronger >= counted:
            out[STATUS, k] = Status.FEWER_SOURCES.value
        elif out[STATUS, k] != Status.OK.value:
            continue
        elif stronger >= believed:
            out[STATUS, k] = Status.UNCERTAIN.value
        elif not swept:
            out[STATUS, k] = Status.OUTSIDE_SECTOR.value
        elif ambiguous >> k & 1:
            out[STATUS, k] = Status.AMBIGUOUS.value
