"""Eigenvectors and inverses of small matrices. At these sizes a call to LAPACK costs several times the arithmetic."""

import math

from numpy.typing import NDArray

from .compiled import power, scaled, step

_MAX_SWEEPS = 60


@step
def eigh(matrix: NDArray, values: NDArray, vectors: NDArray, real: NDArray, spare: NDArray) -> None:
    """Fill ``values`` (M,), descending, and ``vectors`` (M, M), one a row, from a matrix whose trace is about 1.

    Householder reduction, then the implicit QL method (Golub and Van Loan, Matrix Computations, section 8.3).
    ``matrix`` is destroyed. ``real`` (M + 1, M) and the complex ``spare`` (2, M) are scratch.
    """
    size = len(values)
    below, phases = real[size], spare[1]
    _tridiagonalise(matrix, values, below, phases, spare[0])
    _diagonalise(values, below, real)
    for row in range(size):
        place = 0
        for other in range(size):
            place += (values[other] > values[row]) | ((values[other] == values[row]) & (other < row))
        below[place] = values[row]
        for i in range(size):
            vectors[place, i] = scaled(phases[i], real[row, i])
    for row in range(size):
        values[row] = below[row]
    for k in range(size - 3, -1, -1):
        for row in range(size):
            overlap = 0j
            for i in range(k + 1, size):
                overlap += matrix[k, i].conjugate() * vectors[row, i]
            for i in range(k + 1, size):
                vectors[row, i] -= overlap * matrix[k, i]


@step
def _tridiagonalise(matrix: NDArray, diagonal: NDArray, below: NDArray, phases: NDArray, work: NDArray) -> None:
    """Reflection k, ``I - v v^H``, is left in row k of ``matrix``. ``phases`` make the subdiagonal real."""
    size = len(diagonal)
    phases[0] = 1.0
    for k in range(size - 1):
        diagonal[k] = matrix[k, k].real
        first, squares = matrix[k + 1, k], 0.0
        for i in range(k + 1, size):
            squares += power(matrix[i, k])
        length, lead = math.sqrt(squares), math.sqrt(power(first))
        phase = scaled(first, 1 / lead) if lead > 1e-100 else 1.0 + 0j
        below[k] = length
        if k == size - 2 or length < 1e-100:
            phases[k + 1] = phases[k] * phase
            for i in range(k + 1, size):
                matrix[k, i] = 0.0
            continue
        phases[k + 1] = -phases[k] * phase
        matrix[k + 1, k] = scaled(phase, lead + length)
        norm = 1 / math.sqrt(length * (length + lead))
        for i in range(k + 1, size):
            matrix[k, i] = scaled(matrix[i, k], norm)
        half = 0.0
        for i in range(k + 1, size):
            product = 0j
            for j in range(k + 1, size):
                product += matrix[i, j] * matrix[k, j]
            work[i] = product
            half += 0.5 * (matrix[k, i].conjugate() * product).real
        for i in range(k + 1, size):
            work[i] -= scaled(matrix[k, i], half)
        for i in range(k + 1, size):
            v, w = matrix[k, i], work[i]
            for j in range(k + 1, size):
                matrix[i, j] -= v * work[j].conjugate() + w * matrix[k, j].conjugate()
    diagonal[size - 1] = matrix[size - 1, size - 1].real
    below[size - 1] = 0.0


@step
def _diagonalise(diagonal: NDArray, below: NDArray, rows: NDArray) -> None:
    size = len(diagonal)
    for i in range(size):
        for j in range(size):
            rows[i, j] = i == j
    for low in range(size - 1):
        for _ in range(_MAX_SWEEPS):
            high = low
            while high < size - 1 and abs(below[high]) > 1e-14:
                high += 1
            if high == low:
                break
            gap = (diagonal[low + 1] - diagonal[low]) / (2 * below[low])
            g = diagonal[high] - diagonal[low] + below[low] / (gap + math.copysign(math.sqrt(gap * gap + 1), gap))
            sine, cosine, moved = 1.0, 1.0, 0.0
            for i in range(high - 1, low - 1, -1):
                f, b = sine * below[i], cosine * below[i]
                below[i + 1] = radius = math.sqrt(f * f + g * g)
                sine, cosine = f / radius, g / radius
                g = diagonal[i + 1] - moved
                r = (diagonal[i] - g) * sine + 2 * cosine * b
                moved = sine * r
                diagonal[i + 1] = g + moved
                g = cosine * r - b
                for j in range(size):
                    upper, lower = rows[i, j], rows[i + 1, j]
                    rows[i, j], rows[i + 1, j] = cosine * upper - sine * lower, sine * upper + cosine * lower
            diagonal[low] -= moved
            below[low], below[high] = g, 0.0


@step
def invert(matrix: NDArray, size: int) -> None:
    """Invert the corner of a positive semi-definite matrix in place. A direction with no information comes out huge."""
    for k in range(size):
        matrix[k, k] = matrix[k, k] * (1 + 1e-9) + 1e-12
    for k in range(size):
        pivot = 1 / max(matrix[k, k], 1e-13)
        matrix[k, k] = 1.0
        for j in range(size):
            matrix[k, j] *= pivot
        for i in range(size):
            if i != k:
                factor, matrix[i, k] = matrix[i, k], 0.0
                for j in range(size):
                    matrix[i, j] -= factor * matrix[k, j]
