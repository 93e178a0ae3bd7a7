"""What the live window costs: CPU at a KrakenSDR's rate, and the chain's top speed with and without it.

xvfb-run -s '-screen 0 1400x900x24' ./run python benchmarks/display.py
"""

import tempfile
import time
from pathlib import Path

from gnuradio import blocks as stock
from gnuradio import gr
from PyQt5 import QtCore, QtWidgets

import doa_ntk
from doa_ntk import blocks
from doa_ntk.blocks import flowgraphs
from doa_ntk.devices.recordings.readers import open_samples
from doa_ntk.util.table import Table
from timing import BUFFER, run

SECONDS, RATE_HZ = 8, 2.4e6


def measure(recording, windowed, paced):
    """Percent of a core that the process takes, and MS/s a channel."""
    display, estimator = (
        blocks.Display() if windowed else None,
        blocks.Estimator(doa_ntk.example_calibration(), track=True),
    )
    chain = flowgraphs.Chain(blocks.Covariance(), estimator, blocks.ChannelSelect() if windowed else None)
    if paced:
        flowgraph = flowgraphs.live(blocks.CoherentSource(recording), [chain], display)
    else:
        flowgraph, rows = gr.top_block(), open_samples([recording], 6).read(0, BUFFER)
        for channel, row in enumerate(rows):
            flowgraph.connect(source := stock.vector_source_c(row, True), (chain.covariance, channel))
            source.set_min_output_buffer(0, BUFFER)
        flowgraph.connect(chain.covariance, estimator)
        for port in ("bearings", "view") if windowed else ():
            flowgraph.msg_connect(estimator, port, display, port)
    if windowed:
        (window := display.qwidget()).show()
    flowgraph.start()
    marks = []
    for duration_s in (2, SECONDS):
        loop = QtCore.QEventLoop()
        QtCore.QTimer.singleShot(1000 * duration_s, loop.quit)
        loop.exec_()
        marks.append((time.monotonic(), time.process_time(), chain.covariance.nitems_read(0)))
    flowgraph.stop()
    flowgraph.wait()
    if windowed:
        window.close()
    wall_s, cpu_s, count = (end - start for start, end in zip(*marks, strict=True))
    return 100 * cpu_s / wall_s, count / wall_s / 1e6


if __name__ == "__main__":
    application = QtWidgets.QApplication([])
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder) / "scene")
        run("simulate", "--sample-rate", RATE_HZ, "--seconds", SECONDS + 3, "-o", path)
        table = [
            (name, *measure(path, windowed, True), measure(path, windowed, False)[1])
            for name, windowed in (("no window", False), ("the live window", True))
        ]
    print(Table(("two moving sources", "% of a core", "at MS/s", "top speed, MS/s"), table).text())
