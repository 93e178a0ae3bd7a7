"""Listening to a radio for a while, and judging its channels, levels, clipping, coherence, drift and rate."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ..dsp.covariance import levels_db
from ..dsp.subspace import decompose
from ..errors import InputError
from ..status import Status
from ..stream.alignment.aligner import STILL_DEG, Aligner
from ..stream.alignment.drift import Drift, drift
from ..stream.front_end import FrontEnd
from ..stream.records import Chunk
from .radios.aligned import AlignedRadio
from .radios.base import Health, Radio
from .radios.live import LiveRadio

Finding = tuple[str, bool, str]  # what was checked, whether it is well, and what was found

_SNAPSHOTS = 8192
_HOPELESS_DROPS = 3  # by then a Pluto's buffers have grown as far as they can
_WEAK_DB = 15.0  # under the median channel
_MAX_DRIFT_DEG_MIN = 30.0
_SIGMAS = 4.0  # the fastest of hundreds of pairs of channels seldom reaches this by chance


@dataclass
class _Heard:
    frames: list[NDArray] = field(default_factory=list)
    metadata: list[NDArray] = field(default_factory=list)
    seconds: float = 0.0
    slip: str = ""
    failure: str = ""
    health: Health = field(default_factory=Health)
    aligner: Aligner | None = None  # the last that measured anything


def check_rig(radio: Radio, seconds: float, on_chunk: Callable[[Chunk], None]) -> Iterator[Finding]:
    """Whatever goes wrong on the way is one more finding."""
    heard = _Heard()
    try:
        with radio:
            _listen(radio, seconds, on_chunk, heard)
    except (InputError, OSError) as error:
        heard.failure, heard.health = str(error), radio.health
    if isinstance(radio, LiveRadio) and radio.serials:
        yield "devices", True, f"serials={','.join(radio.serials)}"
    if heard.frames:
        yield "channels", True, f"{radio.channels} at {radio.sample_rate_hz / 1e6:g} MS/s"
        yield from _signal(radio, np.array(heard.frames), np.array(heard.metadata), heard)
    if heard.failure or not heard.frames:
        yield "samples", False, heard.failure or f"none were usable: {heard.health.state}"
    if isinstance(radio, LiveRadio) and radio.connected:
        yield from _rate(radio, seconds, heard)


def _listen(radio: Radio, seconds: float, on_chunk: Callable[[Chunk], None], heard: _Heard) -> None:
    """For so much signal. Hardware gets three times as long to give it, for references and recalibrations take time."""
    front_end, deadline_s = FrontEnd(radio.channels, _SNAPSHOTS), np.inf
    while heard.seconds < seconds and time.monotonic() < deadline_s and (chunk := radio.read()):
        heard.health = radio.health
        if isinstance(radio, LiveRadio) and radio.aligner and radio.aligner.fit:
            heard.aligner = radio.aligner
        if (heard.health.drops or 0) >= _HOPELESS_DROPS:
            return
        if chunk.size and radio.live:
            deadline_s = min(deadline_s, time.monotonic() + 3 * seconds + 2)
        for batch in front_end.push(chunk):
            few = batch.take(slice(None, None, max(batch.size // 4, 1)))
            heard.frames += list(few.covariances)
            heard.metadata += list(few.metadata)
            heard.slip = heard.slip or batch.slip
        heard.seconds += chunk.size / radio.sample_rate_hz
        on_chunk(chunk)


def _rate(radio: LiveRadio, seconds: float, heard: _Heard) -> Iterator[Finding]:
    if heard.health.drops or (heard.frames and heard.seconds < seconds and not heard.failure):
        try:
            cause = radio.bottleneck() or "check the network, and this computer's load."
        except (InputError, OSError) as error:
            cause = f"the link has failed, so it cannot be timed: {error}"
        yield "sustained rate", False, f"{heard.health}. {cause[0].upper()}{cause[1:]}"
    elif heard.frames:
        drops = "drops are unknown, as the protocol hides them" if heard.health.drops is None else "no drops"
        yield "sustained rate", True, f"{heard.seconds:.1f} s of samples; {drops}"


def _reference(radio: AlignedRadio, aligner: Aligner) -> Finding:
    assert aligner.fit
    if aligner.problem not in ("", "aligning"):
        return "reference", False, aligner.problem
    share = np.clip(aligner.fit.coherence.min(), 1e-6, 1 - 1e-6)
    level = f"{10 * np.log10(share / (1 - share)):+.0f} dB against all else"
    precision = f"phases to ±{aligner.fit.errors_deg.max():.2f}°"
    return "reference", True, "; ".join(filter(None, (level, precision, radio.reference_source)))


def _drift(found: Drift | None, where: str) -> Finding:
    if found is None:
        return "drift", True, "not measured: listen for longer"
    fast = found.deg_min >= _MAX_DRIFT_DEG_MIN
    sure = found.deg_min - _SIGMAS * found.sigma_deg_min >= _MAX_DRIFT_DEG_MIN and found.moved_deg >= STILL_DEG
    doubt = "; that may be chance, so listen for longer" if fast and not sure else ""
    return (
        "drift",
        not sure,
        f"{found.deg_min:.1f}° ± {found.sigma_deg_min:.1f}° a minute between channels, {where}{doubt}",
    )


def _signal(radio: Radio, frames: NDArray, metadata: NDArray, heard: _Heard) -> Iterator[Finding]:
    if not np.isfinite(frames).all():
        yield "samples", False, Status.NOT_FINITE.label
        return
    levels = levels_db(frames.mean(0))
    weak = np.flatnonzero((levels < np.median(levels) - _WEAK_DB) | (levels < -150))
    named = f"; check the cable of channel {', '.join(map(str, weak))}" if len(weak) else ""
    yield "levels", not len(weak), " ".join(f"{level:.0f}" for level in levels) + " dBFS" + named
    share = np.mean(metadata["fault"] == Status.CLIPPING.value)
    yield "clipping", not share, f"in {share:.0%} of frames. {Status.CLIPPING.advice}" if share else "none"

    if isinstance(radio, AlignedRadio) and heard.aligner:
        yield _reference(radio, heard.aligner)
    elif radio.live and not radio.aligns:
        yield "reference", True, "none, so realign in doa-ntk live at every start"
    yield from _coherence(frames, metadata, levels, heard)


def _coherence(frames: NDArray, metadata: NDArray, levels: NDArray, heard: _Heard) -> Iterator[Finding]:
    found, aligner = decompose(frames, metadata["snapshots"], 10 ** (-levels / 20)), heard.aligner
    lone = (found.rank > 0) & (found.values[:, 0] > 3 * found.values[:, 1])
    if heard.slip:
        yield "coherence", False, f"sample slip: {heard.slip}"
    elif aligner and aligner.fit:
        yield "coherence", True, " ".join(f"{share:.2f}" for share in aligner.fit.coherence) + " with the reference"
        yield _drift(aligner.drift, "on the reference")
    elif lone.sum() > 4:
        vectors = found.vectors[lone, 0]
        shares = (abs(vectors) ** 2 * found.values[lone, :1] * len(levels)).mean(0)
        deaf = np.flatnonzero(shares < 0.05)
        said = " ".join(f"{min(share, 1):.2f}" for share in shares) + " with the strongest signal"
        named = f"; channel {', '.join(map(str, deaf))} hears none of it" * bool(len(deaf))
        yield "coherence", not named, said + named
        yield _drift(drift(metadata["time_s"][lone], vectors[:, shares >= 0.05]), "on that signal, if it stood still")
    else:
        yield "coherence", True, "not measured, and nor is drift: put one transmitter on the air and run this again"
