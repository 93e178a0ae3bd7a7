"""A constant-velocity Kalman filter for each source, and the matching of bearings to them."""

import math

from numpy.typing import NDArray

from .compiled import kernel, step

# Columns of the state, a row a track. A row whose identity is zero is free.
IDENTITY, ANGLE, RATE, VAR_ANGLE, COVARIANCE, VAR_RATE, SNR, UPDATED, SEEN, TAKEN, COLUMNS = range(11)

_START_RATE_DEG_S = 30.0
_GATE_SIGMAS, _GATE_DEG = 5.0, 4.0
_MERGE_DEG = 12.0  # two sources this close may give one bearing, or two that are both off
_SNR_SCATTER_DB = 3.0


@step
def _innovation(track: NDArray, angle_deg: float) -> float:
    return (angle_deg - track[ANGLE] + 180) % 360 - 180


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
    track[ANGLE] += track[VAR_ANGLE] / total * innovation
    track[RATE] += track[COVARIANCE] / total * innovation
    track[VAR_RATE] -= track[COVARIANCE] ** 2 / total
    track[COVARIANCE] *= variance / total
    track[VAR_ANGLE] *= variance / total
    track[SNR] += 0.1 * (snr_db - track[SNR])


@kernel
def follow(
    state: NDArray,
    issued: int,
    agility: float,
    patience_s: float,
    times_s: NDArray,
    angles_deg: NDArray,
    sigma_deg: NDArray,
    snr_db: NDArray,
    count: NDArray,
    identities: NDArray,
) -> int:
    """Fill ``identities`` (F, K) for each frame's first ``count`` bearings. Returns the last identity issued."""
    for f in range(len(count)):
        for track in state:
            track[TAKEN] = 0
            if track[IDENTITY] and 0 <= times_s[f] - track[SEEN] <= patience_s:
                _predict(track, times_s[f], agility)
            else:
                track[IDENTITY] = 0
        for _ in range(count[f]):  # the likeliest pair first
            least, best_k, best_t = math.inf, -1, -1
            for k in range(count[f]):
                for t in range(len(state)):
                    track = state[t]
                    if identities[f, k] or track[TAKEN] or not track[IDENTITY]:
                        continue
                    variance = track[VAR_ANGLE] + sigma_deg[f, k] ** 2
                    distance = abs(_innovation(track, angles_deg[f, k]))
                    gate = _MERGE_DEG if _crowded(state, t) else _GATE_DEG
                    cost = distance**2 / (variance + 1) + ((snr_db[f, k] - track[SNR]) / _SNR_SCATTER_DB) ** 2
                    if distance < gate + _GATE_SIGMAS * math.sqrt(variance) and cost < least:
                        least, best_k, best_t = cost, k, t
            if best_k >= 0:
                identities[f, best_k] = state[best_t, IDENTITY]
                state[best_t, TAKEN] = best_k + 1
        for t in range(len(state)):
            track, k = state[t], int(state[t, TAKEN]) - 1
            if k < 0:
                continue
            track[SEEN] = times_s[f]
            merged = False
            for other in state:
                # One bearing between two tracks is both sources, and tells neither where it is: let them coast.
                if other[IDENTITY] and not other[TAKEN] and _between(track, other, angles_deg[f, k], snr_db[f, k]):
                    merged, other[SEEN] = True, times_s[f]
            if not merged:
                _correct(track, angles_deg[f, k], sigma_deg[f, k] ** 2 + 1e-6, snr_db[f, k])
        for k in range(count[f]):
            if identities[f, k] == 0:
                issued += 1
                identities[f, k] = issued
                _start(state, issued, times_s[f], angles_deg[f, k], sigma_deg[f, k], snr_db[f, k])
    return issued


@step
def _crowded(state: NDArray, t: int) -> bool:
    near = 0
    for other in state:
        near += other[IDENTITY] > 0 and abs(_innovation(other, state[t, ANGLE])) < _MERGE_DEG
    return near > 1


@step
def _between(track: NDArray, other: NDArray, angle_deg: float, snr_db: float) -> bool:
    """Whether a bearing may be both tracks' sources: near both, with their joint power, and not for too long."""
    near = abs(_innovation(other, angle_deg)) < _MERGE_DEG and abs(_innovation(track, angle_deg)) < _MERGE_DEG
    joint_db = 10 * math.log10(10 ** (track[SNR] / 10) + 10 ** (other[SNR] / 10))
    return near and abs(snr_db - joint_db) < abs(snr_db - track[SNR]) + 0.5 and other[VAR_ANGLE] < _MERGE_DEG**2


@step
def _start(state: NDArray, identity: int, time_s: float, angle_deg: float, sigma_deg: float, snr_db: float) -> None:
    """Begin a track in a free row, or else in the row that has gone longest unseen."""
    row = 0
    for t in range(len(state)):
        if state[row, IDENTITY] and (not state[t, IDENTITY] or state[t, SEEN] < state[row, SEEN]):
            row = t
    track = state[row]
    track[IDENTITY], track[ANGLE], track[RATE], track[SNR] = identity, angle_deg, 0.0, snr_db
    track[VAR_ANGLE], track[COVARIANCE], track[VAR_RATE] = sigma_deg**2, 0.0, _START_RATE_DEG_S**2
    track[UPDATED] = track[SEEN] = time_s
