"""Each channel's delay, from how its phase turns between sweeps."""

import numpy as np
from numpy.typing import NDArray

_USUAL_WL = 0.75  # their RMS difference where no second sweep shows it. Longer ones show in each frame
_CYCLES = 4  # that a channel may turn between the closest sweeps, if uneven steps show it
_LONGEST_WL = 600.0  # 34 m of cable at 3.5 GHz
_DRIFT_CYCLES = 1.5 / 360  # of a receiver between two sweeps, which passes for a cable
_PRECISION = 0.01  # of a cycle, across all the sweeps
_FITS, _CLEARLY = 0.05, 3.0  # a misfit of 18° RMS is the antenna's own; a longer cable must leave a third as much


def believed(lengths_wl: NDArray, span: float) -> tuple[NDArray, float]:
    """What to take of lengths that were measured across this share of the frequency, and the RMS error of that."""
    lengths_wl = lengths_wl - np.median(lengths_wl)
    prior = max(_USUAL_WL**2, float(np.var(lengths_wl)) - (_DRIFT_CYCLES / max(span, 1e-9)) ** 2)
    kept = prior * span**2 / (prior * span**2 + _DRIFT_CYCLES**2)
    return kept * lengths_wl, (prior * (1 - kept)) ** 0.5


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
    count = int(min(_CYCLES / np.diff(offsets).min(), _LONGEST_WL) / step)
    lengths = step * np.arange(-count, count + 1)
    misfits = np.concatenate(
        [
            1 - abs(np.exp(2j * np.pi * np.outer(part, offsets)) @ phases) / len(offsets)
            for part in np.array_split(lengths, len(lengths) // 4096 + 1)
        ]
    )
    least = (misfits <= np.roll(misfits, 1, 0)) & (misfits <= np.roll(misfits, -1, 0))
    fitting = least & (misfits <= np.maximum(_CLEARLY * misfits.min(0), _FITS))
    coarse = lengths[np.where(fitting, abs(lengths)[:, None], np.inf).argmin(0)]
    left = phases * np.exp(2j * np.pi * np.outer(offsets, coarse))
    return coarse - np.polyfit(offsets, np.angle(left * left.sum(0).conj()), 1)[0] / (2 * np.pi)
