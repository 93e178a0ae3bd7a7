"""A constant-velocity Kalman filter for each source, and the matching of bearings to them."""

import math

from numpy.typing import NDArray

from .compiled import kernel, step

# Columns of the state, a row a track. A row whose identity is zero is free.
IDENTITY, ANGLE, RATE, VAR_ANGLE, COVARIANCE, VAR_RATE, SNR, UPDATED, SEEN, TAKEN, SCATTER = range(11)
LAST, MOVING, COLUMNS = range(11, 14)  # when it was last SEEN: its angle, and whether its rate was clear of its error

_START_RATE_DEG_S = 30.0
_GATE_SIGMAS, _GATE_DEG = 5.0, 4.0
_MERGE_DEG = 12.0  # two sources this close may give one bearing, or two that are both off
# A silent source has stayed where it was, or kept its rate of turn: the filter's own doubt would soon let any other
# transmitter take its identity. Once the agility alone has made that doubt a beamwidth, it has stayed.
_SILENT_S, _WANDER_DEG, _COAST_S = 0.1, 1.0, 10.0
_RESOLVED_SIGMAS = 3.0
_SNR_SCATTER_DB = 3.0
# SCATTER is the running mean of each squared innovation over its expected value. With that memory it is a chi-square
# of 31 degrees of freedom over 31, which passes the limit once in 5000. One wild bearing cannot take it there.
_MEMORY, _SCATTER_LIMIT, _WILD = 16, 2.15, 9.0


@step
def _turn(from_deg: float, to_deg: float) -> float:
    return (to_deg - from_deg + 180) % 360 - 180


@step
def _innovation(track: NDArray, angle_deg: float) -> float:
    return _turn(track[ANGLE], angle_deg)


@step
def _place(track: NDArray, time_s: float, angle_deg: float, sigma_deg: float) -> None:
    """Put a track at an angle, with its rate unknown."""
    track[ANGLE], track[RATE], track[MOVING], track[UPDATED] = angle_deg, 0.0, False, time_s
    track[VAR_ANGLE], track[COVARIANCE], track[VAR_RATE] = sigma_deg**2, 0.0, _START_RATE_DEG_S**2


@step
def _predict(track: NDArray, time_s: float, agility: float) -> None:
    dt = time_s - track[UPDATED]
    track[ANGLE] += track[RATE] * dt
    track[VAR_ANGLE] += dt * (2 * track[COVARIANCE] + dt * (track[VAR_RATE] + agility * dt / 3))
    track[COVARIANCE] += dt * (track[VAR_RATE] + agility * dt / 2)
    track[VAR_RATE] += agility * dt
    track[UPDATED] = time_s


@step
def _correct(track: NDArray, angle_deg: float, variance: float, snr_db: float) -> None:
    total, innovation = track[VAR_ANGLE] + variance, _innovation(track, angle_deg)
    track[SCATTER] += (min(innovation**2 / total, _WILD * max(track[SCATTER], 1.0)) - track[SCATTER]) / _MEMORY
    track[ANGLE] += track[VAR_ANGLE] / total * innovation
    track[RATE] += track[COVARIANCE] / total * innovation
    track[VAR_RATE] -= track[COVARIANCE] ** 2 / total
    track[COVARIANCE] *= variance / total
    track[VAR_ANGLE] *= variance / total
    track[SNR] += 0.1 * (snr_db - track[SNR])


@step
def _unexplained(track: NDArray, variance: float) -> float:
    """The variance that the track's scatter shows, beyond a bearing's own."""
    return (track[SCATTER] - 1) * (track[VAR_ANGLE] + variance) if track[SCATTER] > _SCATTER_LIMIT else 0.0


@kernel
def follow(
    rows: NDArray,
    issued: int,
    agility: float,
    patience_s: float,
    times_s: NDArray,
    angles_deg: NDArray,
    sigma_deg: NDArray,
    snr_db: NDArray,
    trusted: NDArray,
    identities: NDArray,
) -> int:
    """Fill ``identities`` (F, K) for the ``trusted`` bearings, and widen their sigmas. Returns the last identity."""
    used = len(rows)  # the rows past these are free
    for f in range(len(trusted)):
        used = _advance(rows, used, times_s[f], agility, patience_s)
        _match(rows[:used], angles_deg[f], sigma_deg[f], snr_db[f], trusted[f], identities[f])
        _update(rows[:used], times_s[f], angles_deg[f], sigma_deg[f], snr_db[f])
        for k in range(trusted.shape[1]):
            if trusted[f, k] and identities[f, k] == 0:
                issued += 1
                identities[f, k] = issued
                used = max(used, 1 + _start(rows, issued, times_s[f], angles_deg[f, k], sigma_deg[f, k], snr_db[f, k]))
    return issued


@step
def _advance(rows: NDArray, used: int, time_s: float, agility: float, patience_s: float) -> int:
    """Predict each track, or end it. Returns how many rows are still in use."""
    last = 0
    for t in range(used):
        track = rows[t]
        track[TAKEN] = 0
        if track[IDENTITY] and 0 <= time_s - track[SEEN] <= patience_s:
            if time_s - track[SEEN] <= _COAST_S:
                _predict(track, time_s, agility)
            else:
                _place(track, time_s, track[LAST], 2 * _MERGE_DEG)
            last = t + 1
        else:
            track[IDENTITY] = 0
    return last


