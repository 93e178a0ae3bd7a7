"""Scores the defaults on public recordings, beside a lookup table and one-angle MUSIC. docs/real-sites.md names them.

./run python benchmarks/recordings.py [--rtl FOLDER] [--bluetooth FOLDER] [--rfid FOLDER]

Each folder is a checkout of that data set. Sweeps go through `calibrate --from`, and the rest through `estimate`.
"""

import csv
import subprocess
import tempfile
from argparse import ArgumentParser
from collections import defaultdict
from itertools import permutations, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.io import loadmat

from doa_ntk import Array, covariances
from doa_ntk.array import SPEED_OF_LIGHT_M_S
from doa_ntk.util.angles import wrap
from doa_ntk.util.table import Table
from timing import COMMAND

HEADER = ("Swept", "Used", "Right, %", "Wrong, %", "Median sigma", "Median error", "Lookup table", "One-angle MUSIC")


class Rig(NamedTuple):
    channels: int
    spacing_m: float
    frequency_hz: float
    snapshots: int


def rtl(folder):
    """Nine RTL-SDRs indoors, at three ranges."""
    sets = defaultdict(dict)
    for number in range(66, 105):
        stored = loadmat(folder / f"signals/signal{number}.mat")
        sets[f"{stored['r_m'].item():g} m"][round(90 - np.degrees(stored["theta_rad"].item()), 3)] = stored["X"].T
    rig = Rig(9, SPEED_OF_LIGHT_M_S / 1.24e9 / 2, 1.24e9, 1000)
    return [(rig, swept, used, sets[swept], sets[used]) for swept, used in permutations(sets, 2)]


def bluetooth(folder):
    """Three switched patches. The even packets make a sweep, and each two odd ones make a frame."""
    sets = defaultdict(dict)
    for room, angle_deg in product(("darkroom", "ondesk"), range(-50, 51, 10)):
        stored = np.load(folder / f"SCuM_{room}_experiment/{angle_deg}_data.npz")
        packets = stored["I_data"] + 1j * stored["Q_data"]
        offsets = np.angle((packets[:, 1:8] * packets[:, :7].conj()).sum(1, keepdims=True))
        packets = packets * np.exp(-1j * offsets * np.arange(packets.shape[1]))
        packets = packets[:, 9 + 2 * np.arange(3)[:, None] + 8 * np.arange(9)]
        packets /= np.linalg.norm(packets, axis=(1, 2), keepdims=True)
        for half in (0, 1):
            sets[room, half][90 - angle_deg] = np.concatenate(packets[half::2], 1)
    rig = Rig(3, 0.0375, 2.402e9, 18)
    return [(rig, a, b, sets[a, 0], sets[b, 1]) for a, b in product(("darkroom", "ondesk"), repeat=2)]


def rfid(folder):
    """A reader's two antennas and the moving tag, on two days at three ranges. Its phase is two-way."""
    sets = defaultdict(dict)
    for path in sorted(folder.glob("data/2025-07-09/*/replica-[12]/freq-1/*.csv")):
        day, _, range_m, _, across_m = path.stem.split("_")
        with path.open() as file:
            reads = [
                {key: value.strip() for key, value in row.items() if key and value} for row in csv.DictReader(file)
            ]
        reads = [read for read in reads if read.get("idHex", "").startswith("0002")]
        phasors = [
            [
                10 ** (float(r["peakRssi"]) / 20) * np.exp(1j * np.radians(float(r["phase"])))
                for r in reads
                if r["antenna"] == port
            ]
            for port in "12"
        ]
        if (size := min(map(len, phasors))) >= 16:
            angle_deg = round(90 - np.degrees(np.arctan2(float(across_m), float(range_m))), 3)
            sets[range_m, day][angle_deg] = np.array([each[:size] for each in phasors])
    rig, ranges = Rig(2, 2 * 0.287, 865.7e6, 16), sorted({range_m for range_m, _ in sets})
    return [(rig, f"{r} m", "The next day", sets[r, "20250709"], sets[r, "20250710"]) for r in ranges]


