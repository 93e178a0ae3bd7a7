"""The options of calibrate for a walk or a drive, and what they do."""

from __future__ import annotations

import time
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from ..errors import InputError, number
from ..util import typed
from . import options, terminal

if TYPE_CHECKING:
    from ..array import Array
    from ..devices.radios.recording import Recording
    from ..station import Station
    from ..sweeping.walks.listening import Heard
    from ..sweeping.walks.survey import Outing

_OF_TRACKS = ("beacon_at", "time_zone", "clock_offset", "gps_error")
_OF_SWEEPS = ("angles", "rotator", "transmitter", "resume", "keep_doubtful", "snapshots", "width")
_OF_SAMPLES = ("channel", "sample_rate", "keep_dc", "start", "frequency")
_TYPED_SIGMA_S = 30.0  # of a start that was read off a watch or a file's date
_SAVE_S = 10.0  # of a live walk that a power cut may cost


def add_tracks(parser: Any) -> None:
    tracks = parser.add_mutually_exclusive_group()
    tracks.add_argument("--beacon-track", metavar="FILE", help="GPX, NMEA or CSV of a beacon carried round --station")
    tracks.add_argument("--vehicle-track", metavar="FILE", help="or of a vehicle that carries the array in circles")
    parser.add_argument("--beacon-at", metavar="LAT,LON", help="with --vehicle-track: where the transmitter stands")


