"""How often a sweep doubts a good point, one where the transmitter was not moved, and one that is 20° out."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from doa_ntk import Array, Calibration
from doa_ntk.array import SPEED_OF_LIGHT_M_S as METRE_WAVE_HZ
from doa_ntk.simulation.fullwave import FullWaveArray
from doa_ntk.simulation.scene import Transmitter, receiver_gains
from doa_ntk.sweeping.plausibility import doubt_last

ARRAYS = {
    "Line of 6": Array.ula(6, 0.3),
    "Circle of 5": Array.uca(5, 0.35),
    "Irregular 7": Array.parse("xy:0,0:0.41,0.07:0.13,0.52:-0.38,0.29:-0.3,-0.33:0.27,-0.46:0.72,0.45"),
    "Pair": Array.ula(2, 0.4),
}
SNAPSHOTS, BUILDS, PLACING_DEG = 20_000, range(10, 16), 0.3
rng = np.random.default_rng(0)


def heard(antennas: FullWaveArray, angle_deg: float, clutter_db: float, time_s: float) -> NDArray:
    response = Transmitter(angle_deg, 20, clutter_db=clutter_db).amplitudes(antennas, time_s)
    response = response + rng.normal(0, (0.5 / SNAPSHOTS) ** 0.5, (len(response), 2)) @ [1, 1j]
    gains = receiver_gains(len(response), antennas.seed)
    return (np.outer(response, response.conj()) + np.eye(len(response))) * np.outer(gains, gains.conj())


def sweep(antennas: FullWaveArray, clutter_db: float, changing: bool, doubted: dict[str, list[bool]]) -> None:
    array = antennas.array
    labels_deg = np.arange(0, 360 if array.positions_m[:, 1].any() else 181, 10.0)
    places_deg = rng.normal(labels_deg, PLACING_DEG)
    times_s = changing * np.cumsum(rng.uniform(5, 20, len(labels_deg)))
    points = [heard(antennas, places_deg[0], clutter_db, times_s[0])]
    for index in range(1, len(labels_deg)):
        cases = {"20° out": places_deg[index] + 20, f"unmoved {changing}": places_deg[index - 1]}
        for case, place_deg in (cases | {"good": places_deg[index]}).items():
            point = heard(antennas, place_deg, clutter_db, times_s[index])
            so_far = Calibration(array, METRE_WAVE_HZ, labels_deg[: index + 1], [*points, point], SNAPSHOTS)
            doubted[case].append(bool(doubt_last(so_far.measurements)))
        points.append(point)


def main() -> None:
    print("| Array | Echoes | Good | Unmoved, still echoes | Unmoved, changing echoes | 20° out |")
    print("| --- " * 6 + "|")
    for name, array in ARRAYS.items():
        builds = [FullWaveArray(array, METRE_WAVE_HZ, 1, 2, seed) for seed in BUILDS]
        for clutter_db in (-20, -15):
            doubted: dict[str, list[bool]] = defaultdict(list)
            for antennas in builds:
                for changing in (False, True):
                    sweep(antennas, clutter_db, changing, doubted)
            shares = " | ".join(
                f"{np.mean(doubted[case]):.0%}" for case in ("unmoved False", "unmoved True", "20° out")
            )
            print(f"| {name} | {clutter_db} dB | {sum(doubted['good'])} of {len(doubted['good'])} | {shares} |")


if __name__ == "__main__":
    main()
