"""Find the bearings in recordings, and print them as CSV.

A recording is SigMF, a .npy or .mat matrix, or a GNU Radio file sink for each channel, in order. Standard output gets a
row for each bearing. Time counts from each recording's first sample.

examples:
  doa-ntk estimate scene.sigmf-meta --calibration lab.npz
  doa-ntk estimate *.sigmf-meta --calibration lab.npz --sources 2 --snapshots 10000 > bearings.csv
  doa-ntk estimate ch0.cf32 ch1.cf32 ch2.cf32 ch3.cf32 --sample-rate 1e6 --calibration lab.npz --bursts
"""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..estimators import METHODS
from . import options

if TYPE_CHECKING:
    from ..devices.radios.recording import Recording
    from ..estimators.base import Estimator


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE")
    options.add_station(parser)
    options.add_estimation(parser, METHODS)
    options.add_sample_rate(parser, "the recording's own")


def run(args: Namespace) -> int:
    from ..array import Array
    from ..calibration import Calibration
    from ..devices.radios.base import Request
    from ..devices.radios.recording import Recording
    from ..devices.recordings.readers import is_one_channel
    from ..estimators import fit
    from ..geo.compass import Origin

    station, own = options.use_station(args), options.check_estimation(args)
    calibration = Calibration.load(args.calibration) if args.calibration else None
    array = calibration.array if calibration else Array.parse(args.array)
    groups = [args.files] if all(map(is_one_channel, args.files)) else args.files
    recordings = [
        Recording(group, Request(array.channels, sample_rate_hz=args.sample_rate, pace=False)) for group in groups
    ]
    frequency_hz = args.frequency or recordings[0].frequency_hz
    estimator = fit(calibration or array, args.method, frequency_hz=frequency_hz, max_sigma_deg=args.max_sigma, **own)
    estimator.check_sources(args.sources)
    for recording in recordings:
        estimator.check_channels(recording.channels, recording.name)
        if not recording.timed:
            options.say(f"{recording.name} gives no sample rate, so time_s counts samples. Use --sample-rate.")

    origin, status = Origin.of(estimator.model, calibration), 0
    logs = options.logs(args, station, origin, sys.stdout, named=len(recordings) > 1)
    for recording in recordings:
        for log in logs:
            log.begin(recording.name)
        for metadata, found, identities in _bearings(recording, estimator, args):
            for log in logs:
                log.write(metadata["time_s"], found, identities, origin.at(metadata))
        try:
            if not (logs[0].frames.any() or args.bursts):
                raise InputError(
                    f"{recording.name} has {recording.length} samples, less than one frame: lower --snapshots"
                )
            options.say(f"{recording.name}: {logs[0].summary()}")
            logs[0].check(recording.name)
        except InputError as error:  # the other files are still worth reading
            options.say(f"doa-ntk: error: {error}")
            status = 1
    return status


def _bearings(recording: Recording, estimator: Estimator, args: Namespace) -> Iterator[tuple[Any, ...]]:
    """Facts, bearings and identities for each batch of each channel. The next batch is read on another core."""
    from concurrent.futures import ThreadPoolExecutor

    import numpy as np

    from ..pipeline.history import History
    from ..stream.channels import Selector
    from ..stream.framing import Framed, Framer

    selected = options.channels(args, recording.frequency_hz or args.frequency) or [(0, 0)]
    selectors, histories = [Selector(*channel) for channel in selected], [History() for _ in selected]
    framers = [Framer(estimator.channels, args.snapshots, args.overlap, args.average, args.bursts) for _ in selected]

    def frames() -> Iterator[Framed]:
        if chunk := recording.read():
            band = np.ascontiguousarray(chunk.samples) if args.channel else chunk.samples
            for number, (selector, framer) in enumerate(zip(selectors, framers, strict=True)):
                if chunk.segment:
                    selector.begin(chunk.segment._replace(channel=number))
                samples, segment, _ = selector.push(band)
                if segment:
                    framer.begin(segment)
                yield framer.push(samples)
            bar.update(band.shape[1])

    with options.progress(recording.name, recording.length, "S", unit_scale=True) as bar, ThreadPoolExecutor(1) as pool:
        coming = pool.submit(list, frames())
        while batches := coming.result():
            coming = pool.submit(list, frames())
            for (covariances, metadata, _), history in zip(batches, histories, strict=True):
                found = estimator.estimate(
                    covariances, metadata["snapshots"], args.sources, metadata["frequency_hz"], metadata["fault"]
                )
                tuned = estimator.at(metadata["frequency_hz"][-1]) if len(metadata) else estimator
                found, identities = history.review(tuned, metadata["time_s"], covariances, metadata["snapshots"], found)
                yield metadata, found, identities if args.track else None
