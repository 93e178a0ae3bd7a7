"""A response, as the table that the kernels read."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..array import ideal_response
from ..dsp.table import Table, responses
from ..util.angles import wrap
from .coverage import Coverage
from .direct_path import direct_path_limit
from .held_out import Errors
from .layout import Layout
from .receivers import Receivers

_GRID_RADIANS = 0.2  # how far the response turns between two angles of the coarse search
_WIDEST_GRID_DEG = 6.0
_VECTOR = 16  # the grid's size is a multiple of this, so that no loop over it has a slow remainder
_ERROR_STEP_DEG = 2.0
SKY_DEG = (15.0, 30.0, 45.0)  # elevations that ambient noise comes from, besides the horizon
_CLUTTER_DEG = (0.0, 15.0, 30.0)  # echoes come off the ground and the roofs too


def diffuse_covariance(
    layout: Layout, coverage: Coverage, mean: Callable[[NDArray], NDArray], elevations_deg: Sequence[float]
) -> NDArray:
    """Q: the mean of ``a aᴴ`` all round at these elevations, with a mean diagonal of 1.

    Behind a line that was swept in front, the mirror image is a better guess than the regression's.
    """
    angles_deg = np.linspace(0, 360, layout.steps // 2, endpoint=False)
    seen_deg = angles_deg if coverage.two_sided else coverage.folded(angles_deg)
    response = np.concatenate([mean(part) for part in np.split(seen_deg, layout.steps // 360)])
    shrinking = np.cos(np.radians(elevations_deg))[:, None, None] - 1
    response = np.concatenate(response * ideal_response(layout.positions_wl * shrinking, angles_deg))
    return response.T @ response.conj() * response.shape[1] / len(response)


def amid_ambient_noise(receivers: Receivers, layout: Layout, coverage: Coverage, table: Table) -> Receivers:
    """The receivers behind this response, which shapes the noise that comes from all around."""
    around = partial(diffuse_covariance, layout, coverage, partial(responses, table))
    return receivers.among(around([0.0]), around(SKY_DEG))


def tabulate(
    layout: Layout,
    coverage: Coverage,
    mean: Callable[[NDArray], NDArray],
    errors: Callable[[NDArray], Errors],
    extra_variance: float = 0.0,
    sweep_residual: float = 0.0,
) -> Table:
    """``mean`` and ``errors`` give the unit response and its errors at any angles."""
    steps = layout.steps
    angles = np.arange(steps) * 360 / steps
    swept = coverage.swept(angles)
    response = np.concatenate([mean(part) for part in np.split(angles, steps // 360)])
    clutter, axes = np.linalg.eigh(diffuse_covariance(layout, coverage, mean, _CLUTTER_DEG))
    clutter, response = np.maximum(clutter, 1e-9), response @ axes.conj()
    coarse = np.arange(0, 360, _ERROR_STEP_DEG) + 0.7  # off the usual sweep angles, where the error is least
    tangent, normal = (np.interp(angles, coarse, error, period=360) for error in errors(coarse))

    front_only = coverage.front_deg is not None and not coverage.two_sided
    low, span = (coverage.front_deg or 0.0, 180.0) if front_only else (0.0, 360.0)
    turns = np.arccos(np.minimum(abs((response.conj() * np.roll(response, 1, 0)).sum(1)), 1))
    needed = max(turns[swept].max() * steps / 360 / _GRID_RADIANS, 1 / _WIDEST_GRID_DEG) * span
    size = _VECTOR * int(np.ceil(needed / _VECTOR))
    # The grid starts off a line array's axis, where the slope is zero and Gauss-Newton would not move.
    grid_deg = low + (np.arange(size) + 0.5) * span / size
    grid = np.concatenate([mean(part) for part in np.array_split(grid_deg, steps // 360)])
    rotated = (grid @ axes.conj()).T
    return Table(
        response[np.arange(-1, steps + 2) % steps],
        normal + extra_variance,
        tangent + extra_variance / 2,
        swept.astype(float),
        grid_deg,
        np.ascontiguousarray([rotated.real, rotated.imag], np.float32),
        np.ascontiguousarray([abs(rotated) ** 2, 0 * rotated.real], np.float32),
        np.ascontiguousarray(axes.T),
        clutter,
        float(turns[wrap(angles - low, 0) < span].sum()),
        float(np.median(normal[swept])) + extra_variance,
        direct_path_limit(grid, axes, clutter, sweep_residual),
        low if front_only else -np.inf,
        low + span if front_only else np.inf,
        np.nan if coverage.front_deg is None else coverage.front_deg,
    )
