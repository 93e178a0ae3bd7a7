"""Sweep a transmitter through known angles and save what the array receives.

A window shows each angle and waits for Capture; without one, the terminal waits for Enter. A rotator needs nobody, and
nor does the simulator. The file is written after every point, and --resume carries on from it.

With several frequencies, each angle takes them all: from --transmitter, or from a noise source or comb of your own.

examples:
  doa-ntk calibrate --radio sim: --array ula:6:0.0257 --frequency 3.5e9 -o lab.npz
  doa-ntk calibrate --station roof.toml --turning counter-clockwise --angles=-60:60:10 -o roof.npz
  doa-ntk calibrate --station roof.toml --rotator '127.0.0.1?turns=array' --resume -o roof.npz
  doa-ntk calibrate --station roof.toml --frequency 430MHz:438MHz:2MHz -o roof.npz
  doa-ntk calibrate --from sweep.csv --array ula:6:0.0257 --frequency 3.5e9 -o lab.npz
  doa-ntk calibrate --from walk.sigmf-meta --station roof.toml --beacon-track walk.gpx -o roof.npz
  doa-ntk calibrate --station roof.toml --landmarks masts.csv -o roof.npz
"""

from __future__ import annotations

import queue
import sys
import threading
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import closing
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..util import frequency_list
from . import landmarks, options, terminal, walks
from .running import has_screen, run_flowgraph

if TYPE_CHECKING:
    from ..array import Array
    from ..blocks import CalibrationRecorder, ChannelSelect, CoherentSource
    from ..calibration import Calibration
    from ..sweeping.sweep import Progress, Sweep


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--array", metavar="SPEC", help=options.ARRAY_HELP)
    add_sweep(parser)
    options.add_turning(parser)
    parser.add_argument("--resume", action="store_true", help="add to the file: missing angles, or a new frequency")
    options.add_output(parser, "calibration")
    walks.configure(parser)
    landmarks.add_options(parser)


def add_sweep(parser: ArgumentParser) -> None:
    options.add_radio(parser)
    parser.add_argument(
        "--from", metavar="FILE", help="recordings in a CSV with columns angle, file and perhaps frequency; or a walk"
    )
    parser.add_argument("--keep-doubtful", action="store_true", help="with --from: even points that fail the checks")
    several = f"one, or up to {frequency_list.MAX_FREQUENCIES} as A,B,C or FIRST:LAST:STEP, each with its unit"
    parser.add_argument("--frequency", type=_frequency, metavar="HZ", help=several)
    parser.add_argument("--width", **options.HZ, help="of the channel around each of several frequencies")
    parser.add_argument("--angles", metavar="LIST", help="FIRST:LAST:STEP or A,B,C in degrees; default: every 10")
    parser.add_argument("--snapshots", type=int, metavar="N", help="samples in a point: 20,000 at most, or a recording")
    options.add_channel(parser, several=False)
    parser.add_argument("--rotator", metavar="URI", help="a rotctld: HOST[:PORT]?turns=array|transmitter&zero=AZIMUTH")
    parser.add_argument(
        "--transmitter", metavar="URI", help="radiate a weak tone from pluto://HOST; needs authorisation"
    )
    options.add_headless(parser)


def _frequency(text: str) -> float | tuple[float, ...]:
    """One frequency, as a station file gives, or several."""
    try:
        listed_hz = frequency_list.frequencies(text)
    except InputError as error:
        raise ArgumentTypeError(str(error)) from None
    return listed_hz if len(listed_hz) > 1 else listed_hz[0]


def _several(args: Namespace) -> tuple[float, ...]:
    """The frequencies, if there is more than one."""
    if not isinstance(args.frequency, tuple):
        return ()
    options.refuse(args, "with several frequencies, which each have their own: give its --width", "channel")
    return args.frequency


