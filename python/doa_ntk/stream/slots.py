"""The slots of transmitters that take turns, as ranges of samples. `dsp.handovers` tells them apart."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..dsp.covariance import MIN_SNAPSHOTS, Accumulator
from ..dsp.handovers import Beams, Runs, follow

_CELL_S = 0.0005 / 8  # so that a slot of 0.5 ms has four whole cells or more, however this is rounded
_MOST_USED = 64  # of a cell's samples, evenly spread


class Ending(NamedTuple):
    """The end of a run of samples from one direction. Its places are good to about a cell."""

    start: int
    end: int
    successor: int | None  # where the run begins that it hands over to
    beams: Beams
    row: int  # of its beam. Its successor's is the next


class SlotTracker:
    """Takes whole windows of ``window`` samples. A run lasts through a silence of up to two of them."""

    def __init__(self, channels: int, window: int, sample_rate_hz: float) -> None:
        wanted = window // 32 if math.isnan(sample_rate_hz) else 2 ** round(math.log2(_CELL_S * sample_rate_hz))
        self.cell = int(min(max(wanted, MIN_SNAPSHOTS), window))
        self._used, self._cells = min(self.cell, _MOST_USED), window // self.cell
        self._accumulator, self._runs = Accumulator(channels, self._used), Runs.make(channels)

    def push(self, samples: NDArray, shares: list[float]) -> dict[int, list[Ending]]:
        """The runs that end, by the window of the stream that shows it. Each window has a share of independence."""
        found: dict[int, list[Ending]] = {}
        if not shares:
            return found
        cell, cells = self.cell, self._accumulator.push(samples[:, :: self.cell // self._used])
        snapshots = np.repeat(np.minimum(np.multiply(shares, cell), self._used), self._cells)
        ended, beams = np.empty((len(cells), 4), np.int64), Beams.make(2 * len(cells), len(samples))
        count = follow(cells, snapshots, 2 * self._cells, self._runs, ended, beams)
        for index, (now, first, end, successor) in enumerate(ended[:count].tolist()):
            ending = Ending(first * cell, end * cell, successor * cell if successor >= 0 else None, beams, 2 * index)
            found.setdefault(now // self._cells, []).append(ending)
        return found
