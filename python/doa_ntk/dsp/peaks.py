"""The highest peaks of a spectrum ``sum_k w_k |v_k^H a|²``. MUSIC, Capon and Bartlett differ only in the weights."""

import math

import numpy as np
from numpy.typing import NDArray

from .compiled import kernel
from .search import correlate


def highest_peaks(vectors: NDArray, weights: NDArray, count: NDArray, grid: NDArray, circular: bool) -> NDArray:
    """Each frame's ``count`` highest peaks, the highest first, as fractional indices into ``grid``, or NaN.

    ``vectors`` is (F, M, M), one a row, ``weights`` is (F, M), and ``grid`` holds unit responses as in `Table`.
    """
    peaks = np.full((len(count), max(int(count.max(initial=0)), 1)), np.nan)
    scratch = np.empty((3, grid.shape[2])), np.empty(peaks.shape[1])
    _peaks(vectors, np.ascontiguousarray(weights, float), count.astype(np.int64), grid, circular, peaks, *scratch)
    return peaks


@kernel
def _peaks(
    vectors: NDArray,
    weights: NDArray,
    count: NDArray,
    grid: NDArray,
    circular: bool,
    peaks: NDArray,
    rows: NDArray,
    heights: NDArray,
) -> None:
    real, imag, score, size = rows[0], rows[1], rows[2], rows.shape[1]
    for f in range(len(count)):
        if count[f] == 0:
            continue
        for g in range(size):
            score[g] = 0.0
        for k in range(weights.shape[1]):
            weight = weights[f, k]
            if weight > 0:
                correlate(vectors[f, k], grid, real, imag)
                for g in range(size):
                    score[g] += weight * (real[g] * real[g] + imag[g] * imag[g])
        for k in range(count[f]):
            heights[k] = -math.inf
        for g in range(size):
            # At the ends of a line's half turn, the spectrum goes on as its own mirror image.
            before = score[g - 1] if g > 0 else score[size - 1 if circular else 1]
            after = score[g + 1] if g < size - 1 else score[0 if circular else size - 2]
            if not before < score[g] >= after:
                continue
            shift = (after - before) / (2 * (2 * score[g] - before - after))  # to the top of a parabola
            height, k = score[g] + shift * (after - before) / 4, count[f]
            while k > 0 and heights[k - 1] < height:
                k -= 1
                if k + 1 < count[f]:
                    heights[k + 1], peaks[f, k + 1] = heights[k], peaks[f, k]
                heights[k], peaks[f, k] = height, g + shift
