"""The state machine that takes several frequencies at each angle, by retuning the radio and our transmitter."""

import math
import time
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

from ..array import Array
from ..devices.transmitter import SEARCH_HZ
from ..errors import InputError, number
from ..radio_state import RadioState
from ..stream.bank import Bank, Step
from ..stream.records import Frames
from ..util.files import PathLike
from ..util.frequency_list import named
from .band_sweep import BandSweep
from .capture import SNAPSHOTS, Capture, Gatherer, Mark, TellRadio
from .sweeper import STILL_TURNING, WAITING, Sweeper
from .tunings import from_nearer_end, plan_steps

RETUNE_S = 90.0  # without a sample at a step's tuning. Heimdall itself allows a calibration 60 s
_SLOW_S = 3.0
# A narrow channel would take seconds over the usual snapshots, in which echoes change by enough to pass for movement.
_BRIEF_S, _FEWEST_SNAPSHOTS = 0.1, 1000
_MOST_FILTERED = 2**18  # of the band's samples, so that a channel costs no more for being one of many narrow ones
_STALE_S = 1.0  # after a command, the radio's status may still be about the one before


class StepCapture:
    """Gathers each channel of a step, with no sample from before the radio was told of it."""

    def __init__(self, step: Step, bank: Bank, tell_radio: TellRadio, angle_deg: float, snapshots: int | None) -> None:
        self.step = bank.step = step
        brief_s = min(_BRIEF_S, _MOST_FILTERED / bank.segment.sample_rate_hz)
        snapshots = snapshots or min(max(round(brief_s * step.width_hz), _FEWEST_SNAPSHOTS), SNAPSHOTS)
        self._gatherers = [Gatherer(angle_deg, snapshots) for _ in step.frequencies_hz]
        self._mark, self._heard_s = Mark(tell_radio, angle_deg, freq=step.centre_hz), time.monotonic()

    def feed(self, frames: Frames) -> None:
        if 0 < (channel := int(frames.metadata["channel"][0])) <= len(self._gatherers):
            fresh = self._mark.after(frames)
            self._gatherers[channel - 1].add(fresh)
            self._heard_s = time.monotonic() if fresh.size else self._heard_s

    @property
    def waiting(self) -> str:
        if time.monotonic() - self._heard_s > _SLOW_S:
            return (
                f"Waiting up to {RETUNE_S:g} s for the radio to tune and align for {named(self.step.frequencies_hz)}…"
            )
        return WAITING * any(each.waiting and not each.finished for each in self._gatherers)

    def outcomes(self, refusal: str) -> dict[float, Capture | str] | None:
        """Once it is over, each frequency's capture or why there is none. ``refusal`` is the radio's."""
        silent_s = time.monotonic() - self._heard_s
        if refusal and silent_s > _STALE_S:
            cause = f"the radio refused: {refusal}."
        elif silent_s > RETUNE_S or all(each.finished for each in self._gatherers):
            cause = f"the radio gave no samples there within {RETUNE_S:g} s."
        else:
            return None
        pairs = zip(self.step.frequencies_hz, self._gatherers, strict=True)
        return {frequency_hz: each.capture() if each.finished else cause for frequency_hz, each in pairs}


