"""Write the reference code as SigMF, for a transmitter of your own to loop.

Play it without a gap, at the receivers' sample rate and frequency, from a transmitter on their clock. Then give the
radio ?reference=code.

examples:
  doa-ntk reference --sample-rate 1e6 --frequency 3.5e9 -o code
"""

from argparse import ArgumentParser, Namespace

from ..errors import number
from . import options, terminal

_RMS = 0.2  # its peaks stay under full scale


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--sample-rate", required=True, **options.HZ)
    parser.add_argument("--frequency", required=True, **options.HZ)
    options.add_output(parser, "recording")


def run(args: Namespace) -> int:
    from ..array import check_frequency
    from ..devices.recordings.writer import Writer
    from ..stream.alignment import reference
    from ..stream.records import Chunk, Segment

    rate_hz = number("--sample-rate", args.sample_rate, 1e4, reference.MAX_RATE_HZ)
    code = _RMS * reference.code(reference.period(rate_hz))
    writer = Writer(args.output, description="reference code", overwrite=args.overwrite)
    writer.write(Chunk(code[None], Segment(0.0, rate_hz, check_frequency(args.frequency))))
    writer.close()
    terminal.say(f"Wrote {len(code)} samples to {writer.path}.")
    return 0
