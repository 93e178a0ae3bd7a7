"""The methods, one file each, behind `fit`."""

from __future__ import annotations

from copy import copy
from functools import lru_cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from .options import options_of

if TYPE_CHECKING:
    from ..array import Array
    from ..calibration import Calibration
    from ..learning.measurements import Measurements
    from ..learning.prior import KernelFn
    from ..learning.unswept import MatchedArray
    from ..util.files import PathLike
    from .base import Estimator

DEFAULT_METHOD = "ntk-ml"
_TABLES_KEPT = 256  # of about 100 kB each, for a scan
#: Each method's class. Its module has the method's name, with underscores.
METHODS = {
    "ntk-ml": "NtkMl",
    "ntk-prf": "NtkPrf",
    "ntk": "Ntk",
    "ls-svm": "LsSvm",
    "root-music": "RootMusic",
    "esprit": "Esprit",
    "music": "Music",
    "capon": "Capon",
    "bartlett": "Bartlett",
    "aux-array": "AuxArray",
    "svr": "Svr",
    "dnn": "Dnn",
    "dnn-prf": "DnnPrf",
}
#: The paper's baselines, which are there to be compared with. They train slowly, or need elements that only couple.
OFFLINE = ("aux-array", "svr", "dnn", "dnn-prf")
LIVE = tuple(method for method in METHODS if method not in OFFLINE)


def check_live(method: str) -> str:
    if method in OFFLINE:
        raise InputError(f"{method} is an offline baseline: for live bearings choose from {', '.join(LIVE)}")
    return method


def method_class(method: str) -> type[Estimator]:
    """The class of a method. It is made from an `ArrayModel` and the method's options."""
    if method not in METHODS:
        raise InputError(f"there is no method {method!r}: choose from {', '.join(METHODS)}")
    module = ".offline" * (method in OFFLINE) + "." + method.replace("-", "_")
    return getattr(import_module(module, __name__), METHODS[method])


def fit(
    calibration: Calibration | Measurements | MatchedArray | Array | PathLike,
    method: str = DEFAULT_METHOD,
    *,
    frequency_hz: float | None = None,
    kernel_fn: KernelFn | None = None,
    **options: Any,
) -> Estimator:
    """Make an estimator.

    Args:
        calibration: a calibration or its file; a `doa_ntk.matched_array`; or a bare array, for bearings that are
            never trusted.
        method: a key of `METHODS`.
        frequency_hz: for frames that give none. It is needed without a calibration.
        kernel_fn: a neural-tangents kernel function on points of the unit circle, to learn the response with.
        options: the method's own, of those in `options.OPTIONS`.
    """
    from ..array import Array, check_frequency
    from ..calibration import Calibration
    from ..learning.band import Band
    from ..learning.measurements import Measurements
    from ..learning.model import ArrayModel
    from ..learning.unswept import MatchedArray, MatchedBand

    kind = method_class(method)
    options = options_of(method, options)
    band: Band | MatchedBand
    if isinstance(calibration, Array | MatchedArray):
        if frequency_hz is None:
            raise InputError("an array without a calibration needs a frequency")
        if isinstance(calibration, Array):
            return kind(ArrayModel.ideal(calibration, check_frequency(frequency_hz)), **options)
        band = MatchedBand(calibration, frequency_hz)
    else:
        loaded = calibration if isinstance(calibration, Measurements) else Calibration.load(calibration).measurements
        band = Band(loaded, kernel_fn)
        band.learn_all()

    @lru_cache(maxsize=_TABLES_KEPT)
    def at(rounded_hz: float) -> Estimator:
        return kind(band.at(rounded_hz), **options)

    estimator = copy(at(band.middle_hz if frequency_hz is None else band.rounded(frequency_hz)))
    estimator.retune = lru_cache(maxsize=_TABLES_KEPT)(lambda wanted_hz: at(band.rounded(wanted_hz)))
    estimator.frequency_given = frequency_hz is not None or (isinstance(band, Band) and len(band.swept_hz) == 1)
    return estimator
