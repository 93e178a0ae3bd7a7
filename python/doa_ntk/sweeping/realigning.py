"""Realigning on one known angle and checking on a second: as steps, and as a state machine for a running chain."""

import logging
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from ..calibration import Calibration
from ..errors import InputError, whole
from ..estimators.base import Estimator
from ..learning.checking import check_realignment
from ..stream.records import Frames
from ..util.typed import degrees
from .capture import Capture, Capturing, TellRadio
from .describing import caution

log = logging.getLogger(__name__)


class Outcome(NamedTuple):
    calibration: Calibration
    text: str
    passed: bool = True


def realign(calibration: Calibration, capture: Capture) -> Outcome:
    frequency_hz = _accept(capture, "realign", calibration.swapped(capture.settings))
    restored = calibration.realigned(capture.covariance, capture.angle_deg, capture.snapshots, frequency_hz)
    restored = restored.replace(phase_epoch=capture.radio.phase_epoch)
    return Outcome(restored, caution(restored))


def check(calibration: Calibration, capture: Capture) -> Outcome:
    """Measure the error at the capture's angle. The calibration's sigma then allows for what that shows."""
    frequency_hz = _accept(capture, "check", calibration.doubt(capture.settings))
    passed, text, realignment = check_realignment(
        calibration.measurements, capture.covariance, capture.angle_deg, capture.snapshots, frequency_hz
    )
    same = realignment is calibration.realignment
    return Outcome(calibration if same else calibration.replace(realignment=realignment), text, passed)


def _accept(capture: Capture, purpose: str, doubt: str) -> float | None:
    """The capture's frequency, if it is known. Raises unless the capture will do."""
    if objection := doubt or capture.objection():
        raise InputError(f"cannot {purpose}: {objection}")
    return None if np.isnan(capture.frequency_hz) else capture.frequency_hz


_STEPS = {"realign_deg": realign, "check_deg": check}


class Realigner:
    """One channel's calibration and estimator. It is idle, then capturing, then refitting while frames flow on.

    Only the channel that a command names captures, for the others hear other transmitters. But all share the
    receivers, so its capture is then offered to them, as ``shared``.

    Attributes:
        notice: how the last realignment or check went.
        warned: the last notice that was also logged.
        shared: a command for the other channels, until someone takes it.
    """

    def __init__(
        self,
        calibration: Calibration | None,
        estimator: Estimator,
        refit: Callable[[Calibration], Estimator],
        tell_radio: TellRadio,
    ) -> None:
        self.calibration, self.estimator, self._refit, self._tell_radio = calibration, estimator, refit, tell_radio
        self.notice, self._settings = caution(calibration), "{}"
        self.warned = ""
        self.shared: dict[str, Any] | None = None
        self._asked: dict[int, tuple[str, float]] = {}  # by channel, since frames have yet to say which this is
        self._capturing: tuple[str, Capturing] | None = None
        self._refitting: Future[tuple[Outcome, Estimator, dict[str, Any] | None]] | None = None

    @property
    def busy(self) -> bool:
        return bool(self._capturing or self._refitting)

    def command(self, command: Mapping[str, Any]) -> None:
        """``realign_deg`` or ``check_deg``, for the ``channel`` given or else the first. Ignored while it is busy."""
        for step in _STEPS:
            if step in command and not self.busy:
                self._asked[whole("channel", command.get("channel", 0), 0)] = step, degrees(step, command[step])
        if "capture" in command and self.calibration and not self._refitting:
            offered = command["capture"]
            if isinstance(offered, dict) and offered.get("of") == self._identity(self.calibration):
                channels, self._capturing = self.estimator.channels, None
                covariance = np.reshape(offered["covariance"], (channels, channels))
                capture = Capture(offered["angle_deg"], covariance, offered["snapshots"], offered["frequency_hz"])
                self._begin_refit(offered["step"], capture._replace(settings=self._settings), share=False)

    def push(self, frames: Frames) -> None:
        """Carry a realignment or a check one step on. A capture that will not do is no reason to stop."""
        self._settings = frames.settings
        try:
            if self._asked:
                asked, self._asked = self._asked.get(int(frames.metadata["channel"][0])), {}
                if asked and self.calibration is None:
                    raise InputError("there is no calibration to realign or check")
                if asked:
                    self._capturing = asked[0], Capturing(self._tell_radio, asked[1])
                    self.notice = f"Capturing at {asked[1]:g}°…"
            elif self._capturing and (capture := self._capturing[1].feed(frames)):
                step, self._capturing = self._capturing[0], None
                self._tell_radio({"release": True})
                self._begin_refit(step, capture, share=True)
            elif self._refitting and self._refitting.done():
                refitting, self._refitting = self._refitting, None
                (self.calibration, self.notice, _), self.estimator, self.shared = refitting.result()
        except InputError as error:
            self._capturing = None
            self.say(str(error))

    def say(self, problem: str) -> None:
        self.notice = self.warned = problem[0].upper() + problem[1:]
        log.warning("%s", problem)

    def _identity(self, calibration: Calibration) -> str:
        """The same for all the channels of one radio, as long as they have taken the same steps."""
        return f"{calibration.fingerprint} {self._settings}"

    def _begin_refit(self, step: str, capture: Capture, share: bool) -> None:
        old, estimator = self.calibration, self.estimator
        assert old
        described = {name: float(getattr(capture, name)) for name in ("angle_deg", "snapshots", "frequency_hz")}
        offered = described | {"step": step, "covariance": capture.covariance.ravel(), "of": self._identity(old)}

        def work() -> tuple[Outcome, Estimator, dict[str, Any] | None]:
            outcome = _STEPS[step](old, capture)
            if outcome.calibration is old:
                return outcome, estimator, None
            return outcome, self._refit(outcome.calibration), {"capture": offered} if share else None

        pool = ThreadPoolExecutor(1)
        self._refitting = pool.submit(work)
        pool.shutdown(wait=False)
