"""Our chains beside the ceiling, doa_py, and gr-aoa and gr-doa if this Python can import them.

./run python benchmarks/peers.py
"""

import sys
from contextlib import suppress
from functools import partial
from importlib import import_module
from types import ModuleType

import numpy as np
from gnuradio import gr

from doa_ntk import blocks
from doa_ntk.simulation.trials import Trials
from doa_ntk.util.blas import one_thread
from doa_ntk.util.table import Table
from timing import rig, samples, seconds, throughput

CHANNELS, ANGLES_DEG = 6, (70, 115, 35)
CASES = ((128, 1), (1000, 1), (16384, 1), (1000, 2), (1000, 3))  # snapshots, sources
trials = Trials(rig(CHANNELS).antennas)  # equal receivers: the C++ modules need them aligned
calibration = trials.calibration(np.arange(0, 181, 5.0))


def estimator(snapshots, sources):
    return [blocks.Covariance(CHANNELS, snapshots), blocks.Estimator(calibration)]


def prf(snapshots, sources):
    return [blocks.Covariance(CHANNELS, snapshots), blocks.PrfRoots(calibration), blocks.NtkRegressionSink(calibration)]


def compiled(module, covariance, snapshots, sources):
    """The C++ modules are told the number of sources. Ours count them."""
    return [
        getattr(module, covariance)(CHANNELS, snapshots, 0, 0),
        module.rootMUSIC_linear_array(0.3, sources, CHANNELS),
    ]


def doa_py(rows, snapshots, sources):
    """MS/s a channel through its root-MUSIC, a frame a call, with no flowgraph."""
    sys.modules.setdefault("cvxpy", ModuleType("cvxpy"))  # only for its sparse methods
    root_music = import_module("doa_py.algorithm").root_music
    array = import_module("doa_py.arrays").UniformLinearArray(CHANNELS, 0.3)
    frames = [rows[:, start : start + snapshots] for start in range(0, rows.shape[1] - snapshots + 1, snapshots)]
    return len(frames) * snapshots / seconds(lambda: [root_music(x, sources, array, 3e8) for x in frames]) / 1e6


def main():
    chains, peers = {"estimator": estimator, "PRF chain": prf}, []
    for name, covariance in (("aoa", "correlate"), ("doa", "autocorrelate")):
        with suppress(ModuleNotFoundError):
            chains[f"gr-{name}"] = partial(compiled, import_module(f"gnuradio.{name}"), covariance)
            peers.append(f"gr-{name}")
    table = []
    for snapshots, sources in CASES:
        rows = samples(trials, ANGLES_DEG[:sources])
        rates = {"ceiling": throughput(rows, list)}
        rates |= {name: throughput(rows, partial(make, snapshots, sources)) for name, make in chains.items()}
        rates["doa_py"] = doa_py(rows, snapshots, sources)
        rates["estimator, % of ceiling"] = 100 * rates["estimator"] / rates["ceiling"]
        for name in ("estimator", "PRF chain") if peers else ():
            rates[f"{name} / best C++"] = rates[name] / max(rates[peer] for peer in peers)
        table.append((snapshots, sources, *rates.values()))
    print(f"MS/s a channel, {CHANNELS} channels, GNU Radio {gr.version()}")
    print(Table(("snapshots", "sources", *rates), table).text())


if __name__ == "__main__":
    with one_thread():
        main()
