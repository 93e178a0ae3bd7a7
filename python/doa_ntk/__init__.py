"""Direction finding on real, coupled antenna arrays.

Names load on first use, so that importing the package needs neither GNU Radio nor the time that Numba takes.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .array import Array
    from .bearings import Bearings, Status
    from .calibration import Calibration
    from .dsp.covariance import covariances
    from .errors import InputError
    from .estimators import fit
    from .pipeline.history import History
    from .pipeline.tracking import Tracker
    from .simulation.nominal import matched_array
    from .station import Station
    from .util.resources import example_calibration, example_station

__version__ = "0.2.0"
__all__ = [
    "Array",
    "Bearings",
    "Calibration",
    "History",
    "InputError",
    "Station",
    "Status",
    "Tracker",
    "covariances",
    "example_calibration",
    "example_station",
    "fit",
    "matched_array",
]

_HOMES = {
    "Array": "array",
    "Bearings": "bearings",
    "Calibration": "calibration",
    "History": "pipeline.history",
    "InputError": "errors",
    "Station": "station",
    "Status": "bearings",
    "Tracker": "pipeline.tracking",
    "covariances": "dsp.covariance",
    "example_calibration": "util.resources",
    "example_station": "util.resources",
    "fit": "estimators",
    "matched_array": "simulation.nominal",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'doa_ntk' has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
