"""Measuring on our own code. Signals from the antennas do not bias that, and only make it take longer."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from . import measure
from .backlog import Backlog, Waiting
from .level import Level
from .measure import Fit
from .probe import BLOCK, GLANCE, NO_SHARED_CLOCK, NotMeasured, Probe
from .reference import code, looped

# Standard errors of phase. Chance gives one under the first less than once in a million tries. The last comes of the
# longest measurement when the reference is 18 dB under a wideband signal.
_HEARD_DEG, _WANTED_DEG, _USABLE_DEG = 10.0, 0.3, 1.0
_LONGEST = 16 * BLOCK
_ON_ITS_WAY_S, _RETRY_S = 0.3, 0.08
_LOUDER_DB = 10.0
_TURNING_DEG = 5.0  # within one measurement, which no drift explains
_TOO_WEAK = "the reference is too weak beside the other signals"


class CodeProbe(Probe):
    """``level`` is that of the transmitter, if it is ours to set."""

    def __init__(
        self, backlog: Backlog, sample_rate_hz: float, turn: Callable[[bool], None] | None, level: Level | None = None
    ) -> None:
        super().__init__(backlog, sample_rate_hz, turn)
        self._level = level
        self._offset: int | None = None  # of the code, at channel 0's first sample

    @property
    def code(self) -> NDArray:
        return code(self._period)

    @property
    def position(self) -> int:
        """The sample of the code that is next in the backlog."""
        return int((self._offset or 0) + self._backlog.positions[0])

    def measure(self) -> Waiting[Fit]:
        if not self._turn:
            found, size = yield from self._precisely((yield from self._find(self.size)), self.size)
            _require_usable(found)
            self.size = max(size // 4, BLOCK) if found.errors_deg.max() < _WANTED_DEG / 3 else size
            return found
        self._turn(True)
        try:
            found, size = yield from self._while_on()
        except NotMeasured:
            self._give_up()
            raise
        self._backlog.skip(size)

        def present(glance: int = max(size // 8, GLANCE)) -> Waiting[NDArray]:
            template = looped(self.code, self.position, glance)
            block = yield from self._backlog.take(glance)
            level = abs((block * template.conj()).mean(1))
            return level > 0.03 * abs(found.gains) + 4 * block.std(1) / np.sqrt(glance)

        # The code repeats, so only its end shows receivers that started whole periods apart, as on a busy computer.
        late = yield from self._until_gone(present)
        self._backlog.skip(np.round(late / self._period).astype(int) * self._period)
        return found

    def _while_on(self) -> Waiting[tuple[Fit, int]]:
        level, former_db = self._level, self._level.db if self._level else 0
        yield from self._find(BLOCK)
        expired, size = self._deadline(), BLOCK
        while True:
            self._backlog.skip(size)  # it may have begun only part of the way through those
            first = yield from self._fit(BLOCK)
            if level and size == BLOCK and _heard(first[0]).all():
                level.suit(first[0])
            found, size = yield from self._precisely(first, BLOCK)
            if level and found.errors_deg.max() > _USABLE_DEG:
                level.change(_LOUDER_DB)
            louder_to_come = level and level.db > former_db and not expired()  # from behind the radio's buffers
            if found.errors_deg.max() <= _USABLE_DEG or not louder_to_come:
                return _require_usable(found), size

    def _fit(self, size: int) -> Waiting[tuple[Fit, NDArray]]:
        """The fit to the next samples, and the channels whose phase turns against the first's during them."""
        block, template = (yield from self._backlog.peek(size)), looped(self.code, self.position, size)
        early, late = map(measure.spectra, np.split(block, 2, 1), np.split(template, 2))
        weights = measure.clear_bins(whole := early.plus(late))
        first, second = (measure.fit(half, weights) for half in (early, late))
        turns, variances = second.gains * first.gains.conj(), first.errors_deg**2 + second.errors_deg**2
        turned_deg = abs(np.angle(turns * turns[0].conj(), deg=True))
        chance_deg = 5 * np.sqrt(variances + variances[0])
        turning = turned_deg > _TURNING_DEG + chance_deg
        if turning.any():  # one board's channels may lie either side of the limit
            turning |= turned_deg > np.maximum(turned_deg[turning].min() / 2, chance_deg / 2)
        return measure.fit(whole, weights), turning

    def _precisely(self, first: tuple[Fit, NDArray], size: int) -> Waiting[tuple[Fit, int]]:
        """Listen for as long as the other signals make it take. Returns how many samples that was, too."""
        found, turning = first
        while found.errors_deg.max() > _WANTED_DEG and size < _LONGEST and not turning.any():
            size *= 4
            found, turning = yield from self._fit(size)
        if turning.any():
            raise NotMeasured(turning, f"the phase keeps turning, so {NO_SHARED_CLOCK}")
        return found, size

    def _find(self, size: int) -> Waiting[tuple[Fit, NDArray]]:
        """Until every channel hears the code, in step."""
        expired, backlog, retry_s = self._deadline(), self._backlog, _RETRY_S
        due = backlog.positions[0] + (_ON_ITS_WAY_S * self._rate_hz if self._turn else 0)
        while True:
            if self._offset is not None:
                found = yield from self._fit(size)
                if (good := _heard(found[0])).all():
                    return found
                if not good.any() and backlog.positions[0] < due:
                    backlog.skip(BLOCK)
                    continue
            late = backlog.positions[0] >= due
            block = yield from backlog.peek(4 * BLOCK if retry_s > _RETRY_S else BLOCK)
            starts, located = measure.search(block, self.code)
            if expired():
                if located.all() and self._offset is not None:
                    raise NotMeasured(~good, f"{_TOO_WEAK}, or off frequency")
                raise self._missing(located, block, self.code)
            if self._level and late:
                self._level.change(_LOUDER_DB)
            if located.all():
                self._offset = int(starts[0] - backlog.positions[0])
                self._line_up(starts)
            backlog.skip(BLOCK if located.all() and retry_s < _ON_ITS_WAY_S else int(retry_s * self._rate_hz))
            retry_s *= 1.5  # a search takes longer than its samples do, and the radio does not wait


def _require_usable(found: Fit) -> Fit:
    if (weak := ~(found.errors_deg <= _USABLE_DEG)).any():
        short_db = np.fmin(20 * np.log10(found.errors_deg.max() / _USABLE_DEG), 40)
        raise NotMeasured(weak, f"{_TOO_WEAK}; it needs at least {np.ceil(short_db):.0f} dB more")
    return found


def _heard(found: Fit) -> NDArray:
    return (found.errors_deg < _HEARD_DEG) & (abs(found.delays) < 2)
