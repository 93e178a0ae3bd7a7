"""One measurement of a transmitter at a known angle, and whether it is good enough to keep."""

import itertools
import math
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..array import Array
from ..calibration import Calibration
from ..devices.radios.base import Radio
from ..devices.radios.recording import Recording
from ..dsp.covariance import MIN_SNAPSHOTS
from ..dsp.subspace import Subspaces, decompose, principal_variance
from ..errors import InputError, number
from ..learning.realignment import has_second_signal
from ..radio_state import RadioState
from ..status import Status
from ..stream.front_end import WHOLE_BAND, FrontEnd
from ..stream.integrity import rank
from ..stream.records import NO_MARK, Frames

SNAPSHOTS = 20_000
_FRAME, _CHANNEL_FRAME = 1000, 64
_SETTLE_S = 0.5  # for another source's buffers to drain
_PATIENCE_S = 15.0
WAIT_S = 5.0  # without the transmitter, in all, before a live capture makes do with what it has
_NOTICED_S = 0.5
_LEAST_SNR_DB = 0.0
_KEYED_DB = 3.0  # a transmitter that is stronger by less when it seems to be on is only weak
_MOVEMENT = 3e-4  # share of the response that may change during a capture: a third of a degree on a small array
_DRIFT = 0.1  # and between bursts, when echoes 13 dB down have had time to change altogether
_SILENT = (Status.NO_SIGNAL, Status.ALL_ZERO)
_marks = itertools.count(1)

TellRadio = Callable[[dict[str, Any]], bool]  # sends the source a command, and says whether there is one to hear it


class Capture(NamedTuple):
    angle_deg: float
    covariance: NDArray
    snapshots: float
    frequency_hz: float = math.nan
    time_s: float = math.nan
    settings: str = "{}"
    fault: int = Status.OK
    halves: NDArray | None = None  # (2, M, M) covariances of its earlier and later samples
    paused: bool = False  # whether it has gaps, in which the transmitter was off
    waited_s: float = 0.0  # for a transmitter that never came

    @property
    def radio(self) -> RadioState:
        return RadioState.of(self.settings)

    def objection(self) -> str | None:
        """Why this capture cannot be used, if it cannot."""
        channels = len(self.covariance)
        found = decompose(self.covariance[None], np.array([self.snapshots]), np.ones(channels))
        status = Status(found.status[0] or self.fault)
        waited = f" No burst reached {_LEAST_SNR_DB:g} dB within {self.waited_s:g} s." * bool(self.waited_s)
        if status == Status.DEAD_CHANNEL:
            return f"channel {np.diagonal(self.covariance).real.argmin()} is dead. Check its cable and gain."
        if status:
            return f"{status.label}. {status.advice}{waited * (status == Status.NO_SIGNAL)}"
        if self.snapshots < 2 * channels:
            return None
        if (snr_db := _snr_db(found)[0]) < _LEAST_SNR_DB:
            remedy = "Raise the power, come closer or select a narrower channel."
            return f"the SNR is only {snr_db:.0f} dB. {remedy}{waited}"
        if self._moved():
            return "the transmitter or the array moved. Hold both still."
        if has_second_signal(found)[0]:
            return "there is a second signal. Wait for it to end, or select a narrower channel."
        return None

    def _moved(self) -> bool:
        if self.halves is None:
            return False
        found = decompose(self.halves, np.full(2, self.snapshots / 2), np.ones(len(self.covariance)))
        change = 1 - abs(np.vdot(*found.vectors[:, 0])) ** 2
        by_chance = (2 * len(self.covariance) + 10) * principal_variance(found).sum()
        return bool(change > (_DRIFT if self.paused else _MOVEMENT) + by_chance)


