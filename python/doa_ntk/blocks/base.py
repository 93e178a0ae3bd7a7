"""What every block shares: guarded work and handlers, plain Python messages, and staying alive while connected."""

import inspect
import logging
import time
import weakref
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from itertools import repeat
from typing import Any, Self

import numpy as np
import pmt
from gnuradio import gr
from numpy.typing import NDArray

from ..errors import InputError
from . import gateway
from .failure import fail
from .gateway import Message
from .wiring import BLOCKS, Wiring

log = logging.getLogger(__name__)

WORK_DONE = -1

# Large buffers give large batches, which is where the speed comes from. These counts fill whole pages at any item size,
# so GNU Radio has nothing to warn of.
BUFFER_SAMPLES, BUFFER_FRAMES = 2**18, 2**11
_STREAM_METHODS = ("nitems_read", "nitems_written", "get_tags_in_window", "add_item_tag", "consume_each")
_LONGEST_REST_S = 0.008
_nested: set["Block"] = set()  # blocks whose flowgraph is out of sight


class Block(gr.basic_block):
    """Subclasses write `process` in place of ``general_work``, and `begin` and `end` for ``start`` and ``stop``.

    Attributes:
        settings: those of its arguments that `change` takes, which a subclass follows in `adopt`.
        linked: for each message output, the inputs that a `Wiring` has linked it to.
    """

    title: str  #: as in Companion

    def __init__(self, in_sig: Any = None, out_sig: Any = None, buffer_items: int = BUFFER_FRAMES) -> None:
        gr.basic_block.__init__(self, self.title, in_sig, out_sig)
        self._failed = self.running = False
        self._most_frames, self._rested_s = 0, 0.0
        self._flowgraph: Callable[[], Any] = lambda: None
        self._release_thread: Callable[[], None] = lambda: None
        self._ports: dict[str, Any] = {}
        self._wiring: Wiring | None = None
        self._due: deque[Callable[[], None]] = deque()
        self.settings: dict[str, Any] = {}
        self.linked: dict[str, tuple[tuple[Block, str], ...]] = {}
        BLOCKS.add(self)
        # gr.basic_block would find each of these by a slow search, in every call.
        for method in _STREAM_METHODS:
            setattr(self, method, getattr(self.gateway, method))
        self._item_types = list(self.in_sig()), list(self.out_sig())
        for port, _ in enumerate(self.out_sig()):
            self.set_min_output_buffer(port, buffer_items)

    @classmethod
    def place(cls, **arguments: Any) -> Self:
        """Make one for a program from Companion, which has a user to ask."""
        return cls(**arguments)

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
            fail(self.title, error, self._flowgraph())
            return WORK_DONE

    def forecast(self, outputs: int, inputs: int) -> list[int]:
        """Work on whatever has arrived, rather than wait for a batch."""
        return [1] * inputs

    def handle_general_work(
        self, room: int, waiting: Sequence[int], inputs: Sequence[Any], outputs: Sequence[Any]
    ) -> int:
        """Called by the scheduler, in place of GNU Radio's own."""
        while self._due:
            self.guarded(self._due.popleft())
        takes, gives = self._item_types
        return self.guarded(
            self.process,
            list(map(gateway.items, inputs, takes, waiting)),
            list(map(gateway.items, outputs, gives, repeat(room))),
        )

    def rest(self, frames: int) -> None:
        """End a call that took these frames. A call costs as much as 50 frames, so pause briefly for more to gather.

        The pause ends before half of the largest batch so far is due, so the buffer upstream cannot fill meanwhile.
        """
        self._most_frames = max(self._most_frames, frames)
        elapsed_s = time.monotonic() - self._rested_s
        due_s = min(elapsed_s * self._most_frames / (2 * frames), _LONGEST_REST_S)
        if due_s > elapsed_s:
            time.sleep(due_s - elapsed_s)
        self._rested_s = time.monotonic()

    def start(self) -> bool:
        self._release_thread = gateway.keep_thread_state()
        self._failed, self.running = False, True
        self.guarded(self.begin)
        return True

    def stop(self) -> bool:
        failed, self._failed = self._failed, False  # a block that has failed still lets go of what it holds
        self.guarded(self.end)
        self._failed, self.running = self._failed or failed, False
        wiring, self._wiring = self._wiring, None
        if wiring:
            wiring.unlink()
        release, self._release_thread = self._release_thread, lambda: None
        release()
        return True

    def process(self, inputs: Sequence[NDArray], outputs: Sequence[NDArray]) -> int:
        raise NotImplementedError

    def begin(self) -> None:
        pass

    def end(self) -> None:
        pass

    @property
    def wiring(self) -> Wiring:
        """For `begin`. What it links lasts until the block stops."""
        self._wiring = self._wiring or Wiring(self._flowgraph())
        return self._wiring

    def change(self, **changes: Any) -> None:
        """Give arguments new values, from any thread and while it runs. If that cannot be done, nothing changes."""
        if fixed := changes.keys() - self.settings.keys():
            raise InputError(f"{min(fixed)} cannot change while the flowgraph runs: start it again")
        if changes:
            self.adopt(self.settings | changes, changes)
            self.settings |= changes

    def adopt(self, settings: dict[str, Any], changes: Mapping[str, Any]) -> None:
        raise NotImplementedError

    def soon(self, action: Callable[[], None]) -> None:
        """Have the block's own thread do this before it next works."""
        self._due.append(action)

    def listen(self, port: str, handler: Callable[[Message], None]) -> None:
        """Make a message input. ``handler`` gets each dictionary, or (key, value) pair, as a Python dict."""
        self._register(port, lambda message: handler(gateway.from_pmt(message)))

    def obey(self, handler: Callable[[Message], None]) -> None:
        """Make the ``command`` input. Anyone may send to it, so a bad command is reported and the stream goes on."""

        def attempt(message: Any) -> None:
            try:
                handler(gateway.from_pmt(message))
            except (ValueError, TypeError, LookupError) as error:
                log.error("%s cannot follow a command: %s", self.title, error)

        self._register("command", attempt)

    def post(self, command: Mapping[str, Any]) -> None:
        """Send to its own ``command`` input, from any thread."""
        self._deliver("command", gateway.to_pmt(command))

    def _deliver(self, port: str, message: Any) -> None:
        self.gateway.to_basic_block()._post(pmt.intern(port), message)

    def _register(self, port: str, handler: Callable[[Any], None]) -> None:
        def receive(message: Any) -> None:
            self.guarded(handler, message)

        receive.__name__ = f"_receive_{port}"  # GNU Radio looks handlers up on the block, by name
        setattr(self, receive.__name__, receive)
        self.message_port_register_in(pmt.intern(port))
        self.set_msg_handler(pmt.intern(port), receive)

    def offer(self, port: str) -> None:
        """Make a message output."""
        self._ports[port], self.linked[port] = pmt.intern(port), ()
        self.message_port_register_out(self._ports[port])

    def heard(self, port: str) -> bool:
        """Whether anything is connected to a message output."""
        return bool(self.linked[port]) or not pmt.is_null(self.message_subscribers(self._ports[port]))

    def tell_radio(self, command: Mapping[str, Any]) -> bool:
        """Send on the ``radio`` port. Returns whether anything is connected to it."""
        self.send("radio", command)
        return self.heard("radio")

    def send(self, port: str, message: Mapping[str, Any]) -> None:
        """Publish a dictionary. Arrays go as flat uniform vectors."""
        packed = gateway.to_pmt(message)
        self.message_port_pub(self._ports[port], packed)
        for receiver, inlet in self.linked[port]:
            receiver._deliver(inlet, packed)


def vector(length: int, kind: Any = np.complex64) -> np.dtype:
    """The item type of a vector stream."""
    return np.dtype((kind, (length,)))
