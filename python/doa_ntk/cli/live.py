"""Show live bearings in a window, or print them as CSV.

Without a window, standard output gets a row for each bearing.

examples:
  doa-ntk live --radio sim: --calibration lab.npz
  doa-ntk live --radio 'sim:?source=40,rate=5&source=140,rate=-5' --calibration lab.npz --track
  doa-ntk live --radio sim: --calibration lab.npz --headless --seconds 10 > bearings.csv
  doa-ntk live --radio sim: --array ula:6:0.0257 --frequency 3.5e9
"""

from argparse import ArgumentParser, Namespace
from typing import Any

from . import options
from .running import has_screen, results_stream, run_flowgraph


def configure(parser: ArgumentParser) -> None:
    options.add_radio(parser)
    options.add_estimation(parser)
    options.add_headless(parser)
    parser.add_argument("--seconds", type=float, metavar="N", help="end after this much signal")


def run(args: Namespace) -> int:
    from .. import blocks, flowgraphs
    from ..outputs.csv_log import CsvLog
    from ..radios import scheme

    own = options.check_estimation(args)
    windowed = not args.headless and has_screen()
    log = CsvLog(results_stream(), args.track)

    def write(*batch: Any) -> None:
        try:
            log.write(*batch)
        except BrokenPipeError:  # the reader has had enough
            flowgraph.stop()

    estimator = blocks.Estimator(
        args.calibration,
        args.method,
        args.sources,
        array=args.array,
        frequency_hz=args.frequency,
        track=args.track,
        on_bearings=None if windowed else write,
        **own,
    )
    model, pace = estimator.estimator.model, windowed or scheme(args.radio) != "file"
    frequency_hz = args.frequency or model.frequency_hz
    source = blocks.CoherentSource(
        args.radio, None, model.array, frequency_hz, args.sample_rate, pace, args.seconds, args.gain
    )
    estimator.estimator.check_channels(source.channels, args.radio)
    covariance = blocks.Covariance(source.channels, args.snapshots, args.overlap, args.average)
    display = blocks.Display() if windowed else None
    flowgraph = flowgraphs.live(source, covariance, estimator, display)
    if display:
        run_flowgraph(flowgraph, display.qwidget)
    else:
        log.start()
        run_flowgraph(flowgraph)
        options.say(log.summary() + (f"; drops: {source.radio.health.drops_text}" if source.radio.live else ""))
        log.check(args.radio)
    return 0
