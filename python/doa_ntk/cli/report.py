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
    from ..calibration import Calibration
    from ..files import check_writable, replacing
    from ..outputs.report import report

    calibration, output = Calibration.load(args.calibration), args.output or Path(args.calibration).with_suffix(".html")
    check_writable(output, args.overwrite)
    page, verdict = report(calibration, Path(args.calibration).name)
    with replacing(output) as file:
        file.write(page.encode(errors="replace"))
    print(verdict)
    options.say(f"Wrote {output}.")
    return 0
