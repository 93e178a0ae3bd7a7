"""What the blocks that give samples share: putting chunks of samples out with their tags, and reporting on them."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..devices.radios.base import Health
from ..pipeline.radio_panel import Controls
from ..stream.band import BandWatch
from ..stream.records import Chunk
from . import messages
from .base import BUFFER_SAMPLES, Block, vector
from .tags import ChunkWriter

_STATUS_PERIOD_S = 0.03


def sample_ports(channels: int, interleaved: bool) -> list[Any]:
    return [vector(channels)] if interleaved else [np.complex64] * channels


class SampleBlock(Block):
    def __init__(self, in_sig: Any, channels: int, interleaved: bool) -> None:
        super().__init__(in_sig, sample_ports(channels, interleaved), BUFFER_SAMPLES)
        self.channels, self._interleaved = channels, interleaved
        self._held = np.empty((channels, 0), np.complex64)
        self._tags = ChunkWriter(1 if interleaved else channels)
        self.offer("band")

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


class RadioBlock(SampleBlock):
    """One that stands for the radio, and so reports its state and its band."""

    def __init__(self, in_sig: Any, channels: int, interleaved: bool) -> None:
        super().__init__(in_sig, channels, interleaved)
        self._watch, self._status_due = BandWatch(), 0.0
        self.offer("status")

    def watch(self, chunk: Chunk) -> None:
        if band := self._watch.push(chunk, self.heard("band")):
            self.send("band", band)

    def report(
        self, health: Health, controls: Controls | None = None, truth_deg: Sequence[float] | None = None
    ) -> None:
        if time.monotonic() >= self._status_due and self.heard("status"):
            self._status_due = time.monotonic() + _STATUS_PERIOD_S
            self.send("status", messages.status(health, controls, truth_deg))
