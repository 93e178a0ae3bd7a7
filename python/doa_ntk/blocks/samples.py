"""What the Coherent Source and Align share: putting chunks of samples out with their tags, and reporting health."""

import math
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..devices.radios.base import Chunk, Health
from .base import BUFFER_SAMPLES, Block, vector
from .tags import segment_tags

_STATUS_PERIOD_S = 0.03


def sample_ports(channels: int, interleaved: bool) -> list[Any]:
    return [vector(channels)] if interleaved else [np.complex64] * channels


class SampleBlock(Block):
    def __init__(self, name: str, in_sig: Any, channels: int, interleaved: bool) -> None:
        super().__init__(name, in_sig, sample_ports(channels, interleaved), BUFFER_SAMPLES)
        self.channels, self._interleaved = channels, interleaved
        self._held = np.empty((channels, 0), np.complex64)
        self._status_due = 0.0
        self.offer("status")

    @property
    def holding(self) -> int:
        """Samples of the last chunk that have not gone out yet."""
        return self._held.shape[1]

    def hold(self, chunk: Chunk) -> None:
        self._held = chunk.samples
        for key, value in segment_tags(chunk.segment) if chunk.segment else ():
            for port in range(1 if self._interleaved else self.channels):
                self.add_item_tag(port, self.nitems_written(0), key, value)

    def emit(self, outputs: Sequence[NDArray], most: float = math.inf) -> int:
        size = int(min(len(outputs[0]), self.holding, most))
        for output, samples in zip(outputs[0].T if self._interleaved else outputs, self._held, strict=True):
            output[:size] = samples[:size]
        self._held = self._held[:, size:]
        return size

    def report(self, health: Health, truth_deg: Sequence[float] | None = None) -> None:
        if time.monotonic() >= self._status_due and self.heard("status"):
            self._status_due = time.monotonic() + _STATUS_PERIOD_S
            truth = {} if truth_deg is None else {"truth_deg": np.array(truth_deg, float)}
            self.send("status", health._asdict() | truth)
