"""Milliseconds from the radio delivering the sample that ends a frame or burst, to the message with its bearing.

./run python benchmarks/latency.py
"""

import tempfile
import time
from pathlib import Path

import numpy as np
from gnuradio import gr

import doa_ntk
from doa_ntk import blocks
from doa_ntk.blocks.base import Block
from doa_ntk.blocks.flowgraphs import connect_samples
from doa_ntk.stream.alignment import reference
from doa_ntk.util.table import Table
from timing import run

CALIBRATION, SECONDS, BURST_S = doa_ntk.example_calibration(), 5, 0.003


class Inbox(Block):
    title = "Inbox"


def latencies_ms(recording, snapshots=1000, prf=False, bursts=False, width_hz=0, aligned=False):
    source, deliveries, arrivals = blocks.CoherentSource(str(recording)), [], []
    read, rate_hz = source.radio.read, source.radio.sample_rate_hz
    code = 0.1 * reference.code(reference.period(rate_hz))

    def timed_read():
        if chunk := read():
            size = chunk.samples.shape[1]
            if aligned:
                chunk.samples[:] += reference.looped(code, source.nitems_written(0), size)
            deliveries.append((size / rate_hz, time.monotonic()))
        return chunk

    def receive(message):
        ends_s = message["time_s"] + (BURST_S if bursts else message["period_s"])
        arrivals.append(np.c_[ends_s, np.full(len(ends_s), time.monotonic())])

    source.radio.read, inbox = timed_read, Inbox()
    inbox.listen("bearings", receive)
    first = blocks.Align(6) if aligned else blocks.ChannelSelect(6, 2e4, width_hz) if width_hz else None
    covariance = blocks.Covariance(6, snapshots, bursts=bursts)
    chain = (
        [blocks.PrfRoots(CALIBRATION), blocks.NtkRegressionSink(CALIBRATION)]
        if prf
        else [blocks.Estimator(CALIBRATION)]
    )
    flowgraph = connect_samples(gr.top_block(), 6, source, first, covariance)
    flowgraph.connect(covariance, *chain)
    flowgraph.msg_connect(chain[-1], "bearings", inbox, "bearings")
    flowgraph.run()
    (lengths_s, delivered), (ends_s, arrived) = np.transpose(deliveries), np.concatenate(arrivals).T
    return 1e3 * (arrived - delivered[np.searchsorted(np.cumsum(lengths_s), ends_s - 0.5 / rate_hz)])


def main():
    cases = {
        "128 snapshots": {"snapshots": 128},
        "1000 snapshots": {},
        "16384 snapshots": {"snapshots": 16384},
        "the PRF chain": {"prf": True},
        "a 5 kHz channel": {"snapshots": 128, "width_hz": 5e3},
        "after Align, on a code": {"aligned": True},
        "bursts": {"bursts": True},
        "bursts in a 25 kHz channel": {"bursts": True, "width_hz": 25e3},
    }
    columns = {}
    with tempfile.TemporaryDirectory() as folder:
        for rate_hz in (1e5, 2.4e6):
            for kind, source in (("steady", "70"), ("bursts", f"70,burst={BURST_S},every=0.0731")):
                scene = ("--source", source, "--sample-rate", rate_hz, "--seconds", SECONDS)
                run("simulate", *scene, "-o", Path(folder) / kind, "--overwrite")
            found = [
                latencies_ms(Path(folder) / ("bursts" if "bursts" in case else "steady"), **case)
                for case in cases.values()
            ]
            columns[f"{rate_hz / 1e3:g} kS/s, median"] = [float(np.median(each)) for each in found]
            columns[f"{rate_hz / 1e3:g} kS/s, worst"] = [float(each.max()) for each in found]
    print(Table(("ms", *columns), list(zip(cases, *columns.values(), strict=True))).text())


if __name__ == "__main__":
    main()
