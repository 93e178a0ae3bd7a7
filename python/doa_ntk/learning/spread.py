"""The errors of a response, as those that it makes on a set of others, any of which may be the real one."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..dsp.weighting import GOOD_SITE
from ..util.angles import wrap
from .builds import interpolate
from .coverage import Coverage
from .held_out import Errors
from .layout import Layout
from .tabulation import diffuse_covariance

DRAWS = 200  # responses, which put a sigma within a tenth of itself
_TRIED_DEG = np.arange(2.5, 360, 5.0)
_USUAL_CLUTTER = 10 ** (-15 / 10)  # as much of it as the response's own error can hide is taken to be there


def unit(vectors: NDArray) -> NDArray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def unit_response(samples: NDArray, angles_deg: NDArray) -> NDArray:
    return unit(interpolate(samples, angles_deg))


class Search:
    """Finds bearings on the response with these samples."""

    def __init__(self, layout: Layout, coverage: Coverage, samples: NDArray) -> None:
        self._folded, self._grid_deg = coverage.folded, np.linspace(0, 360, layout.steps, endpoint=False)
        if not coverage.two_sided:
            self._grid_deg = coverage.folded(self._grid_deg)
        self._grid = unit_response(samples, self._grid_deg).T.conj().astype(np.complex64)

    def __call__(self, vectors: NDArray) -> tuple[NDArray, NDArray]:
        """That of each unit vector (N, M), and the share of its power that it leaves."""
        fits, grid_deg = abs(vectors.astype(np.complex64) @ self._grid), self._grid_deg
        around = (fits.argmax(1)[:, None] + [-1, 0, 1]) % len(grid_deg)
        before, top, after = np.take_along_axis(fits, around, 1).T.astype(float)
        offsets = np.clip((after - before) / np.maximum(2 * (2 * top - before - after), 1e-12), -1, 1)
        _, top_deg, after_deg = grid_deg[around].T
        return self._folded(top_deg + offsets * wrap(after_deg - top_deg)), 1 - top**2


class Spread:
    """A response (G, M), and its errors on ``draws`` (K, G, M) of the real one. Both are at `builds.sample_angles`.

    Attributes:
        mean: gives the unit response (T, M) at any angles.
    """

    def __init__(self, layout: Layout, coverage: Coverage, samples: NDArray, draws: NDArray) -> None:
        self.mean, channels = partial(unit_response, samples), samples.shape[1]
        search = Search(layout, coverage, samples)
        found_deg, left = np.array([search(each) for each in unit_response(draws, _TRIED_DEG).swapaxes(0, 1)]).swapaxes(
            0, 1
        )
        before, here, after = (self.mean(_TRIED_DEG + shift) for shift in (-0.5, 0, 0.5))
        slopes = after - before - here * (here.conj() * (after - before)).sum(1, keepdims=True)
        errors_deg = abs(wrap(found_deg - coverage.folded(_TRIED_DEG)[:, None]))
        # One sigma must hold two thirds of them, and two sigma 95%, however long their tail.
        sigma_deg = (np.quantile(errors_deg, [0.68, 0.95], 1) / [[1], [2]]).max(0)
        normal = np.maximum(left, 0).mean(1) / (channels - 1.5)
        clutter, along = diffuse_covariance(layout, coverage, self.mean, [0.0]) / channels, unit(slopes + 1e-12)
        hidden = np.minimum(normal * channels, _USUAL_CLUTTER) * (along.conj() @ clutter * along).sum(1).real / 2
        self._errors = Errors((sigma_deg * np.linalg.norm(slopes, axis=1)) ** 2 + hidden, normal)
        self._left = left

    def residual(self, share: float) -> float:
        """The most of their power that this share of the draws leave, among the echoes of a good site."""
        return float(np.quantile(self._left, share)) + GOOD_SITE

    def errors(self, angles_deg: NDArray) -> Errors:
        return Errors(*(np.interp(angles_deg, _TRIED_DEG, each, period=360) for each in self._errors))
