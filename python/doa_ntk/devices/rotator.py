"""A Hamlib rotator, through rotctld: ``HOST[:4533]?turns=array&zero=0``."""

import contextlib
import socket
import time

from ..errors import InputError, number
from ..geo.compass import clockwise
from ..util.angles import wrap
from ..util.uris import host_and_port, query_options

_TIMEOUT_S = 3.0
_POLL_S, _STILL_S, _STUCK_S = 0.05, 0.3, 15.0
_STILL_DEG = 0.05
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
        self._within_deg = number("within", options.get("within", 0.5), 0.01, 10)
        self._target_deg = self._last_deg = self._moved_s = self._poll_s = 0.0
        self._turning = False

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
        return self._sign * float(clockwise(number("the rotator's azimuth", self._ask("p", 2)) - self._zero_deg))

    def aim(self, angle_deg: float) -> None:
        azimuth_deg = wrap(self._zero_deg + self._sign * clockwise(angle_deg), self._lowest_deg)
        self._turning = True
        self._ask(f"P {azimuth_deg:.2f} 0")
        self._target_deg, self._moved_s = angle_deg, time.monotonic()

    @property
    def arrived(self) -> bool:
        """Whether it is there and has stood still for a moment. It acknowledges a move long before that."""
        now_s = time.monotonic()
        if now_s < self._poll_s:
            return False
        self._poll_s = now_s + _POLL_S
        if self.has_moved():
            self._moved_s = now_s
        there = abs(wrap(self._last_deg - self._target_deg)) <= self._within_deg
        if not there and now_s > self._moved_s + _STUCK_S:
            raise InputError(f"the rotator has stopped at {self._last_deg:g}°, short of {self._target_deg:g}°")
        self._turning = not (there and now_s > self._moved_s + _STILL_S)
        return not self._turning

    def has_moved(self) -> bool:
        """Since this last said so."""
        angle_deg = self.angle_deg
        moved = abs(wrap(angle_deg - self._last_deg)) > _STILL_DEG
        self._last_deg = angle_deg if moved else self._last_deg
        return bool(moved)

    def close(self) -> None:
        if self._turning:
            self._turning = False
            with contextlib.suppress(InputError):
                self._ask("S")
