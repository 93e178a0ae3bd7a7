"""Score a calibration on a few known angles from another range or site.

A sweep learns the room too, and its own held-out error cannot show that. The errors found here join any earlier ones,
and enter every sigma of the calibration that is written. Without -o they are only printed. A run that is
interrupted keeps the angles that it has taken.

examples:
  doa-ntk verify --station roof.toml --angles 45,90,135 -o roof.npz --overwrite
  doa-ntk verify --calibration lab.npz --from far.csv -o verified.npz
"""

from argparse import ArgumentParser, Namespace

from ..errors import InputError
from ..util.frequency_list import named
from . import calibrate, options, terminal


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--calibration", metavar="FILE")
    calibrate.add_sweep(parser)
    options.add_output(parser, "verified calibration", required=False)


def run(args: Namespace) -> int:
    from contextlib import nullcontext

    from ..calibration import Calibration
    from ..sweeping.verification import Verifier
    from ..util.files import check_distinct, claimed

    options.use_station(args, "calibration")
    listed, unfinished = getattr(args, "from"), False
    if not (listed or args.angles):
        raise InputError("give the known --angles, or recordings with --from")
    if args.output:
        check_distinct(args.output, [args.station, listed])
    else:
        options.refuse(args, "without -o", "overwrite")
    with claimed(args.output, args.overwrite) if listed and args.output else nullcontext():
        calibration = Calibration.load(args.calibration)
        verifier = Verifier(calibration)
        args.frequency = args.frequency or verifier.frequency_hz
        if listed:
            points: Calibration | None = calibrate.from_list(args, calibration.array)
            result = points and verifier.verified(points)
            if result and args.output:
                result.save(args.output)
        else:
            settings = {"path": args.output or "", "overwrite": args.overwrite, "verifies": args.calibration}
            sweep = calibrate.sweep_radio(args, calibration.array, **settings)
            points, result, unfinished = sweep.calibration, sweep.written, not sweep.complete
    if not (points and result):
        return 1
    earlier = len(calibration.verification)
    rows = result.verification[earlier:]
    by_frequency = len(rows) == len(points) and len(set(points.frequency_hz.round(-4))) > 1
    for (angle_deg, error_deg, _), frequency_hz in zip(rows, points.frequency_hz, strict=False):
        terminal.show(f"{angle_deg:7g}°  error {error_deg:+.2f}°" + f"  at {named([frequency_hz])}" * by_frequency)
    with_earlier = f", with {earlier} earlier point{'s' * (earlier != 1)}" * bool(earlier)
    terminal.show(f"RMS error {result.measurements.verified_error_deg:.2f}°{with_earlier}")
    if args.output:
        terminal.say(f"Saved to {args.output}, where it enters every sigma.")
    return int(unfinished)
