"""Check this installation or a rig, and say how to mend what is wrong.

With --radio it checks the rig instead: channels, levels, clipping, coherence, drift and sustained rate. --bundle
also saves what a bug report needs: the findings, versions, radio's attributes and log, and a second of samples.

examples:
  doa-ntk doctor
  doa-ntk doctor --calibration lab.npz
  doa-ntk doctor --radio kraken://192.168.1.20 --bundle rig.zip
  doa-ntk doctor --radio 'pluto://192.168.2.1,192.168.3.1,192.168.4.1?reference=internal' --frequency 3.5e9
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from .. import __version__
from ..errors import InputError, number
from ..util.files import claimed
from ..util.resources import SHARE
from . import options, terminal
from .companion import find_tool
from .running import has_screen

if TYPE_CHECKING:
    from ..devices.bundle import Bundle
    from ..devices.radios.base import Radio
    from ..stream.records import Chunk

_GNU_RADIO_ADVICE = (
    "Install GNU Radio 3.10, then gr-doa_ntk into the same Python. A virtual environment needs --system-site-packages."
)
_NUMPY_ADVICE = "GNU Radio was built for another NumPy: pip uninstall numpy to uncover the distribution's own."
_LIBRARIES = ["numpy", "scipy", "numba", "PyNEC", "sigmf", "soundfile", "filelock", "jinja2", "pygal", "threadpoolctl"]
_LIBRARIES += ["tqdm", "websockets", "geographiclib", "gpxpy", "pynmea2", "python-dateutil"]
_LAUNCHER_ADVICE = "Start it with: doa-ntk companion"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--calibration", metavar="FILE", help="also check this calibration")
    options.add_radio(parser)
    parser.add_argument("--frequency", **options.HZ, help="to check the radio at")
    parser.add_argument("--channels", type=int, metavar="N", help="of a Kraken that does not have 5")
    parser.add_argument("--seconds", type=float, default=5, metavar="N", help="to listen for (5)")
    parser.add_argument("--bundle", nargs="?", const="doctor.zip", metavar="FILE", help="a zip to write (%(const)s)")
    parser.add_argument("--overwrite", action="store_true", help="replace it if it exists")


def run(args: Namespace) -> int:
    options.use_station(args)
    if not args.radio:
        options.refuse(args, "without --radio", "frequency", "sample_rate", "gain", "keep_dc", "channels", "seconds")
    if not args.bundle:
        options.refuse(args, "without --bundle", "overwrite")
    radio, bundle, lines = _radio(args) if args.radio else None, None, []
    with ExitStack() as stack:
        if args.bundle:
            from ..devices.bundle import Bundle

            inputs = [args.station, args.calibration, *getattr(radio, "files", ())]
            stack.enter_context(claimed(args.bundle, args.overwrite, inputs))
            bundle = stack.enter_context(Bundle())
        findings = _rig(radio, args.seconds, bundle) if radio else _checked(_installation())
        for name, well, found in chain(findings, _checked(_stored(args))):
            lines.append(f"{'ok  ' if well else 'FAIL'}  {name}: {found}")
            terminal.show(lines[-1])
        if bundle:
            bundle.save(args.bundle, "\n".join(lines), {"radio": args.radio, **getattr(radio, "attributes", {})})
            terminal.say(f"Wrote {args.bundle}.")
    return int(any(line.startswith("FAIL") for line in lines))


def _radio(args: Namespace) -> Radio:
    from ..devices.radios import make_radio
    from ..devices.radios.base import Request

    number("--seconds", args.seconds, 0.1, 3600)
    request = Request(args.channels, None, args.frequency, args.sample_rate, False, args.gain, args.keep_dc)
    radio = make_radio(args.radio, request)
    options.check_radio(args, radio)
    if args.channels not in (None, radio.channels):
        raise InputError(f"wrong channel count: {args.radio} has {radio.channels} channels, not {args.channels}")
    return radio


def _rig(radio: Radio, seconds: float, bundle: Bundle | None) -> Iterator[tuple[str, bool, str]]:
    from ..devices.radios.aligned import AlignedRadio
    from ..devices.rig_check import check_rig

    def on_chunk(chunk: Chunk) -> None:
        bar.set_description(radio.health.state[:40], refresh=False)
        bar.update(chunk.size / radio.sample_rate_hz)
        if bundle:
            bundle.add(chunk, radio.sample_rate_hz)

    if bundle and isinstance(radio, AlignedRadio):
        radio.tap = bundle.add_raw
    with terminal.progress("Listening", seconds, "s", unit_scale=True, miniters=0) as bar:
        for finding in check_rig(radio, seconds, on_chunk):
            bar.close()
            yield finding


def _installation() -> dict[str, Callable[[], str]]:
    return {
        "gr-doa_ntk": lambda: f"{__version__} on Python {sys.version.split()[0]} ({sys.executable})",
        **{name: partial(_library, name) for name in _LIBRARIES},
        "GNU Radio": _gnu_radio,
        "Qt": _qt,
        "Companion": _companion,
    }


def _stored(args: Namespace) -> dict[str, Callable[[], str]]:
    """A station's calibration may be yet to come when its rig is checked."""
    wanted = "calibration" in args.typed or (args.calibration and not args.radio)
    return {"calibration": partial(_calibration, args.calibration)} if wanted else {}


