"""A CDMA uplink with multipath, after equation 5 of the LS-SVM paper, as a receiver sees it after its correlator."""

import numpy as np
from numpy.typing import NDArray

from .fullwave import FullWaveArray

CHIPS, SYMBOLS = 127, 256  # in a symbol, and in a frame
_ECHOES, _USERS = 3, 4  # of the wanted user, and others
_ECHO_DB, _MOST_DELAY_CHIPS = -6.0, 16
_RICE_FACTOR = 10.0
_MOST_DOPPLER_CYCLES = 5.0  # in a frame: 190 Hz at 1.2288 Mchip/s


class CdmaChannel:
    """One user's direct path is Ricean. Its echoes and the other users are Rayleigh, from any angle.

    Every path has its own Doppler shift and phase. The correlator is locked to the direct path, and the code is long,
    so the rest come through as noise, 127 times weaker. ``chip_snr_db`` is the direct path's, at each element.
    """

    def __init__(self, antennas: FullWaveArray, chip_snr_db: float = 0.0, seed: int = 0) -> None:
        self._antennas, self._rng = antennas, np.random.default_rng(seed)
        self._noise_rms = (10 ** (chip_snr_db / 10) * CHIPS) ** -0.5
        codes = self._rng.choice([-1.0, 1.0], (1 + _USERS, SYMBOLS, CHIPS))
        sent = codes * self._rng.choice([-1.0, 1.0], (1 + _USERS, SYMBOLS, 1))
        delayed = [np.roll(sent[0], delay) for delay in range(_MOST_DELAY_CHIPS + 1)]
        # What the correlator makes of the wanted user at each delay, and of each other user, symbol by symbol.
        self._delayed, self._others = (np.array(delayed) * codes[0]).mean(2), (sent[1:] * codes[0]).mean(2)

    def covariances(self, angles_deg: NDArray, powers_db: NDArray | float = 0.0) -> NDArray:
        """A frame (F, M, M) for each row of direct paths (F, K), which arrive within a chip of each other."""
        rng, (frames, direct) = self._rng, angles_deg.shape
        stray = _ECHOES + _USERS
        fading = self._gaussian(frames, direct + stray)
        steady = np.sqrt(_RICE_FACTOR) * np.exp(2j * np.pi * rng.random((frames, direct)))
        fading[:, :direct] = (fading[:, :direct] + steady) / np.sqrt(_RICE_FACTOR + 1) * 10 ** (powers_db / 20)
        fading[:, direct : direct + _ECHOES] *= 10 ** (_ECHO_DB / 20)
        delays = np.c_[np.zeros((frames, direct), int), rng.integers(1, _MOST_DELAY_CHIPS + 1, (frames, _ECHOES))]
        symbols = np.concatenate([self._delayed[delays], np.broadcast_to(self._others, (frames, _USERS, SYMBOLS))], 1)
        doppler = _MOST_DOPPLER_CYCLES * np.cos(2 * np.pi * rng.random((*fading.shape, 1)))
        paths = fading[:, :, None] * symbols * np.exp(2j * np.pi * doppler * np.arange(SYMBOLS) / SYMBOLS)
        response = self._antennas.response(np.c_[angles_deg, rng.uniform(0, 360, (frames, stray))])
        received = response.swapaxes(1, 2) @ paths
        received += self._noise_rms * self._gaussian(*received.shape)
        return received @ received.conj().swapaxes(1, 2) / SYMBOLS

    def _gaussian(self, *shape: int) -> NDArray:
        return self._rng.standard_normal((*shape, 2)).view(complex)[..., 0] * 0.5**0.5
