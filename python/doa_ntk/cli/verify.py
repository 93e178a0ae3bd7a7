"""Score a calibration on a few known angles from another range or site.

A sweep learns the room too, and its own held-out error cannot show that. The errors found here join any earlier ones,
and enter every sigma of the calibration that is written. Without -o they are only printed.

examples:
  doa-ntk verify --station roof.toml --angles 45,90,135 -o roof.npz --overwrite
  doa-ntk verify --calibration lab.npz --from far.csv -o verified.npz
"""

import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..errors import InputError
from . import calibrate, options


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--calibration", metavar="FILE")
    calibrate.add_sweep(parser)
    options.add_output(parser, "verified calibration", required=False)


def run(args: Namespace) -> int:
    from ..calibration import Calibration
    from ..learning.model import ArrayModel
    from ..sweeping.verification import verified
    from ..util.files import check_writable

    options.use_station(args, "calibration")
    if args.output:
        check_writable(args.output, args.overwrite)
    calibration = Calibration.load(args.calibration)
    args.frequency = args.frequency or ArrayModel.learn(calibration).frequency_hz
    if args.listed:
        elsewhere = calibrate.from_list(args, calibration.array)
    elif not args.angles:
        raise InputError("give the known --angles, or recordings with --from")
    else:
        with tempfile.TemporaryDirectory() as folder:
            if not calibrate.sweep_radio(args, calibration.array, path=Path(folder) / "points.npz"):
                return 1
            elsewhere = Calibration.load(Path(folder) / "points.npz")
    result = verified(calibration, elsewhere)
    earlier = len(calibration.verification)
    for angle_deg, error_deg, _ in result.verification[earlier:]:
        print(f"{angle_deg:7g}°  error {error_deg:+.2f}°")
    with_earlier = f", with {earlier} earlier point{'s' * (earlier != 1)}" * bool(earlier)
    print(f"RMS error {ArrayModel.learn(result).site_error_deg:.2f}°{with_earlier}")
    if args.output:
        result.save(args.output)
        options.say(f"Saved to {args.output}, where it enters every sigma.")
    return 0
