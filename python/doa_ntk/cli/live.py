"""Show live bearings in a window, or print them as CSV.

Without a window, standard output gets a row for each bearing, and a radio can be realigned by typing realign ANGLE and
then check ANGLE.

examples:
  doa-ntk live --radio sim: --calibration lab.npz
  doa-ntk live --radio 'sim:?source=40,rate=5&source=140,rate=-5' --calibration lab.npz --track
  doa-ntk live --radio sim: --calibration lab.npz --headless --seconds 10 > bearings.csv
  doa-ntk live --radio sim: --array ula:6:0.0257 --frequency 3.5e9
  doa-ntk live --radio sim: --array uca:5:0.24:cw --matched-cables --frequency 433.92e6
  doa-ntk live --radio 'pluto://192.168.2.1?reference=none' --calibration lab.npz --realign 90
  doa-ntk live --station roof.toml --channel 434.1e6:25e3 --bursts --log day.jsonl --serve
"""

from argparse import ArgumentParser, Namespace
from typing import Any

from ..estimators import LIVE
from . import finding, options, terminal
from .running import has_screen, run_flowgraph
from .typed_commands import USAGE, TypedCommands

_LAST_ROWS_S = 1.0  # for a stalled reader to take them, after Ctrl-C


def configure(parser: ArgumentParser) -> None:
    options.add_radio(parser)
    finding.add_options(parser, LIVE)
    options.add_headless(parser)
    parser.add_argument("--seconds", type=float, metavar="N", help="end after this much signal")
    parser.add_argument("--realign", **options.DEG, help="at the start, on a transmitter at this angle")
    serving = "serve trusted bearings to the Kraken app and DF-Aggregator (%(const)s)"
    parser.add_argument("--serve", nargs="?", const="127.0.0.1:8081", metavar="HOST:PORT", help=serving)


def run(args: Namespace) -> int:
    from .. import blocks
    from ..blocks import flowgraphs
    from ..calibration import Calibration
    from ..devices.radios import scheme
    from ..outputs.fan_out import FanOut
    from ..outputs.kraken_map import MapServer
    from ..outputs.tally import Tally
    from ..pipeline.batch import Batch
    from ..stream.front_end import WHOLE_BAND

    station, windowed = options.use_station(args, "radio"), not args.headless and has_screen()
    own, framing, known = finding.method_options(args), finding.framing(args), finding.known_array(args)
    outputs, tally = FanOut(), Tally()

    def write(*parts: Any) -> None:
        batch = Batch(*parts)
        for output in (tally, outputs):
            output.write(batch)
        if not windowed:
            typed.follow(batch.origin.channel)
        if not (windowed or outputs.outputs):  # its only reader has had enough
            flowgraph.stop()

    settings: Any = {"calibration" if isinstance(known, Calibration) else "array": known}
    settings |= {"frequency_hz": args.frequency, "track": args.track or windowed, "on_bearings": write, "options": own}
    estimators = [
        blocks.Estimator(method=args.method, sources=args.sources, **settings) for _ in args.channel or [None]
    ]
    finder, typed = estimators[0].finder, TypedCommands(estimators)
    model, pace = finder.estimator.model, windowed or scheme(args.radio) != "file"
    centre_hz = args.frequency or model.frequency_hz
    source = blocks.CoherentSource(
        args.radio, None, model.array, centre_hz, args.sample_rate, pace, args.seconds, args.gain, keep_dc=args.keep_dc
    )
    options.check_radio(args, source.radio)
    finder.estimator.check_channels(source.channels, args.radio)
    if scheme(args.radio) == "file" or not finder.calibration:
        options.refuse(args, "on a recording, or without a calibration", "realign")
    # In a window the whole band is a channel too, so that a click can narrow it.
    selected = options.channels(args, centre_hz, source.radio) or WHOLE_BAND
    chains = [
        flowgraphs.Chain(
            blocks.Covariance(source.channels, **framing),
            estimator,
            blocks.ChannelSelect(source.channels, *channel, number) if windowed or args.channel else None,
        )
        for number, (estimator, channel) in enumerate(zip(estimators, selected, strict=True))
    ]
    display = blocks.Display(station=station) if windowed else None
    flowgraph = flowgraphs.live(source, chains, display)
    server = MapServer(station, args.serve) if args.serve else None
    # A reader that stalls must not keep a map, or a live radio's log, waiting.
    logs = finding.logs(args, station, finder.origin, not windowed, queued=bool(server or (args.log and pace)))
    outputs.outputs += logs
    if server:
        terminal.say(f"Serving {server.start()}/doa.xml and /DOA_value.html")
        outputs.outputs.insert(0, server)
    for log in logs:
        log.start()
    if args.realign is not None:
        estimators[0].post({"realign_deg": args.realign})
    if source.radio.live and finder.calibration and not windowed:
        typed.listen()
        if not source.radio.aligns and args.realign is None:
            terminal.say(USAGE)
    by_itself = run_flowgraph(flowgraph, display.qwidget if display else None, stay_open=args.seconds is None)
    for log in logs:
        log.close(None if by_itself else _LAST_ROWS_S)
    if not windowed:
        terminal.say(tally.summary() + f"; drops: {source.radio.health.drops_text}" * source.radio.live)
        tally.check(args.radio)
    return 0
