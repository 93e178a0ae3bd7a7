"""Listening to a radio for a while, and judging its channels, levels, clipping, coherence, drift and rate."""

import time
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from ..dsp.covariance import levels_db
from ..dsp.subspace import decompose
from ..errors import InputError
from ..status import Status
from ..stream.alignment.aligner import STILL_DEG
from ..stream.front_end import FrontEnd
from .radios.base import Radio
from .radios.live import LiveRadio

Finding = tuple[str, bool, str]  # what was checked, whether it is well, and what was found

_SNAPSHOTS = 8192
_START_S = 12.0
_WEAK_DB = 15.0  # under the median channel
_MAX_DRIFT_DEG_MIN = 30.0


def check_rig(radio: Radio, seconds: float, tick: Callable[[float], None]) -> Iterator[Finding]:
    """``tick`` is told each time more seconds of signal have come."""
    front_end, frames, metadata, slip, failure = FrontEnd(radio.channels, _SNAPSHOTS), [], [], "", ""
    heard_s, started_s, opened_s = 0.0, None, time.monotonic()
    try:
        with radio:
            while (chunk := radio.read()) and heard_s < seconds:
                if (
                    time.monotonic() > (opened_s + _START_S if started_s is None else started_s + seconds)
                    and radio.live
                ):
                    break
                if chunk.segment:
                    started_s = started_s or time.monotonic()
                for batch in front_end.push(chunk):
                    few = batch.take(slice(None, None, max(batch.size // 4, 1)))
                    frames += list(few.covariances)
                    metadata += list(few.metadata)
                    slip = slip or batch.slip
                heard_s += chunk.size / radio.sample_rate_hz
                tick(chunk.size / radio.sample_rate_hz)
            health = radio.health
    except InputError as error:
        failure, health = str(error), radio.health
    if frames:
        yield "channels", True, f"{radio.channels} at {radio.sample_rate_hz / 1e6:g} MS/s"
        yield from _signal(radio, np.array(frames), np.array(metadata), slip)
    if failure or not frames:
        yield "samples", False, failure or f"none were usable: {health.state}"
    if isinstance(radio, LiveRadio) and radio.connected:
        slow = bool(health.drops) or (bool(frames) and heard_s < 0.4 * seconds)
        if slow:
            yield "sustained rate", False, f"{health}. {_sentence(radio.bottleneck())}"
        elif frames:
            drops = "drops are unknown, as the protocol hides them" if health.drops is None else "no drops"
            yield "sustained rate", True, f"{heard_s:.1f} s of samples in {seconds:g} s; {drops}"


def _sentence(cause: str) -> str:
    return cause[0].upper() + cause[1:] if cause else "Check the network, and this computer's load."


def _signal(radio: Radio, frames: NDArray, metadata: NDArray, slip: str) -> Iterator[Finding]:
    if not np.isfinite(frames).all():
        yield "samples", False, Status.NOT_FINITE.label
        return
    levels = levels_db(frames.mean(0))
    weak = np.flatnonzero((levels < np.median(levels) - _WEAK_DB) | (levels < -150))
    named = f"; check the cable of channel {', '.join(map(str, weak))}" if len(weak) else ""
    yield "levels", not len(weak), " ".join(f"{level:.0f}" for level in levels) + " dBFS" + named
    share = np.mean(metadata["fault"] == Status.CLIPPING.value)
    yield "clipping", not share, f"in {share:.0%} of frames. {Status.CLIPPING.advice}" if share else "none"

    aligner = radio.aligner if isinstance(radio, LiveRadio) else None
    found = decompose(frames, metadata["snapshots"], 10 ** (-levels / 20))
    lone = (found.rank > 0) & (found.values[:, 0] > 3 * found.values[:, 1])
    drift = None
    if slip:
        yield "coherence", False, f"sample slip: {slip}"
    elif aligner and aligner.fit:
        well = not aligner.problem or aligner.problem == "aligning"
        shares = " ".join(f"{share:.2f}" for share in aligner.fit.coherence)
        yield "coherence", well, f"{shares} with the reference" if well else aligner.problem
        drift = aligner.drift_deg_min, aligner.drifted_deg, "on the reference"
    elif lone.sum() > 4:
        vectors = found.vectors[lone, 0]
        shares = (abs(vectors) ** 2 * found.values[lone, :1] * radio.channels).mean(0)
        deaf = np.flatnonzero(shares < 0.05)
        said = " ".join(f"{min(share, 1):.2f}" for share in shares) + " with the strongest signal"
        yield (
            "coherence",
            not len(deaf),
            said + (f"; channel {', '.join(map(str, deaf))} hears none of it" if len(deaf) else ""),
        )
        phases = np.unwrap(np.angle(vectors * vectors[:, :1].conj()), axis=0)
        slopes = np.polyfit(metadata["time_s"][lone] - metadata["time_s"][0], np.degrees(phases), 1)[0]
        rate, span_s = 60 * float(np.ptp(slopes)), float(np.ptp(metadata["time_s"][lone]))
        drift = rate, rate * span_s / 60, "on that signal, if it stood still"
    else:
        yield "coherence", True, "not measured, and nor is drift: put one transmitter on the air and run this again"
    if drift:
        rate, moved_deg, where = drift
        fast, sure = rate >= _MAX_DRIFT_DEG_MIN, moved_deg >= STILL_DEG  # less may be the error of the measurements
        doubt = "; that is too little movement to be sure of, so listen for longer" if fast and not sure else ""
        yield "drift", not (fast and sure), f"{rate:.1f}° a minute between channels, {where}{doubt}"
