"""Samples that wait for their neighbours: each channel arrives at its own pace."""

from collections.abc import Generator, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Result = TypeVar("Result")
Waiting = Generator[None, None, Result]  # a routine that yields whenever it needs more samples


class Backlog:
    def __init__(self, channels: int) -> None:
        self._held = [np.empty(0, np.complex64)] * channels
        self._owed = np.zeros(channels, int)  # samples to skip that have not arrived yet
        self.positions = np.zeros(channels, int)  #: each channel's next sample, counted from its first

    def add(self, streams: Sequence[NDArray] | NDArray) -> None:
        self._held = [
            np.concatenate([held, new], dtype=np.complex64) for held, new in zip(self._held, streams, strict=True)
        ]
        self.skip(0)

    @property
    def sizes(self) -> list[int]:
        return [len(held) for held in self._held]

    def skip(self, counts: int | NDArray) -> None:
        self.positions += counts
        self._owed += counts
        dropped = np.minimum(self._owed, self.sizes)
        self._held = [held[count:] for held, count in zip(self._held, dropped, strict=True)]
        self._owed -= dropped

    def put_back(self, block: NDArray) -> None:
        """Undo the skipping of these samples, (M, T), which were the last to go."""
        self._held = [np.concatenate(pair) for pair in zip(block, self._held, strict=True)]
        self.positions -= block.shape[1]

    def wait(self, count: int) -> Waiting[int]:
        """Until every channel has ``count`` samples. Returns how many they all have."""
        while (ready := min(self.sizes)) < count:
            yield
        return ready

    def peek(self, count: int) -> Waiting[NDArray]:
        yield from self.wait(count)
        return np.stack([held[:count] for held in self._held])

    def take(self, count: int) -> Waiting[NDArray]:
        block = yield from self.peek(count)
        self.skip(count)
        return block
