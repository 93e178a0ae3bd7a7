"""Serve the simulator on loopback as a real radio, with that radio's faults, to rehearse with.

It prints the URI to give to --radio, then takes commands on standard input:

  source 40 120,snr=5    put transmitters at these angles; with none, fall silent
  overflow, slip, stall, disconnect, short, garbled    cause that fault

Each start is a power cycle, with new phases and start times. The antennas are cut for --frequency, and stay so
when the radio is retuned.

examples:
  doa-ntk emulate pluto
  doa-ntk emulate kraken --source 200,snr=15
  doa-ntk emulate kraken --station roof.toml --beacon-track walk.gpx
  doa-ntk emulate kraken2 --wideband --array ula:5:0.0257 --frequency 3.5e9
  doa-ntk emulate fmcomms5 --reference code --radiated-from 90
"""

from __future__ import annotations

import shlex
import sys
import time
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from ..emulators import EMULATORS
from ..errors import InputError, number, whole
from ..util.files import expanded
from . import options, terminal, walks

if TYPE_CHECKING:
    from ..emulators.server import Emulator
    from ..emulators.world import World
    from ..simulation.routes import Motion
    from ..station import Station

_RIGS = {"pluto": ("ula:6:0.0257", 3.5e9), "fmcomms5": ("ula:4:0.0257", 3.5e9)}
_KRAKEN_RIG = ("uca:5:0.24", 433.92e6)


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("radio", choices=EMULATORS)
    parser.add_argument("--port", type=int, metavar="N", help="the first port; default: the real radio's. 0 takes any")
    options.add_scene(parser)
    parser.add_argument("--matched-cables", action="store_true", help="default: they differ by up to a wavelength")
    parser.add_argument("--drift", default=3, **options.DEG, help="most phase drift in a minute (3)")
    parser.add_argument("--rotator", metavar="URI", help="carry the first source on this rotator, as calibrate has it")
    walks.add_tracks(parser)
    parser.add_argument("--station", metavar="FILE", help="its array, frequency, position and heading")
    parser.add_argument(
        "--patient", action="store_true", help="let time wait for a slow client, which then loses nothing"
    )
    boards = parser.add_argument_group("pluto and fmcomms5")
    boards.add_argument("--reference", choices=("internal", "code", "noise"), default="internal")
    options.add_sample_rate(boards, "1e6; an external reference must match the client's")
    boards.add_argument("--band", metavar="LOW:HIGH", help="of always-on noise, in Hz from the centre")
    boards.add_argument(
        "--switch-file", type=expanded, metavar="FILE", help="the external reference is on while this file says on"
    )
    boards.add_argument("--radiated-from", **options.DEG, help="default: the reference is injected")
    boards.add_argument("--link", type=float, default=30, metavar="MB_S", help="rate that the boards share (30)")
    boards.add_argument("--clock-ppm", type=float, default=0, metavar="PPM", help="put the last board on its own clock")
    krakens = parser.add_argument_group("kraken and kraken2")
    krakens.add_argument("--lo", default=0, **options.HZ, help="put mixers before the tuners")
    krakens.add_argument("--wideband", action="store_true", help="the Wideband variant, for kraken2")


def run(args: Namespace) -> int:
    boards, krakens = ("reference", "sample_rate", "band", "switch_file", "radiated_from", "link", "clock_ppm"), ("lo",)
    others = (krakens if args.radio in _RIGS else boards) + ("wideband",) * (args.radio != "kraken2")
    options.refuse(args, f"on a {args.radio}", *others)
    if args.reference == "internal":
        options.refuse(args, "with the internal reference, where the client chooses it", "sample_rate")
    with _start(args, _motion(args, options.use_station(args))) as emulator:
        try:
            for line in sys.stdin:
                _obey(emulator, line.split())
            emulator.closed.wait()
        except KeyboardInterrupt:
            pass
    return 0


