"""Sample covariances, ``R[i, j] = mean(x_i * conj(x_j))``, from samples that arrive in pieces of any size."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..array import check_channels
from ..errors import InputError, whole
from .compiled import kernel
from .products import CHUNK, add_products, addresses_of, evenly_strided, samples_at

MIN_SNAPSHOTS = 16
MAX_SNAPSHOTS = 10**9
MAX_HOPS = 1024  # frames that any one sample may enter, through overlap and averaging


class Accumulator:
    """Cuts M sample streams into frames.

    A frame starts every ``hop = snapshots - overlap`` samples. Averaging weighs equally every sample of the last
    ``average`` frames, so a frame spans ``window`` independent samples, and a signal that ends is forgotten.
    """

    def __init__(self, channels: int, snapshots: int, overlap: int = 0, average: int = 1) -> None:
        self.channels = check_channels(channels)
        snapshots = whole("snapshots", snapshots, MIN_SNAPSHOTS, MAX_SNAPSHOTS)
        self.hop = snapshots - whole("the overlap in samples", overlap, 0, snapshots - 1)
        self.window = snapshots + (whole("average", average, 1, MAX_HOPS) - 1) * self.hop
        if self.window > MAX_HOPS * self.hop:
            raise InputError(f"overlap and averaging put each sample in over {MAX_HOPS} frames: lower either")
        hops = -(-self.window // self.hop)
        # A ring of sums, one for each hop: the M*M real numbers of a Hermitian matrix.
        self._sums = np.zeros((hops, self.channels**2))
        self._total = np.zeros(self.channels**2)
        self._gathered = np.zeros((self.channels, CHUNK), np.complex64)
        self._places = np.zeros(self.channels, np.uintp)
        self._seen = 0
        self.frames = 0  #: frames since the last restart; frame n starts ``n * hop`` samples after it

    def restart(self) -> None:
        """Forget the samples so far, so that no frame spans a break in the stream."""
        self._seen = self.frames = 0

    def push(self, streams: Sequence[NDArray] | NDArray) -> NDArray:
        """The covariances (F, M, M), as complex64, that these equally long streams complete."""
        if len(streams) != self.channels:
            raise InputError(f"expected samples from {self.channels} channels, not {len(streams)}")
        rows, stride = evenly_strided(streams)
        samples = min(map(len, rows))
        out = np.empty((samples // self.hop + 1, self.channels, self.channels), np.complex64)
        layout = (stride, samples, self._seen, self.hop, self.window)
        made = _accumulate(addresses_of(rows), *layout, self._sums, self._total, self._gathered, self._places, out)
        self._seen += samples
        self.frames += made
        return out[:made]


def covariances(samples: ArrayLike, snapshots: int = 1000, overlap: int = 0, average: int = 1) -> NDArray:
    """Covariances (F, M, M) of the whole frames in ``samples``, (M, T)."""
    samples = np.asarray(samples)
    if samples.ndim != 2:
        raise InputError(f"samples must have shape (channels, time), not {samples.shape}")
    return Accumulator(len(samples), snapshots, overlap, average).push(samples)


def levels_db(covariance: NDArray) -> NDArray:
    """Each channel's power in dB over full scale, (M,)."""
    return 10 * np.log10(np.maximum(np.diagonal(covariance).real, 1e-20).astype(float))


@kernel
def _accumulate(
    addresses: NDArray,
    stride: int,
    samples: int,
    seen: int,
    hop: int,
    window: int,
    sums: NDArray,
    total: NDArray,
    gathered: NDArray,
    places: NDArray,
    out: NDArray,
) -> int:
    channels, hops = len(addresses), len(sums)
    frame_end = window - (hops - 1) * hop  # where in a hop a frame ends
    consumed = made = 0
    while consumed < samples:
        index, offset = divmod(seen + consumed, hop)
        current = sums[index % hops]
        if offset == 0:
            for k in range(len(current)):
                current[k] = 0.0
        size = min(CHUNK, samples - consumed, (frame_end if offset < frame_end else hop) - offset)
        for m in range(channels):
            places[m] = addresses[m] + np.uintp(8 * stride * consumed)
            if stride > 1:
                source, row = samples_at(places[m]), gathered[m]
                for t in range(size):
                    row[t] = source[t * stride]
                places[m] = row.ctypes.data
        add_products(places, size, current)
        consumed += size
        if offset + size == frame_end and index >= hops - 1:
            for k in range(len(total)):
                total[k] = sums[0, k]
            for h in range(1, hops):
                for k in range(len(total)):
                    total[k] += sums[h, k]
            for i in range(channels):
                out[made, i, i] = total[i * channels + i] / window
                for j in range(i):
                    real, imag = total[i * channels + j] / window, total[j * channels + i] / window
                    out[made, i, j] = complex(real, imag)
                    out[made, j, i] = complex(real, -imag)
            made += 1
    return made
