"""Repeat the experiments of the two papers on the full-wave simulator.

Each result is printed as a table, and written as CSV and, for a figure, as SVG, PDF and PNG. The same seed gives the
same results, but for the timings.

examples:
  doa-ntk reproduce --quick
  doa-ntk reproduce -o papers --overwrite
  doa-ntk reproduce --only figure_4 --only four_classes --seed 1 -o second
"""

import logging
from argparse import ArgumentParser, Namespace

from ..errors import whole
from . import terminal

_NTK_PAPER = ("figure_1b", "figure_2", "figure_2_inner", "table_4", "figure_3", "figure_4", "table_5", "figure_5")
_SVM_PAPER = ("four_classes", "class_sizes", "noise_and_two_paths")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--quick", action="store_true", help="fewer SNRs and trials, and networks trained less")
    parser.add_argument("--only", action="append", choices=_NTK_PAPER + _SVM_PAPER, help="repeatable; default: all")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
    parser.add_argument("-o", "--output", default="reproduction", metavar="FOLDER", help="default: %(default)s")
    parser.add_argument("--overwrite", action="store_true", help="replace results that are there")


def run(args: Namespace) -> int:
    from ..reproduction.ntk_paper import NtkPaper
    from ..reproduction.svm_paper import SvmPaper
    from ..util.figures import VECTOR, prepare_folder
    from ..util.files import expanded

    seed, folder = whole("--seed", args.seed, 0), expanded(args.output)
    names = list(dict.fromkeys(args.only or _NTK_PAPER + _SVM_PAPER))
    formats = (*VECTOR, "png")
    prepare_folder(folder, [f"{name}.{kind}" for name in names for kind in ("csv", *formats)], args.overwrite)
    logging.getLogger("doa_ntk.learning").setLevel(logging.ERROR)  # a faded point left out of a sweep is no news
    first = NtkPaper(seed, args.quick, lambda text: terminal.say(f"  {text}"))
    second = SvmPaper(seed, args.quick)
    for number, name in enumerate(names, 1):
        terminal.say(f"[{number}/{len(names)}] {name}")
        result = getattr(first if name in _NTK_PAPER else second, name)()
        result.save(folder / name, formats)
        terminal.show(f"{result.title}\n\n{result.table.text()}\n")
    terminal.say(f"Wrote the tables and plots to {folder}.")
    return 0
