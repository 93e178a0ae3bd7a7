"""What a radio's settings say of whether a calibration can hold for it."""

from __future__ import annotations

import json
from functools import lru_cache
from typing import NamedTuple


class RadioState(NamedTuple):
    aligns: bool = False  # whether it measures its own phases, so that they are the same from day to day
    phase_epoch: str = ""  # if it is known not to, a name that changes whenever its phases may have
    serials: tuple[str, ...] = ()  # of its devices, in the order of their channels

    @staticmethod
    @lru_cache(maxsize=64)
    def of(settings: str) -> RadioState:
        """From settings as JSON. Whatever else a user has stored there says nothing."""
        try:
            said = json.loads(settings)
            serials = tuple(map(str, said.get("serials", ())))
            return RadioState(said.get("aligns") is True, str(said.get("phase_epoch", "")), serials)
        except (ValueError, TypeError, AttributeError, RecursionError):
            return RadioState()

    def has_other_phases(self, phase_epoch: str) -> bool:
        return bool(self.aligns or self.phase_epoch) and self.phase_epoch != phase_epoch

    def swapped(self, swept: RadioState) -> str:
        """The devices that are not where they were in a sweep, and the remedy. A new one in an old place is fine."""
        moved = [
            serial
            for at, serial in enumerate(self.serials)
            if serial in set(swept.serials) - {*swept.serials[at : at + 1]}
        ]
        if not moved:
            return ""
        return (
            f"the devices {' and '.join(moved)} are not in the order that they were swept in. "
            f"Reorder the addresses, or add &serials={','.join(swept.serials)} to the radio."
        )
