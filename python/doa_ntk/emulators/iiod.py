"""Plutos and the FMComms5 over iiod's text protocol, so that the real libiio and pyadi-iio run unmodified."""

import errno
import socket
import threading
from functools import partial
from typing import BinaryIO

import numpy as np

from ..errors import InputError
from .iio_board import RX, TX, Board, Key
from .server import HOST, Emulator
from .world import World

_MAX_BYTES = 2**27
_PAUSE_S, _MOST_PAUSES = 0.01, 30  # well short of a client's time-out


class PlutoEmulator(Emulator):
    """A board for every two channels, on a port each. Their samples share a link of ``link_bytes_s``.

    Attributes:
        boards: by port. Reorder them, and they have changed places.
        exclusive: whether a board refuses a second context, as it does on USB.
    """

    scheme, chips = "pluto", 1

    def __init__(self, world: World, port: int = 30431, link_bytes_s: float = 30e6, receivers_each: int = 2) -> None:
        super().__init__(world)
        each = 2 * self.chips
        if world.array.channels % each:
            raise InputError(f"each board has {each} channels, so it cannot serve an array of {world.array.channels}")
        self.boards = [
            Board(world, first, self.chips, receivers_each) for first in range(0, world.array.channels, each)
        ]
        self._link_bytes_s, self._link_free_s, self._link = link_bytes_s, 0.0, threading.Lock()
        self.exclusive, self._contexts = False, dict[Board, socket.socket]()
        self._owners: dict[tuple[Board, str], socket.socket] = {}  # of each buffer. A dead connection may linger
        port = self.serve(port, *(partial(self._converse, place) for place in range(len(self.boards))))
        self.uri = f"{self.scheme}://" + ",".join(f"{HOST}:{port + index}" for index in range(len(self.boards)))

    def overflow(self) -> None:
        self._lose(flagged=True)

    def slip(self) -> None:
        self._lose(flagged=False)

    def _lose(self, flagged: bool) -> None:
        rng = self.world.rng
        self.boards[rng.integers(len(self.boards))].lose(int(rng.integers(1, 800)), flagged)

    def _converse(self, place: int, connection: socket.socket) -> None:
        board = self.boards[place]
        masks: dict[str, str] = {}  # of the buffers that this connection has open
        try:
            with connection.makefile("rb") as requests:
                while line := requests.readline(1024):
                    verb, *words = line.decode("ascii", "replace").split() or [""]
                    if verb == "EXIT":
                        return
                    self.hold()
                    try:
                        reply = self._answer(board, masks, connection, requests, verb, words) if verb else b""
                    except KeyError:
                        reply = b"%d\n" % -errno.ENOENT
                    except (ValueError, IndexError):
                        reply = b"%d\n" % -errno.EINVAL
                    connection.sendall(reply)
        finally:
            for device in masks:
                self._close(board, device, connection)

    def _answer(
        self,
        board: Board,
        masks: dict[str, str],
        connection: socket.socket,
        requests: BinaryIO,
        verb: str,
        words: list[str],
    ) -> bytes:
        if verb == "READBUF":
            return self._samples(board, masks[words[0]], connection)
        if verb == "PRINT" and self.exclusive:
            if (holder := self._contexts.get(board)) and not _has_closed(holder):
                return b"%d\n" % -errno.EBUSY
            self._contexts[board] = connection
        if verb in ("PRINT", "READ"):
            value = board.xml() if verb == "PRINT" else board.read(_key(words)).encode() + b"\0"
            return b"%d\n%s\n" % (len(value), value)
        if verb in ("WRITE", "WRITEBUF"):
            if verb == "WRITEBUF":
                connection.sendall(b"0\n")
            data = requests.read(min(int(words[-1]), _MAX_BYTES))
            if verb == "WRITE":
                board.write(_key(words[:-1]), data.rstrip(b"\0").decode())
            else:
                board.transmit(np.frombuffer(data, "<i2"))
            return b"%d\n" % len(data)
        if verb == "VERSION":
            return b"0.26.emulate\n"
        if verb == "OPEN":
            masks[words[0]], self._owners[board, words[0]] = words[2], connection
            if words[0] == RX:
                board.open_buffer(min(int(words[1]), _MAX_BYTES // 16))
        elif verb == "CLOSE":
            del masks[words[0]]
            self._close(board, words[0], connection)
        elif verb == "SET":
            board.kernel_buffers = int(words[2])
        elif verb not in ("TIMEOUT", "GETTRIG"):
            raise ValueError(verb)
        return b"0\n"

    def _close(self, board: Board, device: str, connection: socket.socket) -> None:
        if self._owners[board, device] is not connection:
            return
        if device == TX:
            board.transmit(None)
        else:
            board.close_buffer()

    def _samples(self, board: Board, mask: str, connection: socket.socket) -> bytes:
        pauses = _MOST_PAUSES * self.world.clock.patient
        while True:
            if self._owners[board, RX] is not connection:
                raise ConnectionAbortedError
            if (buffer := board.take_buffer()) is not None:
                break
            if pauses and any(other.behind for other in self.boards):  # or this one would take the time past them
                pauses -= 1
                self.closed.wait(_PAUSE_S)
            else:
                self.hold(board.due_s)
        enabled = [index for index in range(buffer.shape[1]) if int(mask, 16) >> index & 1]
        payload = (buffer if len(enabled) == buffer.shape[1] else buffer[:, enabled]).tobytes()
        with self._link:
            self._link_free_s = arrives_s = max(self._link_free_s, self.world.now_s) + len(payload) / self._link_bytes_s
        self.hold(arrives_s)
        header = b"%d\n%s\n" % (len(payload), mask.encode())
        spoilt_header, spoilt = self.spoil(header, payload)
        if len(spoilt) < len(payload):  # the protocol's own way to end a buffer early
            return b"%d\n%s\n%s0\n" % (len(spoilt), mask.encode(), bytes(spoilt))
        return spoilt_header + spoilt


class Fmcomms5Emulator(PlutoEmulator):
    scheme, chips = "fmcomms5", 2


def _has_closed(connection: socket.socket) -> bool:
    """Whether its client has gone, even if its thread has yet to see that."""
    try:
        return connection.recv(99, socket.MSG_PEEK | socket.MSG_DONTWAIT).strip() in (b"", b"EXIT")
    except OSError as error:
        return not isinstance(error, BlockingIOError)


def _key(words: list[str]) -> Key:
    device, *scope, attribute = words
    scope += ["", ""]
    return device, scope[0], scope[1], attribute
