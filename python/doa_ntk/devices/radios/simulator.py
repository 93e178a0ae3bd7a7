"""The full-wave simulator as a radio: ``sim:?source=60,snr=5&source=120&receivers=1``."""

import json
import math
import time
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from ...array import SPEED_OF_LIGHT_M_S, Array, check_frequency
from ...errors import InputError, number, whole
from ...simulation.cables import cable_delays_s
from ...simulation.fullwave import PAPER_FREQUENCY_HZ, FullWaveArray
from ...simulation.scene import Scene, Transmitter, parse_transmitters, receiver_gains
from ...stream.records import Chunk, Segment
from ...util import typed
from ...util.uris import query_options
from .base import Pacer, Radio, Request, Tuning, paced_size

if TYPE_CHECKING:
    from ...simulation.routes import Motion

SAMPLE_RATE_HZ = 200e3
_OPTIONS = {"source": "", "tolerance": "0", "scatterers": "0", "receivers": "0", "seed": "0", "boot": "0"}
_OPTIONS |= {"lean": "0", "clutter": "", "ambient": "", "built": "", "cables": "0"}
_OPTIONS |= {"walk": "", "drive": "", "at": "", "heading": ""}
_KNOWN_SNR_DB = 20.0  # of the transmitter that stands in for the user's in a sweep


def _motion(options: dict[str, Any]) -> "Motion | None":
    """Of the first source, or of the array, along a track around the position ``at``. The clock is then the track's."""
    walk, drive, at, heading = (options[key] for key in ("walk", "drive", "at", "heading"))
    if not (walk or drive or at or heading):
        return None
    from ...geo.tracks import read_track  # these take half a second
    from ...simulation.routes import Motion

    if bool(walk) == bool(drive) or not at:
        raise InputError("the simulator follows one track, walk=FILE or drive=FILE, around at=LAT,LON")
    fixed, heading_deg = typed.position("at", at), typed.degrees("heading", heading or 0)
    return Motion(read_track(walk or drive), fixed, bool(drive), heading_deg)


class Simulator(Radio):
    """Without an array it is the paper's: six dipoles 0.3 wavelengths apart, or as many as are asked for."""

    def __init__(self, address: str, request: Request) -> None:
        pairs = query_options(address.lstrip("/?"), _OPTIONS)
        options: dict[str, Any] = _OPTIONS | dict(pairs)
        self._clutter_db, ambient_db = (
            number(key, options[key], -100, high) if options[key] else None
            for key, high in (("clutter", 20), ("ambient", 60))
        )
        self.motion, sources = _motion(options), [value for key, value in pairs if key == "source"]
        transmitters = parse_transmitters(sources or [f"0,snr={_KNOWN_SNR_DB}"] * bool(self.motion))
        self._transmitters = self._on_site(*(replace(each, motion=self.motion) for each in transmitters[:1]))
        self._transmitters += self._on_site(*transmitters[1:])
        built_hz = check_frequency(typed.hertz("built", options["built"])) if options["built"] else None
        frequency_hz = (built_hz or PAPER_FREQUENCY_HZ) if request.frequency_hz is None else request.frequency_hz
        frequency_hz = check_frequency(frequency_hz)
        built_hz = built_hz or frequency_hz
        array = request.array or Array.ula(request.channels or 6, 0.3 * SPEED_OF_LIGHT_M_S / built_hz)
        seed, boot = whole("seed", options["seed"], 0), whole("boot", options["boot"], 0)
        built = FullWaveArray(array, built_hz, options["tolerance"], options["scatterers"], seed, options["lean"])
        self._antennas = lru_cache(maxsize=64)(lambda hz: built if hz == built_hz else built.at(hz))
        gains = (
            receiver_gains(array.channels, seed, boot) if whole("receivers", options["receivers"], 0, 1) or boot else 1
        )
        rate_hz = SAMPLE_RATE_HZ if request.sample_rate_hz is None else request.sample_rate_hz
        antennas, delays_s = self._antennas(frequency_hz), cable_delays_s(array.channels, options["cables"], seed)
        self.scene = Scene(antennas, self._transmitters, rate_hz, gains, [seed, 3, boot], ambient_db, delays_s)
        self.channels, self.sample_rate_hz = array.channels, self.scene.sample_rate_hz
        self.start_s = self.motion.start_s if self.motion else 0.0  #: Unix time of the scene's time zero
        self._name, self.request = "sim:" + address, request
        self._pacer = Pacer() if request.pace else None
        self._broken = True

    @property
    def tuning(self) -> Tuning:
        return Tuning(self.scene.antennas.frequency_hz, math.nan, self.sample_rate_hz, ("freq", "rate", "pause"))

    def _on_site(self, *transmitters: Transmitter) -> tuple[Transmitter, ...]:
        """With the site's clutter, unless they have their own."""
        return tuple(
            replace(each, clutter_db=self._clutter_db) if each.clutter_db is None else each for each in transmitters
        )

    def open(self) -> None:
        self.start_s = self.motion.start_s if self.motion else time.time() - self.scene.time_s
        self._broken = True

    def read(self) -> Chunk:
        scene, segment = self.scene, None
        if self._broken:
            time_s, frequency_hz = self.start_s + scene.time_s, scene.antennas.frequency_hz
            settings = json.dumps({"radio": self._name, "sample_rate_hz": self.sample_rate_hz})
            segment = Segment(time_s, self.sample_rate_hz, frequency_hz, settings=settings)
            self._broken = False
        size = paced_size(self.sample_rate_hz) if self._pacer else 2**15
        samples = scene.samples(size)
        if self._pacer:
            self._pacer.wait(size / self.sample_rate_hz)
        return Chunk(samples, segment, truth_deg=scene.truth_deg(scene.time_s))

    def tune(self, frequency_hz: float) -> None:
        if (frequency_hz := check_frequency(frequency_hz)) != self.tuning.frequency_hz:
            self.scene.antennas, self._broken = self._antennas(frequency_hz), True

    def set_sample_rate(self, sample_rate_hz: float) -> None:
        if number("the sample rate in Hz", sample_rate_hz) != self.sample_rate_hz:
            self.scene.set_sample_rate(sample_rate_hz)
            self.sample_rate_hz, self._broken = self.scene.sample_rate_hz, True

    def expect(self, angle_deg: float | None) -> None:
        self.scene.transmitters = (
            self._transmitters if angle_deg is None else self._on_site(Transmitter(angle_deg, _KNOWN_SNR_DB))
        )
        self._broken = True
