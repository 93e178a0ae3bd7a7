"""A multi-channel SigMF recording as a radio. Its time counts from its first sample."""

import json
import math
import warnings
from bisect import bisect_right
from pathlib import Path

import sigmf

from ..array import check_channels
from ..errors import InputError, number, whole
from ..framing import Stretch
from .base import Chunk, Pacer, Radio, Request, chunk_size


class Recording(Radio):
    def __init__(self, address: str, request: Request) -> None:
        path = Path(address).expanduser()
        self._file = _load(path)
        try:
            self._describe(path, request)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        self._pacer = Pacer() if request.pace else None
        self._position = 0

    def _describe(self, path: Path, request: Request) -> None:
        field = self._file.get_global_field
        if field("core:num_channels", 1) == 1:
            raise InputError("it holds one channel; bearings need at least 2, interleaved as core:num_channels says")
        self.channels = check_channels(field("core:num_channels"))
        if not str(field("core:datatype")).startswith("c"):
            raise InputError(f"it holds real samples ({field('core:datatype')}); bearings need complex ones")
        rate_hz = field("core:sample_rate", request.sample_rate_hz)
        if rate_hz is None:
            raise InputError("it does not give core:sample_rate, so give the sample rate yourself")
        self.sample_rate_hz = number("core:sample_rate", rate_hz, 1e-3)
        self.length = int(self._file.sample_count)  #: samples a channel
        if self.length == 0:
            raise InputError("it holds no samples")
        settings = json.dumps({"radio": path.name, "sample_rate_hz": self.sample_rate_hz})
        # Each capture may follow a gap or a retune, so each is a stretch of its own.
        self._stretches = {0: Stretch(0.0, self.sample_rate_hz, settings=settings)}
        origin = None
        for capture in self._file.get_captures():
            start = whole("core:sample_start", capture.get("core:sample_start", 0), 0) - field("core:offset", 0)
            index = whole("core:global_index", capture.get("core:global_index", start + (origin or 0)), 0)
            origin = index - start if origin is None else origin
            frequency_hz = number("core:frequency", capture.get("core:frequency", 0)) or math.nan
            time_s = (index - origin) / self.sample_rate_hz
            self._stretches[start] = Stretch(time_s, self.sample_rate_hz, frequency_hz, settings=settings)
        known = (stretch.frequency_hz for stretch in self._stretches.values() if not math.isnan(stretch.frequency_hz))
        self.frequency_hz = next(known, None)  #: the first that it gives
        self._ends = sorted({*self._stretches, self.length})

    def read(self) -> Chunk | None:
        start = self._position
        if start >= self.length:
            return None
        size = min(
            chunk_size(self.sample_rate_hz, self._pacer is not None),
            self._ends[bisect_right(self._ends, start)] - start,
        )
        samples = self._file.read_samples(start, size).reshape(size, self.channels).T
        self._position += size
        if self._pacer:
            self._pacer.wait(size / self.sample_rate_hz)
        return Chunk(samples, self._stretches.get(start))

    def expect(self, angle_deg: float | None) -> None:
        raise InputError("a recording cannot capture a transmitter that you place now: use a live radio")


def _load(path: Path) -> sigmf.SigMFFile:
    names = sigmf.sigmffile.get_sigmf_filenames(path)
    if not (path.is_file() or names["meta_fn"].is_file() or names["archive_fn"].is_file()):
        raise InputError(f"recording not found: {path}")
    if ".sigmf" not in path.name.lower() and path.is_file() and not names["meta_fn"].is_file():
        raise InputError(f"{path} is not a SigMF recording: it has no .sigmf-meta file beside it")
    if names["data_fn"].is_file() and not names["data_fn"].stat().st_size:
        raise InputError(f"{path} has no samples: {names['data_fn'].name} is empty")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # such as a last sample cut short, which does no harm
            file = sigmf.fromfile(str(path), skip_checksum=True)
    except Exception as error:  # the library lets many kinds through from a damaged file
        raise InputError(f"cannot read {path} as SigMF: {type(error).__name__}: {error}") from None
    if not isinstance(file, sigmf.SigMFFile):
        raise InputError(f"{path} is a SigMF collection; give one recording with its channels interleaved")
    if file.data_file is None and file.data_buffer is None:
        raise InputError(f"{path} has no samples: {names['data_fn'].name} is missing")
    return file
