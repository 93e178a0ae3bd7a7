"""Times fitting, the API, the blocks and the command line: ./run python benchmarks/speed.py"""

import logging
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from gnuradio import blocks as stock
from gnuradio import gr

import doa_ntk
from doa_ntk import Array, blocks
from doa_ntk.array import SPEED_OF_LIGHT_M_S
from doa_ntk.simulation.fullwave import FullWaveArray
from doa_ntk.simulation.scene import Scene, Transmitter, receiver_gains
from doa_ntk.simulation.trials import Trials


def seconds(action, repeats=3):
    """The median time of an action that has run once already."""
    action()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def rig(channels):
    antennas = FullWaveArray(Array.ula(channels, 0.3), SPEED_OF_LIGHT_M_S, tolerance=1, scatterers=1)
    return Trials(antennas, receiver_gains(channels, 0))


def fitting():
    print("Fitting, s")
    for channels, points, method in (
        *((6, points, "ntk-ml") for points in (10, 37, 200, 3600)),
        *((channels, 37, "ntk-ml") for channels in (2, 16, 32)),
        *((6, points, "ntk-prf") for points in (37, 200)),
    ):
        calibration = rig(channels).calibration(np.linspace(0, 180, points))
        taken = seconds(lambda calibration=calibration, method=method: doa_ntk.fit(calibration, method))
        print(f"  {method:8}{channels:3} channels {points:5} points {taken:8.3f}")


def estimating():
    print("Estimating, µs a frame")
    for channels, method, offsets, frames in (
        *((6, "ntk-ml", offsets, 10_000) for offsets in ((), (0,), (0, 45), (0, 45, 100))),
        *((channels, "ntk-ml", (0,), 2000) for channels in (2, 16, 32)),
        (6, "ntk-ml", (0,), 1),
        (6, "ntk-prf", (0,), 10_000),
    ):
        trials = rig(channels)
        estimator = doa_ntk.fit(trials.calibration(np.linspace(0, 180, 61)), method)
        covariances = trials.covariances(trials.rng.uniform(25, 55, (frames, 1)) + np.array(offsets), 5)
        taken = seconds(lambda estimator=estimator, covariances=covariances: estimator.estimate(covariances))
        each_us = taken / frames * 1e6
        print(f"  {method:8}{channels:3} channels {len(offsets)} sources, batch of {frames:<6} {each_us:7.1f}")


def throughput(samples, make_chain, total):
    """MS/s a channel from repeating vector sources through a chain of blocks, or into null sinks if there is none."""
    flowgraph, chain = gr.top_block(), make_chain()
    for channel, row in enumerate(samples):
        source = stock.vector_source_c(row, True)
        source.set_min_output_buffer(0, 2**18)
        flowgraph.connect(source, (chain[0], channel) if chain else (sink := stock.null_sink(8)))
    if len(chain) > 1:
        flowgraph.connect(*chain)
    counted = chain[0] if chain else sink
    flowgraph.start()
    time.sleep(0.3)
    first, start = counted.nitems_read(0), time.perf_counter()
    time.sleep(total)
    rate = (counted.nitems_read(0) - first) / (time.perf_counter() - start)
    flowgraph.stop()
    flowgraph.wait()
    return rate / 1e6


def streaming():
    print("Blocks, 6 channels and one source, MS/s a channel")
    path, samples = doa_ntk.example_calibration(), Scene(FullWaveArray(), [Transmitter(70)], 1e6).samples(2**18)
    print(f"  {'ceiling':34}{throughput(samples, list, 1.5):8.1f}")
    for name, make in (
        ("DoA Estimator", lambda: [blocks.Estimator(path)]),
        ("PRF chain", lambda: [blocks.PrfRoots(path), blocks.NtkRegressionSink(path)]),
    ):
        for snapshots in (128, 1000, 16384):
            rate = throughput(
                samples, lambda snapshots=snapshots, make=make: [blocks.Covariance(6, snapshots), *make()], 1.5
            )
            print(f"  {name:18}{snapshots:6} snapshots{rate:8.1f}")


def command_line():
    def run(*arguments):
        subprocess.run([sys.executable, "-m", "doa_ntk", *map(str, arguments)], check=True, capture_output=True)

    print("Command line, s")
    calibration = ("--calibration", doa_ntk.example_calibration())
    with tempfile.TemporaryDirectory() as folder:
        scene = Path(folder) / "scene"
        run("simulate", "--source", "70", "--sample-rate", "2.4e6", "--seconds", "10", "-o", scene)
        for name, arguments in (
            ("--help", ["--help"]),
            (
                "live, to the first bearing",
                ["live", "--radio", "sim:", "--headless", "--seconds", "0.005", *calibration],
            ),
            ("estimate, 10 s at 2.4 MS/s", ["estimate", scene, *calibration]),
            ("  with --bursts", ["estimate", scene, *calibration, "--bursts"]),
            ("  with one --channel", ["estimate", scene, *calibration, "--channel=+1e5:25e3"]),
            ("report", ["report", calibration[1], "-o", f"{scene}.html", "--overwrite"]),
            ("demo --headless", ["demo", "--headless"]),
        ):
            print(f"  {name:34}{seconds(lambda arguments=arguments: run(*arguments)):8.2f}")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    parts = {part.__name__: part for part in (fitting, estimating, streaming, command_line)}
    for part in sys.argv[1:] or parts:
        parts[part]()
