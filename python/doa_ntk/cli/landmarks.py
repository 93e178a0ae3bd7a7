"""``calibrate --landmarks``: a calibration from a few transmitters whose places are known."""

from __future__ import annotations

import contextlib
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from ..errors import InputError, number
from . import options, terminal

if TYPE_CHECKING:
    from ..array import Array
    from ..station import Station
    from ..sweeping.capture import Capture
    from ..sweeping.landmark_list import Landmark

_WAIT_S = 120.0
_OWN = ("landmarks", "matched_cables", "wait")
_SHARED = ("array", "station", "radio", "sample_rate", "gain", "keep_dc", "headless", "output", "overwrite")


def add_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("landmarks")
    columns = "columns name, frequency, and bearing or latitude and longitude; file for a recording"
    group.add_argument("--landmarks", metavar="CSV", help=f"transmitters at known places, not a sweep: {columns}")
    options.add_matched_cables(group, "landmarks that are all to one side then serve all round")
    group.add_argument(
        "--wait", type=float, metavar="S", help=f"keep trying the silent ones for this long ({_WAIT_S:g})"
    )


def wanted(args: Namespace) -> bool:
    if args.landmarks is None:
        options.refuse(args, "without --landmarks", *_OWN)
    return args.landmarks is not None


def run(args: Namespace) -> int:
    from ..array import Array
    from ..sweeping.landmark_list import read_landmarks
    from ..sweeping.landmark_survey import account, calibration_of, check_side
    from ..util.files import check_distinct, claimed

    options.refuse(args, "with --landmarks", *sorted(args.typed - {*_OWN, *_SHARED, "run", "default"}))
    station = options.use_station(args, "array")
    array, landmarks = Array.parse(args.array), read_landmarks(args.landmarks, station)
    check_distinct(args.output, [args.station, args.landmarks])
    recorded, live = ([each for each in landmarks if bool(each.file) == kind] for kind in (True, False))
    if not live:
        options.refuse(args, "when every landmark has a file", "radio", "gain", "wait")
    with claimed(args.output, args.overwrite):
        heard = _read(args, array, recorded) | (_listen(args, array, station, live) if live else {})
        heard = {each: heard[each] for each in landmarks if each in heard}
        calibration = calibration_of(heard, array, station.heading_deg, bool(args.matched_cables))
        check_side(calibration, station)
        said = account(calibration, list(heard))
        calibration.save(args.output)
    terminal.say(f"{said}\nSaved {len(heard)} landmarks to {args.output}.")
    return 0


def _read(args: Namespace, array: Array, landmarks: list[Landmark]) -> dict[Landmark, Capture]:
    from ..devices.radios.base import Request
    from ..devices.radios.recording import Recording
    from ..sweeping.listening import from_recording
    from ..util.files import check_distinct

    heard, request = {}, Request(array.channels, sample_rate_hz=args.sample_rate, pace=False, keep_dc=args.keep_dc)
    for landmark in landmarks:
        try:
            with Recording(landmark.file, request) as recording:
                check_distinct(args.output, recording.files)
                _check_channels(recording.channels, landmark.file, array)
                capture, objection = from_recording(landmark, recording)
        except InputError as error:
            raise InputError(f"{args.landmarks}, {landmark.name}: {error}") from None
        if objection:
            terminal.say(f"{landmark} is left out: {objection}")
        else:
            heard[landmark] = capture
    return heard


def _listen(args: Namespace, array: Array, station: Station, landmarks: list[Landmark]) -> dict[Landmark, Capture]:
    from ..calibration import COUNTER_CLOCKWISE
    from ..devices.radios import make_radio, scheme
    from ..devices.radios.base import Request
    from ..geo.compass import Orientation, from_compass
    from ..sweeping.listening import centre_hz, in_turn

    options.require(args, "radio")
    if scheme(args.radio) == "file":
        raise InputError("to take landmarks from recordings, name each one's in a column called file")
    wait_s = number("--wait", _WAIT_S if args.wait is None else args.wait, 0, 86400)
    radio = make_radio(
        args.radio, Request(array.channels, array, centre_hz(landmarks[0]), args.sample_rate, False, args.gain)
    )
    options.check_radio(args, radio)
    _check_channels(radio.channels, args.radio, array)
    if radio.live and not radio.aligns:
        raise InputError("with no reference, this radio gets new phases at every retune, so landmarks cannot serve it")

    def angle_of(bearing_deg: float) -> float:
        return float(from_compass(station, Orientation(COUNTER_CLOCKWISE), bearing_deg))

    heard, missed = {}, dict.fromkeys(landmarks, "")
    try:
        with radio, contextlib.suppress(KeyboardInterrupt):
            for landmark, capture, objection in in_turn(radio, landmarks, wait_s, angle_of):
                if not objection:
                    heard[landmark] = capture
                    del missed[landmark]
                    terminal.say(f"Heard {landmark}.")
                elif objection != missed[landmark]:
                    missed[landmark] = objection
                    terminal.say(f"Not yet {landmark}: {objection}" + " Ctrl-C goes on without it." * bool(wait_s))
    except InputError as error:  # those that have been heard may have taken minutes
        if not heard:
            raise
        terminal.say(terminal.amber(f"The radio failed: {error}"))
    if missed:
        terminal.say(f"Going on without {', '.join(map(str, missed))}.")
    return heard


def _check_channels(channels: int, name: str, array: Array) -> None:
    if channels != array.channels:
        raise InputError(f"wrong channel count: {name} has {channels}, but the array has {array.channels}")
