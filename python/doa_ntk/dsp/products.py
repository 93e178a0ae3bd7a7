"""The innermost loops of the covariance: products of each pair of channels.

Channels are read where they lie, three against three, so that each load feeds twelve multiplications.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from .compiled import step

CHUNK = 512  # samples summed in single precision at a time; they stay in the first-level cache


def evenly_strided(streams: Sequence[NDArray] | NDArray) -> tuple[list[NDArray], int]:
    """Rows of complex64 that kernels can walk alike, copied only if need be; and their stride in samples."""
    rows = [np.asarray(stream, np.complex64) for stream in streams]
    stride, *others = {row.strides[0] for row in rows}
    if others or stride <= 0 or stride % 8:
        return [np.ascontiguousarray(row) for row in rows], 1
    return rows, stride // 8


def addresses_of(rows: Sequence[NDArray] | NDArray) -> NDArray:
    return np.array([row.ctypes.data for row in rows], np.uintp)


def _pointer_to(kind: Any) -> Any:
    """Makes a pointer from an address. A tuple of arrays would instead be compiled anew for every channel count."""
    pointer = types.CPointer(kind)

    def cast(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(pointer))

    return intrinsic(lambda context, address: (pointer(address), cast))


samples_at, bits_at = _pointer_to(types.complex64), _pointer_to(types.int32)


@step
def add_products(places: NDArray, size: int, sums: NDArray) -> None:
    """Add real parts on and below the diagonal of ``sums``, and imaginary parts above it.

    ``places`` holds the address of each channel's ``size`` samples.
    """
    channels = len(places)
    for i in range(0, channels, 3):
        rows = three(places, i, 0)
        for j in range(0, i + 1, 3):
            tile = _triangle(rows, size) if j == i else square(rows, three(places, j, 0), size)
            for m in range(i, min(i + 3, channels)):
                for n in range(j, min(j + 3, m + 1)):
                    product = tile[3 * (m - i) + n - j]
                    sums[m * channels + n] += product.real
                    if n < m:
                        sums[n * channels + m] += product.imag


@step
def three(places: NDArray, first: int, start: int) -> tuple[Any, Any, Any]:
    """Three channels, from sample ``start`` on. The last channel stands in for those past it."""
    last, skipped = len(places) - 1, np.uintp(8 * start)
    second, third = places[min(first + 1, last)], places[min(first + 2, last)]
    return samples_at(places[first] + skipped), samples_at(second + skipped), samples_at(third + skipped)


@step
def _plus(total: Any, x: Any, y: Any) -> Any:
    """``total + x conj(y)``, in the order that makes four fused multiply-adds."""
    return np.complex64(
        complex(total.real + x.real * y.real + x.imag * y.imag, total.imag + x.imag * y.real - x.real * y.imag)
    )


@step
def square(rows: Any, columns: Any, size: int) -> tuple[Any, ...]:
    """``sum(row * conj(column))`` for `three` rows and `three` columns, row by row."""
    ax = ay = az = bx = by = bz = cx = cy = cz = np.complex64(0)
    for t in range(size):
        a, b, c, x, y, z = rows[0][t], rows[1][t], rows[2][t], columns[0][t], columns[1][t], columns[2][t]
        ax, ay, az = _plus(ax, a, x), _plus(ay, a, y), _plus(az, a, z)
        bx, by, bz = _plus(bx, b, x), _plus(by, b, y), _plus(bz, b, z)
        cx, cy, cz = _plus(cx, c, x), _plus(cy, c, y), _plus(cz, c, z)
    return ax, ay, az, bx, by, bz, cx, cy, cz


@step
def _triangle(rows: Any, size: int) -> tuple[Any, ...]:
    """`square` of three channels with themselves, on and below the diagonal."""
    aa = ba = bb = ca = cb = cc = zero = np.complex64(0)
    for t in range(size):
        a, b, c = rows[0][t], rows[1][t], rows[2][t]
        aa, ba, bb = _plus(aa, a, a), _plus(ba, b, a), _plus(bb, b, b)
        ca, cb, cc = _plus(ca, c, a), _plus(cb, c, b), _plus(cc, c, c)
    return aa, zero, zero, ba, bb, zero, ca, cb, cc
