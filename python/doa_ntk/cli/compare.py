"""Rank the methods on your own calibration by held-out error, and draw figures of them.

Each method is fitted four times, each time without every fourth angle, and then finds the bearings at those. Methods
that do not suit the array, or are not installed, are named and skipped.

With -o it also draws error against angle and SNR, and the resolution of two sources, each as SVG, PDF and CSV. Their
signals are the held-out points' measured responses, in fresh noise.

examples:
  doa-ntk compare lab.npz
  doa-ntk compare lab.npz --method ntk-ml --method music --method music:response=ideal -o figures
  doa-ntk compare lab.npz --method root-music:smoothing=4,forward_backward --snr 0 --snapshots 200 -o weak
"""

from __future__ import annotations

import logging
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from ..errors import InputError, number, whole
from ..estimators import METHODS
from . import options, terminal

if TYPE_CHECKING:
    from ..sweeping.comparison_figures import Conditions

_RANKING = "ranking"
#: What only the figures use, and its default. The separation is that of the NTK paper's close pair.
_CONDITIONS = {"snr": 10.0, "separation": 15.0, "snapshots": 1000, "seed": 0}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("calibration", metavar="FILE")
    parser.add_argument(
        "--method",
        action="append",
        metavar="NAME[:OPTION=VALUE,...]",
        help=f"repeatable; default: music:response=ideal and all of {', '.join(METHODS)}",
    )
    parser.add_argument("--frequency", **options.HZ, help="of several swept; default: the middle one")
    group = parser.add_argument_group("figures")
    group.add_argument("-o", "--output", metavar="FOLDER", help="write the ranking and the figures here")
    group.add_argument("--overwrite", action="store_true", help="replace results that are there")
    for name, kind, metavar, meaning in (
        ("snr", float, "DB", "on each element, where SNR is not the axis"),
        ("separation", float, "DEG", "of two sources against SNR; the sweep's nearest is used"),
        ("snapshots", int, "N", "in each trial"),
        ("seed", int, "N", "of the noise"),
    ):
        group.add_argument(f"--{name}", type=kind, metavar=metavar, help=f"{meaning}; default: {_CONDITIONS[name]:g}")


def run(args: Namespace) -> int:
    from ..calibration import Calibration
    from ..sweeping.comparison import DEFAULT_CANDIDATES, Candidate, Comparison, Score, fitted_to, ranked
    from ..util.files import expanded
    from ..util.table import Table

    asked = [Candidate.parse(text) for text in args.method] if args.method else DEFAULT_CANDIDATES
    candidates, conditions = {str(each): each for each in asked}, _conditions(args)
    calibration, figures = Calibration.load(args.calibration), None
    if conditions:
        from ..sweeping.comparison_figures import NAMES, Figures
        from ..util.figures import VECTOR, Result, prepare_folder

        folder, files = expanded(args.output), [f"{name}.{kind}" for name in NAMES for kind in ("csv", *VECTOR)]
        prepare_folder(folder, [f"{_RANKING}.csv", *files], args.overwrite, [args.calibration])
    scores, skipped = [], []
    with terminal.progress("Comparing", len(candidates), "method") as bar:
        comparison = Comparison(calibration, args.frequency)
        if conditions:
            logging.getLogger("doa_ntk.learning").setLevel(logging.ERROR)  # the outliers have been named
            figures = Figures(comparison, conditions, f"{expanded(args.calibration).name} ({calibration.fingerprint})")
        for name, candidate in candidates.items():
            bar.set_postfix_str(name)
            try:
                score = comparison.score(fitted := fitted_to(comparison.folds, candidate))
                if figures:
                    figures.add(fitted)
                scores.append(score)
            except InputError as error:
                skipped.append(f"Skipped {name}: {error}")
            bar.update()
    terminal.say(f"{comparison.scored.sum()} held-out points at {comparison.whole.frequency_hz / 1e6:g} MHz.")
    table = Table(("rank", *Score._fields), [(n, *score) for n, score in enumerate(ranked(scores), 1)])
    terminal.show(table.text())
    for text in skipped:
        terminal.say(text)
    if figures and scores:
        for name, result in {_RANKING: Result("Ranking", table), **figures.results()}.items():
            result.save(folder / name)
        if figures.unresolvable:
            terminal.say(f"Resolution is not drawn: {figures.unresolvable}.")
        terminal.say(f"Wrote the ranking and the figures to {folder}.")
    return int(bool(skipped and args.method))


def _conditions(args: Namespace) -> Conditions | None:
    """Those of the figures, if any are asked for."""
    given = {name: value for name in _CONDITIONS if (value := getattr(args, name)) is not None}
    if args.output is None:
        if given or args.overwrite:
            raise InputError(f"--{next(iter(given), 'overwrite')} is for the figures: give -o FOLDER too")
        return None
    from ..sweeping.comparison_figures import Conditions

    values = _CONDITIONS | given
    return Conditions(
        number("--snr", values["snr"], -40, 60),
        number("--separation", values["separation"], 0, 180),
        whole("--snapshots", values["snapshots"], 1, 10**9),
        whole("--seed", values["seed"], 0),
    )