def _motion(args: Namespace, station: Station) -> Motion | None:
    if not (track := args.beacon_track or args.vehicle_track):
        options.refuse(args, "without --vehicle-track", "beacon_at")
        return None
    from ..geo.tracks import read_track
    from ..simulation.routes import Motion

    options.refuse(args, "with a track", "rotator")
    fixed = walks.fixed_end(args, station)
    return Motion(read_track(track), fixed, bool(args.vehicle_track), station.heading_deg or 0)


def _start(args: Namespace, motion: Motion | None) -> Emulator:
    from ..array import Array
    from ..emulators.clock import PatientClock
    from ..emulators.world import World
    from ..simulation.scene import parse_transmitters

    spec, frequency_hz = _RIGS.get(args.radio, _KRAKEN_RIG)
    array, frequency_hz = Array.parse(args.array or spec), args.frequency or frequency_hz
    drift = number("--drift", args.drift, 0, 3600)
    transmitters = parse_transmitters(args.source or ["0,snr=20"] * bool(motion))
    world = World(
        array,
        [*(replace(first, motion=motion) for first in transmitters[:1]), *transmitters[1:]],
        args.tolerance,
        args.scatterers,
        args.seed,
        None,
        drift,
        args.radiated_from,
        PatientClock() if args.patient else None,
        args.frequency if args.array else frequency_hz,
        args.cables,
        args.matched_cables,
    )
    world.antennas(frequency_hz)
    if args.rotator:
        from ..devices.rotator import Rotator

        rotator = Rotator(args.rotator)
        world.carry(lambda: rotator.angle_deg)
    own: dict[str, Any] = {} if args.port is None else {"port": whole("--port", args.port, 0, 65535)}
    query = ""
    if args.radio in _RIGS:
        own["link_bytes_s"] = 1e6 * number("--link", args.link, 0.1)
        query = _connect_reference(world, args)
    else:
        own |= {"frequency_hz": frequency_hz, "lo_hz": number("--lo", args.lo, 0)}
        own |= {"wideband": args.wideband} if args.radio == "kraken2" else {}
    module, name = EMULATORS[args.radio]
    emulator = getattr(import_module(f"..emulators.{module}", __package__), name)(world, **own)
    if args.radio in _RIGS:
        emulator.boards[-1].chips[-1].clock_ppm = number("--clock-ppm", args.clock_ppm, -100, 100)
    if motion:
        ahead_s = motion.start_s + world.now_s - time.time()
        terminal.say(f"The track has begun. Give calibrate --clock-offset={ahead_s:.1f}")
    described = f"--station {args.station}" if args.station else f"--array {args.array or spec}"
    terminal.say(f"Serving {described} --frequency {frequency_hz:g} as:")
    terminal.show(emulator.uri + query)
    return emulator


def _connect_reference(world: World, args: Namespace) -> str:
    """Wire up an external reference. Returns the query that tells a client of it."""
    from ..stream.alignment.reference import Reference

    switch = f"sh -c 'echo $1 > \"$0\"' {shlex.quote(str(args.switch_file.resolve()))}" if args.switch_file else ""
    given = {"reference": args.reference, "switch": switch, "band": args.band}
    reference, rate_hz = Reference.parse(given), number("--sample-rate", args.sample_rate or 1e6, 521e3, 30.72e6)
    if reference.kind != "internal":
        world.connect_reference(reference.kind, rate_hz, reference.band(rate_hz))
    if switch:
        world.follow_switch(args.switch_file)
    return "?" + "&".join(f"{key}={quote(value, ':')}" for key, value in given.items() if value)


def _obey(emulator: Emulator, words: list[str]) -> None:
    from ..simulation.scene import parse_transmitters

    try:
        if words[:1] == ["source"]:
            emulator.world.place(*parse_transmitters(words[1:] or ["none"]))
        elif words:
            emulator.inject(words[0])
    except InputError as error:
        terminal.say(str(error))
