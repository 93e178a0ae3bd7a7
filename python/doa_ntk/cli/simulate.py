"""Record the full-wave simulator to a SigMF file.

A source is ANGLE and any of: snr=DB, rate=DEG_PER_S, swing=DEG, period=S, burst=S, every=S, echo=DEG, echo_db=DB,
tone=HZ, carrier=HZ, clutter=DB, elevation=DEG, tilt=DEG. The default array is the paper's: six dipoles 0.3 wavelengths
apart at 3.5 GHz. With a track, the first source or the array follows it, and the recording has the track's dates.

examples:
  doa-ntk simulate --source 60 --source 120,snr=5,rate=-2 --seconds 2 -o scene
  doa-ntk simulate --array uca:5:0.24 --frequency 433.92e6 --scatterers 2 --source 200,burst=0.05,echo=310 -o roof
"""

from argparse import ArgumentParser, Namespace
from contextlib import closing
from urllib.parse import quote, urlencode

from ..errors import number
from . import options, terminal, walks

_MAX_BYTES = 10**12
_BUILD = ("tolerance", "scatterers", "seed", "boot", "lean", "clutter", "ambient", "built", "cables")


def configure(parser: ArgumentParser) -> None:
    options.add_scene(parser)
    parser.add_argument("--seconds", type=float, metavar="N", help="default: 1, or all of a track")
    options.add_sample_rate(parser, "200e3")
    parser.add_argument("--receivers", action="store_true", help="give each receiver a gain and phase error")
    parser.add_argument("--boot", type=int, default=0, metavar="N", help="power cycles: each has new receiver phases")
    parser.add_argument("--lean", **options.DEG, help="how far the wires are from vertical")
    parser.add_argument("--clutter", **options.DB, help="each source's echoes, over its direct path")
    parser.add_argument("--ambient", **options.DB, help="noise from all around, over the receivers' own")
    parser.add_argument("--built", **options.HZ, help="what the wires are cut for; default: --frequency")
    walks.add_tracks(parser)
    parser.add_argument("--station", metavar="FILE", help="its array, frequency, position and heading")
    options.add_output(parser, "recording")


def run(args: Namespace) -> int:
    from ..array import Array
    from ..devices.radios.base import Request
    from ..devices.radios.simulator import Simulator
    from ..devices.recordings.writer import Writer

    station, pairs = options.use_station(args), [("source", text) for text in args.source]
    if track := args.beacon_track or args.vehicle_track:
        at = ",".join(map(str, walks.fixed_end(args, station)))
        pairs += [("drive" if args.vehicle_track else "walk", track), ("at", at), ("heading", station.heading_deg or 0)]
    else:
        options.refuse(args, "without --vehicle-track", "beacon_at")
    pairs += [(name, getattr(args, name)) for name in _BUILD if getattr(args, name) is not None]
    query = "?" + urlencode([*pairs, ("receivers", int(args.receivers))], safe=",=", quote_via=quote)
    radio = Simulator(
        query, Request(None, Array.parse(args.array) if args.array else None, args.frequency, args.sample_rate, False)
    )
    rate_hz = radio.sample_rate_hz
    seconds = (radio.motion.duration_s if radio.motion else 1.0) if args.seconds is None else args.seconds
    total = round(rate_hz * number("--seconds", seconds, 1 / rate_hz, _MAX_BYTES / (8 * radio.channels * rate_hz)))

    writer = Writer(args.output, radio.scene.antennas.array, f"sim:{query}", args.overwrite)
    with closing(writer), terminal.progress("Simulating", total, "S", unit_scale=True) as bar:
        while writer.samples < total:
            chunk = radio.read()
            writer.write(chunk.cut(0, total - writer.samples))
            bar.update(chunk.size)
    terminal.say(f"Wrote {total} samples of {radio.channels} channels to {writer.path}.")
    return 0
