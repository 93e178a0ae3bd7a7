"""Quick crossings between GNU Radio's scheduler and Python. The stock ones cost more than a call's own work."""

import ctypes
import sys
import threading
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pmt
from numpy.typing import NDArray

Message = dict[str, Any]

_api = ctypes.pythonapi
_address = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(("PyCapsule_GetPointer", _api))
_Memory: Any = ctypes.c_char * (sys.maxsize // 2)


def items(buffer: Any, item: np.dtype, count: int) -> NDArray:
    """A stream's buffer as an array. GNU Radio's own conversion makes a new class each time."""
    return np.frombuffer(_Memory.from_address(_address(buffer, None)), item, count)


def keep_thread_state() -> Callable[[], None]:
    """Keep this thread's Python state until the result is called on it.

    Otherwise each call from the scheduler makes and frees one, which maps and unmaps memory.
    """
    thread, state = threading.get_ident(), _api.PyGILState_Ensure()

    def release() -> None:
        if threading.get_ident() == thread:
            _api.PyGILState_Release(state)

    return release


def to_pmt(message: Mapping[str, Any]) -> Any:
    """A dictionary, with its arrays as flat uniform vectors."""
    entries = pmt.make_dict()
    for key, value in message.items():
        convert: Any = {np.ndarray: _uniform_vector, dict: to_pmt}.get(type(value), pmt.to_pmt)
        entries = pmt.dict_add(entries, pmt.intern(key), convert(value))
    return entries


def _uniform_vector(values: NDArray) -> Any:
    kind, bits = values.dtype.kind.replace("i", "s"), 8 * values.real.itemsize  # a complex type goes by one part's size
    return getattr(pmt, f"init_{kind}{bits}vector")(values.size, values.ravel().tolist())


def from_pmt(message: Any) -> Message:
    """A dictionary, a (key, value) pair or a bare word, as a dict."""
    if pmt.is_pair(message) and pmt.is_symbol(pmt.car(message)):
        return {pmt.symbol_to_string(pmt.car(message)): pmt.to_python(pmt.cdr(message))}
    value = pmt.to_python(message)
    return value if isinstance(value, dict) else {str(value): True}
