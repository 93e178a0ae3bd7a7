"""Bearing error after a walk or a drive, from samples through the commands to bearings.

The site has -15 dB of clutter, the GPS 3 m of error, and the two clocks are 2 s apart. The arrays are roughly built,
beside two stray rods and behind receivers with unknown phases.

    ./run python benchmarks/walks.py [--seeds N] [--arrays NAME...] [--outings NAME...]
"""

import argparse
import contextlib
import io
import tempfile
import time
from pathlib import Path

import numpy as np

import doa_ntk
from doa_ntk.cli import main
from doa_ntk.geo.compass import Orientation, as_compass
from doa_ntk.geo.earth import destination
from doa_ntk.simulation.fullwave import FullWaveArray
from doa_ntk.simulation.routes import as_gpx, as_logged, laps
from doa_ntk.simulation.scene import receiver_gains
from doa_ntk.util.angles import wrap
from doa_ntk.util.table import Table

HERE, START_S, HZ, RANGE_M = (48.1, 11.5), 1.8e9, 433.92e6, 250.0
ARRAYS = {"circle": "uca:5:0.24", "small circle": "uca:4:0.15", "line": "ula:6:0.25"}
# Whether the array is driven; then the circle's centre from the fixed end, its radius, the laps and the speed.
OUTINGS = {
    "walk, two laps": (False, 0, RANGE_M, [2], 1.4),
    "walk, a lap each way": (False, 0, RANGE_M, [1, -1], 1.4),
    "drive, 250 m circles, two laps": (True, 3 * RANGE_M, RANGE_M, [2], 10.0),
    "drive, 250 m circles, one each way": (True, 4 * RANGE_M, RANGE_M, [1, -1], 10.0),
    "drive, 60 m circles, one each way": (True, RANGE_M, 60.0, [1, -1], 6.0),
    "drive, 60 m circles, one each way, courses logged": (True, RANGE_M, 60.0, [1, -1], 6.0),
    "drive, 20 m circles, eight each way, courses logged": (True, RANGE_M, 20.0, [8, -8], 5.0),
}


def command(*arguments):
    with contextlib.redirect_stderr(said := io.StringIO()):
        if main([str(each) for each in arguments]):
            raise SystemExit(said.getvalue())


def calibrated(folder, array, outing, seed, heading_deg):
    driven, apart_m, radius_m, turns, speed_m_s = OUTINGS[outing]
    centre = destination(HERE, 100 * seed, apart_m)
    truth = laps(centre, radius_m, turns, speed_m_s, START_S, seed, driven)
    (folder / "truth.gpx").write_text(as_gpx(truth))
    (folder / "phone.gpx").write_text(as_gpx(as_logged(truth, 3.0, 2.0, seed, "courses" in outing)))
    station = f'array = "{array}"\nfrequency = {HZ}\nlatitude = {HERE[0]}\nlongitude = {HERE[1]}\n'
    (folder / "roof.toml").write_text(station)
    (folder / "truth.toml").write_text(f"{station}heading = {heading_deg}")
    track = ["--beacon-at", "{},{}".format(*HERE), "--vehicle-track"] if driven else ["--beacon-track"]
    site = (
        f"--clutter=-15 --tolerance 1 --scatterers 2 --receivers --seed {seed} --sample-rate {1000 if driven else 500}"
    )
    command(
        "simulate", "--station", folder / "truth.toml", *track, folder / "truth.gpx", *site.split(), "-o", folder / "w"
    )
    started_s = time.perf_counter()
    given = "--from", folder / "w.sigmf-meta", "--station", folder / "roof.toml", *track, folder / "phone.gpx"
    command("calibrate", *given, "-o", folder / "roof.npz")
    return doa_ntk.Calibration.load(folder / "roof.npz"), time.perf_counter() - started_s


def trial(array, outing, seed):
    """The RMS error, the share of errors within two sigmas, the share trusted and the seconds that it took.

    A walk is scored on true bearings, and a drive on angles from the vehicle's nose, with no clutter left.
    """
    heading_deg, drawn = 0 if OUTINGS[outing][0] else (37 + 71 * seed) % 360, doa_ntk.Array.parse(array)
    with tempfile.TemporaryDirectory() as folder:
        made, seconds = calibrated(Path(folder), array, outing, seed, heading_deg)
    angles_deg = np.arange(30.3, 150) if array.startswith("ula") else np.arange(0.3, 360)
    gains = receiver_gains(drawn.channels, seed)
    vectors = FullWaveArray(drawn, HZ, 1, 2, seed).response(angles_deg)
    covariances = (100 * vectors[:, :, None] * vectors[:, None].conj() + np.eye(len(gains))) * np.outer(
        gains, gains.conj()
    )
    found = doa_ntk.fit(made).estimate(covariances, 1000, 1)
    orientation = Orientation(made.turning, heading_deg=heading_deg if OUTINGS[outing][0] else made.heading_deg)
    sides = [found.angles_deg[:, 0], -found.angles_deg[:, 0]][: 1 + array.startswith("ula")]
    errors_deg = abs(wrap(as_compass(doa_ntk.Station(), orientation, sides) - heading_deg + angles_deg)).min(0)
    return (
        np.sqrt(np.mean(errors_deg**2)),
        np.mean(errors_deg < 2 * found.sigma_deg[:, 0]),
        found.trusted.mean(),
        seconds,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--arrays", nargs="+", default=ARRAYS, choices=ARRAYS)
    parser.add_argument("--outings", nargs="+", default=OUTINGS, choices=OUTINGS)
    args, rows = parser.parse_args(), []
    for outing in args.outings:
        for name in args.arrays:
            errors_deg, *others = np.transpose([trial(ARRAYS[name], outing, seed) for seed in range(args.seeds)])
            rows.append([outing, name, np.sqrt(np.mean(errors_deg**2)), errors_deg.max(), *np.mean(others, 1)])
    print(Table(["Outing", "Array", "RMS, °", "Worst seed", "Within 2σ", "Trusted", "Seconds"], rows).text())
