"""What ``uhd://`` and ``soapy://`` share: ``DEVICE;DEVICE?OPTIONS``, where a device is ``KEY=VALUE,KEY=VALUE``."""

import logging
import math
import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import cast

from ...errors import InputError, number, whole
from ...stream.alignment.reference import MAX_RATE_HZ
from ...util.uris import query_options
from .aligned import OPTIONS, AlignedRadio
from .base import Request
from .live import Settings
from .sdr_unit import SILENCE_S, Refused, SdrUnit, Wiring
from .units import Unit

log = logging.getLogger(__name__)

_RATE_HZ = 1e6  # which every one of these radios can give exactly
_GAIN_DB = 30.0  # within the narrowest common range, a UBX's 0 to 31.5 dB
_SAME_RATE = 1e-6  # a sample a second at the default rate. Less is left to the checks on the reference
_PAIR = re.compile(r"\s*([\w:-]+)\s*=\s*([^=\s\0][^=\0]*?)\s*", re.ASCII)


class SdrRadio(AlignedRadio):
    """Subclasses write `boards` and `open_unit`. An option is given once for all devices, or for each with ``;``."""

    scheme: str
    example: str  #: of a device's address
    own_options: tuple[str, ...] = ()
    close_wait_s = SILENCE_S + 1

    def __init__(self, address: str, request: Request) -> None:
        named, _, query = address.partition("?")
        devices = [self._args(device) for device in named.rstrip("/").split(";")]
        boards = [self.boards(args) for args in devices]
        if any(devices.count(args) > 1 for args in devices):
            raise InputError("name each device once")
        wired = ("channels", "antenna", "clock", *self.own_options)
        options = dict(query_options(query, (*OPTIONS, *wired)))
        each = {name: _spread(name, options.get(name, ""), ";", len(devices), "device") for name in wired}
        self.wirings = [
            _wiring(args, {name: values[index] for name, values in each.items()}, boards[index], sum(boards) > 1)
            for index, args in enumerate(devices)
        ]
        request = request._replace(sample_rate_hz=request.sample_rate_hz or _RATE_HZ)
        request = request._replace(gain_db=_GAIN_DB if request.gain_db is None else request.gain_db)
        channels = sum(len(wiring.channels) for wiring in self.wirings)
        super().__init__(f"{self.scheme}://{named}", channels, len(devices), request, options)

    def _args(self, device: str) -> dict[str, str]:
        """The library is given these pairs and not the text, so it cannot read an address otherwise than we do."""
        pairs = [_PAIR.fullmatch(pair) for pair in device.split(",")]
        args = {pair[1]: pair[2] for pair in pairs if pair}
        if len(args) < len(pairs) or not device.isprintable():
            raise self.unnamed(f"cannot read {device!r} as KEY=VALUE pairs with each key once")
        return args

    def unnamed(self, why: str) -> InputError:
        return InputError(f"{why}. Nothing is searched for, so name each device in full, as in {self.example}")

    @abstractmethod
    def boards(self, args: dict[str, str]) -> int:
        """How many boards an address names. Raises `unnamed` if the library would search for any of them."""

    @abstractmethod
    def open_unit(self, wiring: Wiring) -> SdrUnit: ...

    def check(self, settings: Settings) -> None:
        """Only an open device knows its own limits."""
        number("the sample rate in Hz", settings.sample_rate_hz, 50e3, MAX_RATE_HZ)

    def connect(self) -> Iterator[Unit]:
        units: list[SdrUnit] = []
        for wiring in self.wirings:
            unit = self.open_unit(wiring)
            units.append(unit)
            unit.peers = units
            yield unit
            if unit.serial and any(other.serial == unit.serial for other in units[:-1]):
                raise InputError(f"name each device once: {unit} is named twice")

    def rate_given(self, units: Sequence[Unit], asked_hz: float) -> float:
        """Devices give the nearest that they have."""
        rates_hz = [cast(SdrUnit, unit).sample_rate_hz for unit in units]
        if not math.isclose(min(rates_hz), max(rates_hz), rel_tol=_SAME_RATE):
            given = ", ".join(f"{rate:.9g} on {unit.name}" for unit, rate in zip(units, rates_hz, strict=True))
            raise Refused(f"the devices give different sample rates for {asked_hz:.9g} S/s: {given}")
        if math.isclose(rates_hz[0], asked_hz, rel_tol=_SAME_RATE):
            return asked_hz
        instead = f"{self.name} gives {rates_hz[0]:.9g} S/s when asked for {asked_hz:.9g}"
        if self.reference and self.reference.kind == "code":
            raise Refused(f"{instead}. The code must be sent at the receivers' rate, so choose one that they have")
        if asked_hz not in self._given_hz:
            log.warning("%s", instead)
        return rates_hz[0]

    def stream(self) -> None:
        try:
            super().stream()
        except Refused as error:
            if self._proven != (self.tried or self.wanted):
                raise
            raise ConnectionError(str(error)) from None  # these settings have worked: its clock may yet come back


def _spread(name: str, text: str, separator: str, count: int, what: str) -> list[str]:
    values = [value.strip() for value in text.split(separator)]
    if len(values) not in (1, count):
        raise InputError(f"{name}= takes one value, or one for each {what} ({count}) with {separator} between them")
    return values * (count // len(values))


def _wiring(args: dict[str, str], options: dict[str, str], boards: int, shares_clock: bool) -> Wiring:
    listed = options.pop("channels")
    channels = [whole("a channel", each, 0, 255) for each in listed.split(",")] if listed else [*range(2 * boards)]
    if len(set(channels)) < len(channels):
        raise InputError("list each channel once")
    antennas = _spread("antenna", options.pop("antenna"), ",", len(channels), "channel")
    return Wiring(args, channels, antennas, options.pop("clock"), shares_clock, options)
