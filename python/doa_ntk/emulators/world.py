"""What is on the air, and what imperfect receivers make of it.

Samples are made from cyclic tables when a client asks for them, which is fast enough for real rates. Every change is
kept with its time, so samples that waited in a buffer are as stale as they would be on hardware.
"""

from __future__ import annotations

import threading
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..array import MAX_CHANNELS, Array
from ..errors import InputError
from ..simulation.cables import cable_delays_s, cable_response
from ..simulation.fullwave import FullWaveArray
from ..simulation.scene import Transmitter, in_band, receiver_gains
from ..stream.alignment import reference
from ..stream.alignment.measure import inside
from .clock import Clock

PIECE = 2**15  # samples made at a time
REFERENCE_DB = 30.0  # over the noise
_TABLE = 2**18
_DC, _IMAGE = 0.5, 10 ** (-40 / 20)  # over the noise, and under the signal
_MEMORY = 256
_MATCHED_DB, _MATCHED_DEG = 0.1, 1.0  # RMS, of cables and couplers that are sold as matched
_DELAY_STEPS = 64  # in a sample: the phase at the band's edge is then within 1.4°, and short cables cost no time
PHASE_NOISE_DEG = 0.3  # RMS, of each oscillator: the AD9361's specified figure

State = TypeVar("State", bound=NamedTuple)


class History(Generic[State]):
    def __init__(self, first: State) -> None:
        self._entries = [(-np.inf, first)]

    @property
    def now(self) -> State:
        return self._entries[-1][1]

    def change(self, time_s: float, **fields: Any) -> None:
        self._entries = [*self._entries[-_MEMORY:], (time_s, self.now._replace(**fields))]

    def at(self, time_s: float) -> tuple[State, float]:
        """The state then, and when it ends."""
        entries = self._entries
        index = max(bisect_right(entries, time_s, key=lambda entry: entry[0]), 1)
        return entries[index - 1][1], entries[index][0] if index < len(entries) else np.inf


class Wave:
    """A cyclic waveform that can be read from any time, whole or fractional."""

    def __init__(self, samples: NDArray) -> None:
        self._spectrum = np.fft.fft(samples)
        self._advanced = lru_cache(maxsize=MAX_CHANNELS)(self._advance)

    def _advance(self, fraction: float) -> NDArray:
        turns = np.exp(2j * np.pi * fraction * np.fft.fftfreq(len(self._spectrum)))
        return np.resize(np.fft.ifft(self._spectrum * turns).astype(np.complex64), len(turns) + PIECE)

    def read(self, start: int, fraction: float, count: int) -> NDArray:
        return self._advanced(fraction)[start % len(self._spectrum) :][:count]


@lru_cache(maxsize=64)
def _noise(name: int, band: tuple[float, float] | None = None, size: int = _TABLE) -> Wave:
    samples = np.random.default_rng([name, 7]).standard_normal((size, 2)).view(complex)[:, 0] * 0.5**0.5
    if band:
        samples = np.fft.ifft(np.fft.fft(samples) * inside(band, np.fft.fftfreq(size)))
    return Wave(samples)


@lru_cache(maxsize=16)
def _tone(cycles: float) -> Wave:
    return Wave(np.exp(2j * np.pi * round(cycles * _TABLE) * np.arange(_TABLE) / _TABLE))


@lru_cache(maxsize=1)
def _phase_noise() -> Wave:
    """Within about a hundredth of the sample rate, as a PLL's is."""
    phases = _noise(98, (-0.01, 0.01)).read(0, 0.0, _TABLE).real
    return Wave(np.exp(1j * np.radians(PHASE_NOISE_DEG) * phases / phases.std()))


def _matched_gains(channels: int, seed: int) -> NDArray:
    gains_db, phases_deg = np.random.default_rng([seed, 6]).normal(0, [[_MATCHED_DB], [_MATCHED_DEG]], (2, channels))
    return 10 ** (gains_db / 20) * np.exp(1j * np.radians(phases_deg))


class Air(NamedTuple):
    transmitters: tuple[Transmitter, ...]
    reference: Wave | None = None
    reference_level: float = 0.0  # amplitude over the noise
    reference_ppm: float = 0.0  # error of its transmitter's oscillator


