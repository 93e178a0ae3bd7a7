"""Write the reference code as SigMF, for a transmitter of your own to loop.

Play it without a gap, at the receivers' sample rate and frequency, from a transmitter on their clock. Then give the
radio ?reference=code.

examples:
  doa-ntk reference --sample-rate 1e6 --frequency 3.5e9 -o code
"""

from argparse import ArgumentParser, Namespace

from ..errors import number
from . import options

_RMS = 0.2  # its peaks stay under full scale


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--sample-rate", required=True, type=float, metavar="HZ")
    parser.add_argument("--frequency", required=True, type=float, metavar="HZ")
    options.add_output(parser, "recording")


def run(args: Namespace) -> int:
    from ..alignment import reference
    from ..array import check_frequency
    from ..outputs.sigmf_writer import write_recording

    rate_hz = number("--sample-rate", args.sample_rate, 1e4, reference.MAX_RATE_HZ)
    code = _RMS * reference.code(reference.period(rate_hz))
    path = write_recording(
        args.output, [code[None]], 1, rate_hz, check_frequency(args.frequency), "reference code", args.overwrite
    )
    options.say(f"Wrote {len(code)} samples to {path}.")
    return 0
