"""How every kernel is compiled, and two scalar helpers that they share."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

from numba import njit
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

# Reassociation lets sums vectorise. The flags that assume away NaN stay off, because kernels must see bad samples.
# Without Numba's runtime (_nrt), passing an array costs no atomic reference count.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,
}


class _Notice(event.Listener):
    """Says once that compiling has begun. Loading from the cache is no such event."""

    said = False

    def on_start(self, begun: Any) -> None:
        if not self.said and begun.data["dispatcher"].py_func.__module__.startswith(__package__):
            self.said = True
            print("doa-ntk: compiling for this computer, once. That takes up to a minute.", file=sys.stderr, flush=True)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Notice())


def kernel(function: Function) -> Function:
    """Compile a function that Python calls: cached on disk, and free of the GIL."""
    return njit(nogil=True, cache=True, **_OPTIONS)(function)


def step(function: Function) -> Function:
    """Compile a function that only kernels call. It is cached as a part of them."""
    return njit(no_cpython_wrapper=True, **_OPTIONS)(function)


def interpreted(function: Function) -> Function:
    """A `step`, for Python to call."""
    return function.py_func  # type: ignore[attr-defined]


@step
def power(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag


@step
def scaled(z: complex, factor: float) -> complex:
    """``z * factor``, which Numba would otherwise work out as a product of two complex numbers."""
    return complex(z.real * factor, z.imag * factor)
