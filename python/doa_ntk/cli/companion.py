"""Open GNU Radio Companion with this installation's Python and blocks.

Companion finds the blocks by itself when gr-doa_ntk is installed into GNU Radio's own Python. This command also works
from a virtual environment. With no file, it copies the flowgraphs into this folder and opens the main two.

examples:
  doa-ntk companion
  doa-ntk companion my_flowgraph.grc
"""

import os
import shutil
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..errors import InputError
from ..util.resources import SHARE


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help="flowgraphs to open")


def find_tool(name: str) -> str | None:
    """The GNU Radio program that belongs with this Python: the one beside it, or else the one on the PATH."""
    return shutil.which(name, path=str(Path(sys.executable).parent)) or shutil.which(name)


def run(args: Namespace) -> int:
    from gnuradio import gr

    program = Path(gr.prefix()) / "bin" / "gnuradio-companion"
    if not program.is_file():
        raise InputError(f"GNU Radio Companion is not installed: there is no {program}")
    files = list(args.files)
    if not files:
        for flowgraph in SHARE.glob("*/*.grc"):
            if not Path(flowgraph.name).exists():
                shutil.copyfile(flowgraph, flowgraph.name)
        files = ["live_estimator.grc", "calibrate.grc"]
    for variable, folder in (("GRC_BLOCKS_PATH", SHARE / "grc"), ("PYTHONPATH", _import_folder())):
        if folder:
            os.environ[variable] = os.pathsep.join(filter(None, [os.environ.get(variable), str(folder)]))
    os.execv(sys.executable, [sys.executable, str(program), *files])


def _import_folder() -> Path | None:
    """The folder that holds the package, if Python would not look there by itself, as under some CMake prefixes."""
    folder = Path(__file__).resolve().parents[2]
    return folder if Path(sys.path[0]).resolve() == folder else None
