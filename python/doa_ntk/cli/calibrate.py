"""Sweep a transmitter through known angles and save what the array receives.

A window shows each angle and waits for Capture; without one, the terminal waits for Enter. A rotator needs nobody, and
nor does the simulator. The file is written after every point, and --resume carries on from it.

examples:
  doa-ntk calibrate --radio sim: --array ula:6:0.0257 --frequency 3.5e9 -o lab.npz
  doa-ntk calibrate --station roof.toml --turning counter-clockwise --angles=-60:60:10 -o roof.npz
  doa-ntk calibrate --station roof.toml --rotator '127.0.0.1?turns=array' --resume -o roof.npz
  doa-ntk calibrate --from sweep.csv --array ula:6:0.0257 --frequency 3.5e9 -o lab.npz
"""

from __future__ import annotations

import queue
import sys
import threading
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from . import options
from .running import has_screen, run_flowgraph

if TYPE_CHECKING:
    from ..array import Array
    from ..blocks import CalibrationRecorder, ChannelSelect, CoherentSource
    from ..calibration import Calibration
    from ..sweeping.sweep import Progress


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--array", metavar="SPEC", help=options.ARRAY_HELP)
    add_sweep(parser)
    options.add_turning(parser)
    parser.add_argument("--resume", action="store_true", help="add to the file: missing angles, or a new frequency")
    options.add_output(parser, "calibration")


def add_sweep(parser: ArgumentParser) -> None:
    options.add_radio(parser)
    parser.add_argument("--from", dest="listed", metavar="CSV", help="recordings, not a radio: columns angle and file")
    parser.add_argument("--frequency", type=float, metavar="HZ")
    parser.add_argument("--angles", metavar="LIST", help="FIRST:LAST:STEP or A,B,C in degrees; default: every 10")
    parser.add_argument("--snapshots", type=int, default=20_000, metavar="N", help="samples in a point (%(default)s)")
    options.add_channel(parser, several=False)
    parser.add_argument("--rotator", metavar="URI", help="a rotctld: HOST[:PORT]?turns=array|transmitter&zero=AZIMUTH")
    parser.add_argument(
        "--transmitter", metavar="URI", help="radiate a weak tone from pluto://HOST; needs authorisation"
    )
    options.add_headless(parser)


def run(args: Namespace) -> int:
    from ..array import Array
    from ..sweeping.sweep import describe
    from ..util.files import check_writable

    options.use_station(args, "array")
    array = Array.parse(args.array)
    if not args.listed:
        settings = {"overwrite": args.overwrite, "resume": args.resume, "turning": args.turning or ""}
        return 0 if sweep_radio(args, array, path=args.output, **settings) else 1
    if args.resume:
        raise InputError("--resume is for a radio; join calibrations with doa-ntk edit --merge")
    check_writable(args.output, args.overwrite)
    calibration = from_list(args, array).replace(turning=args.turning or "")
    said = describe(calibration)
    calibration.save(args.output)
    options.say(f"Saved {said}")
    return 0


def from_list(args: Namespace, array: Array) -> Calibration:
    from ..sweeping.capture import as_calibration
    from ..sweeping.sweep_list import captures, read_list

    entries, kept = read_list(args.listed), []
    with options.progress("Reading", len(entries), "point") as bar:
        for capture in captures(args.listed, entries, array, args.frequency):
            kept.append(capture)
            bar.update()
    return as_calibration(kept, array)


def sweep_radio(args: Namespace, array: Array, **settings: Any) -> bool:
    """`sweep`, as the options of `add_sweep` ask."""
    from ..blocks import ChannelSelect, CoherentSource
    from ..calibration import COUNTER_CLOCKWISE
    from ..devices import transmitter
    from ..devices.radios import scheme

    options.require(args, "radio", "frequency")
    windowed, simulated = not args.headless and has_screen(), scheme(args.radio) == "sim"
    if scheme(args.radio) == "file":
        raise InputError("a sweep needs a live radio; for recordings, list them and use --from")
    if len(selected := options.channels(args, args.frequency)) + bool(args.transmitter) > 1:
        raise InputError("a sweep takes one --channel, and none with --transmitter")
    centre_hz, select = args.frequency, ChannelSelect(array.channels, *selected[0]) if selected else None
    if args.transmitter:
        centre_hz -= transmitter.OFFSET_HZ
        select = ChannelSelect(
            array.channels, transmitter.OFFSET_HZ, transmitter.WIDTH_HZ, follow_hz=transmitter.SEARCH_HZ
        )
        settings["transmitter"] = (
            f"{args.transmitter}{'&' if '?' in args.transmitter else '?'}frequency={args.frequency}"
        )
    if simulated:  # it places its own transmitter, by our convention
        settings["turning"] = COUNTER_CLOCKWISE
    automatic = simulated and not windowed
    source = CoherentSource(
        args.radio, array.channels, array, centre_hz, args.sample_rate, not automatic, gain_db=args.gain
    )
    settings |= {"angles": args.angles, "snapshots": args.snapshots, "rotator": args.rotator or ""}
    return sweep(source, windowed, select, array=array, automatic=automatic, **settings)


def sweep(source: CoherentSource, windowed: bool, select: ChannelSelect | None = None, **settings: Any) -> bool:
    """Run the calibration flowgraph with these settings for its recorder. Returns whether every angle was taken."""
    from ..blocks import CalibrationRecorder, flowgraphs

    answers: queue.SimpleQueue[Progress] = queue.SimpleQueue()
    recorder = CalibrationRecorder(**settings, on_progress=answers.put)
    flowgraph = flowgraphs.calibration(source, recorder, select)
    if windowed:
        run_flowgraph(flowgraph, recorder.qwidget)
    else:
        run_flowgraph(flowgraph, meanwhile=lambda ended: _in_terminal(recorder, answers, ended))
    captured, remaining, message, *_ = recorder.progress
    if remaining:
        saved = f"{len(captured)} points are saved in {recorder.sweep.path}" if captured else "nothing was saved"
        message = f"The sweep stopped with {len(remaining)} angles to go; {saved}."
    options.say(message)
    return not remaining


def _in_terminal(recorder: CalibrationRecorder, answers: queue.SimpleQueue[Progress], ended: threading.Event) -> None:
    while recorder.sweep.frequency_hz is None:  # until then, nobody knows what a resumed file lacks
        if ended.wait(0.02):
            return
    with options.progress("Sweeping", len(recorder.sweep.remaining_deg), "point") as bar:
        answer = recorder.sweep.progress("")
        while answer.remaining_deg:
            if not recorder.automatic:
                if not options.wait_for_enter(answer.remaining_deg[0]):
                    return
                recorder.capture()
            while answers.empty():
                if ended.wait(0.02):
                    return
            answer = answers.get()
            bar.update(recorder.automatic and not answer.refused)
            if answer.remaining_deg and (bar.disable or answer.refused or not recorder.automatic):
                bar.write(answer.message, sys.stderr)
