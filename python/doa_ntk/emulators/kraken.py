"""The KrakenSDR's tuners, which both emulated servers share."""

import numpy as np
from numpy.typing import NDArray

from ..devices.radios.heimdall import SAMPLE_RATE_HZ
from .server import Emulator
from .world import Receivers, World

_NOISE_AT_20_DB = 0.013


class KrakenEmulator(Emulator):
    """``lo_hz`` puts a mixer before each tuner. ``frequency_hz`` is where it starts, and so which side of that."""

    def __init__(self, world: World, frequency_hz: float, lo_hz: float = 0.0) -> None:
        super().__init__(world)
        self.channels, self._lo_hz, self._mirrored = world.array.channels, lo_hz, lo_hz > frequency_hz
        self.tuner_hz, self.gain_db = round(abs(frequency_hz - lo_hz)), 20.7
        self.tuners = Receivers(world, range(self.channels), frequency_hz, _NOISE_AT_20_DB, 128)

    def retune(self, tuner_hz: int) -> None:
        self.tuner_hz = tuner_hz
        self.tuners.step_phases(np.pi, frequency_hz=self._lo_hz + (-tuner_hz if self._mirrored else tuner_hz))

    def set_gain(self, gain_db: float) -> None:
        self.gain_db = gain_db
        self.tuners.step_phases(0.02, noise_rms=np.full(self.channels, _NOISE_AT_20_DB * 10 ** ((gain_db - 20) / 20)))

    def calibrate(self, time_s: float) -> None:
        """Heimdall has lined the tuners up on its own noise source, which cannot see cables or mixers."""
        self.tuners.tuning.change(
            time_s, phases=np.zeros(self.channels), since_s=time_s, lags=np.zeros(self.channels, int)
        )

    def slip(self) -> None:
        rng, lags = self.world.rng, self.tuners.tuning.now.lags.copy()
        lags[
            rng.choice(self.channels, rng.integers(1, (self.channels + 1) // 2 + (self.channels == 2)), replace=False)
        ] += rng.integers(1, 800)
        self.tuners.change(lags=lags)

    def codes(self, start: int, count: int, noise_source: bool) -> NDArray:
        """Signed 8-bit codes as floats, (M, count, 2)."""
        codes = self.tuners.render(start, 0.0, count, SAMPLE_RATE_HZ)
        if noise_source:
            codes[:] = np.rint(30 * self.world.rng.standard_normal((count, 2), np.float32)).clip(-128, 127)
        elif self._mirrored:
            codes[:, :, 1] = np.minimum(-codes[:, :, 1], 127)
        return codes