def configure(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("a walk or a drive")
    add_tracks(group)
    group.add_argument("--listen", action="store_true", help="save what the radio hears, for a track to be added to")
    group.add_argument("--seconds", type=float, metavar="N", help="of --listen; default: until Ctrl-C")
    group.add_argument("--start", metavar="TIME", help="of a recording that does not say: 2026-05-01T14:30:00+02:00")
    group.add_argument("--time-zone", metavar="HOURS", help="by which the track's times are ahead of the recording's")
    group.add_argument("--clock-offset", type=float, metavar="S", help="and the seconds; default: find them")
    group.add_argument("--gps-error", type=float, metavar="M", help="default: what the track says, or 3")


def asked(args: Namespace) -> bool:
    """Whether this is a walk or a drive. If not, their options are refused."""
    if args.listen or args.beacon_track or args.vehicle_track:
        return True
    options.refuse(args, "without --beacon-track, --vehicle-track or --listen", *_OF_TRACKS, "start", "seconds")
    if ".sigmf" in (source := getattr(args, "from") or "").lower() or source.lower().endswith(".npz"):
        raise InputError(f"{source} is no list of recordings. If it is a walk, give --beacon-track or --vehicle-track")
    return False


def fixed_end(args: Namespace, station: Station) -> tuple[float, float]:
    """The latitude and longitude of whichever does not move."""
    if args.vehicle_track:
        if not args.beacon_at:
            raise InputError("a drive needs the transmitter's position: give --beacon-at LAT,LON")
        return typed.position("--beacon-at", args.beacon_at)
    options.refuse(args, "without --vehicle-track", "beacon_at")
    if station.latitude_deg is None or station.longitude_deg is None:
        raise InputError("a walk needs a --station file with the array's latitude and longitude")
    return station.latitude_deg, station.longitude_deg


def run(args: Namespace, station: Station, array: Array) -> int:
    from ..geo.tracks import read_track
    from ..sweeping.describing import describe
    from ..sweeping.walks.survey import Survey
    from ..util.files import claimed

    options.refuse(args, "on a walk or a drive", *_OF_SWEEPS)
    options.one_channel(args)
    if isinstance(args.frequency, tuple):
        raise InputError("a walk or a drive takes one --frequency; join several with doa-ntk edit --merge")
    source, track_file = getattr(args, "from"), args.beacon_track or args.vehicle_track
    if args.listen:
        options.refuse(args, "with --listen", "from", "beacon_track", "vehicle_track", "start", "turning", *_OF_TRACKS)
        with claimed(args.output, args.overwrite):
            return _listen(args, array)
    if not source:
        raise InputError("a track goes with --from: a recording of the walk, or what calibrate --listen saved")
    options.refuse(args, "with --from", "radio", "gain", "seconds")
    outing = _outing(args, station)
    with claimed(args.output, args.overwrite, [track_file]):
        if heard := _saved(source):
            options.refuse(args, "on what --listen saved, which holds no samples", *_OF_SAMPLES)
            track = read_track(track_file, heard.times_s[0])
        else:
            heard, track = _from_recording(args, array, track_file, outing)
        calibration = Survey(array, heard, track, outing).calibration()
        said = describe(calibration)
        calibration.save(args.output)
    terminal.say(f"{calibration.notes}\nSaved {said}")
    return 0


def _outing(args: Namespace, station: Station) -> Outing:
    from dataclasses import replace

    from ..sweeping.walks.clock import Clock
    from ..sweeping.walks.survey import Outing

    outing = Outing(fixed_end(args, station), bool(args.vehicle_track), station.heading_deg, args.turning or "")
    if args.clock_offset is not None:
        outing = replace(outing, clock=Clock(number("--clock-offset", args.clock_offset, -4e9, 4e9), 0.0))
    elif args.start:
        outing = replace(outing, clock=Clock(0.0, _TYPED_SIGMA_S))
    if args.gps_error is not None:
        outing = replace(outing, gps_sigma_m=number("--gps-error", args.gps_error, 0.001, 100))
    return replace(outing, zone_h=typed.hours("--time-zone", args.time_zone or "0"))


def _saved(source: str) -> Heard | None:
    from ..sweeping.walks.listening import Heard

    return Heard.load(source) if Heard.is_in(source) else None


def _from_recording(args: Namespace, array: Array, track_file: str, outing: Outing) -> tuple[Heard, Any]:
    """What it holds, and the track. Whatever is wrong with the track is found before the samples are read."""
    import numpy as np

    from ..devices.radios.base import Request
    from ..devices.radios.recording import Recording
    from ..geo.tracks import read_track
    from ..sweeping.walks import recorded, zones
    from ..util.files import check_distinct
    from ..util.times import unix_time

    request = Request(array.channels, None, args.frequency, args.sample_rate, pace=False, keep_dc=args.keep_dc)
    with Recording(getattr(args, "from"), request) as recording:
        check_distinct(args.output, recording.files)
        options.check_radio(args, recording)
        listener = recorded.listener_for(recording, options.channels(args, args.frequency, recording))
        origins = recorded.origins_s(recording, unix_time("--start", args.start) if args.start else None)
        span_s = np.array([origins[0][1], origins[-1][1] + origins[-1][0] + _duration_s(recording)])
        track = read_track(track_file, span_s[0])
        zones.check_same_day(track, span_s + 3600 * outing.zone_h + outing.clock.ahead_s)
        with terminal.progress("Reading", recording.length, "S", unit_scale=True) as bar:
            for chunk in recorded.dated(recording, origins):
                listener.push(chunk)
                bar.update(chunk.size)
    return listener.heard(), track


def _duration_s(recording: Recording) -> float:
    return recording.length / recording.sample_rate_hz


def _listen(args: Namespace, array: Array) -> int:
    from ..devices.radios import make_radio, scheme
    from ..devices.radios.base import Request
    from ..sweeping.walks.listening import Listener
    from ..util.times import span_text

    options.require(args, "radio", "frequency")
    if scheme(args.radio) == "file":
        raise InputError("--listen needs a live radio; a recording goes straight to --from")
    seconds = float("inf") if args.seconds is None else number("--seconds", args.seconds, 0.1)
    radio = make_radio(args.radio, Request(array.channels, array, args.frequency, args.sample_rate, gain_db=args.gain))
    options.check_radio(args, radio)
    selected, ended, listener = options.channels(args, args.frequency), [], None
    with terminal.endings_handled_by(lambda *_: ended.append(True)), radio:
        terminal.say(f"Listening{' until Ctrl-C' * (args.seconds is None)}. Start the GPS log, and set off.")
        saved_s, heard_s, passed_s = time.monotonic(), 0.0, 0.0
        due_s = saved_s + seconds + _SAVE_S  # a radio that gives no samples must not keep the user for ever
        try:
            while not ended and passed_s < seconds and time.monotonic() < due_s and (chunk := radio.read()):
                if chunk.segment and not listener:
                    listener = Listener(array.channels, chunk.segment.sample_rate_hz, selected)
                if listener:
                    listener.push(chunk)
                    passed_s += chunk.size / radio.sample_rate_hz
                if time.monotonic() - saved_s > _SAVE_S:
                    saved_s, heard_s = time.monotonic(), _keep(listener, args.output, heard_s, str(radio.health))
        finally:  # whatever has become of the radio
            if listener and (so_far := listener.so_far()):
                so_far.save(args.output)
    if not listener:
        raise InputError(f"the radio gave no samples ({radio.health})")
    times_s = listener.heard().times_s
    terminal.say(
        f"Saved the beacon from {span_text(times_s[0], times_s[-1])}. Now add the track:\n"
        f"  doa-ntk calibrate --from {args.output} --station FILE --beacon-track FILE -o FILE"
    )
    return 0


def _keep(listener: Any, path: str, before_s: float, health: str) -> float:
    """Save what has been heard, and tell the user if the beacon has come or gone. Returns when it was last heard."""
    heard = listener and listener.so_far()
    if not heard or heard.times_s[-1] == before_s:
        terminal.say(terminal.amber(f"No beacon for {_SAVE_S:g} s. The radio is {health}."))
        return before_s
    heard.save(path)
    if not before_s:
        terminal.say("The beacon is heard.")
    return float(heard.times_s[-1])
