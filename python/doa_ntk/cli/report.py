"""Write one HTML page that says how good a calibration is, and print its verdict.

examples:
  doa-ntk report lab.npz -o lab.html
"""

import os
from argparse import ArgumentParser, Namespace

from . import options, terminal


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("calibration", metavar="FILE")
    options.add_output(parser, "page (default: beside the calibration)", required=False)


def run(args: Namespace) -> int:
    from ..outputs.report import write_report
    from ..util.files import claimed

    output = args.output or f"{os.path.splitext(args.calibration)[0]}.html"  # noqa: PTH122, for a folder has no name
    with claimed(output, args.overwrite, [args.calibration]):
        terminal.show(write_report(args.calibration, output))
    terminal.say(f"Wrote {output}.")
    return 0
