"""DoA Estimator: covariances in, bearings out, by any live method."""

from collections.abc import Mapping
from typing import Any

from ..array import ARRAY_MODELS, Array
from ..calibration import Calibration
from ..errors import InputError
from ..estimators import DEFAULT_METHOD, check_live
from ..pipeline.finder import Finder
from ..simulation.nominal import MatchedArray, matched_array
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
        matched_cables, array_model: without a calibration, trust ``array`` as `doa_ntk.matched_array` does.
        frequency_hz: the centre of the band, for frames that are not tagged with it.
        method, options: as `doa_ntk.fit`, but for the offline baselines.
        sources: how many bearings to find; None or 0 counts them.
        max_sources: width of the stream, by default 3 or ``sources``. The strongest sources fill it.
        channels: checked against the calibration's, if given.
        snapshots: for frames that are not tagged.
        max_sigma_deg: a bearing with a wider error bar is not trusted. By default, 10°.
        track: give each source a stable identity in the messages.
        on_bearings: called on the block's thread with each batch's times, bearings, identities and origin.

    All but ``max_sources``, ``channels``, ``snapshots`` and ``on_bearings`` can `change`.
    """

    title = "DoA Estimator"

    def __init__(
        self,
        calibration: Calibration | PathLike | None = None,
        method: str = DEFAULT_METHOD,
        sources: int | None = None,
        max_sources: int | None = None,
        channels: int | None = None,
        array: MatchedArray | Array | str | None = None,
        frequency_hz: float | None = None,
        snapshots: float = 1000,
        max_sigma_deg: float | None = None,
        track: bool = False,
        on_bearings: OnBearings | None = None,
        options: Mapping[str, Any] | None = None,
        matched_cables: bool = False,
        array_model: str = ARRAY_MODELS[0],
    ) -> None:
        settings: dict[str, Any] = {"calibration": calibration, "array": array, "frequency_hz": frequency_hz}
        settings |= {"method": method, "options": options, "max_sigma_deg": max_sigma_deg}
        settings |= {"sources": sources, "track": track, "matched_cables": matched_cables, "array_model": array_model}
        finder = self.make_finder(settings)
        width = (finder.sources or 3) if max_sources is None else max_sources
        super().__init__(vector(finder.channels**2), finder, channels, width, snapshots, on_bearings)
        self.settings = settings

    def make_finder(self, settings: Mapping[str, Any]) -> Finder:
        calibration, array = settings["calibration"], settings["array"]
        if not (calibration or array):
            raise InputError("the DoA Estimator needs a calibration, or else an array and a frequency")
        if not (calibration or isinstance(array, MatchedArray)):
            array = matched_array(array, settings["array_model"]) if settings["matched_cables"] else Array.parse(array)
        return Finder(
            Calibration.load(calibration) if calibration else array,
            check_live(settings["method"]),
            settings["sources"] or None,
            settings["frequency_hz"] or None,
            settings["track"],
            self.tell_radio,
            **{"max_sigma_deg": settings["max_sigma_deg"], **(settings["options"] or {})},
        )