class BandSweeper(Sweeper):
    """A `Sweeper` whose capture of an angle is a series of steps. `link` it before the first frames.

    Args:
        frequencies_hz: ascending. With no transmitter of ours, something must be sending at them all.
        width_hz: of the channel around each; 0 chooses it.
    """

    sweep: BandSweep

    def __init__(self, *args: Any, frequencies_hz: Sequence[float], width_hz: float = 0.0, **options: Any) -> None:
        self._frequencies_hz, self._width_hz = tuple(frequencies_hz), number("the channels' width in Hz", width_hz, 0)
        super().__init__(*args, **options)
        if self._transmitter and self._width_hz:
            raise InputError("our transmitter's tone has a channel of its own, so give no width")
        if self._transmitter and any(high - low <= 2 * SEARCH_HZ for low, high in pairwise(frequencies_hz)):
            raise InputError(
                f"the transmitter's tone may be {SEARCH_HZ:g} Hz out, so its frequencies must be over twice that apart"
            )
        self._bank = Bank(self.sweep.array.channels)
        self._check_tuning: Callable[[float], None] | None = None
        self._steps: list[Step] = []
        self._to_do: list[Step] = []
        self._step: StepCapture | None = None
        self._failed: dict[float, str] = {}
        self._again = set[float]()  # frequencies that are worth a second try at this angle
        self._rate_hz = self._centre_hz = self._angle_deg = math.nan
        self._wanted, self._retried, self._refusal, self._settings = 0, False, "", "{}"

    def _make_sweep(self, path: PathLike, array: Array, angles: Any, **options: Any) -> BandSweep:
        return BandSweep(path, array, angles, self._frequencies_hz, **options)

    def link(self, bank: Bank, check_tuning: Callable[[float], None] | None) -> None:
        """``check_tuning`` raises for a centre that the radio cannot have. It is None if we cannot tune the radio."""
        self._bank, self._check_tuning = bank, check_tuning

    def open(self) -> None:
        """The transmitter waits until the radio has been found fit."""
        self._drop_step()
        self._to_do, self._rate_hz = [], math.nan
        self.sweep.open()

    def show(self, frequency_hz: float) -> None:
        """Put this frequency's held-out errors in the progress, now or when a capture ends. Any thread may ask."""

        def judge() -> None:
            before = self.progress
            judged = self.sweep.progress(before.message, before.refused, self.judging)
            self.progress = judged._replace(captured_deg=before.captured_deg)  # which a window takes for no new point

        self.sweep.shown_hz = frequency_hz
        self._request(judge)

    def push(self, frames: Frames) -> None:
        self._settings = frames.settings
        if math.isnan(self._rate_hz):
            self._plan()
            if untied := self.sweep.untied(frames.settings):
                raise InputError(f"cannot resume: {untied}")
            self._tune_transmitter(self._steps[0])
        super().push(frames)

    def tick(self, refusal: str) -> None:
        """Carry on even if no frames come, as when the radio cannot align at one frequency."""
        self._refusal = refusal
        if math.isfinite(self._rate_hz) and not self.finished:
            self._advance(None)

    def _plan(self) -> None:
        """Work out the steps for the radio's sample rate, and refuse a radio that cannot follow them."""
        rate_hz, now_hz = self._bank.segment.sample_rate_hz, self._bank.segment.frequency_hz
        if rate_hz == self._rate_hz:
            return
        if math.isnan(rate_hz + now_hz):
            raise InputError("to take several frequencies, the source must give its frequency and sample rate")
        steps = plan_steps(self.sweep.frequencies_hz, rate_hz, now_hz, self._width_hz, bool(self._transmitter))
        centres_hz = {step.centre_hz for step in steps}
        beyond = f"{named(self.sweep.frequencies_hz)} need {len(centres_hz)} tunings at {rate_hz / 1e6:g} MS/s"
        if len(centres_hz) > 1 and RadioState.of(self._settings).phase_epoch:
            raise InputError(
                f"{beyond}, but a radio with no reference gets new phases at each retune. "
                "Add a reference, raise the sample rate, or take frequencies that lie within one sampled band"
            )
        for centre_hz in sorted(centres_hz - {now_hz}):
            if not self._check_tuning:
                raise InputError(
                    f"only a live Coherent Source can be retuned, and this sweep needs {named(centres_hz)}"
                )
            self._check_tuning(centre_hz)
        self._steps, self._rate_hz, self._centre_hz = steps, rate_hz, now_hz

    def _tune_transmitter(self, step: Step) -> None:
        if self._transmitter:
            self._transmitter.tune(step.frequencies_hz[0])

    @property
    def _capturing_now(self) -> bool:
        return bool(self._step)

    def _begin(self, angle_deg: float) -> None:
        assert self._heading_for_deg is not None
        self._plan()
        self._angle_deg, self._failed, self._retried = angle_deg, {}, False
        self._queue(self.sweep.wanted_hz(self._heading_for_deg))
        self._next_step()

    def _queue(self, wanted_hz: Sequence[float]) -> None:
        steps = (
            each._replace(frequencies_hz=tuple(hz for hz in each.frequencies_hz if hz in wanted_hz))
            for each in self._steps
        )
        self._to_do = from_nearer_end([each for each in steps if each.frequencies_hz], self._centre_hz)
        self._wanted, self._again = len(self._to_do), set()

    def _next_step(self) -> None:
        if not self._to_do and self.automatic and self._again and not self._retried:  # nobody is there to retake them
            self._retried = True
            self._queue(sorted(self._again))
        while self._to_do:
            step = self._to_do.pop(0)
            try:
                self._tune_transmitter(step)
            except InputError as error:
                self._failed |= dict.fromkeys(step.frequencies_hz, f"{error}.")
                continue
            self._centre_hz = step.centre_hz
            self._step = StepCapture(step, self._bank, self._tell_radio, self._angle_deg, self._snapshots)
            count = f", step {self._wanted - len(self._to_do)} of {self._wanted}" * (self._wanted > 1)
            self.progress = self.progress._replace(
                waiting="", taking=f"Hold still: taking {named(step.frequencies_hz)}{count}…"
            )
            return
        aimed_deg, self._heading_for_deg = self._heading_for_deg, None
        assert aimed_deg is not None
        self._answer(*self.sweep.leave(aimed_deg, self._failed))

    def _drop_step(self) -> None:
        self._step = self._bank.step = None

    def _feed(self, frames: Frames | None) -> None:
        assert self._step and self._heading_for_deg is not None
        if frames:
            self._step.feed(frames)
        if (outcomes := self._step.outcomes(self._refusal)) is None:
            self.progress = self.progress._replace(waiting=self._step.waiting)
            return
        self._drop_step()
        turned = self._rotator and self._rotator.has_moved()
        for frequency_hz, outcome in outcomes.items():
            if isinstance(outcome, str):
                self._failed[frequency_hz] = outcome
            elif cause := STILL_TURNING if turned else self.sweep.take(frequency_hz, outcome, self._heading_for_deg):
                self._failed[frequency_hz] = cause
                self._again.add(frequency_hz)
            else:
                self._failed.pop(frequency_hz, None)
        if turned:  # so the later steps would be at another angle too
            self._failed |= {hz: STILL_TURNING for step in self._to_do for hz in step.frequencies_hz}
            self._to_do, self._retried = [], True
        self._next_step()
