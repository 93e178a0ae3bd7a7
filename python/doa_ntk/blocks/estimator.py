"""DoA Estimator: covariances in, bearings out, by any live method."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from ..array import Array
from ..bearings import Bearings
from ..calibration import Calibration
from ..errors import InputError
from ..estimators import DEFAULT_METHOD, LIVE, MAX_SIGMA_DEG, OFFLINE, fit
from ..util.files import PathLike
from .base import vector
from .bearing_block import BearingBlock, OnBearings


class Estimator(BearingBlock):
    """Fits the calibration on load, then finds the bearings in each frame.

    Inputs:
        Covariances.
        ``command``: ``realign_deg`` realigns on a transmitter at that angle; ``check_deg`` measures the error at one.

    Outputs:
        Optional stream: ``max_sources`` float32 angles a frame, ascending; NaN if absent or untrusted.
        ``bearings``, ``view``: for the display and for logs.
        ``radio``: for the Coherent Source's ``command``, to keep stale samples out of a realignment.

    Args:
        calibration: a file or a `Calibration`. Without one, ``array`` and ``frequency_hz`` give an ideal array.
        method, options: as `doa_ntk.fit`, but for the offline baselines.
        sources: how many bearings to find; None or 0 counts them.
        max_sources: width of the stream, by default 3 or ``sources``. The strongest sources fill it.
        channels: checked against the calibration's, if given.
        snapshots: for frames that are not tagged.
        max_sigma_deg: a bearing with a wider error bar is not trusted.
        track: give each source a stable identity in the messages.
        on_bearings: called on the block's thread with each batch's times, bearings, identities and origin.
    """

    def __init__(
        self,
        calibration: Calibration | PathLike | None = None,
        method: str = DEFAULT_METHOD,
        sources: int | None = None,
        max_sources: int | None = None,
        channels: int | None = None,
        array: Array | str | None = None,
        frequency_hz: float | None = None,
        snapshots: float = 1000,
        max_sigma_deg: float = MAX_SIGMA_DEG,
        track: bool = False,
        on_bearings: OnBearings | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        if method in OFFLINE:
            raise InputError(f"{method} is an offline baseline: for live bearings choose from {', '.join(LIVE)}")

        def refit(known: Calibration | Array) -> Any:
            return fit(known, method, frequency_hz=frequency_hz or None, max_sigma_deg=max_sigma_deg, **(options or {}))

        loaded = Calibration.load(calibration) if calibration else None
        if not (loaded or array):
            raise InputError("the DoA Estimator needs a calibration, or else an array and a frequency")
        estimator = refit(loaded or Array.parse(array or ""))
        estimator.check_channels(channels or estimator.channels, "the block")
        asked = estimator.check_sources(sources or None)
        width = (asked or 3) if max_sources is None else max_sources
        item = vector(estimator.channels**2)
        super().__init__("DoA Estimator", item, estimator, loaded, refit, width, snapshots, track, on_bearings)
        self.sources = asked or None

    def covariances(self, items: NDArray) -> NDArray:
        return items.reshape(-1, self.channels, self.channels)

    def find(self, items: NDArray, metadata: NDArray) -> Bearings:
        return self.estimator.estimate(
            self.covariances(items), metadata["snapshots"], self.sources, metadata["frequency_hz"], metadata["fault"]
        )
