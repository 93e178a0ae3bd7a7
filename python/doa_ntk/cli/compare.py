"""Rank the methods on your own calibration, by held-out error and time.

Each method is fitted four times, each time without every fourth angle, and then finds the bearings at those. Methods
that do not suit the array, or are not installed, are named and skipped.

examples:
  doa-ntk compare lab.npz
  doa-ntk compare lab.npz --method ntk-ml --method ntk-prf --method music
"""

from argparse import ArgumentParser, Namespace

from ..errors import InputError
from ..estimators import METHODS
from . import options, terminal


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("calibration", metavar="FILE")
    parser.add_argument("--method", action="append", choices=METHODS, help="repeatable; default: all")
    parser.add_argument("--frequency", **options.HZ, help="of several swept; default: the middle one")


def run(args: Namespace) -> int:
    from ..calibration import Calibration
    from ..sweeping.comparison import Comparison, Score, ranked
    from ..util.table import Table

    comparison = Comparison(Calibration.load(args.calibration), args.frequency)
    methods, scores, skipped = list(dict.fromkeys(args.method or METHODS)), [], []
    with terminal.progress("Comparing", len(methods), "method") as bar:
        for method in methods:
            bar.set_postfix_str(method)
            try:
                scores.append(comparison.score(method))
            except InputError as error:
                skipped.append(f"Skipped {method}: {error}")
            bar.update()
    terminal.say(f"{comparison.points} held-out points at {comparison.frequency_hz / 1e6:g} MHz.")
    terminal.show(Table(("rank", *Score._fields), [(n, *score) for n, score in enumerate(ranked(scores), 1)]).text())
    for text in skipped:
        terminal.say(text)
    return int(bool(skipped and args.method))
