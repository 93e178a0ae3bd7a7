"""Options that several commands share. None may be accepted and then ignored."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..util import typed

if TYPE_CHECKING:
    from ..devices.radios.base import Radio
    from ..station import Station

ARRAY_HELP = "ula:COUNT:SPACING_M, uca:COUNT:RADIUS_M (add :cw if wired clockwise) or xy:X,Y:X,Y:..."
_STATION_FIELDS = {
    "radio": "radio",
    "array": "array",
    "calibration": "calibration",
    "matched_cables": "matched_cables",
    "array_model": "array_model",
    "frequency": "frequency_hz",
    "sample_rate": "sample_rate_hz",
    "gain": "gain_db",
}
_RADIO_HELP = "sim:, kraken://HOST, kraken2://HOST, pluto://..., fmcomms5://..., uhd://..., soapy://... or a recording"


def _with_units(read: Callable[[str, str], float], metavar: str) -> dict[str, Any]:
    def parse(text: str) -> float:
        try:
            return read("it", text)
        except InputError as error:
            raise ArgumentTypeError(str(error)) from None

    return {"type": parse, "metavar": metavar}


#: Settings for options that take their units, as station files do.
HZ, DEG, DB = _with_units(typed.hertz, "HZ"), _with_units(typed.degrees, "DEG"), _with_units(typed.decibels, "DB")


def refuse(args: Namespace, reason: str, *names: str) -> None:
    """Raise if the user typed any of these options, which would have no effect. A station file's do no harm."""
    for name in names:
        if name in args.typed:
            raise InputError(f"--{name.replace('_', '-')} has no effect {reason}")


def add_station(parser: ArgumentParser) -> None:
    parser.add_argument("--station", metavar="FILE", help="a TOML file that gives the options left out")


def use_station(args: Namespace, *needed: str) -> Station:
    """Fill in options from the station file, and check that the ``needed`` ones are there. Returns the station."""
    from ..station import Station

    station = Station.load(args.station) if args.station else Station()
    ideal = getattr(args, "array", None) or getattr(args, "matched_cables", None)
    for option, field in _STATION_FIELDS.items():
        if getattr(args, option, "") is None and not (option == "calibration" and ideal):
            setattr(args, option, getattr(station, field))
    require(args, *needed)
    return station


def require(args: Namespace, *needed: str) -> None:
    for option in needed:
        if getattr(args, option) is None:
            raise InputError(f"give --{option}, or a --station file that has it")


def add_matched_cables(parser: Any, purpose: str) -> None:
    text = f"state that the cables are alike, and wired as --array says: {purpose}"
    parser.add_argument("--matched-cables", action="store_true", default=None, help=text)


def add_channel(parser: ArgumentParser, several: bool = True) -> None:
    more = "; repeatable" * several
    parser.add_argument("--channel", action="append", default=[], metavar="HZ:WIDTH", help=f"select a channel{more}")


def channels(args: Namespace, centre_hz: float | None, radio: Radio | None = None) -> list[tuple[float, float]]:
    """Each --channel's offset and width. One with a sign is an offset from the centre already.

    A recording's own centre comes before ``centre_hz``.
    """
    centre_hz, selected = getattr(radio, "frequency_hz", None) or centre_hz, []
    if args.channel and not getattr(radio, "timed", True):
        raise InputError("the recording gives no sample rate, so no --channel can be selected: give --sample-rate")
    for text in args.channel:
        place, _, width = text.strip().partition(":")
        hz = typed.hertz("a channel's frequency", place.lstrip("+-")) * (-1 if place.startswith("-") else 1)
        relative = place.startswith(("+", "-")) or hz == 0
        if centre_hz is None and not relative:
            raise InputError("the centre frequency is unknown: give --frequency, or a channel as +OFFSET:WIDTH")
        width_hz = typed.hertz("a channel's width, as in HZ:WIDTH,", width)
        selected.append((hz if relative else hz - (centre_hz or 0), width_hz))
    return selected


def one_channel(args: Namespace) -> None:
    if len(args.channel) > 1:
        raise InputError("a known transmitter is in one --channel, not several")


def add_radio(parser: ArgumentParser) -> None:
    add_station(parser)
    parser.add_argument("--radio", metavar="URI", help=_RADIO_HELP)
    add_sample_rate(parser, "the radio's own")
    parser.add_argument("--gain", **DB, help="default: 40 on a Pluto, 30 by UHD or Soapy; a Kraken's own")
    add_keep_dc(parser)


def add_keep_dc(parser: ArgumentParser) -> None:
    parser.add_argument("--keep-dc", action="store_true", help="of a recording whose signal is at its very centre")


def check_radio(args: Namespace, radio: Radio) -> None:
    """Refuse the options that this kind of radio cannot follow."""
    from ..devices.radios.recording import Recording

    if not radio.live:
        refuse(args, "on a recording or the simulator", "gain")
    if not isinstance(radio, Recording):
        refuse(args, "on a radio, only on a recording", "keep_dc")
    elif said := contradiction(args, [radio]):
        raise InputError(said)


def contradiction(args: Namespace, recordings: Sequence[Any]) -> str:
    """Why a typed --frequency or --sample-rate can apply to none of these recordings, if that is so."""
    for name in ("frequency", "sample_rate"):
        if name in args.typed:
            said = [recording.contradiction(**{f"{name}_hz": getattr(args, name)}) for recording in recordings]
            if all(said):
                return f"{said[0]}: leave out --{name.replace('_', '-')}"
    return ""


def add_scene(parser: ArgumentParser) -> None:
    parser.add_argument("--source", action="append", default=[], metavar="SPEC", help="repeatable; none for silence")
    parser.add_argument("--array", metavar="SPEC", help=ARRAY_HELP)
    parser.add_argument("--frequency", **HZ)
    parser.add_argument("--tolerance", type=float, default=0, metavar="X", help="build errors: 0 none, 1 a workshop's")
    parser.add_argument("--scatterers", type=int, default=0, metavar="N", help="stray rods near the array")
    parser.add_argument("--cables", type=float, default=0, metavar="M", help="how unequal their lengths are, RMS")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="chooses the errors and the rods")


def add_sample_rate(parser: Any, default: str) -> None:
    parser.add_argument("--sample-rate", **HZ, help=f"default: {default}")


def add_turning(parser: ArgumentParser) -> None:
    choices = ("counter-clockwise", "clockwise")
    parser.add_argument("--turning", choices=choices, help="which way your angles rise, seen from above; maps need it")


def add_headless(parser: ArgumentParser) -> None:
    parser.add_argument("--headless", action="store_true", help="no window; the default without a screen")


def add_output(parser: ArgumentParser, what: str, required: bool = True) -> None:
    parser.add_argument("-o", "--output", required=required, metavar="FILE", help=f"the {what} to write")
    parser.add_argument("--overwrite", action="store_true", help="replace it if it exists")