def _checked(checks: dict[str, Callable[[], str]]) -> Iterator[tuple[str, bool, str]]:
    for name, check in checks.items():
        try:
            yield name, True, check()
        except InputError as error:
            yield name, False, str(error)


def _python(code: str, advice: str, python: str = sys.executable) -> str:
    """The output of code in another process, since a broken library may crash the one that imports it."""
    result = subprocess.run([python, "-c", code], capture_output=True, text=True, cwd=SHARE / "grc")
    if result.returncode:
        cause = (result.stderr.strip().splitlines() or [f"exit status {result.returncode}"])[-1]
        mismatch = "_ARRAY_API" in result.stderr or "multiarray failed" in result.stderr
        raise InputError(f"{cause}. {_NUMPY_ADVICE if mismatch else advice}")
    return result.stdout.strip()


def _library(name: str) -> str:
    code = f"import importlib.metadata, {name.removeprefix('python-')}; print(importlib.metadata.version({name!r}))"
    return _python(code, f"Install it with: {sys.executable} -m pip install {name}")


def _gnu_radio() -> str:
    version = _python("from gnuradio import gr, blocks; print(gr.version())", _GNU_RADIO_ADVICE)
    if not version.lstrip("v").startswith("3.10."):
        raise InputError(f"this is version {version}. {_GNU_RADIO_ADVICE}")
    return version


def _qt() -> str:
    code = "import PyQt5.QtWidgets, pyqtgraph; print('pyqtgraph', pyqtgraph.__version__)"
    version = _python(code, "The windows need PyQt5, which comes with GNU Radio's qtgui, and pyqtgraph.")
    return version + ("" if has_screen() else "; there is no screen, so commands will run headless")


def _companion() -> str:
    """Compile an example as Companion would. A missing block is no error to grcc, so read what it generates."""
    grcc = find_tool("grcc")
    if not grcc:
        raise InputError(f"grcc is not on the PATH. {_GNU_RADIO_ADVICE}")
    with tempfile.TemporaryDirectory() as folder:
        example = SHARE / "examples" / "live_estimator.grc"
        result = subprocess.run([grcc, "-o", folder, str(example)], capture_output=True, text=True, cwd=folder)
        generated = "".join(path.read_text() for path in Path(folder).glob("*.py"))
    if "doa_ntk.blocks.Estimator" in generated:
        return "finds the blocks"
    if "No module named 'doa_ntk'" in result.stdout + result.stderr:
        raise InputError(f"it runs on another Python, which cannot import doa_ntk. {_LAUNCHER_ADVICE}")
    raise InputError(f"it does not look in {SHARE / 'grc'}, where the blocks are. {_LAUNCHER_ADVICE}")


def _calibration(path: str) -> str:
    from ..calibration import Calibration
    from ..sweeping.describing import describe

    return describe(Calibration.load(path))
