"""Keeping streams aligned: measure, stream, and measure again before the phases can have drifted."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...dsp.dc import remove_dc
from ...errors import InputError, number
from ...status import Status
from ...util.blas import one_thread
from ..integrity import Integrity
from ..records import Chunk, Segment
from .backlog import Backlog, Waiting
from .code_probe import CodeProbe
from .correction import REACH, Correction, cancel
from .drift import Drift, drift
from .level import Level
from .measure import Fit
from .noise_probes import BandNoiseProbe, SwitchedNoiseProbe
from .probe import NO_SHARED_CLOCK, NotMeasured, Probe
from .reference import MAX_RATE_HZ, Reference

_FIRST_INTERVAL_S = 0.5  # it doubles while the phases hold still
_CONFIRM_S = 0.15
STILL_DEG, _STEADY_DEG = 2.0, 5.0  # change between checks: to wait longer, and to go on at all
_MAX_UNSTEADY = 4
_REMEMBERED = 1024  # measurements, for the drift


class Piece(NamedTuple):
    chunk: Chunk  # aligned and inspected. Its segment, if it starts one, gives only the rate and the bandwidth
    position: int  # of its first sample, in channel 0's input


class Aligner:
    """Aligns M streams from one start. After a break in any of them, close this and make another.

    Nothing comes out until two measurements agree, nor while a switched reference is on. If a later measurement fails,
    the old alignment goes on with the fault ``REFERENCE_OVERDUE``. A slip brings the next measurement forward.

    Args:
        level: of our own transmitter, if that sends the reference.
        patient: keep trying if the first alignment fails. Otherwise that is an error.

    Attributes:
        problem: why the streams are not aligned, or nothing if they are.
        fit: the last measurement.
    """

    def __init__(
        self,
        channels: int,
        sample_rate_hz: float,
        reference: Reference,
        level: Level | None = None,
        patient: bool = False,
    ) -> None:
        self._rate_hz = number("the sample rate to align at", sample_rate_hz, 1e4, MAX_RATE_HZ)
        self._reference, self._patient, self._notch = reference, patient, reference.band(sample_rate_hz)
        self._turn = None if reference.always_on else (level or reference).turn
        self.backlog = Backlog(channels)
        arguments = self.backlog, sample_rate_hz, self._turn
        noise_probe = BandNoiseProbe if self._notch else SwitchedNoiseProbe
        self._probe: Probe = noise_probe(*arguments) if reference.kind == "noise" else CodeProbe(*arguments, level)
        if isinstance(self._probe, BandNoiseProbe):
            self._probe.band = self._notch
        self.problem = "aligning"
        self.fit: Fit | None = None
        self._correction: Correction | None = None
        self._measured: deque[tuple[float, NDArray, NDArray]] = deque(maxlen=_REMEMBERED)  # time, gains and errors
        self._due, self._end = 0, -1
        self._integrity = Integrity(channels, mends=True)
        self._pieces: list[Piece] = []
        self._routine = self._run()

    def push(self, streams: Sequence[NDArray] | NDArray) -> list[Piece]:
        """Take each channel's next samples, of any length. Returns whatever is ready."""
        self.backlog.add(streams)
        with one_thread():
            next(self._routine)
        pieces, self._pieces = self._pieces, []
        return pieces

    def close(self) -> None:
        if self._turn:
            self._turn(False)

    def switch_off(self) -> None:
        """From another thread, and for good: an external reference only, since the radio may not be answering."""
        self._reference.turn(False)

    def _run(self) -> Waiting[None]:
        if isinstance(self._probe, SwitchedNoiseProbe):  # it may have been left on
            self.close()
            self.backlog.skip(self._samples(2 * _CONFIRM_S))
        interval_s, streamed = _FIRST_INTERVAL_S, 0
        while True:
            try:
                change_deg = yield from self._steady()
            except NotMeasured as error:
                if not (self._correction or self._patient):
                    raise InputError(f"cannot align {error}") from None
                self.problem, interval_s = f"cannot align {error}", _FIRST_INTERVAL_S
            else:
                assert self.fit
                self.problem, self._correction = "", Correction(self.fit, self._notch, self._rate_hz)
                interval_s = interval_s * 2 if change_deg < STILL_DEG else _FIRST_INTERVAL_S
            # Go on from where the stream had got to. At first, go on from after the samples that were measured.
            self.backlog.skip(max(streamed - self.backlog.positions[0], 0) if streamed else self._probe.size)
            # A reference that is always on costs no samples to check.
            interval_s = min(interval_s, self._reference.recheck_s if self._turn else _FIRST_INTERVAL_S)
            self._due = self.backlog.positions[0] + self._samples(interval_s)
            if self._correction:
                streamed = yield from self._stream(self._correction)
            else:
                self.backlog.skip(self._samples(interval_s))

    @property
    def drift(self) -> Drift | None:
        """Over the measurements so far."""
        return drift(*map(np.array, zip(*self._measured, strict=True))) if self._measured else None

    def _samples(self, seconds: float) -> int:
        return int(seconds * self._rate_hz)

    def _steady(self) -> Waiting[float]:
        """Measure until two measurements agree. Returns the largest change of phase on the way, in degrees."""
        largest_deg = 0.0
        for _ in range(_MAX_UNSTEADY):
            last, self.fit = self.fit, (yield from self._probe.measure())
            self._measured.append((self.backlog.positions[0] / self._rate_hz, self.fit.gains, self.fit.errors_deg))
            moved_deg = np.full(len(self.fit.gains), 180.0)
            if last:  # by more than the measurements' own errors explain
                turns, variances = self.fit.gains * last.gains.conj(), self.fit.errors_deg**2 + last.errors_deg**2
                moved_deg = abs(np.angle(turns / turns[0], deg=True)) - 2 * np.sqrt(variances + variances[0])
            largest_deg = max(largest_deg, moved_deg.max())
            if moved_deg.max() < _STEADY_DEG:
                return largest_deg
            self.backlog.skip(self._samples(_CONFIRM_S))
        turning = moved_deg >= moved_deg.max() / 2  # one board's channels may lie either side of the limit
        raise NotMeasured(turning, f"the phase keeps turning, so {NO_SHARED_CLOCK}")

    def _pass_on(self, samples: NDArray, converted: NDArray, bandwidth: float) -> None:
        position = int(self.backlog.positions[0]) + REACH
        segment = None if position == self._end else Segment(sample_rate_hz=self._rate_hz, bandwidth=bandwidth)
        chunk = Chunk(remove_dc(samples), segment).faulty(Status.REFERENCE_OVERDUE if self.problem else Status.OK)
        chunk = self._integrity.push(chunk, converted)
        self._pieces.append(Piece(chunk, position))
        self._end = position + chunk.size
        if chunk.slip:
            self._due = 0

    def _stream(self, correction: Correction) -> Waiting[int]:
        """Until a check is due. Returns how far it got, for the backlog is left at the samples to check."""
        backlog, probe, hop, recent = self.backlog, self._probe, correction.hop, []
        while True:
            hops = ((yield from backlog.wait(hop + 2 * REACH)) - 2 * REACH) // hop
            size = hop * min(hops, 16)
            raw = yield from backlog.peek(size + 2 * REACH)
            samples = correction.apply(raw)
            if isinstance(probe, CodeProbe) and not self._turn:
                cancel(samples, probe.code, probe.position + REACH)
            self._pass_on(samples, raw[:, REACH:-REACH], correction.bandwidth)
            backlog.skip(size)
            streamed = int(backlog.positions[0])
            if not self._turn and streamed > self._due - probe.size:
                recent.append(raw[:, :size])
            if streamed >= self._due:
                if recent and self._due:  # a routine check looks back, so that no sample has to wait for it
                    backlog.put_back(np.concatenate(recent, 1)[:, -probe.size :])
                return streamed
