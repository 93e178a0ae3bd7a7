"""Find the bearings in SigMF recordings, and print them as CSV.

Standard output gets a row for each bearing. Time counts from each recording's first sample.

examples:
  doa-ntk estimate scene.sigmf-meta --calibration lab.npz
  doa-ntk estimate *.sigmf-meta --calibration lab.npz --sources 2 --snapshots 10000 > bearings.csv
"""

import sys
from argparse import ArgumentParser, Namespace

from ..errors import InputError
from . import options


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="SigMF, with the channels interleaved")
    options.add_estimation(parser)
    options.add_sample_rate(parser, "the recording's own")


def run(args: Namespace) -> int:
    from ..array import Array
    from ..estimators import fit
    from ..framing import Framer
    from ..outputs.csv_log import CsvLog
    from ..radios.base import Request
    from ..radios.recording import Recording
    from ..tracking import Tracker

    own = options.check_estimation(args)
    recordings = [Recording(name, Request(sample_rate_hz=args.sample_rate, pace=False)) for name in args.files]
    frequency_hz = args.frequency or (recordings[0].frequency_hz if args.array else None)
    estimator = fit(args.calibration or Array.parse(args.array), args.method, frequency_hz=frequency_hz, **own)
    estimator.check_sources(args.sources)
    framer = Framer(estimator.channels, args.snapshots, args.overlap, args.average)
    for name, recording in zip(args.files, recordings, strict=True):
        estimator.check_channels(recording.channels, name)
        if recording.length < framer.accumulator.window:
            raise InputError(f"{name} has {recording.length} samples, less than one frame: lower --snapshots")

    log, status = CsvLog(sys.stdout, args.track, named=len(recordings) > 1), 0
    log.start()
    for name, recording in zip(args.files, recordings, strict=True):
        log.begin(name)
        tracker = Tracker() if args.track else None
        with options.progress(name, recording.length, "S", unit_scale=True) as bar:
            while chunk := recording.read():
                if chunk.stretch:
                    framer.begin(chunk.stretch)
                covariances, facts, _ = framer.push(chunk.samples)
                found = estimator.estimate(
                    covariances, facts["snapshots"], args.sources, facts["frequency_hz"], facts["fault"]
                )
                log.write(facts["time_s"], found, tracker.update(facts["time_s"], found) if tracker else None)
                bar.update(chunk.samples.shape[1])
        options.say(f"{name}: {log.summary()}")
        try:
            log.check(name)
        except InputError as error:  # the other files are still worth reading
            options.say(f"doa-ntk: error: {error}")
            status = 1
    return status
