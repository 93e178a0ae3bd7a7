"""Each channel's delay, from how its phase turns between sweeps."""

import numpy as np
from numpy.typing import NDArray

USUAL_CABLES_WL = 0.75  #: their RMS difference where no second sweep shows it. Longer ones show in each frame
_CYCLES = 4  # that a channel may turn between the closest sweeps, if uneven steps show it
_PRECISION = 0.01  # of a cycle, across all the sweeps
_FITS, _CLEARLY = 0.05, 3.0  # a misfit of 18° RMS is the antenna's own; a longer cable must leave a third as much


def cable_lengths_wl(offsets: NDArray, gains: NDArray) -> NDArray:
    """Each channel's extra length (M,) in wavelengths, given its complex ``gains`` (K, M) at K frequencies.

    ``offsets`` ascend, as shares of the frequency that the wavelength is at. Each row of gains has any common phase.
    Even steps cannot show whole cycles, so of the lengths that fit, the one nearest the other channels' is taken.
    """
    phases = np.exp(1j * np.angle(gains))
    if len(offsets) < 2:
        return np.zeros(gains.shape[1])
    turns = phases[1:] * phases[:-1].conj()
    phases = phases * phases[:, (turns.T @ turns.conj()).real.sum(1).argmax(), None].conj()  # of the most typical
    step = _PRECISION / np.ptp(offsets)
    count = int(_CYCLES / np.diff(offsets).min() / step)
    lengths = step * np.arange(-count, count + 1)
    misfits = np.concatenate(
        [
            1 - abs(np.exp(2j * np.pi * np.outer(part, offsets)) @ phases) / len(offsets)
            for part in np.array_split(lengths, len(lengths) // 4096 + 1)
        ]
    )
    least = (misfits <= np.roll(misfits, 1, 0)) & (misfits <= np.roll(misfits, -1, 0))
    fitting = least & (misfits <= np.maximum(_CLEARLY * misfits.min(0), _FITS))
    return lengths[np.where(fitting, abs(lengths)[:, None], np.inf).argmin(0)]
