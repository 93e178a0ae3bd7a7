"""Find the bearings in recordings, and print them as CSV.

A recording is SigMF, a .npy or .mat matrix, or a file for each channel, in order, from rtl_sdr or from one of GNU
Radio's sinks. Standard output gets a row for each bearing. Time counts from each recording's first sample.

examples:
  doa-ntk estimate scene.sigmf-meta --calibration lab.npz
  doa-ntk estimate *.sigmf-meta --calibration lab.npz --sources 2 --snapshots 10000 > bearings.csv
  doa-ntk estimate ch0.cf32 ch1.cf32 ch2.cf32 ch3.cf32 --sample-rate 1e6 --calibration lab.npz --bursts
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..errors import InputError
from ..estimators import METHODS
from . import finding, options, terminal

if TYPE_CHECKING:
    from ..devices.radios.recording import Recording
    from ..stream.records import Chunk


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE")
    options.add_station(parser)
    finding.add_options(parser, METHODS)
    options.add_sample_rate(parser, "the recording's own")
    options.add_keep_dc(parser)


def run(args: Namespace) -> int:
    from math import isnan

    from ..outputs.fan_out import FanOut
    from ..outputs.tally import Tally
    from ..pipeline.finder import Finder
    from ..pipeline.replay import replay
    from ..stream.front_end import FrontEnd

    station, own, framing = options.use_station(args), finding.method_options(args), finding.framing(args)
    known = finding.known_array(args)
    recordings = _recordings(args, getattr(known, "array", known).channels)  # type: ignore[union-attr]
    centre_hz = args.frequency or recordings[0].frequency_hz
    finder = Finder(known, args.method, args.sources, centre_hz, args.track, **own)
    for recording in recordings:
        finder.estimator.check_channels(recording.channels, recording.name)
    centre_hz = None if isnan(finder.centre_hz) else finder.centre_hz
    selections = [options.channels(args, centre_hz, recording) for recording in recordings]
    logs = finding.logs(args, station, finder.origin, named=len(recordings) > 1)
    outputs, status = FanOut(logs), 0
    for recording, selected in zip(recordings, selections, strict=True):
        if not recording.timed:
            terminal.say(f"{recording.name} gives no sample rate, so time_s counts samples. Use --sample-rate.")
        for log in logs:
            log.begin(recording.name)
        tally = Tally()
        for batch in replay(_shown(recording), FrontEnd(finder.channels, selected=selected, **framing), finder):
            tally.write(batch)
            outputs.write(batch)
            if not outputs.outputs:
                return status
        try:
            if not (tally.frames.any() or args.bursts):
                raise InputError(
                    f"{recording.name} has {recording.length} samples, less than one frame: lower --snapshots"
                )
            terminal.say(f"{recording.name}: {tally.summary()}")
            tally.check(recording.name)
        except InputError as error:  # the other files are still worth reading
            terminal.say(f"doa-ntk: error: {error}")
            status = 1
    for log in logs:
        log.start()
    return status


def _recordings(args: Namespace, channels: int) -> list[Recording]:
    from ..devices.radios.base import Request
    from ..devices.radios.recording import Recording
    from ..devices.recordings.readers import grouped

    request = Request(channels, None, args.frequency, args.sample_rate, pace=False, keep_dc=args.keep_dc)
    recordings = [Recording(names, request) for names in grouped(args.files, channels)]
    if said := options.contradiction(args, recordings):
        raise InputError(said)
    return recordings


def _shown(recording: Recording) -> Iterator[Chunk]:
    with terminal.progress(recording.name, recording.length, "S", unit_scale=True) as bar:
        for chunk in recording:
            yield chunk
            bar.update(chunk.size)
