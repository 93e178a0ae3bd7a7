"""DoA Estimator: covariances in, bearings out, by any live method."""

from collections.abc import Mapping
from typing import Any

from ..array import Array
from ..calibration import Calibration
from ..errors import InputError
from ..estimators import DEFAULT_METHOD, check_live
from ..pipeline.finder import Finder
from ..util.files import PathLike
from .base import vector
from .bearing_block import BearingBlock, OnBearings


class Estimator(BearingBlock):
    """Fits the calibration on load, then finds the bearings in each frame.

    Inputs:
        Covariances.
        ``command``: ``realign_deg`` realigns on a transmitter at that angle; ``check_deg`` measures the error at one.
        Either is for the ``channel`` that it names, or else for channel 0.

    Outputs:
        Optional stream: ``max_sources`` float32 angles a frame, ascending; NaN if absent or untrusted.
        ``bearings``, ``view``: for the display and for logs.
        ``radio``: for the Coherent Source's ``command``, to keep stale samples out of a realignment.

    Args:
        calibration: a file or a `Calibration`. Without one, ``array`` and ``frequency_hz`` give an ideal array.
        frequency_hz: the centre of the band, for frames that are not tagged with it.
        method, options: as `doa_ntk.fit`, but for the offline baselines.
        sources: how many bearings to find; None or 0 counts them.
        max_sources: width of the stream, by default 3 or ``sources``. The strongest sources fill it.
        channels: checked against the calibration's, if given.
        snapshots: for frames that are not tagged.
        max_sigma_deg: a bearing with a wider error bar is not trusted. By default, 10°.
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
        max_sigma_deg: float | None = None,
        track: bool = False,
        on_bearings: OnBearings | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        if not (calibration or array):
            raise InputError("the DoA Estimator needs a calibration, or else an array and a frequency")
        own = {"max_sigma_deg": max_sigma_deg, **(options or {})}
        known = Calibration.load(calibration) if calibration else Array.parse(array or "")
        finder = Finder(known, check_live(method), sources or None, frequency_hz or None, track, self.tell_radio, **own)
        width = (finder.sources or 3) if max_sources is None else max_sources
        super().__init__("DoA Estimator", vector(finder.channels**2), finder, channels, width, snapshots, on_bearings)