def run(args: Namespace) -> int:
    from ..array import Array
    from ..sweeping.describing import describe
    from ..util.files import check_distinct, claimed

    if landmarks.wanted(args):
        return landmarks.run(args)
    station = options.use_station(args, "array")
    array, listed = Array.parse(args.array), getattr(args, "from")
    check_distinct(args.output, [args.station, listed])
    if walks.asked(args):
        return walks.run(args, station, array)
    if args.resume:
        options.refuse(args, "with --resume, which keeps the file", "overwrite")
    if not listed:
        settings = {"overwrite": args.overwrite, "resume": args.resume, "turning": args.turning or ""}
        return int(not sweep_radio(args, array, path=args.output, **settings).complete)
    if args.resume:
        raise InputError("--resume is for a radio; join calibrations with doa-ntk edit --merge")
    with claimed(args.output, args.overwrite):
        calibration = from_list(args, array).replace(turning=args.turning or "")
        said = describe(calibration)
        calibration.save(args.output)
    terminal.say(f"Saved {said}")
    return 0


def from_list(args: Namespace, array: Array) -> Calibration:
    from ..devices.radios.base import Request
    from ..errors import whole
    from ..sweeping.capture import as_calibration
    from ..sweeping.from_recordings import MOST_SNAPSHOTS, Wanted, captures
    from ..sweeping.sweep_list import read_list

    options.refuse(args, "with --from", "radio", "angles", "gain", "rotator", "transmitter")
    options.one_channel(args)
    listed, unsuited, several_hz = getattr(args, "from"), [], _several(args)
    entries, kept = read_list(listed), []
    if not (several_hz or any(entry.frequency_hz for entry in entries)):
        options.refuse(args, "without several frequencies", "width")
    elif not several_hz and all(each.frequency_hz not in (None, args.frequency) for each in entries):
        options.refuse(args, "when the list gives another for each recording", "frequency")
    if args.channel:
        options.refuse(args, "with --channel", "width")
    one = Namespace(**vars(args) | {"frequency": None}) if several_hz else args
    request = Request(array.channels, None, one.frequency, args.sample_rate, pace=False, keep_dc=args.keep_dc)
    snapshots = MOST_SNAPSHOTS if args.snapshots is None else whole("--snapshots", args.snapshots, 16)

    def select(recording: Any) -> list[tuple[float, float]]:
        unsuited.append(options.contradiction(one, [recording]))
        return options.channels(args, recording.request.frequency_hz, recording)

    wanted = Wanted(select, several_hz, args.width or 0.0)
    with terminal.progress("Reading", len(entries), "point") as bar:
        for found in captures(listed, entries, array, request, wanted, snapshots, args.output, args.keep_doubtful):
            kept += found
            bar.update()
    if all(unsuited):
        terminal.say(f"Each recording's own figures are used. {unsuited[0]}.")
    return as_calibration(kept, array)


def sweep_radio(args: Namespace, array: Array, **settings: Any) -> Sweep:
    """`sweep`, as the options of `add_sweep` ask."""
    from ..blocks import CoherentSource
    from ..calibration import CLOCKWISE, COUNTER_CLOCKWISE
    from ..devices.radios import scheme

    options.require(args, "radio", "frequency")
    options.refuse(args, "without --from", "keep_doubtful")
    windowed, simulated = not args.headless and has_screen(), scheme(args.radio) == "sim"
    if scheme(args.radio) == "file":
        raise InputError("a sweep needs a live radio; for recordings, list them and use --from")
    if several_hz := _several(args):
        centre_hz, select = frequency_list.middle(several_hz), None
        settings |= {"frequencies": several_hz, "width_hz": args.width or 0.0, "transmitter": args.transmitter or ""}
    else:
        centre_hz, select, settings["transmitter"] = _one_frequency(args, array)
    if simulated:  # it places its own transmitter, by our convention
        if settings.get("turning") == CLOCKWISE:
            raise InputError("the simulator's angles always turn counter-clockwise")
        settings["turning"] = COUNTER_CLOCKWISE
    automatic = simulated and not windowed
    source = CoherentSource(
        args.radio, array.channels, array, centre_hz, args.sample_rate, not automatic, gain_db=args.gain
    )
    options.check_radio(args, source.radio)
    settings |= {"angles": args.angles, "rotator": args.rotator or "", "snapshots": args.snapshots}
    return sweep(source, windowed, select, array=array, automatic=automatic, **settings)


