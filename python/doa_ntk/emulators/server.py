"""What the emulators share: loopback servers, and the faults of a network."""

from __future__ import annotations

import contextlib
import socket
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from ..errors import InputError
from . import FAULTS
from .world import World

HOST = "127.0.0.1"
Handler = Callable[[socket.socket], None]


class Emulator(ABC):
    """Serves a world from `serve` until `close`, on consecutive ports.

    Attributes:
        uri: the radio to give a client.
        stall_s: how long a stall lasts.
    """

    uri: str

    def __init__(self, world: World) -> None:
        self.world, self.stall_s = world, 6.0
        self.closed = world.closed
        self.connections: set[socket.socket] = set()
        self._listeners: list[socket.socket] = []
        self._stalled_until_s = 0.0
        self._spoiling: list[str] = []

    def serve(self, port: int, *handlers: Handler) -> int:
        """Listen on a port for each handler, from ``port`` or from any that is free. Returns the first."""
        listeners: list[socket.socket] = []
        for remaining in range(50 * (port == 0), -1, -1):
            try:
                first = port
                for offset in range(len(handlers)):
                    listeners.append(socket.create_server((HOST, first + offset)))
                    first = listeners[0].getsockname()[1]
                break
            except (OSError, OverflowError) as error:
                while listeners:
                    listeners.pop().close()
                if not remaining:
                    raise InputError(f"cannot listen on port {port}: {error}") from None
        self._listeners += listeners
        for pair in zip(listeners, handlers, strict=True):
            threading.Thread(target=self._accept, args=pair, daemon=True).start()
        return first

    def _accept(self, listener: socket.socket, handler: Handler) -> None:
        with contextlib.suppress(OSError), listener:
            while True:
                threading.Thread(target=self._handle, args=(listener.accept()[0], handler), daemon=True).start()

    def _handle(self, connection: socket.socket, handler: Handler) -> None:
        self.connections.add(connection)
        try:
            with contextlib.suppress(OSError), connection:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                handler(connection)
        finally:
            self.connections.discard(connection)

    def inject(self, fault: str) -> None:
        if fault not in FAULTS:
            raise InputError(f"there is no fault {fault!r}: choose from {', '.join(FAULTS)}")
        if fault == "stall":
            self._stalled_until_s = self.world.now_s + self.stall_s
        elif fault == "disconnect":
            _shut(*self.connections)
        elif fault in ("short", "garbled"):
            self._spoiling.append(fault)
        else:
            getattr(self, fault)()

    @abstractmethod
    def overflow(self) -> None:
        """Lose samples in the way that the hardware reports, if it does."""

    @abstractmethod
    def slip(self) -> None:
        """Lose samples on some channels, with no report."""

    def hold(self, until_s: float = 0.0) -> None:
        """Wait out any stall, and until the world's time ``until_s``."""
        if self.world.clock.wait(max(self._stalled_until_s, until_s), self.closed):
            raise ConnectionAbortedError

    def spoil(self, header: bytes, payload: bytes | memoryview) -> tuple[bytes, bytes | memoryview]:
        """A frame as it goes out: whole, or after a fault, cut short or with random bytes in its header or payload."""
        try:
            fault = self._spoiling.pop()
        except IndexError:
            return header, payload
        rng = self.world.rng
        if fault == "short":
            return header, payload[: len(payload) // 32 * int(rng.integers(1, 32))]
        if rng.random() < 0.5:
            return rng.bytes(len(header)), payload
        cut = int(rng.integers(len(payload)))
        return header, bytes(payload[:cut]) + rng.bytes(len(payload) - cut)

    def close(self) -> None:
        self.closed.set()
        _shut(*self._listeners, *self.connections)

    def __enter__(self) -> Emulator:
        return self

    def __exit__(self, *_: Any) -> None:
        self.close()


def _shut(*sockets: socket.socket) -> None:
    for each in sockets:
        with contextlib.suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
