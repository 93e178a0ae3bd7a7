"""Plutos and the FMComms5: ``pluto://HOST,HOST,HOST?reference=internal`` and ``fmcomms5://HOST?reference=internal``."""

from collections.abc import Iterator, Sequence
from statistics import median
from typing import cast

from ...errors import number
from ...stream.alignment import reference
from ...stream.alignment.aligner import Aligner
from ...stream.alignment.level import Level
from ...util.uris import query_options
from .aligned import OPTIONS, AlignedRadio
from .base import Request
from .iio_unit import BUFFER_S, LONGEST_BUFFER_S, IioUnit, board_uris, library
from .live import Settings
from .units import Unit
from .usb import current_address

_RATE_HZ, _GAIN_DB = 1e6, 40.0
_CEILING_DB = -10.0  # about -15 dBm at the port, 17 dB under what a receiver can stand on a bare cable


class Boards(AlignedRadio):
    scheme: str
    chips: int
    transmits = True

    def __init__(self, address: str, request: Request) -> None:
        hosts, _, query = address.partition("?")
        self.uris = board_uris(hosts)
        options = dict(query_options(query, (*OPTIONS, "level")))
        self._level = Level(number("level", options.get("level", _CEILING_DB), -60, 0))
        self._buffer_s, self._sender = BUFFER_S, ""
        request = request._replace(sample_rate_hz=request.sample_rate_hz or _RATE_HZ)
        request = request._replace(gain_db=_GAIN_DB if request.gain_db is None else request.gain_db)
        super().__init__(f"{self.scheme}://{hosts}", 2 * self.chips * len(self.uris), len(self.uris), request, options)
        library()

    def check(self, settings: Settings) -> None:
        number("an AD9361's frequency in Hz", settings.frequency_hz, 70e6, 6e9)
        number("an AD9361's gain in dB", settings.gain_db, -10, 73)
        number("the sample rate in Hz", settings.sample_rate_hz, 521e3, 30.72e6)

    def connect(self) -> Iterator[Unit]:
        on_usb = all(uri.startswith("usb:") for uri in self.uris) and self.serials
        uris = map(current_address, self.uris, self.serials) if on_usb else self.uris
        return (IioUnit(uri, self.chips) for uri in uris)

    def configure(self, units: Sequence[Unit], settings: Settings) -> None:
        boards = cast(Sequence[IioUnit], units)
        if len(boards) > 1:  # each has a correction for its own crystal, which the shared clock is not
            nominal_hz = int(round(median(board.clock_hz for board in boards), -4))
            for board in boards:
                board.set_clock(nominal_hz)
        super().configure(units, settings)
        self._size_buffers(boards)

    def overflowed(self, units: Sequence[Unit]) -> None:
        self._buffer_s = min(4 * self._buffer_s, LONGEST_BUFFER_S)
        self._size_buffers(cast(Sequence[IioUnit], units))

    def _size_buffers(self, boards: Sequence[IioUnit]) -> None:
        for board in boards:
            board.size_buffers(self._buffer_s, self.sample_rate_hz)

    def _aligner(self, units: Sequence[Unit], settings: Settings) -> Aligner | None:
        if not (self.reference and self.reference.kind == "internal"):
            return super()._aligner(units, settings)
        first, code = cast(IioUnit, units[0]), reference.code(reference.period(self.sample_rate_hz))
        for board in cast(Sequence[IioUnit], units):  # with any other reference, they may be another program's
            board.silence()
        first.load_reference(code, settings.frequency_hz or 0, self.sample_rate_hz)
        self._level.send, self._sender = first.send, str(first)
        return Aligner(self.channels, self.sample_rate_hz, self.reference, self._level, self._proven is not None)

    @property
    def reference_source(self) -> str:
        ceiling = ", the most that level= allows" * (self._level.db == self._level.ceiling_db)
        return f"sent by {self._sender} at {self._level.db:g} dB{ceiling}" * bool(self._sender)


class Plutos(Boards):
    scheme, chips = "pluto", 1


class Fmcomms5(Boards):
    scheme, chips = "fmcomms5", 2