def _one_frequency(args: Namespace, array: Array) -> tuple[float, ChannelSelect | None, str]:
    """The radio's centre, the channel, and the transmitter's URI."""
    from ..blocks import ChannelSelect
    from ..devices.transmitter import OFFSET_HZ, SEARCH_HZ, WIDTH_HZ

    options.refuse(args, "without several frequencies: select a --channel", "width")
    if len(selected := options.channels(args, args.frequency)) + bool(args.transmitter) > 1:
        raise InputError("a sweep takes one --channel, and none with --transmitter")
    if not args.transmitter:
        return args.frequency, ChannelSelect(array.channels, *selected[0]) if selected else None, ""
    uri = f"{args.transmitter}{'&' if '?' in args.transmitter else '?'}frequency={args.frequency}"
    return args.frequency - OFFSET_HZ, ChannelSelect(array.channels, OFFSET_HZ, WIDTH_HZ, follow_hz=SEARCH_HZ), uri


def sweep(source: CoherentSource, windowed: bool, select: ChannelSelect | None = None, **settings: Any) -> Sweep:
    """Run the calibration flowgraph with these settings for its recorder, and say how far it got."""
    from ..blocks import CalibrationRecorder, flowgraphs
    from ..sweeping.grading import Grade

    answers: queue.SimpleQueue[Progress] = queue.SimpleQueue()
    recorder = CalibrationRecorder(**settings, on_progress=answers.put)
    flowgraph = flowgraphs.calibration(source, recorder, select)
    made = recorder.sweep
    with closing(made):
        made.open()  # before the radio is touched
        if windowed:
            run_flowgraph(flowgraph, recorder.qwidget)
        else:
            run_flowgraph(flowgraph, meanwhile=lambda ended: _in_terminal(recorder, answers, ended))
    message = recorder.progress.message
    if made.remaining_deg:
        kept = f"{made.points} points are " + (f"saved in {made.path}" if made.path else "scored")
        message = f"The sweep stopped with {len(made.remaining_deg)} angles to go; "
        message += f"{kept if made.captured_deg else 'nothing was saved'}."
    elif recorder.progress.grade == Grade.POOR:
        message = terminal.amber(message)
    terminal.say(message)
    return made


def _in_terminal(recorder: CalibrationRecorder, answers: queue.SimpleQueue[Progress], ended: threading.Event) -> None:
    from ..sweeping.grading import Grade

    while recorder.sweep.frequency_hz is None:  # until then, nobody knows what a resumed file lacks
        if ended.wait(0.02):
            return
    with terminal.progress("Sweeping", len(recorder.sweep.remaining_deg), "angle") as bar:
        answer, automatic = recorder.sweep.progress(""), recorder.sweeper.automatic
        while answer.remaining_deg or (answer.doubtful_deg and not automatic):
            if not automatic:
                if (angle_deg := _ask_angle(answer)) is None:
                    return
                recorder.capture(angle_deg)
            told = ""
            while answers.empty():
                if ended.wait(0.02):
                    return
                if (waiting := recorder.progress.waiting) not in ("", told):
                    bar.write(told := waiting, sys.stderr)
            answer = answers.get()
            bar.update(automatic and not answer.refused)
            poor, more = answer.grade == Grade.POOR, answer.remaining_deg or (answer.doubtful_deg and not automatic)
            if more and (bar.disable or poor or not automatic):
                bar.write(terminal.amber(answer.message) if poor else answer.message, sys.stderr)


def _ask_angle(progress: Progress) -> float | None:
    """Where the user has put the transmitter: at the next angle, or at the latest doubtful one. None ends the sweep."""
    next_deg = next(iter(progress.remaining_deg), None)
    if not progress.doubtful_deg:
        return next_deg if next_deg is not None and terminal.wait_for_enter(next_deg) else None
    usual = "Press Enter to finish" if next_deg is None else f"Put the transmitter at {next_deg:g}° and press Enter"
    question = f"{usual}. To retake {progress.doubtful_deg[-1]:g}°, put it there and type r."
    while (typed := terminal.ask(question)) is not None:
        if typed.lower() in ("", "r"):
            return progress.doubtful_deg[-1] if typed else next_deg
    return None
