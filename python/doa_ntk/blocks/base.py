"""What every block shares: guarded work and handlers, plain Python messages, and staying alive while connected."""

import ctypes
import inspect
import sys
import threading
import time
import weakref
from collections.abc import Callable, Mapping, Sequence
from itertools import repeat
from typing import Any

import numpy as np
import pmt
from gnuradio import gr
from numpy.typing import NDArray

from .failure import fail

WORK_DONE = -1
Message = dict[str, Any]

# Large buffers give large batches, which is where the speed comes from. These counts fill whole pages at any item size,
# so GNU Radio has nothing to warn of.
BUFFER_SAMPLES, BUFFER_FRAMES = 2**18, 2**11
_STREAM_METHODS = ("nitems_read", "nitems_written", "get_tags_in_window", "add_item_tag", "consume_each")
_LEAST_PERIOD_S = 0.008
_nested: set["Block"] = set()  # blocks whose flowgraph is out of sight

_address = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_Memory: Any = ctypes.c_char * (sys.maxsize // 2)


class Block(gr.basic_block):
    """Subclasses write `process` in place of ``general_work``, and `begin` and `end` for ``start`` and ``stop``."""

    def __init__(self, name: str, in_sig: Any = None, out_sig: Any = None, buffer_items: int = BUFFER_FRAMES) -> None:
        gr.basic_block.__init__(self, name, in_sig, out_sig)
        self._title = name
        self._failed, self._next_call_s = False, 0.0
        self._flowgraph: Callable[[], Any] = lambda: None
        self._pinned: tuple[int, int] | None = None
        self._ports: dict[str, Any] = {}
        # gr.basic_block would find each of these by a slow search, in every call.
        for method in _STREAM_METHODS:
            setattr(self, method, getattr(self.gateway, method))
        self._item_types = list(self.in_sig()), list(self.out_sig())
        for port, _ in enumerate(self.out_sig()):
            self.set_min_output_buffer(port, buffer_items)

    def to_basic_block(self) -> Any:
        """Called by ``connect``. GNU Radio keeps only the C++ half of a block, and crashes if Python frees the rest."""
        frame = inspect.currentframe()
        while frame and not isinstance(owner := frame.f_locals.get("self"), gr.hier_block2):
            frame = frame.f_back
        if frame and isinstance(owner, gr.top_block):
            vars(owner).setdefault("_doa_ntk_blocks", set()).add(self)
            self._flowgraph = weakref.ref(owner)
        else:
            _nested.add(self)
        return self.gateway.to_basic_block()

    def guarded(self, action: Callable[..., Any], *args: Any) -> Any:
        """Call ``action``. If it raises, end the flowgraph and return `WORK_DONE`."""
        try:
            return WORK_DONE if self._failed else action(*args)
        except Exception as error:
            self._failed = True
            fail(self._title, error, self._flowgraph())
            return WORK_DONE

    def forecast(self, outputs: int, inputs: int) -> list[int]:
        """Work on whatever has arrived, rather than wait for a batch."""
        return [1] * inputs

    def handle_general_work(
        self, room: int, waiting: Sequence[int], inputs: Sequence[Any], outputs: Sequence[Any]
    ) -> int:
        """Called by the scheduler. GNU Radio's own is slow: it makes a class for each port in each call."""
        takes, gives = self._item_types
        return self.guarded(
            self.process, list(map(_items, inputs, takes, waiting)), list(map(_items, outputs, gives, repeat(room)))
        )

    def rest(self, frames: int) -> None:
        """End a call that took these frames. A call costs as much as 50 frames, so small ones are kept 8 ms apart."""
        if frames < BUFFER_FRAMES // 8 and (early_s := self._next_call_s - time.monotonic()) > 0:
            time.sleep(early_s)
        self._next_call_s = time.monotonic() + _LEAST_PERIOD_S

    def start(self) -> bool:
        # Otherwise each call from the scheduler makes and frees a Python thread state, which maps and unmaps memory.
        self._pinned = threading.get_ident(), ctypes.pythonapi.PyGILState_Ensure()
        self._failed = False
        self.guarded(self.begin)
        return True

    def stop(self) -> bool:
        failed, self._failed = self._failed, False  # a block that has failed still lets go of what it holds
        self.guarded(self.end)
        self._failed |= failed
        if self._pinned and self._pinned[0] == threading.get_ident():
            ctypes.pythonapi.PyGILState_Release(self._pinned[1])
        self._pinned = None
        return True

    def process(self, inputs: Sequence[NDArray], outputs: Sequence[NDArray]) -> int:
        raise NotImplementedError

    def begin(self) -> None:
        pass

    def end(self) -> None:
        pass

    def listen(self, port: str, handler: Callable[[Message], None]) -> None:
        """Make a message input. ``handler`` gets each dictionary, or (key, value) pair, as a Python dict."""

        def receive(message: Any) -> None:
            self.guarded(lambda: handler(_as_dict(message)))

        receive.__name__ = f"_receive_{port}"  # GNU Radio looks handlers up on the block, by name
        setattr(self, receive.__name__, receive)
        self.message_port_register_in(pmt.intern(port))
        self.set_msg_handler(pmt.intern(port), receive)

    def offer(self, port: str) -> None:
        """Make a message output."""
        self._ports[port] = pmt.intern(port)
        self.message_port_register_out(self._ports[port])

    def heard(self, port: str) -> bool:
        """Whether anything is connected to a message output."""
        return not pmt.is_null(self.message_subscribers(self._ports[port]))

    def send(self, port: str, message: Mapping[str, Any]) -> None:
        """Publish a dictionary. Arrays go as flat uniform vectors."""
        entries = pmt.make_dict()
        for key, value in message.items():
            entries = pmt.dict_add(entries, pmt.intern(key), _as_pmt(value))
        self.message_port_pub(self._ports[port], entries)


def _items(buffer: Any, item: np.dtype, count: int) -> NDArray:
    return np.frombuffer(_Memory.from_address(_address(buffer, None)), item, count)


def _as_pmt(value: Any) -> Any:
    if not isinstance(value, np.ndarray):
        return pmt.to_pmt(value)
    # to_pmt would convert each element in Python. pmt names a complex type by the size of one part.
    kind, bits = value.dtype.kind, 8 * value.real.itemsize
    return getattr(pmt, f"init_{kind.replace('i', 's')}{bits}vector")(value.size, value.ravel().tolist())


def _as_dict(message: Any) -> Message:
    if pmt.is_pair(message) and pmt.is_symbol(pmt.car(message)):
        return {pmt.symbol_to_string(pmt.car(message)): pmt.to_python(pmt.cdr(message))}
    value = pmt.to_python(message)
    return value if isinstance(value, dict) else {str(value): True}


def vector(length: int, kind: Any = np.complex64) -> np.dtype:
    """The item type of a vector stream."""
    return np.dtype((kind, (length,)))
