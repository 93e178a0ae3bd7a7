"""A Hamlib rotator, through rotctld: ``HOST[:4533]?turns=array&zero=0``."""

import contextlib
import socket
import time
from collections import deque

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError, number
from ..geo.compass import clockwise
from ..util.angles import wrap
from ..util.uris import host_and_port, query_options

_TIMEOUT_S = 3.0
_POLL_S, _STUCK_S = 0.05, 15.0
_FLICKER_DEG = 2.0  # from the lowest to the highest reading of a rotator that stands still
# How long to watch it, and by how much the later readings may differ from the earlier. A fine readout that is on its
# mark needs only a glance. In whole degrees, a rotator as slow as 1° a second moves 0.75° between the halves.
_GLANCE_S, _STILL_DEG, _ON_MARK_DEG = 0.3, 0.05, 0.5
_WATCH_S, _CREEP_DEG = 1.5, 0.4
_ERRORS = {
    1: "invalid",
    4: "not implemented",
    5: "timed out",
    6: "I/O error",
    8: "protocol error",
    9: "rejected",
    21: "out of range",
}


class Rotator:
    """Puts the transmitter at counter-clockwise angles. Nothing moves, or connects, before `aim` or `angle_deg`.

    ``turns`` is ``array`` or ``transmitter``. ``zero`` is the rotator's azimuth when the transmitter is at 0°.
    ``lowest`` starts the turn that the rotator may use, and ``within`` is how near it must come.
    """

    def __init__(self, uri: str) -> None:
        self._address, query = host_and_port(uri.removeprefix("rotctld://"), 4533, "the rotator")
        options = dict(query_options(query, ("turns", "zero", "lowest", "within")))
        if options.get("turns") not in ("array", "transmitter"):
            raise InputError(
                "say what the rotator turns, for they have opposite signs: ?turns=array or ?turns=transmitter"
            )
        # Azimuth is clockwise. A transmitter goes with it; an array turns under it, so that it seems to go back.
        self._sign = 1 if options["turns"] == "transmitter" else -1
        self._zero_deg, self._lowest_deg = (number(key, options.get(key, 0), -360, 360) for key in ("zero", "lowest"))
        self.within_deg = number("within", options.get("within", 3), 0.01, 10)
        self._target_deg = self._last_deg = self._moved_s = self._poll_s = 0.0
        self._readings = deque[tuple[float, float]](
            maxlen=round(4 * _WATCH_S / _POLL_S)
        )  # time, and offset from target
        self._turning, self._whole_degrees = False, True
        self._rested_deg = (0.0, 0.0)  # the range of the offsets, once it has settled

    def _ask(self, request: str, lines: int = 1) -> str:
        host, port = self._address
        try:
            with socket.create_connection(self._address, _TIMEOUT_S) as connection, connection.makefile("r") as replies:
                connection.sendall(request.encode() + b"\n")
                reply = replies.readline(100).strip()
                for _ in range(lines - 1 if not reply.startswith("RPRT") else 0):
                    replies.readline(100)
        except (OSError, UnicodeError) as error:
            raise InputError(f"the rotator at {host}:{port} does not answer: {error}") from None
        if reply.startswith("RPRT -") or not reply:
            code = reply.removeprefix("RPRT -")
            raise InputError(
                f"the rotator refused {request!r}: {_ERRORS.get(int(code), reply) if code.isdigit() else reply}"
            )
        return reply

    @property
    def angle_deg(self) -> float:
        """Where the transmitter is now."""
        azimuth_deg = number("the rotator's azimuth", self._ask("p", 2))
        self._whole_degrees &= azimuth_deg.is_integer()
        return self._sign * float(clockwise(azimuth_deg - self._zero_deg))

    def aim(self, angle_deg: float) -> None:
        azimuth_deg = wrap(self._zero_deg + self._sign * clockwise(angle_deg), self._lowest_deg)
        self._turning = True
        self._ask(f"P {azimuth_deg:.2f} 0")
        self._target_deg, self._moved_s = angle_deg, time.monotonic()
        self._readings.clear()

    def settled_deg(self) -> float | None:
        """The angle that it reads, once it stands still near the target. It acknowledges a move long before that."""
        if time.monotonic() < self._poll_s:
            return None
        offset_deg, now_s = self._offset_deg(), time.monotonic()
        self._poll_s = now_s + _POLL_S
        self._readings.append((now_s, offset_deg))
        if abs(wrap(offset_deg - self._last_deg)) > _FLICKER_DEG:
            self._last_deg, self._moved_s = offset_deg, now_s
        offsets_deg = self._still()
        if offsets_deg is not None and abs(offsets_deg.mean()) <= self.within_deg:
            self._turning, self._rested_deg = False, (offsets_deg.min(), offsets_deg.max())
            return round(self._target_deg + float(offsets_deg.mean()), 2)
        if now_s > self._moved_s + _STUCK_S:
            raise InputError(
                f"the rotator has stopped at {self._target_deg + offset_deg:g}°, short of {self._target_deg:g}°"
            )
        return None

    def has_moved(self) -> bool:
        """Since it settled, and by more than its readout flickers."""
        low_deg, high_deg = self._rested_deg
        slack_deg = max(high_deg - low_deg, float(self._whole_degrees)) + _STILL_DEG
        return not low_deg - slack_deg <= self._offset_deg() <= high_deg + slack_deg

    def _offset_deg(self) -> float:
        return float(wrap(self.angle_deg - self._target_deg))

    def _still(self) -> NDArray | None:
        """The last readings, if they show no movement."""
        glance, watch = self._latest(_GLANCE_S), self._latest(_WATCH_S)
        if len(glance) and not self._whole_degrees and np.ptp(glance) <= _STILL_DEG and abs(glance[-1]) <= _ON_MARK_DEG:
            return glance[-1:]
        if not len(watch) or np.ptp(watch) > _FLICKER_DEG + _STILL_DEG:
            return None
        earlier, later = np.array_split(watch, 2)
        return later if abs(later.mean() - earlier.mean()) <= _CREEP_DEG else None

    def _latest(self, span_s: float) -> NDArray:
        """The fewest readings that span so long; none if all do not."""
        times_s, offsets_deg = np.transpose(self._readings)
        before = int(np.searchsorted(times_s, times_s[-1] - span_s, "right"))
        return offsets_deg[before - 1 :] if before else offsets_deg[:0]

    def close(self) -> None:
        if self._turning:
            self._turning = False
            with contextlib.suppress(InputError):
                self._ask("S")
