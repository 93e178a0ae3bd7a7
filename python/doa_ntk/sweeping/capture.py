"""One measurement of a transmitter at a known angle, and whether it is good enough to keep."""

import math
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..array import Array
from ..calibration import Calibration
from ..devices.radios.base import Radio
from ..dsp.subspace import decompose, principal_variance
from ..errors import InputError, number
from ..status import Status
from ..stream.framing import Framer

SNAPSHOTS = 20_000
_FRAME = 1000
_LEAST_SNR_DB = 0.0
_SECOND_SIGNAL = 0.05  # of the first one's power; receivers leave less of their own
_MOVEMENT = 3e-4  # share of the response that may change during a capture: a third of a degree on a small array


class Capture(NamedTuple):
    angle_deg: float
    covariance: NDArray
    snapshots: float
    frequency_hz: float = math.nan
    time_s: float = math.nan
    settings: str = "{}"
    fault: int = Status.OK
    halves: NDArray | None = None  # (2, M, M) covariances of its earlier and later samples

    def objection(self) -> str | None:
        """Why this capture cannot be used, if it cannot."""
        channels = len(self.covariance)
        found = decompose(self.covariance[None], np.array([self.snapshots]), np.ones(channels))
        status, values = Status(found.status[0] or self.fault), found.values[0]
        if status == Status.DEAD_CHANNEL:
            return f"channel {np.diagonal(self.covariance).real.argmin()} is dead. Check its cable and gain."
        if status:
            return f"{status.label}. {status.advice}"
        if self.snapshots < 2 * channels:
            return None
        noise = max(values[channels // 2 :].mean(), 1e-15)
        if (snr_db := 10 * np.log10(max(values[0] / noise - 1, 1e-9) / channels)) < _LEAST_SNR_DB:
            return f"the SNR is only {snr_db:.0f} dB. Raise the power, come closer or select a narrower channel."
        if self._moved():
            return "the transmitter or the array moved. Hold both still."
        if found.rank[0] > 1 and values[1] > max(_SECOND_SIGNAL * values[0], 4 * values[-1]):
            return "there is a second signal. Wait for it to end, or select a narrower channel."
        return None

    def _moved(self) -> bool:
        if self.halves is None:
            return False
        found = decompose(self.halves, np.full(2, self.snapshots / 2), np.ones(len(self.covariance)))
        change = 1 - abs(np.vdot(*found.vectors[:, 0])) ** 2
        return bool(change > _MOVEMENT + (2 * len(self.covariance) + 10) * principal_variance(found).sum())


def as_calibration(captures: Sequence[Capture], array: Array) -> Calibration:
    if not captures:
        raise InputError("no point is good enough to keep")
    angles_deg, covariances, snapshots, frequencies_hz, times_s, settings, *_ = zip(*captures, strict=True)
    if np.isnan(frequencies_hz).any():
        raise InputError("the frequency is unknown: the source does not give it, so give it yourself")
    return Calibration(array, frequencies_hz, angles_deg, covariances, snapshots, times_s, settings)


class Averager:
    """Pools frames into one capture of ``snapshots`` independent samples."""

    def __init__(self, angle_deg: float, snapshots: int = SNAPSHOTS) -> None:
        self.angle_deg, self._wanted = number("the known angle", angle_deg, -720, 720), snapshots
        self.frames, self._snapshots, self._fault, self._frequency_hz = 0, 0.0, 0, math.nan
        self._sums, self._counts = [np.zeros((), complex)] * 2, np.zeros(2, int)

    @property
    def full(self) -> bool:
        return self._snapshots >= self._wanted

    def add(self, covariances: NDArray, metadata: NDArray) -> None:
        """Take as many of these frames as are needed. ``metadata`` are as in `framing`."""
        if not len(metadata):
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
        self._fault = self._fault or int(metadata["fault"][:taken].max())
        self._frequency_hz = float(metadata["frequency_hz"][0])

    def capture(self, settings: str) -> Capture:
        sums = np.array(self._sums)
        halves = sums / self._counts[:, None, None] if self._counts.min() > self.frames / 4 else None
        metadata = self._snapshots, self._frequency_hz, time.time(), settings, self._fault
        return Capture(self.angle_deg, sums.sum(0) / self.frames, *metadata, halves)


def capture_from(radio: Radio, angle_deg: float, snapshots: int = SNAPSHOTS) -> Capture:
    """A capture of the radio's next samples, or of as many as a recording has, down to one."""
    averager, framer = Averager(angle_deg, snapshots), Framer(radio.channels, _FRAME)
    few = np.empty((radio.channels, 0), complex)
    while not averager.full and (chunk := radio.read()):
        if chunk.segment:
            framer.begin(chunk.segment)
        few = few if averager.frames else np.concatenate([few, chunk.samples], 1)
        averager.add(*framer.push(chunk.samples)[:2])
    segment = framer.segment
    if averager.frames:
        return averager.capture(segment.settings)
    return Capture(
        angle_deg, few @ few.conj().T / few.shape[1], few.shape[1], segment.frequency_hz, settings=segment.settings
    )
