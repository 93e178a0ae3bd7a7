"""One measurement of the reference, for each kind of reference.

A probe finds the whole samples by which channels are apart and skips them in the backlog. It returns the fractions and
gains that are left. When it returns, a switched reference is gone from the backlog.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from . import measure
from .backlog import Backlog, Waiting
from .measure import Fit
from .reference import code, looped, period

BLOCK = 16384
_GLANCE = 4096
_PATIENCE_S = 3.5  # for the reference to come or go, through every buffer on the way, on a computer that lags by 2 s
_PAUSE_S = 0.5  # after a failure
_RETRY_S = 0.08
_NOISE_RISE = 10.0  # switched noise over what the antennas bring
_BAND_RISE = 100.0  # noise in its own band over the rest; here nothing measures the antennas' part to subtract it
NO_SHARED_CLOCK = "these receivers do not share a clock with the rest"


class NotMeasured(Exception):
    """The reference could not be measured. The message says why, and on which channels."""

    def __init__(self, bad: NDArray, cause: str) -> None:
        channels = np.flatnonzero(bad)
        super().__init__(f"channel{'s' * (len(channels) > 1)} {', '.join(map(str, channels))}: {cause}")


class Probe(ABC):
    size = BLOCK  #: samples that a measurement takes when nothing has changed

    def __init__(self, backlog: Backlog, sample_rate_hz: float, turn: Callable[[bool], None] | None) -> None:
        self._backlog, self._rate_hz, self._turn = backlog, sample_rate_hz, turn
        self._period = period(sample_rate_hz)

    @abstractmethod
    def measure(self) -> Waiting[Fit]:
        """Raises `NotMeasured`."""

    def _deadline(self) -> Callable[[], bool]:
        end = self._backlog.positions[0] + max(_PATIENCE_S * self._rate_hz, 4 * BLOCK)
        return lambda: bool(self._backlog.positions[0] > end)

    def _line_up(self, starts: NDArray) -> None:
        """Skip samples until every channel has reached the one that is furthest into the reference."""
        ahead = (starts - starts[0] + self._period // 2) % self._period - self._period // 2
        self._backlog.skip(ahead.max() - ahead)

    def _until_gone(self, present: Callable[[], Waiting[NDArray]]) -> Waiting[None]:
        assert self._turn
        self._turn(False)
        expired = self._deadline()
        while (still := (yield from present())).any():
            if expired():
                raise NotMeasured(still, "the reference does not switch off")

    @staticmethod
    def _missing(found: NDArray, block: NDArray, template: NDArray) -> NotMeasured:
        adrift = ~found & measure.heard(block, template)
        if adrift.any():
            return NotMeasured(adrift, f"the reference is there but off frequency, so {NO_SHARED_CLOCK}")
        return NotMeasured(~found, "no reference is heard; check its cables and level")


class CodeProbe(Probe):
    """Correlates with the known code, so signals from the antennas do not bias it."""

    _LEAST_COHERENCE = 0.09  # one degree of phase error
    _GOOD_COHERENCE = 0.5
    _offset: int | None = None  # of the code, at channel 0's first sample

    @property
    def code(self) -> NDArray:
        return code(self._period)

    @property
    def position(self) -> int:
        """The sample of the code that is next in the backlog."""
        return int((self._offset or 0) + self._backlog.positions[0])

    def _template(self, size: int) -> NDArray:
        return looped(self.code, self.position, size)

    def _fit(self) -> Waiting[Fit]:
        block = yield from self._backlog.peek(BLOCK)
        return measure.fit(measure.spectra(block, self._template(BLOCK)), measure.inside(None))

    def measure(self) -> Waiting[Fit]:
        if not self._turn:
            return (yield from self._find())
        self._turn(True)
        try:
            found = yield from self._find()
        except NotMeasured:
            self._turn(False)
            self._backlog.skip(int(_PAUSE_S * self._rate_hz))
            raise
        self._backlog.skip(BLOCK)  # the reference may have begun only part of the way through it

        def present() -> Waiting[NDArray]:
            template = self._template(_GLANCE)
            block = yield from self._backlog.take(_GLANCE)
            level = abs((block * template.conj()).mean(1))
            return level > 0.03 * abs(found.gains) + 4 * block.std(1) / np.sqrt(_GLANCE)

        yield from self._until_gone(present)
        return found

    def _find(self) -> Waiting[Fit]:
        expired, backlog, retry_s = self._deadline(), self._backlog, _RETRY_S
        search_at = backlog.positions[0] + (0.3 * self._rate_hz if self._turn else 0)
        while True:
            if self._offset is not None:
                found = yield from self._fit()
                good = (found.coherence > self._LEAST_COHERENCE) & (abs(found.delays) < 2)
                if good.all() and self._turn and found.coherence.min() < self._GOOD_COHERENCE:
                    backlog.skip(BLOCK)  # that may have been its first few samples
                    found = yield from self._fit()
                    good = found.coherence > self._LEAST_COHERENCE
                if good.all():
                    return found
                if not good.any() and backlog.positions[0] < search_at:  # still on its way
                    backlog.skip(BLOCK)
                    continue
            block = yield from backlog.peek(BLOCK)
            starts, located = measure.search(block, self.code)
            if expired():
                if located.all() and self._offset is not None:
                    raise NotMeasured(~good, "the reference is too weak beside the other signals, or off frequency")
                raise self._missing(located, block, self.code)
            if located.all():
                self._offset = int(starts[0] - backlog.positions[0])
                self._line_up(starts)
            backlog.skip(BLOCK if located.all() else int(retry_s * self._rate_hz))
            retry_s *= 1.5  # a search takes longer than its samples do, and the radio does not wait


class NoiseProbe(Probe):
    """Correlates each channel with the first. Subclasses make sure that this is the reference and not a signal."""

    _LEAST_COHERENCE = 0.6
    band: tuple[float, float] | None = None

    def _spectra(self) -> Waiting[measure.Spectra]:
        block = yield from self._backlog.peek(self.size)
        return measure.spectra(block, block[0])

    def _lined_up(self) -> Waiting[measure.Spectra]:
        """Spectra of the reference, after a search if the channels are not in step."""
        for last in (False, True):
            measured = yield from self._spectra()
            found = measure.fit(measured, measure.inside(self.band))
            good = (found.coherence > self._LEAST_COHERENCE) & (abs(found.delays) < 2)
            if good.all():
                break
            if last:
                raise NotMeasured(~good, f"the reference is not coherent; perhaps {NO_SHARED_CLOCK}")
            block = yield from self._backlog.peek(self._period)
            starts, located = measure.search(block, block[0], self.band)
            if not located.all():
                raise self._missing(located, block, block[0])
            self._line_up(starts)
        return measured

    def _solve(self, measured: measure.Spectra) -> Fit:
        used = measure.inside(self.band)
        found = measure.fit(measured, used)
        # The first channel's own noise is in the template, so levels come from powers alone.
        return found._replace(gains=np.sqrt(abs(measured.power @ used)) * np.exp(1j * np.angle(found.gains)))


class SwitchedNoiseProbe(NoiseProbe):
    """Knows the reference by the rise in power, and subtracts what the antennas bring without it."""

    def _power(self) -> Waiting[NDArray]:
        return (yield from self._backlog.take(_GLANCE)).var(1)

    def measure(self) -> Waiting[Fit]:
        assert self._turn
        quiet = level = yield from self._power()
        self._turn(True)
        try:
            expired = self._deadline()
            while (weak := (level := (yield from self._power())) < _NOISE_RISE * quiet).any():
                if expired():
                    raise NotMeasured(weak, "the reference does not rise 10 dB above the other signals")
            measured = yield from self._lined_up()
        except NotMeasured:
            self._turn(False)
            self._backlog.skip(int(_PAUSE_S * self._rate_hz))
            raise
        level = (yield from self._backlog.take(BLOCK)).var(1)

        def present() -> Waiting[NDArray]:
            return (yield from self._power()) > level / 4

        yield from self._until_gone(present)
        self._backlog.skip(_GLANCE)
        return self._solve(measured.less((yield from self._spectra())))


class BandNoiseProbe(NoiseProbe):
    """Knows the reference by its own part of the band."""

    size = 8 * BLOCK  # the phase at the centre is extrapolated from that part, which magnifies its error

    def measure(self) -> Waiting[Fit]:
        power, used = (yield from self._spectra()).power, measure.inside(self.band)
        weak = np.median(power[:, used], 1) < _BAND_RISE * np.median(power[:, ~used & measure.inside(None)], 1)
        if weak.any():
            raise NotMeasured(weak, "the reference is not 20 dB above the rest of the band")
        return self._solve((yield from self._lined_up()))
