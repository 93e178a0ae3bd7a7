"""Record a radio's aligned samples as multi-channel SigMF.

It runs until --seconds or Ctrl-C. Breaks and faults are kept, so a replay gives the same bearings.

examples:
  doa-ntk record --station roof.toml --seconds 10 -o morning
  doa-ntk record --radio sim: --seconds 1 -o scene
"""

from argparse import ArgumentParser, Namespace

from . import options, terminal
from .running import run_flowgraph


def configure(parser: ArgumentParser) -> None:
    options.add_radio(parser)
    parser.add_argument("--array", metavar="SPEC", help=f"to store with it: {options.ARRAY_HELP}")
    parser.add_argument("--frequency", **options.HZ)
    parser.add_argument("--seconds", type=float, metavar="N")
    options.add_output(parser, "recording")


def run(args: Namespace) -> int:
    from gnuradio import gr

    from .. import blocks
    from ..blocks import flowgraphs

    options.use_station(args, "radio")
    source = blocks.CoherentSource(
        args.radio,
        None,
        args.array,
        args.frequency,
        args.sample_rate,
        seconds=args.seconds,
        gain_db=args.gain,
        keep_dc=args.keep_dc,
    )
    options.check_radio(args, source.radio)
    recorder = blocks.SigmfRecorder(args.output, source.channels, args.array, args.overwrite)
    recorder.writer.open()  # before the radio is touched
    run_flowgraph(flowgraphs.connect_samples(gr.top_block("Record"), source.channels, source, recorder))
    writer, drops = recorder.writer, source.radio.health.drops_text
    terminal.say(f"Wrote {writer.samples} samples of {source.channels} channels to {writer.path}; drops: {drops}.")
    return int(not writer.samples)
