"""How bearings are scored against the truth, in `compare` and in `reproduce`."""

import numpy as np
from numpy.typing import NDArray

from ..util.angles import wrap

MISSED_DEG = 90.0  # the error of a source that gets no bearing
INNER_DEG = 70.0  # either side of a line's broadside. Towards its axis the Cramér-Rao bound grows without limit


def error_sizes_deg(errors_deg: NDArray) -> NDArray:
    return np.nan_to_num(abs(wrap(errors_deg)), nan=MISSED_DEG)


def rms_deg(errors_deg: NDArray) -> float:
    """The NTK paper's equation 11."""
    return float(np.sqrt(np.mean(error_sizes_deg(errors_deg) ** 2)))


def resolved(found_deg: NDArray, truth_deg: NDArray) -> NDArray:
    """Whether each of a frame's two sources has a bearing within half their separation. Both arrays are (F, 2)."""
    half_deg = abs(wrap(np.diff(truth_deg))) / 2
    close = abs(wrap(found_deg[:, None] - truth_deg[:, :, None])) < half_deg[:, None]
    return np.asarray(np.all(close.any(2), 1))
