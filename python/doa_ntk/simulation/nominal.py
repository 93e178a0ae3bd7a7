"""What to expect of an array that has not been swept."""

from functools import partial

from numpy.typing import NDArray

from ..array import ARRAY_MODELS, Array, check_array_model, check_wiring
from ..errors import InputError
from ..learning.unswept import MatchedArray


def matched_array(array: Array | str, model: str = ARRAY_MODELS[0]) -> MatchedArray:
    """State that an array's cables are matched, and that it is wired as drawn. `fit` then needs no calibration.

    Args:
        array: as seen from above. The text of a circle must end in ``:cw`` or ``:ccw``.
        model: ``full-wave`` for vertical whips or dipoles that are cut for the frequency in use. ``ideal`` for elements
            that hardly couple, such as patches or whips that are far too short.
    """
    array = Array.parse(check_wiring(array))
    return MatchedArray(array, array.steering if check_array_model(model) == "ideal" else partial(_full_wave, array))


def _full_wave(array: Array, angles_deg: NDArray, frequency_hz: float) -> NDArray:
    from .fullwave import FullWaveArray

    try:
        return FullWaveArray(array, frequency_hz).response(angles_deg)
    except InputError:  # such wires would touch, so the real ones are far shorter
        return array.steering(angles_deg, frequency_hz)