def _snr_db(found: Subspaces) -> NDArray:
    """Of each frame's strongest signal, on one element."""
    channels = found.values.shape[1]
    noise = np.maximum(found.values[:, channels // 2 :].mean(1), 1e-15)
    return 10 * np.log10(np.maximum(found.values[:, 0] / noise - 1, 1e-9) / channels)


def sending(frames: Frames) -> NDArray:
    """Whether the transmitter is on in each. Broken samples count as on, since waiting will not mend them."""
    found = decompose(frames.covariances, frames.metadata["snapshots"], np.ones(frames.covariances.shape[1]))
    # On close elements, noise from all around passes for SNR. Clipping spreads the eigenvalues too, and must be named.
    ambient = has_second_signal(found) & (found.rank > 2) & (frames.metadata["fault"] == Status.OK)
    heard = (_snr_db(found) >= _LEAST_SNR_DB) & ~ambient
    return np.where(found.status == Status.OK, heard, ~np.isin(found.status, _SILENT))


def known_frequency(capture: Capture) -> float:
    if math.isnan(capture.frequency_hz):
        raise InputError("the frequency is unknown: the source does not give it, so give it yourself")
    return capture.frequency_hz


def as_calibration(captures: Sequence[Capture], array: Array) -> Calibration:
    if not captures:
        raise InputError("no point is good enough to keep")
    angles_deg, covariances, snapshots, _, times_s, settings, *_ = zip(*captures, strict=True)
    frequencies_hz = list(map(known_frequency, captures))
    epoch, *others = {capture.radio.phase_epoch for capture in captures}
    if others:
        raise InputError("the radio had no reference, and got new phases between these points: sweep in one run")
    return Calibration(array, frequencies_hz, angles_deg, covariances, snapshots, times_s, settings, phase_epoch=epoch)


class Averager:
    """Pools frames into one capture of ``snapshots`` independent samples."""

    def __init__(self, angle_deg: float, snapshots: int, settings: str) -> None:
        self._angle_deg, self._wanted, self._settings = angle_deg, snapshots, settings
        self.frames, self._snapshots, self._fault, self._frequency_hz = 0, 0.0, 0, math.nan
        self._sums, self._counts = [np.zeros((), complex)] * 2, np.zeros(2, int)

    @property
    def full(self) -> bool:
        return self._snapshots >= self._wanted

    def add(self, frames: Frames) -> None:
        """Take as many of these frames as are needed."""
        covariances, metadata, *_ = frames
        if self.full or not len(metadata):
            return
        if not self.frames:
            self._snapshots = metadata["snapshots"][0] - metadata["fresh"][0]
        before = self._snapshots + np.cumsum(metadata["fresh"]) - metadata["fresh"]
        taken = max(int(np.sum(before < self._wanted)), 1)
        for half in (0, 1):
            chosen = (before[:taken] >= self._wanted / 2) == half
            self._sums[half] = self._sums[half] + covariances[:taken][chosen].sum(0, dtype=complex)
            self._counts[half] += chosen.sum()
        self.frames += taken
        self._snapshots += metadata["fresh"][:taken].sum()
        self._fault = int(max(self._fault, *np.unique(metadata["fault"][:taken]), key=rank))
        self._frequency_hz = float(metadata["frequency_hz"][0])

    def capture(self) -> Capture:
        sums = np.array(self._sums)
        halves = sums / self._counts[:, None, None] if self._counts.min() > self.frames / 4 else None
        metadata = self._snapshots, self._frequency_hz, time.time(), self._settings, self._fault
        return Capture(self._angle_deg, sums.sum(0) / self.frames, *metadata, halves)


class Gatherer:
    """Makes a capture of the frames in which the transmitter is on, which for a beacon may be few.

    The others are pooled apart, to show what is wrong if it never is. A change of the radio's settings starts it again.

    Attributes:
        waited_s: how long the transmitter has been off. It is finished at ``wait_s``, however little it has.
    """

    def __init__(self, angle_deg: float, snapshots: int = SNAPSHOTS, wait_s: float = WAIT_S) -> None:
        self.angle_deg = number("the known angle", angle_deg, -720, 720)
        self._wanted, self._wait_s = snapshots, wait_s
        self._begin("{}")

    def _begin(self, settings: str) -> None:
        self._on, self._off = (Averager(self.angle_deg, self._wanted, settings) for _ in range(2))
        self._settings, self._paused, self.waited_s, self._fed_s = settings, False, 0.0, math.nan

    @property
    def empty(self) -> bool:
        return not (self._on.frames or self._off.frames)

    @property
    def waiting(self) -> bool:
        """Whether the transmitter has been off for long enough that the user will wonder."""
        return bool(self.waited_s > _NOTICED_S)

    @property
    def finished(self) -> bool:
        return self._on.full or self.waited_s >= self._wait_s

    def add(self, frames: Frames) -> None:
        if self.finished or not frames.size:
            return
        if frames.settings != self._settings:
            self._begin(frames.settings)
        on, begun = sending(frames), self._on.frames
        self._on.add(frames.take(on))
        self._off.add(frames.take(~on))
        used = np.flatnonzero(on)[: self._on.frames - begun]
        if self._on.frames:  # from the first frame that it has taken to the last that it needs
            self._paused |= not on[0 if begun else used[0] : used[-1] if self._on.full else None].all()
        before_s, self._fed_s = self._fed_s, time.monotonic()  # the only clock, if the sample rate is unknown
        self.waited_s += np.sum(~on) * (frames.period_s or np.nan_to_num(self._fed_s - before_s) / frames.size)

    def capture(self) -> Capture:
        if self._on.full or self._keyed():
            return self._on.capture()._replace(paused=self._paused)
        return self._off.capture()._replace(waited_s=self._wait_s if self.finished else 0.0)

    def _keyed(self) -> bool:
        """Whether the frames that are on are more than the luckiest of a steady, weak signal."""
        if not (self._on.frames and self._off.frames):
            return bool(self._on.frames)
        both = np.array([self._on.capture().covariance, self._off.capture().covariance])
        found = decompose(both, np.full(2, self._wanted), np.ones(both.shape[1]))
        on_db, off_db = _snr_db(found)
        return bool(found.status[0] or on_db > off_db + _KEYED_DB)


class Mark:
    """Tells which frames have no sample from before now. ``more`` are other commands, which the source obeys first.

    Buffers hold old samples. So the Coherent Source is told, and marks the first sample that it takes after that. Any
    other source is simply given time.
    """

    def __init__(self, tell_radio: TellRadio, angle_deg: float, **more: float) -> None:
        self._mark, self._asked_s = next(_marks), time.monotonic()
        self._told = tell_radio({**more, "known_deg": angle_deg, "mark": self._mark})

    @property
    def age_s(self) -> float:
        return time.monotonic() - self._asked_s

    def after(self, frames: Frames) -> Frames:
        marks = frames.metadata["mark"]
        unmarked = (marks == NO_MARK) | (not self._told)
        return frames.take((marks >= self._mark) | (unmarked & (self.age_s > _SETTLE_S)))


class Capturing:
    """Gathers the frames that follow a request, with no sample from before the transmitter stood still."""

    def __init__(self, tell_radio: TellRadio, angle_deg: float, snapshots: int = SNAPSHOTS) -> None:
        self._gatherer = Gatherer(angle_deg, snapshots)
        self._mark = Mark(tell_radio, self._gatherer.angle_deg)

    @property
    def waiting(self) -> bool:
        return self._gatherer.waiting

    def feed(self, frames: Frames) -> Capture | None:
        """Take these frames, and return the capture once it is whole."""
        self._gatherer.add(self._mark.after(frames))
        if self._gatherer.empty and self._mark.age_s > _PATIENCE_S:
            raise InputError("the source did not answer: is it live, and is the radio port connected to its command?")
        return self._gatherer.capture() if self._gatherer.finished else None


def capture_from(
    radio: Radio, angle_deg: float, snapshots: int = SNAPSHOTS, selected: Sequence[tuple[float, float]] = ()
) -> Capture:
    """A capture of the radio's next samples, in the channel that is ``selected`` if there is one."""
    return captures_from(radio, angle_deg, snapshots, selected)[0]


def captures_from(
    radio: Radio, angle_deg: float, snapshots: int, selected: Sequence[tuple[float, float]]
) -> list[Capture]:
    """One for each channel that is ``selected``, all from the same samples; or else one of the whole band.

    A recording gives as many as it has, down to one, and is searched to its end for bursts.
    """
    length = min(radio.length, snapshots) if isinstance(radio, Recording) else snapshots
    if length < MIN_SNAPSHOTS and not selected:
        chunks = list(radio)
        few, segment = np.concatenate([chunk.samples for chunk in chunks], 1).astype(complex), chunks[0].segment
        assert segment
        covariance = few @ few.conj().T / length
        return [Capture(angle_deg, covariance, length, segment.frequency_hz, settings=segment.settings)]
    frame = _CHANNEL_FRAME if selected else length // -(-length // _FRAME)
    wait_s = math.inf if isinstance(radio, Recording) else WAIT_S
    gatherers = [Gatherer(angle_deg, snapshots, wait_s) for _ in selected or WHOLE_BAND]
    for frames in FrontEnd(radio.channels, frame, selected).frames(radio):
        gatherers[int(frames.metadata["channel"][0])].add(frames)
        if all(gatherer.finished for gatherer in gatherers):
            break
    if any(gatherer.empty for gatherer in gatherers):
        raise InputError("it is too short for so narrow a channel" if selected else "it has no unbroken frame")
    return [gatherer.capture() for gatherer in gatherers]
