"""The GNU Radio blocks, thin adapters over the rest. docs/blocks.md describes their tags and messages."""

from .align import Align
from .companion import Placed
from .covariance import Covariance
from .display import Display
from .estimator import Estimator
from .failure import take_failure
from .outputs import BearingLog, MapServer, SigmfRecorder
from .prf import NtkRegressionSink, PrfRoots
from .recorder import CalibrationRecorder
from .select import ChannelSelect
from .source import CoherentSource

__all__ = [
    "Align",
    "BearingLog",
    "CalibrationRecorder",
    "ChannelSelect",
    "CoherentSource",
    "Covariance",
    "Display",
    "Estimator",
    "MapServer",
    "NtkRegressionSink",
    "Placed",
    "PrfRoots",
    "SigmfRecorder",
    "take_failure",
]
