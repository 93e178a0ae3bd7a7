"""The emulated world's time, in seconds from its start."""

import threading
import time


class Clock:
    """Real time. A client that falls behind loses samples, as it would on hardware."""

    patient = False

    def __init__(self) -> None:
        self._epoch_s = time.monotonic()

    @property
    def now_s(self) -> float:
        return time.monotonic() - self._epoch_s

    def wait(self, until_s: float, closed: threading.Event) -> bool:
        """Until that time, or until ``closed`` is set. Returns whether it is."""
        return closed.wait(max(self._epoch_s + until_s - time.monotonic(), 0))


class PatientClock(Clock):
    """Goes only as far as it has been waited for, and no faster than real time. So a slow client loses nothing."""

    patient = True
    _MOST_LAG_S = 0.1  # that it makes up for, so that the overheads of each call do not add up

    def __init__(self) -> None:
        super().__init__()
        self._asked_s, self._lock = 0.0, threading.Lock()

    @property
    def now_s(self) -> float:
        with self._lock:
            return min(super().now_s, self._asked_s)

    def wait(self, until_s: float, closed: threading.Event) -> bool:
        with self._lock:
            self._epoch_s = max(self._epoch_s, time.monotonic() - self._asked_s - self._MOST_LAG_S)
            self._asked_s = max(self._asked_s, until_s)
        return super().wait(until_s, closed)
