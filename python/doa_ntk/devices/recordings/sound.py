"""WAV files, as GNU Radio's Wav File Sink and most SDR programs write them: I then Q for each channel."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...dsp.filters import planar
from ...errors import InputError
from .samples import Samples, reading


def is_sound(head: bytes) -> bool:
    return head.startswith((b"RIFF", b"RF64", b"fLaC"))


def open_sound(path: Path) -> Samples:
    import soundfile

    with reading(path, "WAV"):
        described = soundfile.info(path)
        if described.channels % 2:
            raise InputError(f"it is a WAV file with {described.channels} tracks, but each channel needs two: I and Q")

    def read(start: int, count: int) -> NDArray:
        with reading(path, "WAV"):
            return planar(soundfile.read(path, count, start, dtype="float32")[0].view(np.complex64).reshape(count, -1))

    return Samples(described.channels // 2, described.frames, read, [path], described.samplerate)
