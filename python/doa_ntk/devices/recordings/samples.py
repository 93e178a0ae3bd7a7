"""A recording that has been opened but not loaded, whatever its format."""

import io
import math
import warnings
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...dsp.filters import planar
from ...errors import InputError
from ...radio_state import RadioState

_PIECE_BYTES = 2**19  # converted at a time, which stay in cache


class Section(NamedTuple):
    """The samples from ``start`` on, up to the next section. SigMF calls it a capture."""

    start: int = 0
    lost: int = 0  # samples that are missing before it, since the first
    frequency_hz: float = math.nan
    fault: int = 0
    bandwidth: float = 1.0
    phases_deg: tuple[float, ...] = (0.0,)  # to be taken out: one for each channel, or one for all
    radio: RadioState = RadioState()
    stamp: str = ""  # the date and time of its first sample, as the file has them


class Samples(NamedTuple):
    channels: int
    length: int
    read: Callable[[int, int], NDArray]  # first sample and count, to a new and contiguous complex64 (M, count)
    files: Sequence[Path]
    sample_rate_hz: float | None = None
    sections: Sequence[Section] = (Section(),)  # ascending, from sample 0
    first_channel: int | None = None  # its place in the array, if it says


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # such as a last sample cut short, which does no harm
            yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except Exception as error:  # these libraries let many kinds through from a damaged file
        raise InputError(f"cannot read {path} as {kind}: {type(error).__name__}: {error}") from None


def interleaved(
    data: Path | bytes, part: np.dtype, channels: int, runs: Sequence[tuple[int, int]], end: int
) -> Samples:
    """I and Q of type ``part``, a channel after a channel. Integers are scaled to ±1.

    Args:
        data: a file, or its bytes.
        runs: the first sample and the first byte of each unbroken run, from sample 0.
        end: the byte after the last. A sample that is cut short there is left out.
    """
    size = 2 * channels * part.itemsize
    runs = [run for run in runs if run[1] + size <= end] or [(0, end)]
    starts = [start for start, _ in runs]
    length = starts[-1] + (end - runs[-1][1]) // size
    starts.append(length)

    def read(first: int, count: int) -> NDArray:
        out, done = np.empty((channels, count), np.complex64), 0
        buffer = np.empty((min(count, _PIECE_BYTES // size), 2 * channels), part)
        with data.open("rb", 0) if isinstance(data, Path) else io.BytesIO(data) as file:
            while done < count:
                run = bisect_right(starts, first + done) - 1
                piece = buffer[: min(count, starts[run + 1] - first) - done]
                file.seek(runs[run][1] + (first + done - starts[run]) * size)
                if file.readinto(piece.view(np.uint8).data) < piece.nbytes:
                    raise InputError("the recording has been cut short since it was opened")
                planar(_scaled(piece).view(np.complex64), out, done)
                done += len(piece)
        return out

    return Samples(channels, length, read, [data] if isinstance(data, Path) else [])


def _scaled(parts: NDArray) -> NDArray:
    if parts.dtype == np.float32:
        return parts
    with np.errstate(over="ignore", invalid="ignore"):
        values = parts.astype(np.float32)
    if parts.dtype.kind != "f":
        half = 2.0 ** (8 * parts.itemsize - 1)
        if parts.dtype.kind == "u":
            values -= half - 0.5  # so that both rails are as far out
        values *= 1 / half
    return values
