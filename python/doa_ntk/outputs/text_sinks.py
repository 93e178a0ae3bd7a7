"""Where a log's text goes: straight to a file or a pipe, or by way of a queue that never keeps its writer waiting."""

import logging
import os
import threading
from collections import deque
from typing import BinaryIO

log = logging.getLogger(__name__)

_MOST_QUEUED = 2**24  # characters: over a minute of the fastest radio's bearings


class Sink:
    """Each piece is one write, with no buffer, so a kill loses nothing and two programs' rows never mix."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self._file, self._name = file, name

    def write(self, text: str) -> None:
        left = memoryview(text.encode(errors="replace"))
        try:
            while left:
                left = left[os.write(self._file.fileno(), left) :]
        except OSError as error:
            raise OSError(error.errno, error.strerror, self._name) from None

    def close(self, patience_s: float | None = None) -> None:
        self._file.close()


class QueuedSink(Sink):
    """For a reader that may stall while others need the bearings now. Once the queue is full, rows are left out."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        super().__init__(file, name)
        self._queue: deque[str] = deque()
        self._queued, self._overflowed, self._changed = 0, False, threading.Condition()
        self._error: OSError | None = None
        threading.Thread(target=self._drain, daemon=True).start()

    def write(self, text: str) -> None:
        with self._changed:
            if self._error:
                raise self._error
            if self._queued < _MOST_QUEUED:
                self._queue.append(text)
                self._queued += len(text)
                self._changed.notify_all()
            elif not self._overflowed:
                self._overflowed = True
                log.warning("%s is not being read, so rows are left out of it. The other outputs have all", self._name)

    def close(self, patience_s: float | None = None) -> None:
        """Wait for the reader to take the rest: for so long, or else for as long as it takes."""
        with self._changed:
            self._changed.wait_for(lambda: self._error or not self._queued, patience_s)

    def _drain(self) -> None:
        while not self._error:
            with self._changed:
                self._changed.wait_for(lambda: self._queue)
                text = self._queue.popleft()
            try:
                super().write(text)
            except OSError as error:
                self._error = error
            with self._changed:
                self._queued -= len(text)
                self._changed.notify_all()
