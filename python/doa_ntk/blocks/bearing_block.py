"""What the DoA Estimator and the NTK Regression Sink share: their outputs, and realignment while running."""

import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np
from gnuradio import gr
from numpy.typing import NDArray

from ..array import MAX_CHANNELS
from ..bearings import Bearings
from ..calibration import Calibration
from ..errors import InputError, number, whole
from ..estimators.base import Estimator
from ..geo.compass import Origin
from ..pipeline.history import History
from ..status import BAD_SAMPLES
from ..sweeping import realigning
from ..sweeping.capture import Capture
from . import messages
from .base import Block, vector
from .capture import Capturing
from .gateway import Message
from .tags import MetadataReader

log = logging.getLogger(__name__)

OnBearings = Callable[[NDArray, Bearings, NDArray | None, Origin], None]  # as `messages.Batch`
_BEARINGS_PERIOD_S, _VIEW_PERIOD_S = 0.02, 0.05


class BearingBlock(Block):
    """Frames in; bearings out as a stream and as messages. ``refit`` makes an estimator from a calibration."""

    def __init__(
        self,
        name: str,
        item: np.dtype,
        estimator: Estimator,
        calibration: Calibration | None,
        refit: Callable[[Calibration], Estimator],
        max_sources: int,
        snapshots: float,
        track: bool,
        on_bearings: OnBearings | None,
    ) -> None:
        max_sources = whole("max_sources", max_sources, 1, MAX_CHANNELS - 1)
        super().__init__(name, [item], gr.py_io_signature(0, 1, [vector(max_sources, np.float32)]))
        self.estimator, self.calibration, self.max_sources = estimator, calibration, max_sources
        self.channels, self._refit, self._on_bearings = estimator.channels, refit, on_bearings
        self.origin = Origin.of(estimator.model, calibration)
        self._metadata = MetadataReader(number("snapshots", snapshots, 1))
        self._history, self._track = History(), track
        self._pending: list[messages.Batch] = []
        self._bearings_due = self._view_due = 0.0
        self._warned: set[int] = set()
        self._capturing: tuple[Capturing, Callable[[Capture], None]] | None = None
        self._refitting: Future[tuple[Calibration, Estimator, str]] | None = None
        self.notice = ""  #: the outcome of the last realignment or check
        self.listen("command", self._command)
        for port in ("bearings", "view", "radio"):
            self.offer(port)
        # Compile now, not while samples queue up.
        idle = estimator.estimate(np.eye(self.channels), sources=1, frequency_hz=estimator.model.frequency_hz)
        messages.view(estimator, np.eye(self.channels), idle, 1000)
        History().review(estimator, [0], np.eye(self.channels), 1000, idle)

    def covariances(self, items: NDArray) -> NDArray:
        """The covariances (F, M, M) in input items."""
        raise NotImplementedError

    def find(self, items: NDArray, metadata: NDArray) -> Bearings:
        raise NotImplementedError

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
        metadata = self._metadata.read(self, size, time.time(), one_frequency=True)
        size = len(metadata)
        items = inputs[0][:size]
        self._attend(items, metadata)
        origin, covariances = self.origin.at(metadata), self.covariances(items)
        estimator, found = self.estimator.at(metadata["frequency_hz"][-1]), self.find(items, metadata)
        found, identities = self._history.review(
            estimator, metadata["time_s"], covariances, metadata["snapshots"], found
        )
        self._warn(found)
        if outputs:
            outputs[0][:size] = found.strongest(self.max_sources, trusted=True)
        batch = messages.Batch(metadata["time_s"], found, identities if self._track else None, origin)
        if self._on_bearings:
            self._on_bearings(*batch)
        if publishing:
            if self._pending and self._pending[-1].origin.frequency_hz != batch.origin.frequency_hz:
                self._publish()
            self._pending.append(batch)
            if early_s <= 0:
                self._publish()
        if time.monotonic() >= self._view_due and self.heard("view"):
            view = messages.view(estimator, covariances[-1], found[-1], metadata["snapshots"][-1])
            self.send(
                "view", view | {"notice": self.notice, "slip": self._metadata.slip, "channel": batch.origin.channel}
            )
            self._view_due = time.monotonic() + _VIEW_PERIOD_S
        self.consume_each(size)
        self.rest(size)
        return size

    def _publish(self) -> None:
        self.send("bearings", messages.bearings(self._pending, self._metadata.period_s))
        self._pending, self._bearings_due = [], time.monotonic() + _BEARINGS_PERIOD_S

    def _warn(self, found: Bearings) -> None:
        for status in BAD_SAMPLES:
            if status not in self._warned and (found.status_code == status.value).any():
                self._warned.add(status)
                log.warning("%s: frames with %s give no bearing. %s", self._title, status.label, status.advice)

    def _command(self, command: Message) -> None:
        for key, then in (("realign_deg", self._realign), ("check_deg", self._check)):
            if key in command and not (self._capturing or self._refitting):
                self._reporting(self._begin_capture, command[key], then)

    def _begin_capture(self, angle_deg: float, then: Callable[[Capture], None]) -> None:
        self._capturing = Capturing(self, angle_deg), then
        self.notice = f"Capturing at {angle_deg:g}°…"

    def _attend(self, items: NDArray, metadata: NDArray) -> None:
        """Carry a realignment or a check one step on."""
        if self._capturing:
            self._reporting(self._feed, items, metadata)
        elif self._refitting and self._refitting.done():
            self._reporting(self._adopt)

    def _reporting(self, action: Callable[..., None], *args: Any) -> None:
        """A capture that will not do is the user's to retake, and no reason to stop."""
        try:
            action(*args)
        except InputError as error:
            self._capturing = self._refitting = None
            self.notice = str(error)[0].upper() + str(error)[1:]
            log.warning("%s: %s", self._title, error)

    def _feed(self, items: NDArray, metadata: NDArray) -> None:
        assert self._capturing
        capturing, then = self._capturing
        if capture := capturing.feed(self.covariances(items), metadata, self._metadata.settings):
            self._capturing = None
            self.send("radio", {"release": True})
            then(capture)

    def _realign(self, capture: Capture) -> None:
        if self.calibration is None:
            raise InputError("there is no calibration to realign")

        def work(old: Calibration) -> tuple[Calibration, Estimator, str]:
            new = realigning.realign(old, self.estimator, capture)
            return new, self._refit(new), f"Realigned at {capture.angle_deg:g}°. {realigning.INVITATION}"

        pool = ThreadPoolExecutor(1)  # off the scheduler's thread, so that samples keep flowing
        self._refitting = pool.submit(work, self.calibration)
        pool.shutdown(wait=False)

    def _adopt(self) -> None:
        assert self._refitting
        self.calibration, self.estimator, self.notice = self._refitting.result()
        self._refitting, self.origin = None, Origin.of(self.estimator.model, self.calibration)

    def _check(self, capture: Capture) -> None:
        self.notice = realigning.check(self.estimator, capture)[1]
