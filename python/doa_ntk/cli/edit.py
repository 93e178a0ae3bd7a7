"""Drop points from a calibration, merge others into it, or record which way its angles turn.

Merged sweeps must share the receivers' phases: realign one first if they do not.

examples:
  doa-ntk edit lab.npz --drop 40,130 -o lab.npz --overwrite
  doa-ntk edit lab.npz --merge extra.npz --turning counter-clockwise -o both.npz
"""

import math
from argparse import ArgumentParser, Namespace
from typing import Any

from ..errors import InputError
from . import options, terminal


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("calibration", metavar="FILE")
    parser.add_argument("--drop", metavar="A,B,C", help="angles to take out")
    parser.add_argument("--merge", action="append", default=[], metavar="FILE", help="repeatable")
    parser.add_argument("--keep-frequency", **options.HZ, help="take out the sweeps at all others")
    parser.add_argument("--unverify", action="store_true", help="forget the errors that verify has found")
    options.add_turning(parser)
    options.add_output(parser, "calibration")


def run(args: Namespace) -> int:
    from ..sweeping.describing import describe
    from ..util.files import claimed

    with claimed(args.output, args.overwrite):
        calibration = _edited(args)
        said = describe(calibration)
        calibration.save(args.output)
    terminal.say(f"Saved {said}")
    return 0


def _edited(args: Namespace) -> Any:
    from ..calibration import Calibration
    from ..learning.frequencies import near
    from ..sweeping.plan import plan

    calibration = Calibration.load(args.calibration)
    for angle_deg in plan(args.drop, calibration.array) if args.drop else ():
        kept = abs(calibration.angles_deg - angle_deg) > 0.005
        if kept.all():
            raise InputError(f"{args.calibration} has no point at {angle_deg:g}°")
        calibration = calibration.select(kept)
    if args.unverify:
        calibration = calibration.replace(verification=())
    for other in args.merge:
        calibration = calibration.merged(Calibration.load(other))
    if args.keep_frequency:
        calibration = calibration.select(near(calibration.frequency_hz, args.keep_frequency))
    if args.turning not in (None, calibration.turning) and not math.isnan(calibration.heading_deg):
        raise InputError(f"its angles were found to turn {calibration.turning}: any other way would mirror them")
    return calibration.replace(turning=args.turning or calibration.turning)
