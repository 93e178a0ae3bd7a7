"""The one place where frames become bearings: estimating, reviewing, tracking, realigning and refitting."""

from __future__ import annotations

import copy
import logging
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..array import Array, check_frequency
from ..bearings import Bearings
from ..calibration import COUNTER_CLOCKWISE, Calibration
from ..errors import InputError
from ..estimators import DEFAULT_METHOD, fit
from ..estimators.base import Estimator
from ..learning.unswept import MatchedArray
from ..status import BAD_SAMPLES, Status
from ..stream.integrity import with_fault
from ..stream.records import Frames
from ..sweeping.capture import TellRadio
from ..sweeping.realigning import Realigner
from .batch import UNCALIBRATED, Batch, Origin
from .history import History
from .view import view_of
from .vouching import Vouching

log = logging.getLogger(__name__)


class Finder:
    """Follows one channel.

    Args:
        known: a calibration, or else a matched or a bare array.
        method, options: as `doa_ntk.fit`.
        sources: how many bearings to find; None counts them.
        frequency_hz: the band's centre, for frames that give none. By default it is the calibration's.
        track: give each source a stable identity.
        tell_radio: see `Capturing`.
    """

    def __init__(
        self,
        known: Calibration | MatchedArray | Array,
        method: str = DEFAULT_METHOD,
        sources: int | None = None,
        frequency_hz: float | None = None,
        track: bool = False,
        tell_radio: TellRadio = lambda _: False,
        **options: Any,
    ) -> None:
        self._refit: Callable[[Any], Estimator] = lambda each: fit(each, method, frequency_hz=frequency_hz, **options)
        estimator = self._refit(known)
        self.channels, self.sources, self._track = estimator.channels, estimator.check_sources(sources) or None, track
        self.centre_hz = estimator.assumed_hz if frequency_hz is None else check_frequency(frequency_hz)
        self._tell_radio, self._circular = tell_radio, estimator.model.array.radius_m is not None
        self._start(known if isinstance(known, Calibration) else None, estimator)

    def _start(self, calibration: Calibration | None, estimator: Estimator) -> None:
        self._realigner = Realigner(calibration, estimator, self._refit, self._tell_radio)
        self._history, self._warned = History(), set[int]()
        self._doubt, self._vouching = "", Vouching() if estimator.model.vouched else None

    def fresh(self) -> Finder:
        """A finder with the same fit and no past, for another channel or another recording."""
        other = copy.copy(self)
        other._start(self.calibration, self.estimator)
        return other

    def take_over(self, old: Finder) -> None:
        """Carry on with the tracks of the finder that this one replaces."""
        if old._realigner.busy:
            raise InputError("a realignment is under way: try again when it has ended")
        self._history = old._history

    @property
    def calibration(self) -> Calibration | None:
        return self._realigner.calibration

    @property
    def estimator(self) -> Estimator:
        return self._realigner.estimator

    @property
    def notice(self) -> str:
        return self._realigner.notice

    @property
    def news(self) -> str:
        """The notice, unless it has been logged."""
        return self.notice * (self.notice != self._realigner.warned)

    @property
    def origin(self) -> Origin:
        """That of its batches, until frames give their frequency and channel."""
        model, calibration = self.estimator.model, self.calibration
        axis_deg = np.nan if model.coverage.front_deg is None else float(model.coverage.front_deg)
        named = (UNCALIBRATED, COUNTER_CLOCKWISE) if model.vouched else ("", "")
        named = (calibration.fingerprint, calibration.turning) if calibration else named
        method = self.estimator.method
        origin = Origin(*named, axis_deg, float(model.frequency_hz), circular=self._circular, method=method)
        return origin._replace(heading_deg=calibration.heading_deg) if calibration else origin

    def compile_now(self) -> None:
        """Load the kernels, so that samples need not queue up meanwhile."""
        frame, estimator = np.eye(self.channels), self.estimator
        idle = estimator.estimate(frame, sources=1, frequency_hz=estimator.model.frequency_hz)
        view_of(estimator, frame, idle, 1000)
        History().review(estimator, [0], frame, 1000, idle)

    def command(self, command: Mapping[str, Any]) -> None:
        """See `Realigner.command`."""
        self._realigner.command(command)

    def push(self, frames: Frames, items: NDArray | None = None) -> Batch:
        """The bearings in some frames. ``items`` is for a subclass: whatever an earlier stage has worked out."""
        frames = frames.around(self.centre_hz)
        metadata = frames.metadata
        self._realigner.push(frames)
        frames = self._doubted(frames)
        frequency_hz = float(metadata["frequency_hz"][0])
        estimator, times_s = self.estimator.at(frequency_hz), metadata["time_s"]
        found = self._estimate(estimator, frames, items)
        found, identities = self._history.review(estimator, times_s, frames.covariances, metadata["snapshots"], found)
        self._warn(found)
        channel, noise_dbfs = int(metadata["channel"][0]), _noise_dbfs(frames.covariances, found)
        origin = self.origin._replace(frequency_hz=frequency_hz, channel=channel, noise_dbfs=noise_dbfs)
        return Batch(times_s, found, identities if self._track else None, origin)

    def view(self, frames: Frames, batch: Batch) -> dict[str, Any]:
        """The newest of these frames in depth, and all else that a screen shows: the ``view`` message."""
        estimator, snapshots = self.estimator.at(batch.origin.frequency_hz), frames.metadata["snapshots"][-1]
        return view_of(estimator, frames.covariances[-1], batch.found[-1], snapshots) | {
            "frequency_hz": batch.origin.frequency_hz,
            "notice": self.notice,
            "unchecked": bool(self.calibration and self.calibration.unchecked),
            "slip": frames.slip,
            "channel": batch.origin.channel,
            **(self.take_shared() or {}),
        }

    def take_shared(self) -> dict[str, Any] | None:
        """The command that restores the other channels, once after each realignment or check."""
        shared, self._realigner.shared = self._realigner.shared, None
        return shared

    def _doubted(self, frames: Frames) -> Frames:
        relied_on = self.calibration or self._vouching
        doubt = relied_on.doubt(frames.settings) if relied_on else ""
        if doubt and doubt != self._doubt:
            self._realigner.say(doubt)
        self._doubt = doubt
        if not doubt:
            return frames
        metadata = frames.metadata.copy()
        metadata["fault"] = with_fault(metadata["fault"], Status.PHASES_UNKNOWN)
        return frames._replace(metadata=metadata)

    def _estimate(self, estimator: Estimator, frames: Frames, items: NDArray | None) -> Bearings:
        known = frames.metadata
        return estimator.estimate(
            frames.covariances, known["snapshots"], self.sources, known["frequency_hz"], known["fault"]
        )

    def _warn(self, found: Bearings) -> None:
        if self._vouching and (suspicion := self._vouching.suspicion(found)):
            self._realigner.say(suspicion)
        seen = np.bincount(found.status_code, minlength=max(BAD_SAMPLES) + 1)
        for status in BAD_SAMPLES:
            if seen[status] and status not in self._warned:
                self._warned.add(status)
                log.warning("frames with %s give no bearing. %s", status.label, status.advice)


def _noise_dbfs(covariances: NDArray, found: Bearings) -> float:
    """What its sources leave of the power in the newest trusted frame, or else in the newest."""
    frame = -1 - int(found.trusted[::-1].argmax())
    power = sum(covariances[frame].diagonal().real.tolist()) / covariances.shape[1]
    sources = sum(10 ** (snr_db / 10) for snr_db in found.snr_db[frame].tolist() if math.isfinite(snr_db))
    return 10 * math.log10(power / (1 + sources)) if power > 0 else math.nan
