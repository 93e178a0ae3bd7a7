"""A capture of each landmark: from a radio that is tuned to each in turn, or from its recording."""

import math
import time
from collections.abc import Callable, Iterator, Sequence

from ..devices.radios.base import Radio
from ..devices.radios.recording import Recording
from ..errors import InputError
from ..stream.front_end import FrontEnd
from .capture import Capture, Gatherer, capture_from
from .landmark_list import Landmark

WIDTH_HZ = 25e3  # of a channel, unless the list gives it
_SNAPSHOTS = 4000  # at 0 dB their noise is then 20 dB under a good site's echoes
_FRAME = 200
_OFF_CENTRE_HZ = 50e3  # between a radio's DC and the channel's edge
_DWELL_S = 3.0  # of silence, before the next landmark has its turn
_RETUNE_S = 60.0  # a KrakenSDR calibrates itself after each retune


def _judged(capture: Capture) -> tuple[Capture, str]:
    """With why it will not do, if it will not. A landmark cannot move, though its echoes may."""
    return capture, capture._replace(halves=None).objection() or ""


def from_recording(landmark: Landmark, recording: Recording) -> tuple[Capture, str]:
    """A recording that is centred on the landmark, or does not say where it is, is used whole unless it has a width."""
    wanted_hz, recorded_hz = landmark.frequency_hz, recording.frequency_hz
    offset_hz = wanted_hz - recorded_hz if wanted_hz and recorded_hz else 0
    selected = [(offset_hz, landmark.width_hz or WIDTH_HZ)] if offset_hz or landmark.width_hz else []
    if selected and not recording.timed:
        raise InputError("the recording gives no sample rate, so no channel can be selected: give --sample-rate")
    capture = capture_from(recording, landmark.bearing_deg, selected=selected)
    if math.isnan(capture.frequency_hz) and landmark.frequency_hz:
        capture = capture._replace(frequency_hz=landmark.frequency_hz)
    return _judged(capture)


def centre_hz(landmark: Landmark) -> float:
    """Where to tune, so that the radio's DC is clear of the landmark."""
    assert landmark.frequency_hz
    return round(landmark.frequency_hz - _OFF_CENTRE_HZ - (landmark.width_hz or WIDTH_HZ) / 2)


def in_turn(
    radio: Radio, landmarks: Sequence[Landmark], patience_s: float, angle_of: Callable[[float], float]
) -> Iterator[tuple[Landmark, Capture, str]]:
    """Each try at a landmark, with why it failed if it did. Those that failed are tried again for ``patience_s``.

    ``angle_of`` turns a true bearing into the array's angle, at which the simulator then puts its transmitter.
    """
    waiting, end_s = list(landmarks), math.inf
    while waiting:
        for landmark in waiting.copy():
            if time.monotonic() >= end_s:
                return
            capture, objection = _judged(_listen(radio, landmark, angle_of(landmark.bearing_deg)))
            if not objection:
                waiting.remove(landmark)
            yield landmark, capture, objection
        end_s = min(end_s, time.monotonic() + patience_s)


def _listen(radio: Radio, landmark: Landmark, angle_deg: float) -> Capture:
    assert landmark.frequency_hz
    width_hz, gatherer = landmark.width_hz or WIDTH_HZ, Gatherer(landmark.bearing_deg, _SNAPSHOTS, _DWELL_S)
    front_end = FrontEnd(radio.channels, _FRAME, [(landmark.frequency_hz - centre_hz(landmark), width_hz)])
    radio.tune(centre_hz(landmark))
    radio.expect(angle_deg)
    heard_s = time.monotonic()
    for chunk in radio:
        for frames in front_end.push(chunk):
            retuned = abs(frames.metadata["frequency_hz"][0] - landmark.frequency_hz) < width_hz / 10
            if retuned:
                gatherer.add(frames)
                heard_s = time.monotonic()
        if gatherer.finished:
            return gatherer.capture()
        if time.monotonic() > heard_s + _RETUNE_S:
            break
    raise InputError(
        f"the radio gave no samples at {landmark.frequency_hz / 1e6:g} MHz: {radio.rejection or radio.health.state}"
    )
