"""Finding the rate of a stream that has been through another program's decimator or resampler.

Those pass on the rate that the source announced. So the source also says, at a few samples, how many it has sent.
"""

import math
from fractions import Fraction
from itertools import count

#: The source's samples that carry its count. They double, so that any decimation is soon seen and at last exact.
COUNTED = (0, *(2**power for power in range(5, 32)))
_SETTLED = 2**14  # samples received, after which a difference means that some were lost on the way


class Decimation:
    """``factor`` is the source's samples for each that arrives.

    Args:
        own_rate_hz: what the user says that the rate is here, if anything.
    """

    def __init__(self, own_rate_hz: float = math.nan) -> None:
        self.factor, self.own_rate_hz = 1.0, own_rate_hz
        self._first: tuple[int, int] | None = None
        self._announced = self._settled = False

    def announce(self, rate_hz: float) -> None:
        """A source that sends no counts is taken to be decimated if its first rate is a multiple of the user's."""
        ratio = rate_hz / self.own_rate_hz
        if not (self._announced or self._first) and 1.5 < ratio < math.inf and abs(ratio / round(ratio) - 1) < 1e-4:
            self.factor = float(round(ratio))
        self._announced = True

    def observe(self, received: int, sent: int) -> None:
        """The source's sample ``sent`` has arrived as sample ``received``, give or take the rounding."""
        if self._first is None or sent <= self._first[1]:
            self._first, self._settled = (received, sent), False
            return
        received, sent = received - self._first[0], sent - self._first[1]
        if self._settled:
            return
        if abs(sent / self.factor - received) > 1:
            exact = Fraction(sent, max(received, 1))
            simple = (exact.limit_denominator(2**power) for power in count())
            self.factor = float(next(each for each in simple if each and abs(sent / each - received) <= 1))
        self._settled = received >= _SETTLED
