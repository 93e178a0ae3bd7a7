"""What every method shares: checking the input, the source count, and the verdict on its angles."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..bearings import Bearings
from ..dsp.sources import find_sources
from ..dsp.subspace import Subspaces
from ..errors import InputError, number, whole
from ..learning.model import ArrayModel
from . import trust
from .options import options_of

MAX_COUNTED = 8  # sources found without being asked for
_BATCH_ELEMENTS = 2**16  # of covariances at a time, so that the working memory stays in cache


class Estimator(ABC):
    """Finds bearings in covariances. Make one with `doa_ntk.fit`.

    A bearing whose sigma is over ``max_sigma_deg`` is not trusted.
    """

    method: ClassVar[str]
    retune: Callable[[float], "Estimator"] | None = None  #: gives the estimator for another frequency
    frequency_given = True

    def __init__(self, model: ArrayModel, **options: Any) -> None:
        self.model, self.options = model, options_of(self.method, options)
        self.channels = model.array.channels
        self.max_sigma_deg = self.options["max_sigma_deg"]

    @abstractmethod
    def locate(self, subspaces: Subspaces, fitted: Bearings) -> NDArray | None:
        """The method's angles, the likeliest first and NaN where it has none; or None to take the fit's.

        Each frame's first ``fitted.count`` are used.
        """

    @property
    def assumed_hz(self) -> float:
        """The frequency of frames that give none; NaN if several were swept and none was chosen."""
        return self.model.frequency_hz if self.frequency_given else math.nan

    def at(self, frequency_hz: float) -> "Estimator":
        """The estimator for a frequency: this one, if that is its own or unknown."""
        if math.isnan(frequency_hz) and not self.frequency_given:
            raise InputError("the calibration holds several frequencies, and these frames give none: choose one")
        if self.retune is None or math.isnan(frequency_hz) or frequency_hz == self.model.frequency_hz:
            return self
        return self.retune(float(frequency_hz))

    def estimate(
        self,
        covariances: ArrayLike,
        snapshots: ArrayLike = 1000,
        sources: int | None = None,
        frequency_hz: ArrayLike = np.nan,
        faults: ArrayLike = 0,
    ) -> Bearings:
        """Bearings in each frame.

        Args:
            covariances: (F, M, M), or one (M, M).
            snapshots: independent samples behind each frame.
            sources: how many bearings to give, the strongest first to be chosen; None counts them.
            frequency_hz: where each frame was received, if known.
            faults: a `Status` that the radio or the covariance stage has already given each frame, such as clipping.
        """
        frames = self._frames(covariances)
        asked = self.check_sources(sources)
        snapshots = _per_frame("snapshots", snapshots, len(frames))
        if len(frames):
            number("snapshots", snapshots.min(), 1)
            number("snapshots", snapshots.max(), 1)
        frequencies, faults = (
            _per_frame("frequency_hz", frequency_hz, len(frames)),
            _per_frame("faults", faults, len(frames)),
        )
        if not len(frames) or frequencies.tobytes() == frequencies[:1].tobytes() * len(frames):
            tuned = self.at(frequencies[0]) if len(frames) else self
            return tuned._estimate(frames, snapshots, asked, frequencies, faults)
        order = np.argsort(frequencies, kind="stable")  # so that frames which hop about share each table
        groups = np.split(order, np.flatnonzero(np.diff(np.nan_to_num(frequencies[order]))) + 1)
        parts = [self.estimate(frames[at], snapshots[at], sources, frequencies[at[0]], faults[at]) for at in groups]
        return Bearings.concatenate(parts)[np.argsort(order)]

    def _estimate(
        self, frames: NDArray, snapshots: NDArray, asked: int, frequencies_hz: NDArray, faults: NDArray
    ) -> Bearings:
        results, size = [], _BATCH_ELEMENTS // self.channels**2
        for batch in (slice(start, start + size) for start in range(0, max(len(frames), 1), size)):
            subspaces = self.model.receivers.decompose(frames[batch], snapshots[batch])
            fitted = self.fit_frames(subspaces, asked)
            located = self.locate(subspaces, fitted) if fitted.count.any() else None
            results.append(self.judge(fitted, located, frequencies_hz[batch], faults[batch]))
        return Bearings.concatenate(results)

    def fit_frames(self, subspaces: Subspaces, asked: int) -> Bearings:
        """The maximum-likelihood fit of the model, which every method is judged against."""
        limit = max(asked, self.width(0))
        return trust.tidy(self.model, find_sources(self.model.table, subspaces, limit, asked), asked)

    def judge(self, fitted: Bearings, angles_deg: NDArray | None, frequency_hz: NDArray, faults: NDArray) -> Bearings:
        """The result for what `locate` has found."""
        known = trust.known_faults(self.model, frequency_hz, faults)
        return trust.judge(self.model, fitted, angles_deg, known, self.max_sigma_deg)

    def width(self, asked: int) -> int:
        """Columns in a result."""
        return asked or min(self.channels - 1, MAX_COUNTED)

    def check_sources(self, sources: int | None) -> int:
        """The number of sources asked for, or 0 to count them."""
        asked = 0 if sources is None else whole("the number of sources", sources, 1)
        if asked >= self.channels:
            raise InputError(
                f"too many sources: {self.channels} channels can find at most {self.channels - 1}, not {asked}"
            )
        return asked

    def check_channels(self, channels: int, what: str) -> None:
        if channels != self.channels:
            owner = "calibration" if self.model.calibrated else "array"
            raise InputError(
                f"wrong channel count: {what} has {channels} channels, but the {owner} has {self.channels}"
            )

    def spectrum(self, covariance: ArrayLike, angles_deg: ArrayLike, sources: int = 1) -> NDArray:
        """The spectrum of one covariance (M, M) in dB over a flat one: the method's own, or else MUSIC's."""
        subspaces = self.model.receivers.decompose(self._frames(covariance)[:1], np.full(1, 1000))
        angles = np.atleast_1d(np.asarray(angles_deg, float))
        if not np.isfinite(angles).all():
            raise InputError("the spectrum's angles contain NaN or infinity")
        return 10 * np.log10(self._spectrum(subspaces, angles, self.check_sources(sources)))

    def _spectrum(self, subspaces: Subspaces, angles_deg: NDArray, sources: int) -> NDArray:
        signal, response = subspaces.vectors[0, :sources], self.model.response(angles_deg)
        captured = (abs(np.einsum("tm,km->tk", response, signal.conj())) ** 2).sum(1) / (abs(response) ** 2).sum(1)
        return 1 / np.maximum(1 - captured, 1e-9)

    def _frames(self, covariances: ArrayLike) -> NDArray:
        frames = np.asarray(covariances)
        if frames.ndim not in (2, 3) or frames.shape[-1] != frames.shape[-2] or frames.dtype.kind not in "fciu":
            raise InputError(f"covariances must be numbers of shape (frames, M, M), not {frames.dtype} {frames.shape}")
        self.check_channels(frames.shape[-1], "each covariance")
        return frames.reshape(-1, self.channels, self.channels)


def each_eigenvector(angle_of: Callable[[NDArray], NDArray], subspaces: Subspaces, fitted: Bearings) -> NDArray:
    """`Estimator.locate` for a method that gives an angle for each of P unit vectors (P, M)."""
    signal = np.arange(subspaces.values.shape[1]) < fitted.count[:, None]
    angles_deg = np.full(signal.shape, np.nan)
    angles_deg[signal] = angle_of(subspaces.vectors[signal])
    return angles_deg


def _per_frame(name: str, values: ArrayLike, frames: int) -> NDArray:
    try:
        return np.full(frames, values, float)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be one number, or one for each of the {frames} frames") from None
