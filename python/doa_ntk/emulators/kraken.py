"""The KrakenSDR's tuners, which both emulated servers share."""

import threading
from abc import abstractmethod

import numpy as np
from numpy.typing import NDArray

from ..devices.radios.heimdall import GAINS, SAMPLE_RATE_HZ
from .server import Emulator
from .world import Receivers, World

_NOISE_AT_20_DB = 0.013
_NOISE_SOURCE_CODES = 30  # RMS, of I or Q


class KrakenEmulator(Emulator):
    """``lo_hz`` puts a mixer before each tuner. ``frequency_hz`` is where it starts, and so which side of that.

    Attributes:
        gain: as it was asked for, in tenths of a dB.
        calibrations: how many there have been.
    """

    def __init__(self, world: World, frequency_hz: float, lo_hz: float = 0.0) -> None:
        super().__init__(world)
        self.channels, self._lo_hz, self._mirrored = world.array.channels, lo_hz, lo_hz > frequency_hz
        self.tuner_hz, self.gain, self.calibrations = round(abs(frequency_hz - lo_hz)), 207, 0
        self.tuners = Receivers(world, range(self.channels), frequency_hz, _NOISE_AT_20_DB, 128)
        self.lock = threading.RLock()
        # Heimdall turns each channel on to the first after the converters, so their rails turn too.
        self._turns = np.r_[0, world.rng.uniform(-np.pi, np.pi, self.channels - 1)]

    @abstractmethod
    def catch_up(self) -> None:
        """Do all that the server would have done by now."""

    def heard_hz(self, tuner_hz: int) -> float:
        """The frequency at which the world's array responds as the antennas now do."""
        return self._lo_hz + (-tuner_hz if self._mirrored else tuner_hz)

    def retune(self, tuner_hz: int) -> None:
        """Reprogram the tuners, which gives them new phases even at the same frequency."""
        self.tuner_hz = tuner_hz
        self.tuners.step_phases(np.pi, frequency_hz=self.heard_hz(tuner_hz))

    def set_gain(self, gain: int) -> None:
        self.gain, step = gain, min((step for step in GAINS if step >= gain), default=GAINS[-1])
        self.tuners.step_phases(0.02, noise_rms=np.full(self.channels, _NOISE_AT_20_DB * 10 ** ((step - 200) / 200)))

    def calibrate(self, time_s: float, lags: bool = True) -> None:
        """Heimdall has lined the tuners up on its own noise source, which cannot see cables or mixers."""
        late = self.tuners.tuning.now.lags * (not lags)
        self.tuners.tuning.change(time_s, phases=self._turns, since_s=time_s, lags=late)
        self.calibrations += 1

    def aligned(self, time_s: float, within_deg: float) -> bool:
        """What a check on the noise source finds."""
        errors = np.exp(1j * (self.tuners.phases_at(time_s) - self._turns))
        close = abs(np.angle(errors / errors[0], deg=True)).max() <= within_deg
        return bool(close and not self.tuners.tuning.now.lags.any())

    def slip(self) -> None:
        with self.lock:
            self.catch_up()
            rng, lags = self.world.rng, self.tuners.tuning.now.lags.copy()
            count = rng.integers(1, (self.channels + 1) // 2 + (self.channels == 2))
            lags[rng.choice(self.channels, count, replace=False)] += rng.integers(1, 800)
            self.tuners.change(lags=lags)

    def codes(self, start: int, count: int, noise_source: bool, rate_hz: float = SAMPLE_RATE_HZ) -> NDArray:
        """The converters' signed 8-bit codes as floats, (M, count, 2)."""
        if not noise_source:
            return self.tuners.render(start, 0.0, count, rate_hz)
        noise = _NOISE_SOURCE_CODES * self.world.rng.standard_normal((count, 2), np.float32).view(np.complex64)[:, 0]
        late = np.stack([np.roll(noise, lag) for lag in self.tuners.tuning.at(start / rate_hz)[0].lags])
        late *= np.exp(1j * self.tuners.phases_at(start / rate_hz)).astype(np.complex64)[:, None]
        return np.rint(late[:, :, None].view(np.float32)).clip(-128, 127)

    def corrected(self, codes: NDArray) -> NDArray:
        """Those codes, in place, as Heimdall passes them on: (M, count) complex."""
        samples = codes.view(np.complex64)[:, :, 0]
        samples *= np.exp(-1j * self._turns).astype(np.complex64)[:, None]
        return np.conjugate(samples, out=samples) if self._mirrored else samples
