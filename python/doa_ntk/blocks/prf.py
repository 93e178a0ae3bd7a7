"""The paper's chain as two blocks: PRF Roots, then the NTK Regression Sink."""

from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from ..calibration import Calibration
from ..pipeline.prf import Rooter, RootsFinder, roots_item
from ..util.files import PathLike
from .base import Block, vector
from .bearing_block import BearingBlock, OnBearings
from .frame_tags import FramesReader


class PrfRoots(Block):
    """Equalises the channels from the calibration, counts the sources and finds the polynomial's roots.

    Inputs:
        Covariances, from a line of evenly spaced elements.

    Outputs:
        A `roots_item` a frame: the inner root of each pair, nearest the unit circle first, the count, the status, the
        covariance, and the fit that counted the sources: a row each for their angles, sigmas, SNRs, clutter levels
        and statuses, and one spare.

    Args: as `Estimator`. ``calibration`` and ``sources`` can `change`.
    """

    title = "PRF Roots"

    def __init__(
        self,
        calibration: Calibration | PathLike,
        sources: int | None = None,
        channels: int | None = None,
        snapshots: float = 1000,
    ) -> None:
        rooter = Rooter(calibration, sources or None)
        self.channels = rooter.estimator.channels
        rooter.estimator.check_channels(channels or self.channels, "the block")
        super().__init__([vector(self.channels**2)], [roots_item(self.channels)])
        self._rooter, self._reader = rooter, FramesReader(snapshots)
        self.settings = {"calibration": calibration, "sources": sources}

    def adopt(self, settings: dict[str, Any], changes: Mapping[str, Any]) -> None:
        rooter = Rooter(settings["calibration"], settings["sources"] or None)
        rooter.estimator.check_channels(self.channels, "the block")
        self._rooter = rooter

    def process(self, inputs: Sequence[NDArray], outputs: Sequence[NDArray]) -> int:
        frames = self._reader.read(self, inputs[0][: len(outputs[0])].reshape(-1, self.channels, self.channels))
        self._rooter.fill(frames, outputs[0][: frames.size])
        self.consume_each(frames.size)
        self.rest(frames.size)
        return frames.size


class NtkRegressionSink(BearingBlock):
    """Maps each root to its angle by NTK regression, and judges the result against the fit in each item.

    Inputs:
        Items from PRF Roots, which must have the same calibration.
        ``command``: as `Estimator`.

    Outputs: as `Estimator`.

    Args:
        depth: hidden layers of the network, by default 3. The rest are as `Estimator`.
    """

    title = "NTK Regression Sink"

    def __init__(
        self,
        calibration: Calibration | PathLike,
        depth: int | None = None,
        max_sources: int = 3,
        channels: int | None = None,
        snapshots: float = 1000,
        max_sigma_deg: float | None = None,
        track: bool = False,
        on_bearings: OnBearings | None = None,
    ) -> None:
        settings = {"calibration": calibration, "depth": depth, "max_sigma_deg": max_sigma_deg, "track": track}
        finder = self.make_finder(settings)
        item = roots_item(finder.channels)
        super().__init__(item, finder, channels, max_sources, snapshots, on_bearings)
        self.settings = settings

    def alike(self, items: NDArray) -> NDArray:
        """PRF Roots may have been asked for another number of sources."""
        return items[: (items["asked"] != items["asked"][0]).argmax() or None]

    def make_finder(self, settings: Mapping[str, Any]) -> RootsFinder:
        options = dict(settings)
        return RootsFinder(Calibration.load(options.pop("calibration")), tell_radio=self.tell_radio, **options)
