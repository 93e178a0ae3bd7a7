"""Write one HTML page that says how good a calibration is, and print its verdict.

examples:
  doa-ntk report lab.npz -o lab.html
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from . import options


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("calibration", metavar="FILE")
    options.add_output(parser, "page (default: beside the calibration)", required=False)


def run(args: Namespace) -> int:
    from ..outputs.report import write_report
    from ..util.files import check_writable

    output = args.output or Path(args.calibration).with_suffix(".html")
    check_writable(output, args.overwrite)
    print(write_report(args.calibration, output))
    options.say(f"Wrote {output}.")
    return 0
