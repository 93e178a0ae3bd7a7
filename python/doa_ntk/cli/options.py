"""Options and output that several commands share."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Collection
from typing import Any

from ..errors import InputError
from ..estimators import DEFAULT_METHOD, MAX_SIGMA_DEG

ARRAY_HELP = "ula:COUNT:SPACING_M, uca:COUNT:RADIUS_M or xy:X,Y:X,Y:..."
_STATION_FIELDS = {
    "radio": "radio",
    "array": "array",
    "calibration": "calibration",
    "frequency": "frequency_hz",
    "sample_rate": "sample_rate_hz",
    "gain": "gain_db",
}
_SCANNING = ("music", "capon", "bartlett")
_TEXTBOOK = ("root-music", "esprit", *_SCANNING)
_COUNT = {"type": int, "metavar": "N"}
# An option of `fit`: its flag, the methods that have it, its help, and how it is parsed.
_METHOD_OPTIONS: dict[str, tuple[str, tuple[str, ...], str, dict[str, Any]]] = {
    "response": ("--response", _SCANNING, "default: learned", {"choices": ("learned", "ideal")}),
    "forward_backward": ("--forward-backward", _TEXTBOOK, "average on the ideal response", {"action": "store_true"}),
    "smoothing": ("--smoothing", _TEXTBOOK, "elements in each subarray of an ideal line", _COUNT),
    "depth": ("--depth", ("ntk-prf", "ntk"), "hidden layers (3)", _COUNT),
    "class_deg": ("--class-width", ("ls-svm",), "default: the sweep's step", {"type": float, "metavar": "DEG"}),
    "auxiliary": ("--auxiliary", ("aux-array",), "elements at each end that only couple", _COUNT),
    "iterations": ("--iterations", ("dnn", "dnn-prf"), "of training", _COUNT),
}
_RADIO_HELP = "sim:, kraken://HOST, kraken2://HOST, pluto://HOST,...?reference=..., fmcomms5://..., or a SigMF file"


def add_station(parser: ArgumentParser) -> None:
    parser.add_argument("--station", metavar="FILE", help="a TOML file that gives the options left out")


def use_station(args: Namespace, *needed: str) -> Any:
    """Fill in options from the station file, and check that the ``needed`` ones are there. Returns the station."""
    from ..station import Station

    station = Station.load(args.station) if args.station else Station()
    ideal = getattr(args, "array", None)
    for option, field in _STATION_FIELDS.items():
        if getattr(args, option, "") is None and not (option == "calibration" and ideal):
            setattr(args, option, getattr(station, field))
    require(args, *needed)
    return station


def require(args: Namespace, *needed: str) -> None:
    for option in needed:
        if getattr(args, option) is None:
            raise InputError(f"give --{option}, or a --station file that has it")


def add_channel(parser: ArgumentParser, several: bool = True) -> None:
    more = "; repeatable" * several
    parser.add_argument("--channel", action="append", default=[], metavar="HZ:WIDTH", help=f"select a channel{more}")


def channels(args: Namespace, centre_hz: float | None) -> list[tuple[float, float]]:
    """Each --channel's offset and width. One with a sign is an offset from the centre already."""
    from ..util.typed import hertz

    selected = []
    for text in args.channel:
        place, _, width = text.strip().partition(":")
        hz = hertz("a channel's frequency", place.lstrip("+-")) * (-1 if place.startswith("-") else 1)
        relative = place.startswith(("+", "-")) or hz == 0
        if centre_hz is None and not relative:
            raise InputError("the centre frequency is unknown: give --frequency, or a channel as +OFFSET:WIDTH")
        selected.append((hz if relative else hz - (centre_hz or 0), hertz("a channel's width, as in HZ:WIDTH,", width)))
    return selected


def add_radio(parser: ArgumentParser) -> None:
    add_station(parser)
    parser.add_argument("--radio", metavar="URI", help=_RADIO_HELP)
    add_sample_rate(parser, "the radio's own")
    parser.add_argument("--gain", type=float, metavar="DB", help="default: 40 on a Pluto; a Kraken keeps its own")


def add_scene(parser: ArgumentParser) -> None:
    parser.add_argument("--source", action="append", default=[], metavar="SPEC", help="repeatable; none for silence")
    parser.add_argument("--array", metavar="SPEC", help=ARRAY_HELP)
    parser.add_argument("--frequency", type=float, metavar="HZ")
    parser.add_argument("--tolerance", type=float, default=0, metavar="X", help="build errors: 0 none, 1 a workshop's")
    parser.add_argument("--scatterers", type=int, default=0, metavar="N", help="stray rods near the array")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="chooses the errors and the rods")


