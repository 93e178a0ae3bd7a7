"""Finding how loudly our own transmitter must send the reference."""

from collections.abc import Callable

import numpy as np

from .measure import Fit

_FIRST_DB, _LOWEST_DB = -30.0, -80.0
_OVER_THE_REST = 10**2.5  # which measures phase to 0.03° in one block
# Powers, of full scale. I and Q reach it at 7 sigma from the first, and the second adds under 1 dB to any that clips.
_MOST_IN_ALL, _ALWAYS_ROOM = 0.04, 0.01
_CLOSE_ENOUGH_DB = 3.0


class Level:
    """The transmit gain, which never passes ``ceiling_db``. ``send`` is given it, or None for silence."""

    def __init__(self, ceiling_db: float) -> None:
        self.ceiling_db, self.db = ceiling_db, min(_FIRST_DB, ceiling_db)
        self.send: Callable[[float | None], None] = lambda _: None

    def turn(self, on: bool) -> None:
        self.send(self.db if on else None)

    def change(self, by_db: float) -> None:
        """While it is on."""
        before, self.db = self.db, float(np.clip(round(self.db + by_db), _LOWEST_DB, self.ceiling_db))
        if self.db != before:
            self.send(self.db)

    def suit(self, found: Fit) -> None:
        """Move to well over all else that the receivers hear, but short of clipping."""
        own = abs(found.gains) ** 2 + 1e-30
        rest = own * np.maximum(1 / (found.coherence + 1e-30) - 1, 1e-6)
        room = np.maximum(_MOST_IN_ALL - rest, _ALWAYS_ROOM)
        by_db = 10 * np.log10(min((_OVER_THE_REST * rest / own).max(), (room / own).min()))
        if abs(by_db) > _CLOSE_ENOUGH_DB:
            self.change(by_db)
