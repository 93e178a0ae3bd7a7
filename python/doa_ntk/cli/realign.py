"""Restore a calibration after a power cycle, from one transmitter at a known angle.

One capture cannot check itself, so it asks for a second angle, 30 degrees or more from the first. If that check fails,
nothing is written. Until there has been one, sigma allows for a transmitter that was placed by eye. --check without
--angle checks an earlier realignment.

examples:
  doa-ntk realign --radio 'sim:?boot=1' --calibration lab.npz --angle 90 --check 45 -o today.npz
  doa-ntk realign --station roof.toml --channel 434.1MHz:25kHz --angle 90 -o today.npz
  doa-ntk realign --radio at90.sigmf-meta --calibration lab.npz --angle 90 --check 45 \\
      --check-radio at45.sigmf-meta -o today.npz
  doa-ntk realign --station roof.toml --calibration today.npz --check 45 -o today.npz --overwrite
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from typing import TYPE_CHECKING

from ..errors import InputError
from ..util.typed import degrees
from . import options, terminal

if TYPE_CHECKING:
    from ..calibration import Calibration
    from ..devices.radios.base import Radio
    from ..learning.model import ArrayModel
    from ..sweeping.capture import Capture


def configure(parser: ArgumentParser) -> None:
    options.add_radio(parser)
    parser.add_argument("--calibration", metavar="FILE")
    parser.add_argument("--frequency", **options.HZ, help="the centre of the band; default: the calibration's")
    options.add_channel(parser, several=False)
    parser.add_argument("--angle", **options.DEG, help="where the transmitter is")
    second = parser.add_mutually_exclusive_group()
    second.add_argument("--check", **options.DEG, help="a second known angle, to measure the error at")
    second.add_argument("--no-check", action="store_true", help="do not ask for one")
    parser.add_argument("--check-radio", metavar="FILE", help="a recording made at the second angle")
    options.add_output(parser, "restored calibration")


def run(args: Namespace) -> int:
    from ..calibration import Calibration
    from ..learning.band import learn
    from ..sweeping import realigning
    from ..sweeping.describing import caution
    from ..util.files import claimed

    _check_options(args)
    with claimed(args.output, args.overwrite, [args.station]), ExitStack() as stack:
        calibration = Calibration.load(args.calibration)
        model = learn(calibration.measurements)
        args.frequency = args.frequency or model.frequency_hz
        radios = [_open(uri, args, calibration, stack) for uri in (args.radio, args.check_radio) if uri]
        if args.angle is not None:
            calibration = realigning.realign(calibration, _capture(radios[0], args.angle, args)).calibration
        if (second := _second_capture(radios[-1], model, args)) is not None:
            calibration, said, passed = realigning.check(calibration, second)
            terminal.show(said)
            if not passed:
                return 1
        calibration.save(args.output)
    if said := caution(calibration):
        terminal.say(f"{said} Use --check.")
    done = "Checked" if args.angle is None else f"Realigned at {args.angle:g}°"
    terminal.say(f"{done} and saved to {args.output}.")
    return 0


def _check_options(args: Namespace) -> None:
    from ..devices.radios import scheme

    options.use_station(args, "radio", "calibration")
    options.one_channel(args)
    if args.angle is None:
        if args.check is None:
            raise InputError("give --angle, where the transmitter is; or --check alone, for an earlier realignment")
        options.refuse(args, "without --angle: give the recording as --radio", "check_radio")
    elif args.check is None and args.check_radio:
        raise InputError("--check-radio needs --check, the angle that it was recorded at")
    elif args.check is not None and scheme(args.radio) == "file" and not args.check_radio:
        raise InputError("a recording holds one angle: give the second one's with --check-radio")


def _open(uri: str, args: Namespace, calibration: Calibration, stack: ExitStack) -> Radio:
    from ..devices.radios import make_radio
    from ..devices.radios.base import Request
    from ..util.files import check_distinct

    array = calibration.array
    radio = make_radio(uri, Request(None, array, args.frequency, args.sample_rate, False, args.gain, args.keep_dc))
    options.check_radio(args, radio)
    if radio.live and not radio.aligns:
        raise InputError("with no reference, this radio gets new phases at every start: realign in doa-ntk live")
    check_distinct(args.output, getattr(radio, "files", ()))
    if radio.channels != array.channels:
        raise InputError(
            f"wrong channel count: {uri} has {radio.channels} channels, but the calibration has {array.channels}"
        )
    return stack.enter_context(radio)


def _second_capture(radio: Radio, model: ArrayModel, args: Namespace) -> Capture | None:
    """At --check, or else at an angle that the user is asked for. The simulator needs nobody."""
    from ..devices.radios.recording import Recording
    from ..learning.checking import APART_DEG, far_enough, second_angle_deg

    if args.check is not None:
        return _capture(radio, args.check, args)
    if args.no_check or isinstance(radio, Recording):
        return None
    suggested_deg = second_angle_deg(model, args.angle)
    if not radio.live:
        return _capture(radio, suggested_deg, args)
    question = f"To check it, put the transmitter at a second angle, such as {suggested_deg:g}°, and type that angle."
    while answer := terminal.ask(f"{question} Enter alone leaves it unchecked."):
        try:
            angle_deg = degrees("the angle", answer)
            if not (model.coverage.swept(angle_deg) and far_enough(model, args.angle, angle_deg)):
                raise InputError(f"it must be where the sweep went, and {APART_DEG:g}° or more from the first")
        except InputError as error:
            terminal.say(f"That will not do: {error}.")
        else:
            return _capture(radio, angle_deg, args, placed=True)
    return None


def _capture(radio: Radio, angle_deg: float, args: Namespace, placed: bool = False) -> Capture:
    from ..devices.radios.recording import Recording
    from ..sweeping.capture import capture_from

    selected = options.channels(args, args.frequency, radio)
    if radio.live and not placed and not terminal.wait_for_enter(angle_deg):
        raise InputError("the input ended before the transmitter was in place")
    if not isinstance(radio, Recording):
        radio.expect(angle_deg)
    return capture_from(radio, angle_deg, selected=selected)
