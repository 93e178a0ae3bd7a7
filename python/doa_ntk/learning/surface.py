"""The array's response over angle and frequency, from the models of neighbouring sweeps.

What is regressed is the response over the ideal one and over the cables, which changes slowly. Those two are exact at
any frequency.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..array import ideal_response
from ..dsp.table import responses
from .cables import believed, cable_lengths_wl
from .held_out import Errors
from .kriging import Kriging, Process
from .layout import Layout
from .measurements import Measurements
from .model import ArrayModel
from .tabulation import SKY_DEG, diffuse_covariance, tabulate

#: Once the unknown share of a response's power is this large, lost phases would fit it as well as a source does.
MOST_UNKNOWN = 0.25
_BLEND_DEG = 10  # over which a sweep's weight fades at the edge of its sector, so that the response has no kink
_SNR, _SNAPSHOTS = 1e3, 1e5  # of the points that stand in for a sweep, whose real error is in the table


class Surface:
    """``models`` are by rising frequency.

    Attributes:
        cables_wl: each channel's extra length, in wavelengths of the middle sweep.
    """

    def __init__(self, models: Sequence[ArrayModel]) -> None:
        self._models, self._middle = models, models[len(models) // 2]
        self._swept_hz = np.array([model.frequency_hz for model in models])
        steps, channels = len(models[-1].table.normal), self._middle.array.channels
        self._angles_deg = angles_deg = np.arange(steps) * 360 / steps
        self._swept = swept = np.array([model.coverage.swept(angles_deg) for model in models])
        ratios = np.array([model.response(angles_deg) / self._ideal(model.frequency_hz) for model in models])
        shared = swept[:-1] & swept[1:]
        gains = np.cumprod([np.ones(channels), *map(_change, ratios[:-1], ratios[1:], shared)], 0)
        offsets, self._cables_seen = self._swept_hz / self._middle.frequency_hz - 1, bool(shared.any())
        span = float(np.ptp(offsets)) * self._cables_seen
        self.cables_wl = cable_lengths_wl(offsets, gains)
        self._beyond_wl, self._cables_error_wl = believed(self.cables_wl, span)
        ratios /= np.array([self._cables(frequency_hz) for frequency_hz in self._swept_hz])[:, None]
        for before, ratio in pairwise(ratios):  # a response has any phase, at each angle
            ratio *= np.exp(-1j * np.angle((ratio * before.conj()).sum(1, keepdims=True)))
        self._ratios = ratios
        self._errors = np.array(
            [[getattr(model.table, name)[model.rows(angles_deg)] for model in models] for name in Errors._fields]
        )
        # The process is of relative errors, and a unit response's are smaller by the channel count.
        usual = channels * np.array([model.table.usual_error for model in models])
        draws = channels**0.5 * ratios[:, swept.all(0)].reshape(len(models), -1)
        places = np.log(self._swept_hz)
        noise = np.log(np.where(swept, usual[:, None], np.maximum(channels * self._errors[1], usual[:, None])))
        reach = _BLEND_DEG * steps // 360
        noise = np.exp(np.mean([np.roll(noise, shift, 1) for shift in range(-reach, reach + 1)], 0))
        self._kriging = Kriging(Process.posterior(places, draws, usual), places, noise.T)

    def _ideal(self, frequency_hz: float, angles_deg: NDArray | None = None) -> NDArray:
        return ideal_response(self._positions_wl(frequency_hz), self._angles_deg if angles_deg is None else angles_deg)

    def _positions_wl(self, frequency_hz: float) -> NDArray:
        return self._middle.layout.positions_wl * frequency_hz / self._middle.frequency_hz

    def _cables(self, frequency_hz: float) -> NDArray:
        inside_hz, middle_hz = np.clip(frequency_hz, *self._swept_hz[[0, -1]]), self._middle.frequency_hz
        cycles = (inside_hz - middle_hz) * self.cables_wl + (frequency_hz - inside_hz) * self._beyond_wl
        return np.exp(-2j * np.pi * cycles / middle_hz)

    def at(self, frequency_hz: float) -> ArrayModel:
        """The model at any frequency. It takes a table, but no fit."""
        above = int(np.searchsorted(self._swept_hz, frequency_hz))
        either = self._models[max(above - 1, 0) : above + 1]
        nearest = min(either, key=lambda model: abs(model.frequency_hz - frequency_hz))
        widest = max(either, key=lambda model: (model.table.swept.mean().round(2), model is nearest))
        coverage, swept = widest.coverage, widest.coverage.swept(self._angles_deg)

        weights, unknown = self._kriging.at(np.log(frequency_hz))
        ratio = np.einsum("tk,ktm->tm", weights, self._ratios) * self._cables(frequency_hz)
        channels, steps = ratio.shape[1], len(ratio)
        # The sweeps' own errors are partly shared, so weights that average them earn nothing.
        own = np.einsum("tk,ekt->et", weights**2, self._errors) / np.minimum((weights**2).sum(1), 1)
        # A frame's residual shows what unknown cables leave across the manifold, but not what they do along it.
        known_hz = np.clip(frequency_hz, *self._swept_hz[[0, -1]]) if self._cables_seen else widest.frequency_hz
        turn = 2 * np.pi * self._cables_error_wl * np.log(frequency_hz / known_hz)
        own += np.array([unknown / 2 + turn**2, unknown]) / channels
        sampled = nearest.table._replace(response=ratio[np.arange(-1, steps + 2) % steps], axes=np.eye(channels))

        def mean(angles_deg: NDArray) -> NDArray:
            response = responses(sampled, angles_deg) * self._ideal(frequency_hz, angles_deg)
            return response / np.linalg.norm(response, axis=1, keepdims=True)

        def errors(angles_deg: NDArray) -> Errors:
            return Errors(*(np.interp(angles_deg, self._angles_deg, each, period=360) for each in own))

        gains = np.linalg.eigh(ratio[swept].T @ ratio[swept].conj())[1][:, -1] * channels**0.5
        layout = Layout(self._positions_wl(frequency_hz), gains, self._middle.layout.misplaced)
        residual = max(model.residual for model in either)
        table = tabulate(layout, coverage, mean, errors, 0.0, residual)
        around = partial(diffuse_covariance, layout, coverage, mean)
        receivers = nearest.receivers._replace(whitening=self._whitening(frequency_hz))
        receivers = receivers.among(around([0.0]), around(SKY_DEG))
        assert widest.points
        scales = (receivers.floor or 1.0) ** 0.5 / receivers.whitening
        points = _standing_in(widest.points, frequency_hz, mean(widest.points.angles_deg), scales)
        holds = bool(np.median(unknown[swept]) + turn**2 <= MOST_UNKNOWN)
        parts: Any = {"receivers": receivers, "layout": layout, "table": table, "points": points, "residual": residual}
        return replace(widest, frequency_hz=frequency_hz, holds=holds, **parts)

    def _whitening(self, frequency_hz: float) -> NDArray:
        logs = np.log([model.receivers.whitening for model in self._models])
        return np.exp([np.interp(frequency_hz, self._swept_hz, channel) for channel in logs.T])


def _change(before: NDArray, after: NDArray, shared: NDArray) -> NDArray:
    """Each channel's turn of phase (M,) between two sweeps' ratios (T, M), to within a common one."""
    change = (after * before.conj())[shared if shared.any() else slice(None)]
    return np.exp(1j * np.angle(np.linalg.eigh(change.T @ change.conj())[1][:, -1]))


def _standing_in(points: Measurements, frequency_hz: float, vectors: NDArray, scales: NDArray) -> Measurements:
    """The sweep as it would have been measured, for the methods that learn from points."""
    covariances = (_SNR * vectors[:, :, None] * vectors[:, None].conj() + np.eye(len(scales))) * np.outer(
        scales, scales
    )
    frequencies_hz, snapshots = (np.full(len(points), each) for each in (frequency_hz, _SNAPSHOTS))
    return replace(points, frequency_hz=frequencies_hz, covariances=covariances, snapshots=snapshots)
