"""The GNU Radio blocks, thin adapters over the rest. docs/blocks.md describes their tags and messages."""

from .align import Align
from .covariance import Covariance
from .display import Display
from .estimator import Estimator
from .failure import take_failure
from .prf import NtkRegressionSink, PrfRoots
from .recorder import CalibrationRecorder
from .source import CoherentSource

__all__ = [
    "Align",
    "CalibrationRecorder",
    "CoherentSource",
    "Covariance",
    "Display",
    "Estimator",
    "NtkRegressionSink",
    "PrfRoots",
    "take_failure",
]
