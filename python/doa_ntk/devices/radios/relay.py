"""A TCP stream that another process reads, for a server that hangs up on any client that pauses.

A thread would not do: the interpreter's lock can hold it up for longer than the socket's buffer lasts. This file is
also that process's program, so it imports only the standard library.
"""

import contextlib
import io
import math
import queue
import socket
import struct
import subprocess
import sys
import threading
import time
from typing import Any, Self

_RECORD = struct.Struct("=di")  # when some bytes arrived, and how many; if negative, they say why the stream ended
_READ_BYTES = 2**20
MOST_LAG_S = 5.0  # a reader that is further behind starts again, which bounds the memory


class Relay:
    """Reads like a socket with a time-out. ``arrived_s`` is the `time.monotonic` at which the last bytes read came."""

    def __init__(self, host: str, port: int, timeout_s: float) -> None:
        command = [sys.executable, "-I", "-S", __file__, host, str(port), str(timeout_s)]
        # Its own session keeps Ctrl-C from it. It ends with its input, and so with this process.
        self._process = subprocess.Popen(
            command, _READ_BYTES, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
        )
        assert isinstance(self._process.stdout, io.BufferedReader)
        self._pipe, self._left, self.arrived_s = self._process.stdout, 0, 0.0

    def recv_into(self, buffer: memoryview) -> int:
        if not self._left:
            if len(record := self._pipe.read(_RECORD.size)) < _RECORD.size:
                return 0
            self.arrived_s, self._left = _RECORD.unpack(record)
            if self._left < 0:
                raise OSError(self._pipe.read(-self._left).decode())
        count = self._pipe.readinto(buffer[: self._left])
        self._left -= count
        return count

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: Any) -> None:
        with self._process:
            self._process.kill()


class _Pump:
    """The other process."""

    def __init__(self) -> None:
        self._records: queue.SimpleQueue[tuple[float, int, bytes]] = queue.SimpleQueue()
        self._oldest_s = math.inf  # of the bytes that wait to be written

    def read(self, host: str, port: int, timeout_s: float) -> None:
        try:
            with socket.create_connection((host, port), timeout_s) as connection:
                while data := connection.recv(_READ_BYTES):
                    self._records.put((time.monotonic(), len(data), data))
                    if time.monotonic() > self._oldest_s + MOST_LAG_S:
                        raise OSError("this computer has fallen behind")
            raise ConnectionResetError("the connection was closed")
        except (OSError, UnicodeError) as error:
            cause = (getattr(error, "strerror", "") or str(error) or type(error).__name__).encode()
            self._records.put((time.monotonic(), -len(cause), cause))

    def write(self) -> None:
        with contextlib.suppress(OSError), open(sys.stdout.fileno(), "wb", closefd=False) as pipe:
            while True:
                self._oldest_s, size, data = self._records.get()
                pipe.write(_RECORD.pack(self._oldest_s, size) + data)
                pipe.flush()
                self._oldest_s = math.inf


if __name__ == "__main__":
    _pump = _Pump()
    threading.Thread(target=_pump.read, args=(sys.argv[1], int(sys.argv[2]), float(sys.argv[3])), daemon=True).start()
    threading.Thread(target=_pump.write, daemon=True).start()
    sys.stdin.read()
