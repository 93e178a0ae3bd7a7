"""Plutos and the FMComms5: ``pluto://HOST,HOST,HOST?reference=internal`` and ``fmcomms5://HOST?reference=internal``."""

from collections.abc import Iterator, Sequence

from ...errors import number
from ...stream.alignment import reference
from ...stream.alignment.aligner import Aligner
from ...util.uris import query_options
from .aligned import OPTIONS, AlignedRadio
from .base import Request
from .iio_unit import TX_OFF_DB, IioUnit, board_uris, library
from .live import Settings
from .units import Unit

_RATE_HZ, _GAIN_DB, _LEVEL_DB = 1e6, 40.0, -30.0


class Boards(AlignedRadio):
    scheme: str
    chips: int
    transmits = True

    def __init__(self, address: str, request: Request) -> None:
        hosts, _, query = address.partition("?")
        self.uris = board_uris(hosts)
        options = dict(query_options(query, (*OPTIONS, "level")))
        self._level_db = number("level", options.get("level", _LEVEL_DB), -60, 0)
        self.sample_rate_hz = number("the sample rate in Hz", request.sample_rate_hz or _RATE_HZ, 521e3, 30.72e6)
        request = request._replace(gain_db=_GAIN_DB if request.gain_db is None else request.gain_db)
        super().__init__(f"{self.scheme}://{hosts}", 2 * self.chips * len(self.uris), len(self.uris), request, options)
        library()

    def check(self, settings: Settings) -> None:
        number("an AD9361's frequency in Hz", settings.frequency_hz, 70e6, 6e9)
        number("an AD9361's gain in dB", settings.gain_db, -10, 73)

    def connect(self) -> Iterator[Unit]:
        return (IioUnit(uri, self.chips) for uri in self.uris)

    def _aligner(self, units: Sequence[Unit], settings: Settings) -> Aligner | None:
        first = units[0]
        if not (self.reference and self.reference.kind == "internal" and isinstance(first, IioUnit)):
            return super()._aligner(units, settings)
        code = reference.code(reference.period(self.sample_rate_hz))
        first.load_reference(code, settings.frequency_hz or 0, self.sample_rate_hz)

        def turn(on: bool) -> None:
            first.set_level(self._level_db if on else TX_OFF_DB)

        return Aligner(self.channels, self.sample_rate_hz, self.reference, turn, patient=self._proven is not None)


class Plutos(Boards):
    scheme, chips = "pluto", 1


class Fmcomms5(Boards):
    scheme, chips = "fmcomms5", 2
