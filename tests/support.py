"""Simulated rigs, scoring, and running programs as a user would."""

import contextlib
import csv
import json
import socket
import subprocess
import sys
import time
import urllib.request
from functools import cache
from pathlib import Path

import numpy as np
import pmt
from gnuradio import gr

import doa_ntk
from doa_ntk import Array
from doa_ntk.array import SPEED_OF_LIGHT_M_S
from doa_ntk.simulation.fullwave import FullWaveArray
from doa_ntk.simulation.scene import Scene, receiver_gains
from doa_ntk.simulation.trials import Trials
from doa_ntk.sweeping.capture import Capture
from doa_ntk.util.angles import wrap
from forking import run_module

DOA_NTK = (sys.executable, "-m", "doa_ntk")
ROOT = Path(__file__).resolve().parents[1]
METRE_WAVE_HZ = SPEED_OF_LIGHT_M_S  # so that positions read as wavelengths
EXAMPLE = doa_ntk.example_calibration()
LINE = ("--array", "ula:6:0.0257", "--frequency", "3.5e9")  # the example's
POSITION = "latitude = 52.2\nlongitude = 0.1\nheading = 90\nfaces = 0\n"
ECHO = np.outer([1, 0.7j], [1, -0.7j])

ARRAYS = {
    "line": Array.ula(6, 0.3),
    "circle": Array.uca(5, 0.35),
    "irregular": Array([[0, 0], [0.41, 0.07], [0.13, 0.52], [-0.38, 0.29], [-0.3, -0.33], [0.27, -0.46], [0.72, 0.45]]),
}


@cache
def _antennas(array, *build):
    return FullWaveArray(array, METRE_WAVE_HZ, *build)


class Rig(Trials):
    """A roughly built array among stray rods, behind receivers with unknown gains and phases."""

    def __init__(self, array, tolerance=1, scatterers=2, seed=3, boot=0, lean_deg=0):
        array = ARRAYS.get(array, array)
        super().__init__(
            _antennas(array, tolerance, scatterers, seed, lean_deg), receiver_gains(array.channels, seed, boot), seed
        )
        self.array, self.is_line = array, not array.positions_m[:, 1].any()

    def sweep_deg(self, step=10.0):
        return np.arange(0, 180.01 if self.is_line else 360, step)

    def fit(self, step=10.0, snr_db=20, **options):
        return doa_ntk.fit(self.calibration(self.sweep_deg(step), snr_db), **options)

    def labelled(self, labels_deg, covariances, snapshots=1000):
        return doa_ntk.Calibration(self.array, METRE_WAVE_HZ, labels_deg, covariances, snapshots)

    def among(self, clutter_db=None, ambient_db=None):
        """The rig, moved to a site."""
        self.clutter_db, self.ambient_db = clutter_db, ambient_db
        return self

    def directions(self, offsets=(0,), frames=400, margin=25):
        low, high = (margin, 180 - margin - max(offsets, default=0)) if self.is_line else (0, 360)
        return self.rng.uniform(low, high, (frames, 1)) + np.array(offsets, float)

    def over_bound(self, estimator, offsets=(0,), snr_db=5, mix=None, margin=25):
        truth = self.directions(offsets, margin=margin)
        found = estimator.estimate(self.covariances(truth, snr_db, mix=mix), 1000, len(offsets))
        return rms(misses(found, truth) / self.bound_deg(truth, snr_db, mix=mix))


def capture(rig, *angles_deg, snr_db=20, later_deg=None):
    halves = rig.covariances(np.array([angles_deg, later_deg or angles_deg], float), snr_db, 10_000)
    return Capture(angles_deg[0], halves.mean(0), 20_000, METRE_WAVE_HZ, halves=halves)


_example_antennas = cache(FullWaveArray)


def simulated(*transmitters, count=20_000, rate_hz=200e3):
    """Samples from the array that the example calibration is of."""
    return Scene(_example_antennas(), transmitters, rate_hz).samples(count)


def write_sigmf(path, data, datatype="cf32_le", channels=6, captures=(), rate_hz=1e5, **more):
    """As another program would. Returns the metadata's path."""
    Path(f"{path}.sigmf-data").write_bytes(data if isinstance(data, bytes) else data.tobytes())
    fields = {"datatype": datatype, "num_channels": channels, "sample_rate": rate_hz, "version": "1.2.0"}
    fields = {f"core:{name}": value for name, value in fields.items()} | more
    (meta := Path(f"{path}.sigmf-meta")).write_text(
        json.dumps({"global": fields, "captures": captures, "annotations": []})
    )
    return meta


def tag(offset, key, value):
    return gr.tag_utils.python_to_tag((offset, pmt.intern(key), pmt.to_pmt(value), pmt.PMT_F))


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))


def misses(found, truth):
    """Distance from each true angle to the nearest bearing; 180 if there is none."""
    return np.nan_to_num(abs(wrap(found.angles_deg[:, None] - truth[:, :, None])), nan=180).min(2)


def right(found, truth, within_deg=5):
    return found.trusted & (found.count == truth.shape[1]) & (misses(found, truth) < within_deg).all(1)


def scored(found, truth):
    """The shares of frames with a trusted bearing on the first source, and with one that is near no source.

    Near is within 3° or 4 sigma.
    """
    gaps = np.nan_to_num(abs(wrap(found.angles_deg[:, None] - truth[:, :, None])), nan=180)
    near, trusted = gaps <= np.fmax(3, 4 * found.sigma_deg[:, None]), found.trusted_sources
    return (near[:, :1].any(1) & trusted).any(1).mean(), (trusted & ~near.any(1)).any(1).mean()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def until(condition, seconds=40):
    """Wait for something that must happen. The limit only turns a hang into a failure."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def fetch(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=10) as reply:
        return reply.read().decode()


def rows(result):
    return list(csv.DictReader(succeeded(result).stdout.splitlines()))


def column(table, name):
    return [float(row[name]) for row in table]


def execute(*command, **options):
    options = {"capture_output": True, "text": True, "timeout": 120, "input": ""} | options
    return subprocess.run([str(part) for part in command], **options)


@contextlib.contextmanager
def running(*command, **options):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([str(part) for part in command], text=True, **pipes, **options) as program:
        try:
            yield program
        finally:
            program.kill()


def python(*arguments, **options):
    return execute(sys.executable, *arguments, **options)


def cli(*arguments, **options):
    if options.keys() <= {"cwd", "timeout", "input"}:
        return run_module("doa_ntk", *arguments, **options)
    return execute(*DOA_NTK, *arguments, **options)


def succeeded(result):
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr[-4000:]
    return result


def refused(result, cause):
    assert result.returncode not in (0, -6, -11), result.stderr
    assert cause in result.stderr, result.stderr
    assert "Traceback" not in result.stderr, result.stderr
