"""Sweep a transmitter through known angles and save what the array receives.

A window shows each angle and waits for Capture; without one, the terminal waits for Enter. The simulator moves its
own transmitter, so headless it needs no help. The file is written after every point.

examples:
  doa-ntk calibrate --radio sim: --array ula:6:0.0257 --frequency 3.5e9 -o lab.npz
  doa-ntk calibrate --radio sim: --array uca:5:0.24 --frequency 433.92e6 --angles 0:345:15 -o roof.npz --headless
  doa-ntk calibrate --radio sim: --array ula:4:0.06 --frequency 2.4e9 --angles=-60:60:10 -o sector.npz
  doa-ntk calibrate --radio kraken://192.168.1.20 --array uca:5:0.24 --frequency 433.92e6 --gain 20 -o roof.npz
"""

from __future__ import annotations

import queue
import threading
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from . import options
from .running import has_screen, run_flowgraph

if TYPE_CHECKING:
    from ..blocks import CalibrationRecorder, CoherentSource
    from ..sweep import Progress


def configure(parser: ArgumentParser) -> None:
    options.add_radio(parser)
    parser.add_argument("--array", required=True, metavar="SPEC", help=options.ARRAY_HELP)
    parser.add_argument("--frequency", required=True, type=float, metavar="HZ")
    parser.add_argument("--angles", metavar="LIST", help="FIRST:LAST:STEP or A,B,C in degrees; default: every 10")
    parser.add_argument("--snapshots", type=int, default=20_000, metavar="N", help="samples in a point (%(default)s)")
    options.add_output(parser, "calibration")
    options.add_headless(parser)


def run(args: Namespace) -> int:
    from ..array import Array
    from ..blocks import CoherentSource
    from ..radios import scheme

    array, windowed = Array.parse(args.array), not args.headless and has_screen()
    if scheme(args.radio) == "file":
        raise InputError("a sweep needs a live radio, not a recording")
    automatic = scheme(args.radio) == "sim" and not windowed
    source = CoherentSource(
        args.radio, array.channels, array, args.frequency, args.sample_rate, not automatic, gain_db=args.gain
    )
    settings = {"angles": args.angles, "snapshots": args.snapshots, "overwrite": args.overwrite}
    return 0 if sweep(source, windowed, path=args.output, array=array, automatic=automatic, **settings) else 1


def sweep(source: CoherentSource, windowed: bool, **settings: Any) -> bool:
    """Run the calibration flowgraph with these settings for its recorder. Returns whether every angle was taken."""
    from .. import flowgraphs
    from ..blocks import CalibrationRecorder

    answers: queue.SimpleQueue[Progress] = queue.SimpleQueue()
    recorder = CalibrationRecorder(**settings, on_progress=answers.put)
    flowgraph = flowgraphs.calibration(source, recorder)
    if windowed:
        run_flowgraph(flowgraph, recorder.qwidget)
    else:
        run_flowgraph(flowgraph, meanwhile=lambda ended: _in_terminal(recorder, answers, ended, settings["automatic"]))
    captured, remaining, message, *_ = recorder.progress
    if remaining:
        saved = f"{len(captured)} points are saved in {recorder.sweep.path}" if captured else "nothing was saved"
        message = f"The sweep stopped with {len(remaining)} angles to go; {saved}."
    options.say(message)
    return not remaining


def _in_terminal(
    recorder: CalibrationRecorder, answers: queue.SimpleQueue[Progress], ended: threading.Event, automatic: bool
) -> None:
    with options.progress("Sweeping", len(recorder.sweep.planned_deg), "point") as bar:
        while recorder.progress.remaining_deg:
            if not automatic:
                if not options.wait_for_enter(recorder.progress.remaining_deg[0]):
                    return
                recorder.capture()
            while answers.empty():
                if ended.wait(0.02):
                    return
            answer = answers.get()
            if automatic:
                bar.update()
            elif answer.remaining_deg:
                options.say(answer.message)