@step
def _match(
    state: NDArray, angles_deg: NDArray, sigma_deg: NDArray, snr_db: NDArray, trusted: NDArray, identities: NDArray
) -> None:
    """Give one frame's bearings to the tracks, the likeliest pair first."""
    for _ in range(len(state)):
        least, best_k, best_t = math.inf, -1, -1
        for k in range(len(trusted)):
            for t in range(len(state) if trusted[k] and not identities[k] else 0):
                track = state[t]
                if track[TAKEN] or not track[IDENTITY]:
                    continue
                distance, silent_s = abs(_innovation(track, angles_deg[k])), track[UPDATED] - track[SEEN]
                if silent_s > _SILENT_S:
                    variance = sigma_deg[k] ** 2 * max(track[SCATTER], 1.0) + _WANDER_DEG**2
                    stayed, gate = abs(_turn(track[LAST], angles_deg[k])), _GATE_DEG
                    distance = min(distance, stayed) if track[MOVING] else stayed
                else:
                    variance = track[VAR_ANGLE] + sigma_deg[k] ** 2 + _unexplained(track, sigma_deg[k] ** 2)
                    gate = _MERGE_DEG if _crowded(state, t) else _GATE_DEG
                if distance >= gate + _GATE_SIGMAS * math.sqrt(variance):
                    continue
                cost = distance**2 / (variance + 1) + ((snr_db[k] - track[SNR]) / _SNR_SCATTER_DB) ** 2
                cost += 3 * math.log1p(silent_s / _SILENT_S)  # the log of a variance that grows as the time cubed
                if cost < least:
                    least, best_k, best_t = cost, k, t
        if best_k < 0:
            return
        identities[best_k], state[best_t, TAKEN] = state[best_t, IDENTITY], best_k + 1


@step
def _update(state: NDArray, time_s: float, angles_deg: NDArray, sigma_deg: NDArray, snr_db: NDArray) -> None:
    """Correct each track by the bearing that it has taken, and widen that bearing's sigma by the track's scatter."""
    for track in state:
        k, merged = int(track[TAKEN]) - 1, False
        if k < 0:
            continue
        if time_s - track[SEEN] > _COAST_S:  # its scatter was at another time's echoes
            track[SCATTER] = 1.0
        track[SEEN], variance = time_s, sigma_deg[k] ** 2
        for other in state:
            # One bearing between two tracks is both sources, and tells neither where it is: let them coast.
            if other[IDENTITY] and not other[TAKEN] and _between(track, other, angles_deg[k], snr_db[k]):
                merged, other[SEEN], other[LAST] = True, time_s, other[ANGLE]
            elif other[TAKEN] and other[TAKEN] != track[TAKEN]:  # nor do two that are barely resolved, for a while
                j = int(other[TAKEN]) - 1
                blur = _RESOLVED_SIGMAS * (sigma_deg[k] + sigma_deg[j])
                merged |= abs(_innovation(other, track[ANGLE])) < blur and track[VAR_ANGLE] < blur**2
        sigma_deg[k] = math.sqrt(variance + _unexplained(track, variance))
        if not merged:
            _correct(track, angles_deg[k], variance + 1e-6, snr_db[k])
        track[LAST], track[MOVING] = track[ANGLE], track[RATE] ** 2 > _RESOLVED_SIGMAS**2 * track[VAR_RATE]


@step
def _crowded(state: NDArray, t: int) -> bool:
    near = 0
    for other in state:
        heard = other[IDENTITY] > 0 and other[VAR_ANGLE] < _MERGE_DEG**2
        near += heard and abs(_innovation(other, state[t, ANGLE])) < _MERGE_DEG
    return near > 1


@step
def _between(track: NDArray, other: NDArray, angle_deg: float, snr_db: float) -> bool:
    """Whether a bearing may be both tracks' sources: near both, with their joint power, and not for too long."""
    near = abs(_innovation(other, angle_deg)) < _MERGE_DEG and abs(_innovation(track, angle_deg)) < _MERGE_DEG
    joint_db = 10 * math.log10(10 ** (track[SNR] / 10) + 10 ** (other[SNR] / 10))
    return near and abs(snr_db - joint_db) < abs(snr_db - track[SNR]) + 0.5 and other[VAR_ANGLE] < _MERGE_DEG**2


@step
def _start(state: NDArray, identity: int, time_s: float, angle_deg: float, sigma_deg: float, snr_db: float) -> int:
    """Begin a track in a free row, or else in the row that has gone longest unseen. Returns the row."""
    row = 0
    for t in range(len(state)):
        if state[row, IDENTITY] and (not state[t, IDENTITY] or state[t, SEEN] < state[row, SEEN]):
            row = t
    track = state[row]
    track[IDENTITY], track[SNR], track[SEEN], track[LAST], track[SCATTER] = identity, snr_db, time_s, angle_deg, 1.0
    _place(track, time_s, angle_deg, sigma_deg)
    return row