def ours(rig, sweep, used, folder, options):
    """Right and wrong shares of the frames, and the median sigma and error of each frame's strongest bearing."""

    def run(*arguments):
        return subprocess.run([*COMMAND, *map(str, arguments)], check=True, capture_output=True, text=True, cwd=folder)

    for name, points in (("sweep", sweep), ("used", used)):
        for angle_deg, samples in points.items():
            np.save(folder / f"{name}_{angle_deg}.npy", samples)
    (folder / "sweep.csv").write_text("angle,file\n" + "".join(f"{a},sweep_{a}.npy\n" for a in sweep))
    array = "--array", f"ula:{rig.channels}:{rig.spacing_m}", "--frequency", rig.frequency_hz
    run("calibrate", "--from", "sweep.csv", *array, "-o", "lab.npz", "--overwrite", *options)
    truths, frames = {f"used_{a}.npy": a for a in used}, defaultdict(list)
    printed = run("estimate", *truths, "--calibration", "lab.npz", "--snapshots", rig.snapshots).stdout
    for row in csv.DictReader(printed.splitlines()):
        error_deg, sigma_deg = abs(float(wrap(float(row["angle_deg"]) - truths[row["file"]]))), float(row["sigma_deg"])
        near, trusted = error_deg <= max(3, 4 * sigma_deg), row["trusted"] == "true"
        frames[row["file"], row["time_s"]].append(
            (float(row["snr_db"]), sigma_deg, error_deg, trusted and near, trusted and not near)
        )
    total = sum(samples.shape[1] // rig.snapshots for samples in used.values())
    shares = np.sum([np.any(rows, 0)[3:] for rows in frames.values()], 0) / total
    return [*(100 * shares).round(1), *np.median([max(rows)[1:3] for rows in frames.values()], 0)]


def plain(rig, sweep, used):
    """Median errors of the nearest swept point by phase alone, and of MUSIC after one capture near broadside."""

    def principal(frames):
        return np.linalg.eigh(frames)[1][..., -1]

    labels_deg = np.array(list(sweep))
    points = principal(np.array([samples @ samples.conj().T for samples in sweep.values()]))
    frames = [principal(covariances(samples, rig.snapshots)) for samples in used.values()]
    truth_deg, frames = np.repeat(list(used), list(map(len, frames))), np.concatenate(frames)
    nearest = abs(np.exp(-1j * np.angle(frames)) @ np.exp(1j * np.angle(points)).T).argmax(1)

    grid_deg, middle = np.arange(labels_deg.min() - 5, labels_deg.max() + 5, 0.1), abs(labels_deg - 90).argmin()
    music = []
    for sign in (1, -1):  # it is given whichever channel order suits it
        array = Array(sign * Array.ula(rig.channels, rig.spacing_m).positions_m)
        phases = np.exp(1j * np.angle(points[middle] / array.steering([labels_deg[middle]], rig.frequency_hz)))
        music.append(grid_deg[abs(frames.conj() @ (phases * array.steering(grid_deg, rig.frequency_hz)).T).argmax(1)])
    return np.median(abs(labels_deg[nearest] - truth_deg)), np.median(abs(music - truth_deg), 1).min()


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    for reader in (rtl, bluetooth, rfid):
        parser.add_argument(f"--{reader.__name__}", type=Path, metavar="FOLDER")
    parser.add_argument("--keep-doubtful", action="store_true", help="as for calibrate")
    folders = vars(parser.parse_args())
    options = ["--keep-doubtful"] * folders["keep_doubtful"]
    for reader in (rtl, bluetooth, rfid):
        if checkout := folders[reader.__name__]:
            with tempfile.TemporaryDirectory() as scratch:
                rows = [
                    (*names, *map(float, (*ours(rig, sweep, used, Path(scratch), options), *plain(rig, sweep, used))))
                    for rig, *names, sweep, used in reader(checkout)
                ]
            print(f"{reader.__doc__}\n\n{Table(HEADER, rows).text()}\n", flush=True)
