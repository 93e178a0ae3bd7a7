"""What a calibration's history adds to the errors of the response that its points give."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ..dsp.table import Table
from .coverage import Coverage
from .held_out import Errors
from .layout import Layout
from .measurements import Measurements
from .model import speed
from .tabulation import tabulate


def tabulate_measured(
    sweep: Measurements,
    layout: Layout,
    coverage: Coverage,
    mean: Callable[[NDArray], NDArray],
    errors: Callable[[NDArray], Errors],
    residual: float,
) -> Table:
    """As `tabulate`, allowing for the sweep's verification, its realignment and its heading."""
    # Another room may leave as much as the verification did, across the manifold and unseen along it.
    elsewhere = sweep.verification[:, 2] if len(sweep.verification) else np.zeros(1)
    extra = sweep.alignment_error + elsewhere.mean() / (sweep.array.channels - 1)
    table = tabulate(layout, coverage, mean, errors, extra, max(residual, float(np.median(elsewhere))))
    if sweep.realignment:  # its transmitter's place is an error along the manifold, of one size everywhere
        moved = sweep.realignment.sigma_deg * speed(table, np.array([sweep.realignment.angle_deg]))
        table = table._replace(tangent=table.tangent + moved**2)
    turned = sweep.heading_sigma_deg * speed(table, np.linspace(0, 360, len(table.tangent), endpoint=False))
    return table._replace(tangent=table.tangent + turned**2)