def add_sample_rate(parser: Any, default: str) -> None:
    parser.add_argument("--sample-rate", type=float, metavar="HZ", help=f"default: {default}")


def add_turning(parser: ArgumentParser) -> None:
    choices = ("counter-clockwise", "clockwise")
    parser.add_argument("--turning", choices=choices, help="which way your angles rise, seen from above; maps need it")


def add_headless(parser: ArgumentParser) -> None:
    parser.add_argument("--headless", action="store_true", help="no window; the default without a screen")


def add_output(parser: ArgumentParser, what: str, required: bool = True) -> None:
    parser.add_argument("-o", "--output", required=required, metavar="FILE", help=f"the {what} to write")
    parser.add_argument("--overwrite", action="store_true", help="replace it if it exists")


def add_method(parser: ArgumentParser, methods: Collection[str]) -> None:
    parser.add_argument("--method", default=DEFAULT_METHOD, choices=methods, help="default: %(default)s")


def add_estimation(parser: ArgumentParser, methods: Collection[str]) -> None:
    parser.add_argument("--calibration", metavar="FILE", help="from doa-ntk calibrate")
    parser.add_argument("--array", metavar="SPEC", help=f"without a calibration, an ideal array: {ARRAY_HELP}")
    parser.add_argument("--frequency", type=float, metavar="HZ", help="default: the calibration's")
    add_method(parser, methods)
    parser.add_argument("--sources", type=int, metavar="N", help="default: count them in each frame")
    parser.add_argument("--snapshots", type=int, default=1000, metavar="N", help="samples in a frame (%(default)s)")
    parser.add_argument("--overlap", type=int, default=0, metavar="N", help="samples shared with the next frame (0)")
    parser.add_argument("--average", type=int, default=1, metavar="N", help="frames pooled in each result (1)")
    parser.add_argument(
        "--max-sigma", type=float, default=MAX_SIGMA_DEG, metavar="DEG", help="widest sigma that is trusted (10)"
    )
    parser.add_argument("--track", action="store_true", help="give each source a stable identity")
    parser.add_argument("--bursts", action="store_true", help="one bearing for each burst, and none for the silence")
    add_channel(parser)
    parser.add_argument("--log", metavar="FILE", help="also add the bearings to a .csv or .jsonl file")
    group = parser.add_argument_group("options of some methods")
    for name, (flag, users, text, settings) in _METHOD_OPTIONS.items():
        if offered := [method for method in users if method in methods]:
            group.add_argument(flag, dest=name, default=None, help=f"{', '.join(offered)}: {text}", **settings)


def check_estimation(args: Namespace) -> dict[str, Any]:
    """Check that there is an array to estimate with, and return the method's own options."""
    if not (args.calibration or args.array):
        raise InputError("give --calibration FILE or, for an ideal array, --array SPEC")
    given = {name: value for name in _METHOD_OPTIONS if (value := getattr(args, name, None)) is not None}
    for flag, users, *_ in map(_METHOD_OPTIONS.__getitem__, given):
        if args.method not in users:
            raise InputError(f"{flag} is for {', '.join(users)}, not for {args.method}")
    return given


def logs(args: Namespace, station: Any, origin: Any, stream: Any, **options: Any) -> list[Any]:
    """A log on ``stream``, if there is one, and the --log file. They give true bearings if the station can."""
    from ..geo.compass import check_orientation
    from ..outputs.log import Log

    if station.heading_deg is not None:
        check_orientation(station, origin)
    options |= {"tracked": args.track, "station": station}
    return [*([Log(stream, **options)] if stream else []), *([Log.appending(args.log, **options)] if args.log else [])]


def say(text: str) -> None:
    """Messages go to standard error, so that standard output holds only results."""
    print(text, file=sys.stderr, flush=True)


def progress(description: str, total: float, unit: str, **options: Any) -> Any:
    """A progress bar that shows only on a terminal, and only when the work is long."""
    from tqdm import tqdm

    return tqdm(desc=description, total=total, unit=unit, disable=None, delay=0.3, leave=False, **options)


def wait_for_enter(angle_deg: float) -> bool:
    """Ask the user to move the transmitter. False if the input has ended."""
    say(f"Put the transmitter at {angle_deg:g}° and press Enter.")
    return bool(sys.stdin.readline())
