"""Delays and gains from samples of the reference. Blocks of samples are (M, T)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

BINS = 128
FREQUENCIES = np.fft.fftshift(np.fft.fftfreq(BINS)) + 0.5 / BINS  # each bin's middle, in cycles a sample
_DELAYS = np.linspace(-3, 3, 193)
_TURNS = np.exp(2j * np.pi * np.outer(FREQUENCIES, _DELAYS))
_WINDOW_LOSS = 35 / 18  # of independent samples, when both sides of a product have a Hann window
_DETECTION = 40.0  # a correlation peak's power over the mean; the largest of millions of noise values is about 17


class Spectra(NamedTuple):
    cross: NDArray  # (M, BINS) each channel against the template
    power: NDArray  # (M, BINS)
    template: NDArray  # (BINS,) its power
    independent: float  # samples behind each bin

    def plus(self, other: "Spectra", sign: int = 1) -> "Spectra":
        cross, power, template = (mine + sign * theirs for mine, theirs in zip(self[:3], other[:3], strict=True))
        return Spectra(cross, power, template, self.independent + max(sign, 0) * other.independent)

    @property
    def rest(self) -> NDArray:
        """(M, BINS) the power that the template does not explain."""
        return abs(self.power - abs(self.cross) ** 2 / (self.template + 1e-300))


class Fit(NamedTuple):
    """Each channel as the template, delayed and scaled."""

    delays: NDArray  # (M,) in samples
    gains: NDArray  # (M,) complex, at the centre of the band
    coherence: NDArray  # (M,) share of the channel's power that this explains
    errors_deg: NDArray  # (M,) standard error of the phase, from all the rest


def spectra(block: NDArray, template: NDArray) -> Spectra:
    both = np.vstack([block, template])
    both = (both - both.mean(1, keepdims=True)) * np.hanning(len(template)).astype(np.float32)
    bins = np.fft.fftshift(np.fft.fft(both), 1).reshape(len(both), BINS, -1)
    power = (abs(bins) ** 2).sum(2, dtype=float)
    return Spectra(
        (bins[:-1] * bins[-1].conj()).sum(2, dtype=complex), power[:-1], power[-1], bins.shape[2] / _WINDOW_LOSS
    )


def inside(band: tuple[float, float] | None, frequencies: NDArray = FREQUENCIES) -> NDArray:
    low, high = band or (-0.42, 0.42)
    return (frequencies > low) & (frequencies < high)


def clear_bins(measured: Spectra) -> NDArray:
    """Weights for `fit` that keep narrow signals out. They are the same for every channel, so they bias none."""
    used, rest = inside(None), measured.rest
    loudness = (rest / (np.median(rest[:, used], 1, keepdims=True) + 1e-300)).mean(0)
    return used / np.maximum(loudness / 2, 1)


def fit(measured: Spectra, used: NDArray) -> Fit:
    """Fit delays of up to 3 samples, on the ``used`` bins. Those may be weights."""
    cross = measured.cross * used
    strength = abs(cross @ _TURNS)
    top = np.clip(strength.argmax(1), 1, len(_DELAYS) - 2)
    before, at, after = (strength[np.arange(len(top)), top + step] for step in (-1, 0, 1))
    vertex = np.clip((before - after) / (2 * (before - 2 * at + after) - 1e-300), -1, 1)
    delays = _DELAYS[top] + vertex * (_DELAYS[1] - _DELAYS[0])
    peak = (cross * np.exp(2j * np.pi * np.outer(delays, FREQUENCIES))).sum(1)
    template = measured.template @ used + 1e-300
    # The phase is wanted at the centre, which may be far from the middle of what is used.
    shares = abs(measured.template * used) / abs(template)
    lever = (shares @ FREQUENCIES**2) / (shares @ (FREQUENCIES - shares @ FREQUENCIES) ** 2 + 1e-300)
    variance = lever * (measured.rest * abs(measured.template)) @ (used * used) / (2 * measured.independent)
    errors_deg = np.degrees(np.sqrt(variance + 1e-300) / (abs(peak) + 1e-300))
    coherence = abs(peak) ** 2 / abs(template * (measured.power @ used) + 1e-300)
    return Fit(delays, peak / template, coherence, errors_deg)


def search(block: NDArray, template: NDArray, band: tuple[float, float] | None = None) -> tuple[NDArray, NDArray]:
    """Where in the cyclic ``template`` each channel's block starts, (M,), and whether it is there at all."""
    size = len(template)
    pattern = np.fft.fft(template - template.mean())
    if band:
        pattern *= inside(band, np.fft.fftfreq(size))
    starts, found = np.zeros(len(block), int), np.zeros(len(block), bool)
    for channel, samples in enumerate(block):
        product = pattern * np.fft.fft(samples - samples.mean(), size).conj()
        strength = abs(np.fft.ifft(product / (np.sqrt(abs(product)) + 1e-30))) ** 2  # half whitened, against tones
        starts[channel] = strength.argmax()
        found[channel] = strength[starts[channel]] > _DETECTION * strength.mean() > 0
    return starts, found


def heard(block: NDArray, template: NDArray) -> NDArray:
    """Whether each channel holds the template's envelope, which survives the frequency offset of a separate clock."""
    return search(abs(block) ** 2, abs(template) ** 2)[1]
