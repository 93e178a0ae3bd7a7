"""Show live bearings in a window, or print them as CSV.

Without a window, standard output gets a row for each bearing.

examples:
  doa-ntk live --radio sim: --calibration lab.npz
  doa-ntk live --radio 'sim:?source=40,rate=5&source=140,rate=-5' --calibration lab.npz --track
  doa-ntk live --radio sim: --calibration lab.npz --headless --seconds 10 > bearings.csv
  doa-ntk live --radio sim: --array ula:6:0.0257 --frequency 3.5e9
  doa-ntk live --station roof.toml --channel 434.1e6:25e3 --bursts --log day.jsonl --serve
"""

from argparse import ArgumentParser, Namespace
from typing import Any

from ..estimators import LIVE
from . import options
from .running import has_screen, results_stream, run_flowgraph


def configure(parser: ArgumentParser) -> None:
    options.add_radio(parser)
    options.add_estimation(parser, LIVE)
    options.add_headless(parser)
    parser.add_argument("--seconds", type=float, metavar="N", help="end after this much signal")
    serving = "serve trusted bearings to the Kraken app and DF-Aggregator (%(const)s)"
    parser.add_argument("--serve", nargs="?", const="127.0.0.1:8081", metavar="HOST:PORT", help=serving)


def run(args: Namespace) -> int:
    from .. import blocks
    from ..blocks import flowgraphs
    from ..calibration import Calibration
    from ..devices.radios import scheme
    from ..outputs.kraken_map import MapServer

    station = options.use_station(args, "radio")
    own, windowed = options.check_estimation(args), not args.headless and has_screen()
    calibration, outputs = Calibration.load(args.calibration) if args.calibration else None, list[Any]()

    def write(*batch: Any) -> None:
        try:
            for output in outputs:
                output.write(*batch)
        except BrokenPipeError:  # the reader has had enough
            flowgraph.stop()

    settings = {"array": args.array, "frequency_hz": args.frequency, "max_sigma_deg": args.max_sigma, "options": own}
    estimators = [
        blocks.Estimator(calibration, args.method, args.sources, track=args.track, on_bearings=write, **settings)
        for _ in args.channel or [None]
    ]
    first = estimators[0].estimator
    frequency_hz, pace = args.frequency or first.model.frequency_hz, windowed or scheme(args.radio) != "file"
    source = blocks.CoherentSource(
        args.radio, None, first.model.array, frequency_hz, args.sample_rate, pace, args.seconds, args.gain
    )
    first.check_channels(source.channels, args.radio)
    # In a window the whole band is a channel too, so that a click can narrow it.
    selected = options.channels(args, getattr(source.radio, "frequency_hz", None) or frequency_hz) or [(0, 0)]
    chains = [
        flowgraphs.Chain(
            blocks.Covariance(source.channels, args.snapshots, args.overlap, args.average, bursts=args.bursts),
            estimator,
            blocks.ChannelSelect(source.channels, *channel, number) if windowed or args.channel else None,
        )
        for number, (estimator, channel) in enumerate(zip(estimators, selected, strict=True))
    ]
    display = blocks.Display() if windowed else None
    flowgraph = flowgraphs.live(source, chains, display)
    server = MapServer(station, args.serve) if args.serve else None
    outputs += options.logs(args, station, estimators[0].origin, None if windowed else results_stream())
    if server:
        options.say(f"Serving {server.start()}/doa.xml and /DOA_value.html")
        outputs.append(server)
    if display:
        run_flowgraph(flowgraph, display.qwidget)
    else:
        printed = outputs[0]
        printed.start()
        run_flowgraph(flowgraph)
        options.say(printed.summary() + (f"; drops: {source.radio.health.drops_text}" if source.radio.live else ""))
        printed.check(args.radio)
    return 0
