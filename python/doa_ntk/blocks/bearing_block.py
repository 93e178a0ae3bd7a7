"""What the DoA Estimator and the NTK Regression Sink share: a `Finder`, and its stream and messages."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from gnuradio import gr
from numpy.typing import NDArray

from ..array import MAX_CHANNELS
from ..bearings import Bearings
from ..errors import number, whole
from ..pipeline.batch import Batch, Origin
from ..pipeline.finder import Finder
from . import messages
from .base import Block, vector
from .chain import link_captures
from .frame_tags import FramesReader

OnBearings = Callable[[NDArray, Bearings, NDArray | None, Origin], None]  # the parts of a `Batch`
_BEARINGS_PERIOD_S, _VIEW_PERIOD_S = 0.02, 0.05


class BearingBlock(Block):
    """Each input ``item`` is a covariance, or has one as a field. Subclasses write `make_finder`."""

    def __init__(
        self,
        item: np.dtype,
        finder: Finder,
        channels: int | None,
        max_sources: int,
        snapshots: float,
        on_bearings: OnBearings | None,
    ) -> None:
        finder.estimator.check_channels(channels or finder.channels, "the block")
        max_sources = whole("max_sources", max_sources, 1, MAX_CHANNELS - 1)
        super().__init__([item], gr.py_io_signature(0, 1, [vector(max_sources, np.float32)]))
        self.finder, self.channels, self.max_sources = finder, finder.channels, max_sources
        self._reader, self._on_bearings = FramesReader(number("snapshots", snapshots, 1)), on_bearings
        self._pending: list[Batch] = []
        self._bearings_due = self._view_due = 0.0
        self.obey(lambda command: self.finder.command(command))
        for port in ("bearings", "view", "radio"):
            self.offer(port)
        finder.compile_now()

    def make_finder(self, settings: Mapping[str, Any]) -> Finder:
        raise NotImplementedError

    def adopt(self, settings: dict[str, Any], changes: Mapping[str, Any]) -> None:
        """Fit on the caller's thread, while frames flow on. A realignment is kept, unless the calibration changes."""
        if "calibration" not in changes:
            settings["calibration"] = self.finder.calibration
        finder = self.make_finder(settings)
        finder.estimator.check_channels(self.channels, "the block")
        finder.compile_now()
        finder.take_over(self.finder)
        self.finder = finder

    def alike(self, items: NDArray) -> NDArray:
        """As many of the first items as can be one batch."""
        return items

    def begin(self) -> None:
        link_captures(self)

    def process(self, inputs: Sequence[NDArray], outputs: Sequence[NDArray]) -> int:
        size = min(len(stream) for stream in (*inputs, *outputs))
        publishing = self.heard("bearings")
        early_s = self._bearings_due - time.monotonic() if publishing else 0.0
        if early_s > 0:
            # Keep one frame back until the next message is due. The scheduler then calls again even if the stream has
            # paused or ended, so the last bearings are never stranded here.
            size = min(size, len(inputs[0]) - 1)
            if size == 0:
                time.sleep(min(early_s, 0.005))
                return 0
        items = self.alike(inputs[0][:size])
        covariances = items["covariance"] if items.dtype.names else items.reshape(-1, self.channels, self.channels)
        frames = self._reader.read(self, covariances)
        size, finder = frames.size, self.finder
        batch = finder.push(frames, items[:size])
        if outputs:
            outputs[0][:size] = batch.found.strongest(self.max_sources, trusted=True)
        if self._on_bearings:
            self._on_bearings(*batch)
        if publishing:
            if self._pending and not batch.joins(self._pending[-1]):
                self._publish(frames.period_s)
            self._pending.append(batch)
            if early_s <= 0:
                self._publish(frames.period_s)
        if time.monotonic() >= self._view_due and self.heard("view"):
            self.send("view", finder.view(frames, batch))
            self._view_due = time.monotonic() + _VIEW_PERIOD_S
        self.consume_each(size)
        self.rest(size)
        return size

    def _publish(self, period_s: float) -> None:
        self.send("bearings", messages.bearings(self._pending, period_s))
        self._pending, self._bearings_due = [], time.monotonic() + _BEARINGS_PERIOD_S
