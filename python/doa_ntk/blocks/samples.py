"""What the blocks that give samples share: putting chunks of samples out with their tags, and reporting health."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..devices.radios.base import Health
from ..stream.records import Chunk
from .base import BUFFER_SAMPLES, Block, vector
from .tags import ChunkWriter

_STATUS_PERIOD_S = 0.03


def sample_ports(channels: int, interleaved: bool) -> list[Any]:
    return [vector(channels)] if interleaved else [np.complex64] * channels


class SampleBlock(Block):
    def __init__(self, name: str, in_sig: Any, channels: int, interleaved: bool) -> None:
        super().__init__(name, in_sig, sample_ports(channels, interleaved), BUFFER_SAMPLES)
        self.channels, self._interleaved = channels, interleaved
        self._held = np.empty((channels, 0), np.complex64)
        self._tags, self._status_due = ChunkWriter(1 if interleaved else channels), 0.0
        self.offer("status")

    @property
    def holding(self) -> int:
        """Samples of the last chunk that have not gone out yet."""
        return self._held.shape[1]

    def hold(self, chunk: Chunk) -> None:
        self._held = chunk.samples
        self._tags.write(self, chunk)

    def emit(self, outputs: Sequence[NDArray]) -> int:
        size = min(len(outputs[0]), self.holding)
        for output, samples in zip(outputs[0].T if self._interleaved else outputs, self._held, strict=True):
            output[:size] = samples[:size]
        self._held = self._held[:, size:]
        return size

    def report(self, health: Health, truth_deg: Sequence[float] | None = None) -> None:
        if time.monotonic() >= self._status_due and self.heard("status"):
            self._status_due = time.monotonic() + _STATUS_PERIOD_S
            truth = {} if truth_deg is None else {"truth_deg": np.array(truth_deg, float)}
            self.send("status", health._asdict() | truth)
