"""Restore a calibration after a power cycle, from one transmitter at a known angle.

One capture cannot check itself, so give a second angle with --check, 30 degrees or more from the first. If the check
fails, nothing is written.

examples:
  doa-ntk realign --radio 'sim:?boot=1' --calibration lab.npz --angle 90 --check 45 -o today.npz
  doa-ntk realign --radio at90.sigmf-meta --calibration lab.npz --angle 90 --check 45 \\
      --check-radio at45.sigmf-meta -o today.npz
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from contextlib import ExitStack
from typing import TYPE_CHECKING

from ..errors import InputError
from . import options

if TYPE_CHECKING:
    from ..devices.radios.base import Radio
    from ..sweeping.capture import Capture


def configure(parser: ArgumentParser) -> None:
    options.add_radio(parser)
    parser.add_argument("--calibration", metavar="FILE")
    parser.add_argument("--angle", required=True, type=float, metavar="DEG", help="where the transmitter is")
    parser.add_argument("--check", type=float, metavar="DEG", help="a second known angle, to measure the error at")
    parser.add_argument("--check-radio", metavar="FILE", help="a recording made at the second angle")
    options.add_output(parser, "restored calibration")


def run(args: Namespace) -> int:
    from ..calibration import Calibration
    from ..devices.radios import make_radio, scheme
    from ..devices.radios.base import Request
    from ..estimators import fit
    from ..sweeping import realigning
    from ..util.files import check_writable

    options.use_station(args, "radio", "calibration")
    check_writable(args.output, args.overwrite)
    if args.check is None and args.check_radio:
        raise InputError("--check-radio needs --check, the angle that it was recorded at")
    if args.check is not None and scheme(args.radio) == "file" and not args.check_radio:
        raise InputError("a recording holds one angle: give the second one's with --check-radio")
    calibration = Calibration.load(args.calibration)
    estimator = fit(calibration)
    request = Request(None, calibration.array, estimator.model.frequency_hz, args.sample_rate, False, args.gain)
    with ExitStack() as stack:
        radios = {uri: stack.enter_context(make_radio(uri, request)) for uri in (args.radio, args.check_radio) if uri}
        for uri, radio in radios.items():
            estimator.check_channels(radio.channels, uri)
        restored = realigning.realign(calibration, estimator, _capture(radios[args.radio], args.angle))
        if args.check is None:
            options.say(f"{realigning.INVITATION} Use --check.")
        else:
            uri = args.check_radio or args.radio
            passed, said = realigning.check(fit(restored), _capture(radios[uri], args.check))
            print(said)
            if not passed:
                return 1
    restored.save(args.output)
    options.say(f"Realigned at {args.angle:g}° and saved to {args.output}.")
    return 0


def _capture(radio: Radio, angle_deg: float) -> Capture:
    from ..devices.radios.recording import Recording
    from ..sweeping.capture import capture_from

    if radio.live and not options.wait_for_enter(angle_deg):
        raise InputError("the input ended before the transmitter was in place")
    if not isinstance(radio, Recording):
        radio.expect(angle_deg)
    return capture_from(radio, angle_deg)