class World:
    """An array, its cables and the transmitters around it, which are heard at any frequency.

    ``seed`` sets what is built, and so stays from day to day. ``boot`` sets what changes at each start.
    The reference is injected, or radiated from ``reference_deg``.

    The wires are cut for ``built_hz``, or else for the first frequency that is tuned. The cables' lengths differ by up
    to a wavelength, and by ``cables_m`` RMS more. With ``matched_cables`` they are alike, as are the couplers that
    inject the reference.

    Attributes:
        cables, couplers: their gains (M,) at ``built_hz``.
    """

    def __init__(
        self,
        array: Array,
        transmitters: Sequence[Transmitter] = (),
        tolerance: float = 0.0,
        scatterers: int = 0,
        seed: int = 0,
        boot: int | None = None,
        drift_deg_min: float = 3.0,
        reference_deg: float | None = None,
        clock: Clock | None = None,
        built_hz: float | None = None,
        cables_m: float = 0.0,
        matched_cables: bool = False,
    ) -> None:
        if matched_cables and cables_m:
            raise InputError("cables cannot be both matched and of unequal length")
        self.array, self.drift_deg_min, self.reference_deg = array, drift_deg_min, reference_deg
        self.built_hz = built_hz
        build = lru_cache(maxsize=2)(
            partial(FullWaveArray, array, tolerance=tolerance, scatterers=scatterers, seed=seed)
        )
        self._solved = lru_cache(maxsize=64)(lambda cut_hz, hz: build(hz) if hz == cut_hz else build(cut_hz).at(hz))
        gains = _matched_gains if matched_cables else receiver_gains
        self.cables, self.couplers = (gains(array.channels, 2 * seed + path) for path in (0, 1))
        self._cable_turns = -np.angle(self.cables) / (2 * np.pi)
        self._long_delays_s = cable_delays_s(array.channels, cables_m, seed)
        self.rng = np.random.default_rng(boot)
        self.air = History(Air(tuple(transmitters)))
        self.closed = threading.Event()
        self.clock = clock or Clock()

    def antennas(self, frequency_hz: float) -> FullWaveArray:
        return self._solved(self.built_hz or frequency_hz, frequency_hz)

    def cables_at(self, frequency_hz: float) -> tuple[NDArray, NDArray]:
        """The cables' gains and their delays in seconds, (M,) each."""
        built_hz = self.built_hz or frequency_hz
        delays_s = self._long_delays_s + self._cable_turns / built_hz
        return self.cables * cable_response(delays_s, frequency_hz - built_hz), delays_s

    @property
    def now_s(self) -> float:
        return self.clock.now_s

    def change(self, **fields: Any) -> None:
        self.air.change(self.now_s, **fields)

    def place(self, *transmitters: Transmitter) -> None:
        self.change(transmitters=transmitters)

    def connect_reference(self, kind: str, sample_rate_hz: float, band: tuple[float, float] | None = None) -> None:
        """Add an external reference, ``code`` or ``noise``, and turn it on."""
        wave = Wave(reference.code(reference.period(sample_rate_hz))) if kind == "code" else _noise(99, band, 2**20)
        self.change(reference=wave)
        self.switch_reference(True, REFERENCE_DB + (10 if band else 0))

    def switch_reference(self, on: bool, level_db: float = REFERENCE_DB) -> None:
        self.change(reference_level=on * 10 ** (level_db / 20))

    def carry(self, angle_deg: Callable[[], float]) -> None:
        """From now until the world is closed, move the first transmitter whenever ``angle_deg`` changes."""

        def follow(last_deg: float) -> None:
            while not self.closed.wait(0.02):
                if (now_deg := angle_deg()) != last_deg and (transmitters := self.air.now.transmitters):
                    self.place(replace(transmitters[0], angle_deg=now_deg), *transmitters[1:])
                    last_deg = now_deg

        angle_deg()
        threading.Thread(target=follow, args=(np.nan,), daemon=True).start()

    def follow_switch(self, path: Path) -> None:
        """From now until the world is closed, keep the reference on while the file says ``on``."""

        def follow() -> None:
            while not self.closed.wait(0.005):
                said = path.read_text().strip() if path.is_file() else "off"
                if said and (said == "on") != bool(self.air.now.reference_level):
                    self.switch_reference(said == "on")

        threading.Thread(target=follow, daemon=True).start()


class Tuning(NamedTuple):
    frequency_hz: float  # at the antennas
    noise_rms: NDArray  # (C,) of full scale, which is what gain changes
    phases: NDArray  # (C,) at ``since_s``
    since_s: float
    lags: NDArray  # (C,) whole samples
    ppm: float = 0.0  # error of the oscillators, from how they were programmed
    deaf: bool = False  # with the oscillators powered down
    dc: float = 1.0  # over the usual


