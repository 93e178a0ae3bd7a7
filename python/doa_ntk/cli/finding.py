"""What estimate and live share: their options, and the finder and logs that those ask for."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..estimators import DEFAULT_METHOD
from ..estimators.options import OPTIONS
from . import options, terminal

if TYPE_CHECKING:
    from ..array import Array
    from ..calibration import Calibration
    from ..learning.unswept import MatchedArray
    from ..outputs.log import Log
    from ..pipeline.batch import Origin
    from ..station import Station

_SAME_HEADING_DEG = 0.5  # a heading that was rounded to a whole degree


def add_method(parser: ArgumentParser, methods: Collection[str]) -> None:
    parser.add_argument("--method", default=DEFAULT_METHOD, choices=methods, help="default: %(default)s")


def add_options(parser: ArgumentParser, methods: Collection[str]) -> None:
    parser.add_argument("--calibration", metavar="FILE", help="from doa-ntk calibrate")
    parser.add_argument("--array", metavar="SPEC", help=f"without a calibration, an ideal array: {options.ARRAY_HELP}")
    options.add_matched_cables(parser, "bearings are then trusted with no calibration")
    models = "with --matched-cables: full-wave (the default) for tuned whips or dipoles; ideal for other elements"
    parser.add_argument("--array-model", choices=("full-wave", "ideal"), help=models)
    parser.add_argument("--frequency", **options.HZ, help="the centre of the band; default: the calibration's")
    add_method(parser, methods)
    parser.add_argument("--sources", type=int, metavar="N", help="default: count them in each frame")
    parser.add_argument("--snapshots", type=int, default=1000, metavar="N", help="samples in a frame (%(default)s)")
    parser.add_argument("--overlap", type=int, default=0, metavar="N", help="samples shared with the next frame (0)")
    parser.add_argument("--average", type=int, default=1, metavar="N", help="frames pooled in each result (1)")
    parser.add_argument("--track", action="store_true", help="give each source a stable identity")
    parser.add_argument("--bursts", action="store_true", help="one bearing for each burst, and none for the silence")
    options.add_channel(parser)
    parser.add_argument("--log", metavar="FILE", help="also add the bearings to a .csv or .jsonl file")
    group = parser.add_argument_group("options of the methods")
    kinds: dict[type, dict[str, Any]] = {bool: {"action": "store_true"}, int: {"type": int, "metavar": "N"}}
    for name, option in OPTIONS.items():
        if offered := [method for method in methods if option.suits(method)]:
            text = f"{', '.join(offered)}: " * bool(option.methods) + option.meaning
            settings = {"choices": option.allowed} if option.kind is str else kinds.get(option.kind, options.DEG)
            default = f" ({option.default})" * bool(option.default)
            group.add_argument(option.flag, dest=name, default=None, help=text + default, **settings)


def method_options(args: Namespace) -> dict[str, Any]:
    given = {name: value for name in OPTIONS if (value := getattr(args, name, None)) is not None}
    for option in map(OPTIONS.__getitem__, given):
        if not option.suits(args.method):
            raise InputError(f"{option.flag} is for {', '.join(option.methods)}, not for {args.method}")
    if given.get("response") == "learned" and not (args.calibration or args.matched_cables):
        raise InputError("--response learned needs a --calibration")
    return given


def framing(args: Namespace) -> dict[str, Any]:
    if args.bursts:
        options.refuse(args, "with --bursts, where each burst is one frame", "snapshots", "overlap", "average")
    return {name: getattr(args, name) for name in ("snapshots", "overlap", "average", "bursts")}


def known_array(args: Namespace) -> Calibration | MatchedArray | Array:
    """The calibration, or else the array."""
    from ..array import ARRAY_MODELS, Array
    from ..calibration import Calibration
    from ..simulation.nominal import matched_array
    from ..sweeping.describing import caution

    if not args.calibration:
        if not args.array:
            raise InputError("give --calibration FILE or, for an ideal array, --array SPEC")
        if not args.matched_cables:
            options.refuse(args, "without --matched-cables", "array_model")
            return Array.parse(args.array)
        matched = matched_array(args.array, args.array_model or ARRAY_MODELS[0])
        terminal.say("Uncalibrated: these bearings rest on your word for the cables and the wiring.")
        return matched
    options.refuse(args, "with a --calibration", "matched_cables", "array_model")
    calibration = Calibration.load(args.calibration)
    if "array" in args.typed and Array.parse(args.array) != calibration.array:
        options.refuse(args, "with a --calibration, which is of another array", "array")
    if said := caution(calibration):
        terminal.say(f"{args.calibration}: {said} Use doa-ntk realign --check.")
    return calibration


def logs(
    args: Namespace, station: Station, origin: Origin, printed: bool = True, queued: bool = False, named: bool = False
) -> list[Log]:
    """The --log file, and one on standard output if it is ``printed``. They give true bearings if the station can."""
    from ..geo.compass import check_orientation, gives_true_bearings
    from ..outputs.log import Log
    from ..outputs.text_sinks import QueuedSink, Sink
    from ..util.angles import wrap

    if gives_true_bearings(station, origin.orientation) or getattr(args, "serve", None):
        check_orientation(station, origin.orientation)
    if station.heading_deg is not None and abs(wrap(station.heading_deg - origin.heading_deg)) > _SAME_HEADING_DEG:
        terminal.say(
            f"The station's heading, {station.heading_deg:g}°, is used. The calibration found {origin.heading_deg:.1f}°"
            ": unless the array has been turned since, take heading out of the station file."
        )
    columns: dict[str, Any] = {"tracked": args.track, "named": named, "station": station}
    columns["orientation"] = origin.orientation
    made = [Log.appending(args.log, **columns)] if args.log else []
    if printed:
        file = terminal.results_file(needed=not (made or queued))
        made.append(Log((QueuedSink if queued else Sink)(file, "standard output"), **columns))
    return made
