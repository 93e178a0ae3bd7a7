"""The ``doa-ntk`` command. Each command's file has ``configure`` and ``run``, which does the heavy imports."""

import argparse
import atexit
import gc
import logging
from collections.abc import Sequence
from importlib import import_module

from .. import __version__
from ..errors import InputError
from . import terminal

COMMANDS = (
    "demo",
    "calibrate",
    "live",
    "estimate",
    "record",
    "report",
    "verify",
    "realign",
    "edit",
    "compare",
    "reproduce",
    "simulate",
    "emulate",
    "reference",
    "companion",
    "doctor",
)
_EXAMPLES = """examples:
  doa-ntk demo
  doa-ntk calibrate --radio sim: --array ula:6:0.0257 --frequency 3.5e9 -o lab.npz
  doa-ntk live --radio sim: --calibration lab.npz

Each command has its own --help."""
_EXTERNAL = {"gnuradio": "GNU Radio 3.10", "pmt": "GNU Radio 3.10", "PyQt5": "PyQt5"}


def parser() -> argparse.ArgumentParser:
    raw = argparse.RawDescriptionHelpFormatter
    description = "Find the direction of radio transmitters with a calibrated, coherent antenna array."
    top = argparse.ArgumentParser("doa-ntk", description=description, epilog=_EXAMPLES, formatter_class=raw)
    top.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = top.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = import_module(f".{name}", __name__)
        text, _, examples = (module.__doc__ or "").partition("examples:")
        command = commands.add_parser(
            name, help=text.splitlines()[0], description=text, epilog=f"examples:{examples}", formatter_class=raw
        )
        module.configure(command)
        command.set_defaults(run=module.run, default=command.get_default)
    return top


def main(argv: Sequence[str] | None = None) -> int:
    terminal.prepare()
    args = parser().parse_args(argv)
    args.typed = {name for name, value in vars(args).items() if value != args.default(name)}
    atexit.register(gc.freeze)  # or Python takes a tenth of a second to look for garbage among Numba's objects
    logging.basicConfig(format="doa-ntk: %(message)s")
    try:
        return args.run(args) or 0
    except (InputError, OSError) as error:
        cause = str(error)
    except ModuleNotFoundError as error:
        name = (error.name or "").partition(".")[0]
        cause = f"this command needs {_EXTERNAL.get(name, name)}, which this Python cannot import. Run doa-ntk doctor."
    except KeyboardInterrupt:
        return 130
    terminal.say(f"doa-ntk: error: {cause}")
    return 1
