"""Coherent Source: any radio as M sample-aligned streams."""

from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from ..array import Array
from ..devices.radios import make_radio, scheme
from ..devices.radios.base import Request
from ..devices.radios.driver import Driver
from ..errors import InputError
from ..pipeline.radio_panel import Controls
from . import hang_up
from .base import WORK_DONE
from .samples import RadioBlock

_COMMANDS = {"frequency_hz": "freq", "gain_db": "gain", "sample_rate_hz": "rate"}


class CoherentSource(RadioBlock):
    """Streams from the radio that a URI names.

    Outputs:
        M complex streams, tagged with time, rate and frequency at the start and after every break.
        ``status``: the radio's state, drops and tuning, and where the simulator's sources are.
        ``band``: the whole band's spectrum and the converters' levels.

    Inputs:
        ``command``: ``freq``, ``gain``, ``rate``, ``pause`` or ``end``. ``known_deg`` and ``mark`` begin a capture,
        until ``release``.

    Args:
        radio: a URI such as ``sim:``, ``kraken://HOST`` or ``pluto://HOST?reference=internal``, or a SigMF file.
        channels: checked against the radio's, if given.
        array: the simulator's array.
        frequency_hz, sample_rate_hz, gain_db: None leaves them to the radio. These can `change`; a window's
            status gives the cause if the radio then refuses.
        pace: keep a simulator or a recording to real time.
        seconds: end after this much signal or, on hardware, this long after the first sample.
        interleaved: one output, a vector a sample, so that the wiring suits any channel count.
        keep_dc: leave a recording's DC in, for a signal at the very centre of its band.
    """

    title = "Coherent Source"

    def __init__(
        self,
        radio: str = "sim:",
        channels: int | None = None,
        array: Array | str | None = None,
        frequency_hz: float | None = None,
        sample_rate_hz: float | None = None,
        pace: bool = True,
        seconds: float | None = None,
        gain_db: float | None = None,
        interleaved: bool = False,
        keep_dc: bool = False,
    ) -> None:
        request = Request(
            channels,
            Array.parse(array) if array else None,
            frequency_hz,
            sample_rate_hz or None,
            pace,
            gain_db,
            keep_dc,
        )
        device = make_radio(radio, request)
        if channels not in (None, device.channels):
            raise InputError(f"wrong channel count: {radio} has {device.channels} channels, not {channels}")
        driver = Driver(device, seconds)
        super().__init__(None, device.channels, interleaved)
        self.radio, self._driver, self.is_recording = device, driver, scheme(radio) == "file"
        self.settings = {"frequency_hz": frequency_hz, "gain_db": gain_db, "sample_rate_hz": sample_rate_hz}
        self.obey(driver.command)
        if device.live:
            hang_up.guard(self)

    def adopt(self, settings: dict[str, Any], changes: Mapping[str, Any]) -> None:
        for name, value in changes.items():
            if value is not None and (value or name == "gain_db"):
                self._driver.command({_COMMANDS[name]: value})

    def set_frequency_hz(self, frequency_hz: float) -> None:
        self.change(frequency_hz=frequency_hz)

    def set_gain_db(self, gain_db: float | None) -> None:
        self.change(gain_db=gain_db)

    def begin(self) -> None:
        self.radio.open()

    def end(self) -> None:
        self.radio.close()

    def process(self, inputs: Sequence[NDArray], outputs: Sequence[NDArray]) -> int:
        if not self.holding:
            chunk = self._driver.read()
            if chunk is None:
                return WORK_DONE
            self.hold(chunk)
            self.watch(chunk)
            controls = Controls(self.radio.tuning, self._driver.paused, self._driver.refusal)
            self.report(self.radio.health, controls, chunk.truth_deg)
        return WORK_DONE if self._driver.ended else self.emit(outputs)
