"""Measuring on a noise source, which is either switched or has a band of its own."""

import numpy as np
from numpy.typing import NDArray

from . import measure
from .backlog import Waiting
from .measure import Fit
from .probe import BLOCK, GLANCE, NO_SHARED_CLOCK, NotMeasured, Probe

_NOISE_RISE = 10.0  # switched noise over what the antennas bring
_BAND_RISE = 100.0  # noise in its own band over the rest; here nothing measures the antennas' part to subtract it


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
        return (yield from self._backlog.take(GLANCE)).var(1)

    def measure(self) -> Waiting[Fit]:
        assert self._turn
        quiet = yield from self._power()

        def weak() -> Waiting[NDArray]:
            return (yield from self._power()) < _NOISE_RISE * quiet

        self._turn(True)
        try:
            late = yield from self._until(weak, "the reference does not rise 10 dB above the other signals")
            if late.max() > self._period / 4:  # too near the end of what a search resolves
                self._backlog.skip(late)
            measured = yield from self._lined_up()
        except NotMeasured:
            self._give_up()
            raise
        level = (yield from self._backlog.take(BLOCK)).var(1)

        def present() -> Waiting[NDArray]:
            return (yield from self._power()) > level / 4

        yield from self._until_gone(present)
        self._backlog.skip(GLANCE)
        return self._solve(measured.plus((yield from self._spectra()), -1))


class BandNoiseProbe(NoiseProbe):
    """Knows the reference by its own part of the band."""

    size = 8 * BLOCK  # the phase at the centre is extrapolated from that part, which magnifies its error

    def measure(self) -> Waiting[Fit]:
        power, used = (yield from self._spectra()).power, measure.inside(self.band)
        weak = np.median(power[:, used], 1) < _BAND_RISE * np.median(power[:, ~used & measure.inside(None)], 1)
        if weak.any():
            raise NotMeasured(weak, "the reference is not 20 dB above the rest of the band")
        return self._solve((yield from self._lined_up()))
