"""The reference signal that every receiver hears, and what turns it on."""

from __future__ import annotations

import shlex
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError, number

MAX_SKEW_S = 0.125  # between the receivers' starts; the code's period is over twice this
MAX_RATE_HZ = 62e6
OPTIONS = ("reference", "switch", "band", "recheck")
_CODE_BAND = 0.4  # of the sample rate, either side of the centre
_MAX_PERIOD = 2**22
_SWITCH_TIMEOUT_S = 1.5


def period(sample_rate_hz: float) -> int:
    """Samples in the code, and in a search for the receivers' starts."""
    return int(np.clip(2 ** np.ceil(np.log2(2 * MAX_SKEW_S * sample_rate_hz)), 2**16, _MAX_PERIOD))


@lru_cache(maxsize=2)
def code(length: int) -> NDArray:
    """The cyclic code: equal tones with random phases and a power of 1. Users store it, so it must never change."""
    phases = np.random.RandomState(length % 1009).random_sample(length)  # NumPy keeps this stream frozen
    frequencies = abs(np.fft.fftfreq(length))
    samples = np.fft.ifft(np.exp(2j * np.pi * phases) * ((frequencies > 0) & (frequencies < _CODE_BAND)))
    return (samples / samples.std()).astype(np.complex64)


def looped(cyclic: NDArray, start: int, size: int) -> NDArray:
    """``size`` samples of a cyclic code, from any ``start``."""
    start %= len(cyclic)
    return cyclic[start : start + size] if start + size <= len(cyclic) else np.resize(np.roll(cyclic, -start), size)


@dataclass(frozen=True)
class Reference:
    """What the reference is. It may be injected or radiated, as long as its path to each receiver stays the same.

    Attributes:
        kind: ``internal`` (our code, sent by the first radio), ``code`` (sent by something else) or ``noise``.
        switch: a program that is run with ``on`` or ``off``. An external reference without one is always on.
        band_hz: where always-on noise lies, from the centre. It and its image are filtered out.
        recheck_s: the longest time between checks.
    """

    kind: str
    switch: str = ""
    band_hz: tuple[float, float] | None = None
    recheck_s: float = 10.0

    @classmethod
    def parse(cls, options: Mapping[str, object]) -> Reference:
        """From the values of `OPTIONS`, as a URI or a block gives them."""
        kind, switch, band = (str(options.get(key) or "").strip() for key in OPTIONS[:3])
        if (kind := kind.lower()) not in ("internal", "code", "noise"):
            raise InputError(f"the reference must be internal, code or noise, not {kind!r}")
        band_hz = None
        if band:
            low, _, high = band.partition(":")
            band_hz = number("the band's LOW in LOW:HIGH", low), number("the band's HIGH in LOW:HIGH", high)
        if kind == "noise" and bool(switch) == bool(band):
            raise InputError("noise cannot be told from a signal, so it needs either a switch or a band of its own")
        if (kind != "noise" and band) or (kind == "internal" and switch):
            raise InputError(f"reference={kind} takes no {'band' if band else 'switch'}")
        return cls(kind, switch, band_hz, number("recheck", options.get("recheck", 10.0), 0.5, 600))

    @property
    def always_on(self) -> bool:
        return self.kind != "internal" and not self.switch

    def band(self, sample_rate_hz: float) -> tuple[float, float] | None:
        """The band in cycles a sample."""
        if self.band_hz is None:
            return None
        low, high = (edge / sample_rate_hz for edge in self.band_hz)
        if not (low >= -0.5 and high <= 0.5 and 0.1 <= high - low + 1e-9 <= 0.25):
            raise InputError(
                f"the reference's band must be 10% to 25% of the ±{sample_rate_hz / 2:g} Hz that is sampled"
            )
        return low, high

    def turn(self, on: bool) -> None:
        """Work the switch, if there is one. Its text is split into words, and no shell sees it."""
        if not self.switch:
            return
        try:
            command = [*shlex.split(self.switch), "on" if on else "off"]
            # In a session of its own, so that Ctrl-C or a hang-up cannot kill it half way.
            quiet: Any = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            subprocess.run(command, timeout=_SWITCH_TIMEOUT_S, check=True, start_new_session=True, **quiet)
        except (OSError, ValueError, subprocess.SubprocessError) as error:
            raise InputError(f"the reference's switch failed: {error}") from None
