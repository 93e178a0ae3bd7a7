"""The paper's chain in two halves: from covariances to polynomial roots, and from those to bearings."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..bearings import Bearings
from ..calibration import Calibration
from ..estimators import fit
from ..estimators.base import Estimator
from ..estimators.line import UniformLine
from ..estimators.ntk_prf import NtkPrf
from ..stream.records import METADATA, Frames
from ..util.files import PathLike
from .finder import Finder


def roots_item(channels: int) -> np.dtype:
    """What passes between the two halves for each frame. It is as large as M*M + 4M - 3 complex numbers."""
    fields = [("covariance", np.complex64, (channels, channels)), ("roots", np.complex64, (channels - 1,))]
    counts = [("count", np.uint16), ("asked", np.uint16), ("status", np.uint32)]
    return np.dtype([*fields, *counts, ("fit", np.float32, (6, channels - 1))])


class Rooter:
    """Equalises the channels, counts the sources and finds each frame's roots."""

    def __init__(self, calibration: Calibration | PathLike, sources: int | None) -> None:
        self.estimator = estimator = fit(calibration)
        self._line = estimator.model, UniformLine.required(estimator.model, "PRF")
        self._asked, self._centre_hz = estimator.check_sources(sources), estimator.assumed_hz
        idle = np.array([(0, 1, 1, estimator.model.frequency_hz, 0, 0, 0, 0)], METADATA)
        self.fill(
            Frames(np.eye(estimator.channels)[None], idle), np.empty(1, roots_item(estimator.channels))
        )  # compile

    def fill(self, frames: Frames, items: NDArray) -> None:
        covariances, metadata, *_ = frames.around(self._centre_hz)
        estimator = self.estimator.at(float(metadata["frequency_hz"][0]))
        if self._line[0] is not estimator.model:
            self._line = estimator.model, UniformLine.required(estimator.model, "PRF")
        subspaces = estimator.model.receivers.decompose(covariances, metadata["snapshots"])
        fitted = estimator.fit_frames(subspaces, self._asked)
        items["covariance"], items["roots"] = covariances, self._line[1].roots(subspaces, fitted.count)
        items["count"], items["asked"], items["status"] = fitted.count, self._asked, fitted.status_code
        items["fit"] = np.nan
        for row, table in enumerate(
            (fitted.angles_deg, fitted.sigma_deg, fitted.snr_db, fitted.clutter_db, fitted.source_status_code)
        ):
            items["fit"][:, row, : table.shape[1]] = table


class RootsFinder(Finder):
    """Maps the roots in each `roots_item` to angles, and judges them against the fit that came with them."""

    def __init__(self, calibration: Calibration, **options: Any) -> None:
        super().__init__(calibration, "ntk-prf", **options)
        self._as_loaded: Calibration | None = calibration

    def take_over(self, old: Finder) -> None:
        super().take_over(old)
        if isinstance(old, RootsFinder) and self.calibration is old.calibration:
            self._as_loaded = old._as_loaded

    def _estimate(self, estimator: Estimator, frames: Frames, items: NDArray | None) -> Bearings:
        assert isinstance(estimator, NtkPrf) and items is not None
        asked, count = int(items["asked"][0]), items["count"].astype(np.int64)
        if self.calibration is not self._as_loaded:  # the roots are for the old phases
            self.sources = asked or None
            return super()._estimate(estimator, frames, None)
        *fit, clutter_db, codes = items["fit"][:, :5, : estimator.width(asked)].swapaxes(0, 1).astype(float)
        fitted = Bearings(
            fit[0], fit[1], fit[2], count, items["status"].astype(np.uint8), clutter_db, codes.astype(np.uint8)
        )
        located = estimator.counted_angles_deg(items["roots"], count)
        return estimator.judge(fitted, located, frames.metadata["frequency_hz"], frames.metadata["fault"])