class Receivers:
    """Some of the world's channels, on one sample clock. ``clock_ppm`` is its error against the shared one.

    Each has an oscillator of its own, unless they are ``one_chip``.
    """

    def __init__(
        self,
        world: World,
        channels: Sequence[int],
        frequency_hz: float,
        noise_rms: float,
        full_scale: int,
        one_chip: bool = False,
    ) -> None:
        self.world, self.channels, self._full_scale = world, list(channels), full_scale
        rng, size = world.rng, len(self.channels)
        self.clock_ppm = 0.0
        self._drift = np.radians(world.drift_deg_min / 60) * rng.uniform(-1, 1, size)
        self._dc, self._image = (level * np.exp(2j * np.pi * rng.random(size)) for level in (_DC, _IMAGE))
        self.tuning = History(Tuning(frequency_hz, np.full(size, noise_rms), np.zeros(size), 0.0, np.zeros(size, int)))
        self._rng = np.random.default_rng(rng.integers(2**63))
        self.step_phases(np.pi)
        self._oscillators = np.resize(self._rng.integers(_TABLE, size=1 if one_chip else size), size)

    def change(self, **fields: Any) -> None:
        self.world.built_hz = self.world.built_hz or fields.get("frequency_hz")
        self.tuning.change(self.world.now_s, **fields)

    def step_phases(self, most: float, **fields: Any) -> None:
        self.change(phases=self.tuning.now.phases + self._rng.uniform(-most, most, len(self.channels)), **fields)

    def phases_at(self, time_s: float) -> NDArray:
        """(C,) in radians, with their drift."""
        tuning = self.tuning.at(time_s)[0]
        return tuning.phases + self._drift * (time_s - tuning.since_s)

    def render(self, start: int, fraction: float, count: int, rate_hz: float) -> NDArray:
        """Converter codes as floats, (C, count, 2), from sample ``start + fraction`` of the world's time."""
        out = np.empty((len(self.channels), count), np.complex64)
        done = 0
        while done < count:
            time_s = (start + done + fraction) / rate_hz
            (air, air_ends_s), (tuning, tuning_ends_s) = self.world.air.at(time_s), self.tuning.at(time_s)
            size = int(min(count - done, PIECE, np.ceil((min(air_ends_s, tuning_ends_s) - time_s) * rate_hz) + 1))
            self._render(out[:, done : done + size], start + done, fraction, rate_hz, air, tuning)
            done += size
        codes = out.view(np.float32).reshape(len(out), count, 2)
        return np.clip(np.rint(codes, out=codes), -self._full_scale, self._full_scale - 1, out=codes)

    def _render(self, out: NDArray, start: int, fraction: float, rate_hz: float, air: Air, tuning: Tuning) -> None:
        world, count, time_s = self.world, out.shape[1], start / rate_hz
        antennas, (cables, delays_s) = world.antennas(tuning.frequency_hz), world.cables_at(tuning.frequency_hz)
        late = np.round(delays_s * rate_hz * _DELAY_STEPS) / _DELAY_STEPS

        def off_frequency(ppm: float) -> NDArray | None:
            cycles = ppm * 1e-6 * tuning.frequency_hz * (time_s + np.arange(count * bool(ppm)) / rate_hz)
            return np.exp(2j * np.pi * cycles) if ppm else None

        offset = off_frequency(-self.clock_ppm - tuning.ppm)
        arrivals: list[tuple[Wave, NDArray, NDArray, NDArray | None]] = []
        for index, source in enumerate(in_band(air.transmitters, tuning.frequency_hz, rate_hz)):
            wave = _noise(100 + index) if source.tone_hz is None else _tone(source.tone_hz / rate_hz)
            gate = source.sending(time_s + np.arange(count) / rate_hz) if source.burst_s else None
            arrivals.append((wave, source.amplitudes(antennas, time_s + count / rate_hz / 2) * cables, late, gate))
        if air.reference and air.reference_level:
            path, path_late = world.couplers, 0 * late
            if world.reference_deg is not None:
                path, path_late = antennas.response(world.reference_deg) * cables, late
            arrivals.append((air.reference, air.reference_level * path, path_late, off_frequency(air.reference_ppm)))
        scales = tuning.noise_rms * self._full_scale
        turns = scales * np.exp(1j * (tuning.phases + self._drift * (time_s - tuning.since_s)))
        for c, (channel, row) in enumerate(zip(self.channels, out, strict=True)):
            np.multiply(
                _noise(channel, size=2**17).read(int(self._rng.integers(2**17)), 0.0, count),
                np.float32(scales[c]),
                out=row,
            )
            for wave, amplitudes, delays, gate in () if tuning.deaf else arrivals:
                part = wave.read(start - tuning.lags[c], fraction - delays[channel], count)
                part = part * np.complex64(amplitudes[channel] * turns[c])
                row += part if gate is None else part * gate
            row *= _phase_noise().read(start + self._oscillators[c], 0.0, count)
            if offset is not None:
                row *= offset
            row += row.conj() * np.complex64(self._image[c])
            row += np.complex64(self._dc[c] * tuning.dc * scales[c])
