"""The paper's chain as two blocks: PRF Roots, then the NTK Regression Sink."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..bearings import Bearings
from ..calibration import Calibration
from ..estimators import MAX_SIGMA_DEG, fit
from ..estimators.line import UniformLine
from ..estimators.ntk_prf import NtkPrf
from ..util.files import PathLike
from .base import Block, vector
from .bearing_block import BearingBlock, OnBearings
from .tags import MetadataReader


def roots_item(channels: int) -> np.dtype:
    """What passes between the two blocks for each frame. It is as large as M*M + 4M - 3 complex numbers."""
    fields = [("covariance", np.complex64, (channels, channels)), ("roots", np.complex64, (channels - 1,))]
    counts = [("count", np.uint16), ("asked", np.uint16), ("status", np.uint32)]
    return np.dtype([*fields, *counts, ("fit", np.float32, (6, channels - 1))])


class PrfRoots(Block):
    """Equalises the channels from the calibration, counts the sources and finds the polynomial's roots.

    Inputs:
        Covariances, from a line of evenly spaced elements.

    Outputs:
        A `roots_item` a frame: the inner root of each pair, nearest the unit circle first, the count, the status, the
        covariance, and the fit that counted the sources: a row each for their angles, sigmas, SNRs, clutter levels
        and statuses, and one spare.

    Args: as `Estimator`.
    """

    def __init__(
        self,
        calibration: Calibration | PathLike,
        sources: int | None = None,
        channels: int | None = None,
        snapshots: float = 1000,
    ) -> None:
        estimator = fit(calibration)
        estimator.check_channels(channels or estimator.channels, "the block")
        line, asked = UniformLine.required(estimator.model, "PRF"), estimator.check_sources(sources or None)
        super().__init__("PRF Roots", [vector(estimator.channels**2)], [roots_item(estimator.channels)])
        self._estimator, self._line, self._asked = estimator, line, asked
        self._metadata = MetadataReader(snapshots)
        self._fill(np.eye(estimator.channels)[None], np.ones(1), np.empty(1, roots_item(estimator.channels)))  # compile

    def process(self, inputs: Sequence[NDArray], outputs: Sequence[NDArray]) -> int:
        size, channels = min(len(inputs[0]), len(outputs[0])), self._estimator.channels
        metadata = self._metadata.read(self, size, 0.0)
        self._fill(inputs[0][:size].reshape(size, channels, channels), metadata["snapshots"], outputs[0][:size])
        self.consume_each(size)
        self.rest(size)
        return size

    def _fill(self, covariances: NDArray, snapshots: NDArray, items: NDArray) -> None:
        subspaces = self._estimator.model.receivers.decompose(covariances, snapshots)
        fitted = self._estimator.fit_frames(subspaces, self._asked)
        items["covariance"], items["roots"] = covariances, self._line.roots(subspaces, fitted.count)
        items["count"], items["asked"], items["status"] = fitted.count, self._asked, fitted.status_code
        items["fit"] = np.nan
        for row, table in enumerate(
            (fitted.angles_deg, fitted.sigma_deg, fitted.snr_db, fitted.clutter_db, fitted.source_status_code)
        ):
            items["fit"][:, row, : table.shape[1]] = table


class NtkRegressionSink(BearingBlock):
    """Maps each root to its angle by NTK regression, and judges the result against the fit in each item.

    Inputs:
        Items from PRF Roots, which must have the same calibration.
        ``command``: as `Estimator`.

    Outputs: as `Estimator`.

    Args:
        depth: hidden layers of the network. The rest are as `Estimator`.
    """

    def __init__(
        self,
        calibration: Calibration | PathLike,
        depth: int = 3,
        max_sources: int = 3,
        channels: int | None = None,
        snapshots: float = 1000,
        max_sigma_deg: float = MAX_SIGMA_DEG,
        track: bool = False,
        on_bearings: OnBearings | None = None,
    ) -> None:
        refit = partial(fit, method="ntk-prf", depth=depth, max_sigma_deg=max_sigma_deg)
        loaded = Calibration.load(calibration)
        estimator = refit(loaded)
        estimator.check_channels(channels or estimator.channels, "the block")
        item = roots_item(estimator.channels)
        super().__init__(
            "NTK Regression Sink", item, estimator, loaded, refit, max_sources, snapshots, track, on_bearings
        )
        self._as_loaded = estimator

    def covariances(self, items: NDArray) -> NDArray:
        return items["covariance"]

    def find(self, items: NDArray, metadata: NDArray) -> Bearings:
        estimator = self.estimator
        assert isinstance(estimator, NtkPrf)
        asked, count = int(items["asked"][0]), items["count"].astype(np.int64)
        if estimator is not self._as_loaded:  # PRF Roots goes on with the old phases after a realignment
            return estimator.estimate(
                items["covariance"], metadata["snapshots"], asked or None, metadata["frequency_hz"], metadata["fault"]
            )
        *fit, clutter_db, codes = items["fit"][:, :5, : estimator.width(asked)].swapaxes(0, 1).astype(float)
        fitted = Bearings(
            fit[0], fit[1], fit[2], count, items["status"].astype(np.uint8), clutter_db, codes.astype(np.uint8)
        )
        located = estimator.counted_angles_deg(items["roots"], count)
        return estimator.judge(fitted, located, metadata["frequency_hz"], metadata["fault"])
