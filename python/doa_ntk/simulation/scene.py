"""Transmitters around a simulated array, and the samples that its receivers deliver."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import InputError, number, whole
from .cables import cable_response, delayed
from .fullwave import FullWaveArray
from .site import ambient_covariance, passing_clutter, standing_clutter

if TYPE_CHECKING:
    from .routes import Motion

NOISE_RMS = 0.01  # of full scale
MAX_TRANSMITTERS = 16
_STILL_SAMPLES = 64  # a moving transmitter's response is held for this long

# A key in a transmitter's text: its field and limits.
_KEYS = {
    "snr": ("snr_db", -60, 100),
    "rate": ("rate_deg_s", -3600, 3600),
    "swing": ("swing_deg", -180, 180),
    "period": ("period_s", 1e-3, 1e6),
    "burst": ("burst_s", 1e-6, 1e6),
    "every": ("every_s", 1e-6, 1e6),
    "echo": ("echo_deg", -720, 720),
    "echo_db": ("echo_db", -100, 20),
    "tone": ("tone_hz", -1e9, 1e9),
    "carrier": ("carrier_hz", 1e3, 1e12),
    "clutter": ("clutter_db", -100, 20),
    "elevation": ("elevation_deg", -80, 80),
    "tilt": ("tilt_deg", -90, 90),
}


@dataclass(frozen=True)
class Transmitter:
    """A distant source of white noise, or of a tone ``tone_hz`` from the centre.

    It starts at ``angle_deg``, turns at ``rate_deg_s`` and swings by ``swing_deg`` either way every ``period_s``. It
    may send for only ``burst_s`` in each ``every_s``, and have a coherent echo of ``echo_db`` from ``echo_deg``.
    Its other echoes add up to ``clutter_db``. Its polarisation is ``tilt_deg`` from the vertical. A ``motion`` adds
    to its angle, and makes it weaker with range.
    With ``carrier_hz`` it is a tone on that radio frequency, and is heard only when that is in the band.
    """

    angle_deg: float
    snr_db: float = 10.0
    rate_deg_s: float = 0.0
    swing_deg: float = 0.0
    period_s: float = 20.0
    burst_s: float | None = None
    every_s: float = 1.0
    echo_deg: float | None = None
    echo_db: float = -6.0
    tone_hz: float | None = None
    clutter_db: float | None = None
    elevation_deg: float = 0.0
    tilt_deg: float = 0.0
    motion: Motion | None = None
    carrier_hz: float | None = None

    @classmethod
    def parse(cls, text: str) -> Transmitter:
        """Read ``60`` or ``60,snr=5,rate=2``."""
        angle, *options = text.split(",")
        fields: dict[str, Any] = {"angle_deg": number("a source's angle", angle, -720, 720)}
        for option in options:
            key, _, value = option.partition("=")
            if key.strip().lower() not in _KEYS:
                raise InputError(f"source {text!r}: there is no option {key!r}; choose from {', '.join(_KEYS)}")
            name, low, high = _KEYS[key.strip().lower()]
            fields[name] = number(f"a source's {key}", value, low, high)
        if {"tone_hz", "carrier_hz"} <= fields.keys():
            raise InputError(f"source {text!r}: give a tone or a carrier, not both")
        return cls(**fields)

    def angle_at(self, time_s: ArrayLike) -> NDArray:
        time_s = np.asarray(time_s)
        start_deg = self.angle_deg + (self.motion.angles_deg(time_s) if self.motion else 0)
        return start_deg + self.rate_deg_s * time_s + self.swing_deg * np.sin(2 * np.pi * time_s / self.period_s)

    def amplitudes(self, antennas: FullWaveArray, time_s: ArrayLike) -> NDArray:
        """What each element receives at those times, over the noise, (..., M)."""
        response = antennas.response(self.angle_at(time_s), 0, self.elevation_deg, self.tilt_deg)
        if self.clutter_db is not None:
            if self.motion and self.motion.driven:
                clutter = passing_clutter(antennas, *self.motion.poses(time_s))
            else:
                clutter = standing_clutter(antennas, self.angle_at(time_s), time_s)
            response += 10 ** (self.clutter_db / 20) * clutter
        if self.echo_deg is not None:
            response += 1j * 10 ** (self.echo_db / 20) * antennas.response(self.echo_deg)
        if self.motion:
            response *= self.motion.gains(time_s)[..., None]
        return 10 ** (self.snr_db / 20) * response

    def sending(self, time_s: ArrayLike) -> NDArray:
        return np.asarray(time_s) % self.every_s < (self.burst_s or np.inf)


#: What the simulator shows when it is given no sources.
DEFAULT_TRANSMITTERS = (Transmitter(50, swing_deg=25, period_s=16), Transmitter(128, swing_deg=-24, period_s=23))


def parse_transmitters(texts: Sequence[str]) -> tuple[Transmitter, ...]:
    """A transmitter for each text but ``none``; the default ones if there is no text."""
    whole("the number of sources", len(texts), 0, MAX_TRANSMITTERS)
    return tuple(Transmitter.parse(text) for text in texts if text.lower() != "none") if texts else DEFAULT_TRANSMITTERS


def in_band(transmitters: Sequence[Transmitter], centre_hz: float, rate_hz: float) -> list[Transmitter]:
    """Those that a radio so tuned can hear, with each carrier as a tone."""
    return [
        each if each.carrier_hz is None else replace(each, tone_hz=each.carrier_hz - centre_hz)
        for each in transmitters
        if each.carrier_hz is None or abs(each.carrier_hz - centre_hz) < rate_hz / 2
    ]


def receiver_gains(channels: int, seed: int, boot: int = 0) -> NDArray:
    """Real receivers: about 1 dB of gain error each, set by ``seed``, and any phase, set anew by each ``boot``."""
    gains_db = np.random.default_rng([seed, 1]).normal(0, 1, channels)
    return 10 ** (gains_db / 20) * np.exp(2j * np.pi * np.random.default_rng([seed, 2, boot]).random(channels))


class Scene:
    """Samples from ``antennas`` behind receivers whose ``gains`` scale signal and noise alike.

    ``ambient_db`` adds noise from all around, of that power over the receivers' own. ``delays_s`` are the cables'.
    """

    def __init__(
        self,
        antennas: FullWaveArray,
        transmitters: Sequence[Transmitter],
        sample_rate_hz: float,
        gains: ArrayLike = 1.0,
        seed: int | Sequence[int] = 0,
        ambient_db: float | None = None,
        delays_s: ArrayLike = 0.0,
    ) -> None:
        self.antennas, self.transmitters = antennas, tuple(transmitters)
        self._sent, self._since_s, self.sample_rate_hz = 0, 0.0, 1.0  # samples since the rate was set, and when it was
        self.set_sample_rate(sample_rate_hz)
        self.gains = np.broadcast_to(gains, antennas.array.channels)
        self.delays_s = np.broadcast_to(delays_s, antennas.array.channels)
        self._rng = np.random.default_rng(seed)
        self._ambient_db = ambient_db
        self._colouring = lru_cache(maxsize=1)(self._colour)

    @property
    def time_s(self) -> float:
        """Time of the next sample."""
        return self._since_s + self._sent / self.sample_rate_hz

    def set_sample_rate(self, sample_rate_hz: float) -> None:
        """Time carries on."""
        rate_hz = number("the sample rate in Hz", sample_rate_hz, 1, 1e10)
        self._sent, self._since_s, self.sample_rate_hz = 0, self.time_s, rate_hz

    @property
    def _heard(self) -> list[Transmitter]:
        return in_band(self.transmitters, self.antennas.frequency_hz, self.sample_rate_hz)

    def truth_deg(self, time_s: float) -> list[float]:
        """Where signals come from at that time, echoes included."""
        sending = [source for source in self._heard if source.sending(time_s)]
        echoes = [source.echo_deg for source in sending if source.echo_deg is not None]
        return [float(source.angle_at(time_s)) for source in sending] + echoes

    def samples(self, count: int) -> NDArray:
        """The next samples, (M, count) complex64."""
        blocks = -(-count // _STILL_SAMPLES)
        times = (self._sent + np.arange(blocks * _STILL_SAMPLES)).reshape(blocks, -1) / self.sample_rate_hz
        times += self._since_s
        total = self._noise((len(self.gains), *times.shape))
        if self._ambient_db is not None:
            total = np.tensordot(self._colouring(self.antennas, self._ambient_db), total, 1)
        for source in self._heard:
            if source.tone_hz is None:
                total += self._arriving(source, times)
        if self.delays_s.any():  # the receivers' own noise is white, so it is the same delayed or not
            total = delayed(total, self.delays_s, self.sample_rate_hz)
        for source in self._heard:
            if source.tone_hz is not None:
                total += self._arriving(source, times)
        self._sent += count
        gains = NOISE_RMS * self.gains * cable_response(self.delays_s, self.antennas.frequency_hz)
        return total.reshape(len(total), -1)[:, :count] * gains[:, None].astype(np.complex64)

    def _arriving(self, source: Transmitter, times: NDArray) -> NDArray:
        """Its signal (M, *times.shape). A tone is already delayed by the cables."""
        moving = source.rate_deg_s or source.swing_deg or source.motion or source.clutter_db is not None
        amplitudes = source.amplitudes(self.antennas, times[: None if moving else 1].mean(1))
        if source.tone_hz is None:
            signal = self._noise(times.shape)
        else:
            signal = np.exp(2j * np.pi * source.tone_hz * times).astype(np.complex64)
            amplitudes = amplitudes * cable_response(self.delays_s, source.tone_hz)
        if source.burst_s:
            signal *= source.sending(times)
        return amplitudes.T.astype(np.complex64)[:, :, None] * signal

    @staticmethod
    def _colour(antennas: FullWaveArray, ambient_db: float) -> NDArray:
        """The matrix that turns the receivers' noise into theirs and the ambient noise."""
        noise = np.eye(antennas.array.channels) + 10 ** (ambient_db / 10) * ambient_covariance(antennas)
        return np.linalg.cholesky(noise).astype(np.complex64)

    def _noise(self, shape: tuple[int, ...]) -> NDArray:
        parts = self._rng.standard_normal((*shape, 2), np.float32) * np.float32(0.5**0.5)
        return parts.view(np.complex64)[..., 0]
