"""What a radio heard during a walk: covariances and their times, in bounded memory and with no samples."""

from __future__ import annotations

import logging
import math
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.typing import NDArray

from ...array import check_channels, check_frequency
from ...calibration import MAX_POINTS
from ...dsp.covariance import MIN_SNAPSHOTS
from ...errors import InputError, number
from ...learning.frequencies import near
from ...radio_state import RadioState
from ...status import Status
from ...stream.front_end import FrontEnd
from ...stream.records import Chunk, Frames
from ...util.archives import read_arrays
from ...util.files import PathLike, expanded, replacing
from ...util.times import is_real
from ..capture import sending

log = logging.getLogger(__name__)

FORMAT, VERSION = "gr-doa_ntk walk", 1
SLOT_S = 0.25  # in which a car that circles turns by 4°
_FRAME_S, _FRAME_LIMITS = 0.01, (64, 2**15)  # shorter than a beacon's burst, and long enough to show it
_MOST_ENTRIES = 2**22  # of all the covariances: 64 MiB
_WAITING = 512  # frames, so that the cost of a batch is shared


class Heard(NamedTuple):
    """N slots of time in which the beacon was on."""

    times_s: NDArray  # (N,) ascending: the middle of the samples in each
    covariances: NDArray  # (N, M, M)
    snapshots: NDArray  # (N,)
    frequency_hz: float
    settings: str = "{}"

    def take(self, chosen: NDArray | slice) -> Heard:
        return Heard(self.times_s[chosen], self.covariances[chosen], self.snapshots[chosen], *self[3:])

    def pooled(self, slot_s: float) -> Heard:
        """The same, in slots of this length."""
        starts = np.flatnonzero(np.diff(self.times_s // slot_s, prepend=-np.inf))
        snapshots = np.add.reduceat(self.snapshots, starts)
        shares = self.snapshots / np.repeat(snapshots, np.diff(starts, append=len(self.times_s)))
        times_s = self.times_s[0] + np.add.reduceat(shares * (self.times_s - self.times_s[0]), starts)
        return Heard(times_s, np.add.reduceat(shares[:, None, None] * self.covariances, starts), snapshots, *self[3:])

    def save(self, path: PathLike) -> None:
        with replacing(path) as file:
            np.savez(file, format=FORMAT, version=VERSION, **self._asdict())

    @staticmethod
    def is_in(path: PathLike) -> bool:
        """Whether a file is an archive like those of `save`, whatever its name."""
        with suppress(OSError, BadZipFile, NotImplementedError, ValueError), ZipFile(expanded(path)) as archive:
            return "format.npy" in archive.namelist()
        return False

    @classmethod
    def load(cls, path: PathLike) -> Heard:
        stored = read_arrays(path, "walk")
        if str(stored.get("format")) != FORMAT:
            raise InputError(f"{path} is neither a recording nor what calibrate --listen saves")
        try:
            if number("its version", stored["version"], 1) > VERSION:
                raise InputError(f"it has format version {stored['version']}: upgrade gr-doa_ntk to open it")
            times_s, covariances, snapshots = (stored[name] for name in cls._fields[:3])
            count, channels = len(times_s), check_channels(covariances.shape[-1])
            shapes = times_s.shape, covariances.shape, snapshots.shape
            if shapes != ((count,), (count, channels, channels), (count,)) or not 0 < count <= MAX_POINTS:
                raise InputError("its parts differ in size")
            if not (
                np.isfinite(covariances).all()
                and (np.diff(times_s) >= 0).all()
                and (snapshots >= 1).all()
                and is_real(times_s[0])
                and is_real(times_s[-1])
            ):
                raise InputError("it holds values that no radio gives")
            return cls(
                times_s, covariances, snapshots, check_frequency(stored["frequency_hz"]), str(stored["settings"])
            )
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise InputError(f"cannot use the walk {path}: {error}") from None


class Listener:
    """Pools the frames in which the beacon is on. When it has too many slots, it makes them twice as long.

    It keeps to the frequency and the receivers' phases that it first heard the beacon with. ``unbroken`` is how
    many samples come between gaps.
    """

    def __init__(
        self, channels: int, sample_rate_hz: float, selected: Sequence[tuple[float, float]] = (), unbroken: float = 1e18
    ) -> None:
        rate_hz = next((width_hz for _, width_hz in selected if width_hz), sample_rate_hz)
        frame = min(np.clip(rate_hz * _FRAME_S, *_FRAME_LIMITS), unbroken * rate_hz / sample_rate_hz / 2)
        self._front_end = FrontEnd(channels, max(int(frame), MIN_SNAPSHOTS), selected)
        self._most, self._slot_s = min(MAX_POINTS, _MOST_ENTRIES // channels**2), SLOT_S
        self._waiting: list[Frames] = []
        self._parts: list[Heard] = []
        self._faults: Counter[int] = Counter()
        self._strayed = False

    def push(self, chunk: Chunk) -> None:
        for frames in self._front_end.push(chunk):
            if self._waiting and frames.tuning != self._waiting[0].tuning:
                self._digest()
            self._waiting.append(frames)
        if sum(frames.size for frames in self._waiting) >= _WAITING:
            self._digest()

    def _digest(self) -> None:
        covariances, metadata = (np.concatenate([frames[part] for frames in self._waiting]) for part in (0, 1))
        frames, self._waiting = self._waiting[0]._replace(covariances=covariances, metadata=metadata), []
        faults = metadata["fault"].astype(int)
        self._faults.update(faults.tolist())
        frames = frames.take(sending(frames) & (faults == Status.OK) & np.isfinite(covariances).all((1, 2)))
        frames = frames.take(np.einsum("nmm->nm", frames.covariances).real.min(1) > 0)
        if not frames.size:
            return
        known = frames.metadata
        if math.isnan(frequency_hz := float(known["frequency_hz"][0])):
            raise InputError("the frequency is unknown: the recording does not give it, so give --frequency")
        times_s = known["time_s"] + frames.period_s / 2
        part = Heard(times_s, frames.covariances.astype(complex), known["snapshots"], frequency_hz, frames.settings)
        if self._follows(part):
            self._parts.append(part.pooled(self._slot_s))
        if sum(len(each.times_s) for each in self._parts) > 1.5 * self._most:
            self._join()

    def _follows(self, part: Heard) -> bool:
        first = self._parts[0] if self._parts else part
        epochs = {RadioState.of(each.settings).phase_epoch for each in (first, part)}
        if near(part.frequency_hz, first.frequency_hz) and len(epochs) == 1:
            return True
        if not self._strayed:
            cause = "the receivers got new phases" if len(epochs) > 1 else "the radio was retuned"
            log.warning("%s during the walk, so only what it heard at first is used", cause)
        self._strayed = True
        return False

    def _join(self) -> Heard:
        times_s, covariances, snapshots = (np.concatenate([part[at] for part in self._parts]) for at in range(3))
        joined = Heard(times_s, covariances, snapshots, *self._parts[0][3:])
        joined = joined.take(np.argsort(joined.times_s, kind="stable")).pooled(self._slot_s)
        while len(joined.times_s) > self._most:
            self._slot_s *= 2
            joined = joined.pooled(self._slot_s)
        self._parts = [joined]
        return joined

    def so_far(self) -> Heard | None:
        if self._waiting:
            self._digest()
        return self._join() if self._parts else None

    def heard(self) -> Heard:
        """As `so_far`, but with the reason if there is nothing."""
        if heard := self.so_far():
            return heard
        if not self._faults:
            raise InputError("no samples came, or too few for one frame")
        if status := Status(self._faults.most_common(1)[0][0]):
            raise InputError(f"the beacon was never heard cleanly: {status.label}. {status.advice}")
        raise InputError(
            "the beacon was never heard above the noise on every channel. Was it on? Select its --channel, raise its "
            "power, or give --keep-dc if it is a tone at the very centre of a recording"
        )
