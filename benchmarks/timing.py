"""What the benchmarks share: clocks, simulated rigs, and the command line."""

import statistics
import subprocess
import sys
import time

from gnuradio import blocks as stock
from gnuradio import gr

from doa_ntk import Array
from doa_ntk.array import SPEED_OF_LIGHT_M_S
from doa_ntk.simulation.fullwave import FullWaveArray
from doa_ntk.simulation.scene import Scene, Transmitter, receiver_gains
from doa_ntk.simulation.trials import Trials

COMMAND = [sys.executable, "-m", "doa_ntk"]
BUFFER = 2**18


def seconds(action, *arguments, repeats=3):
    """The median time of an action that has run once already."""
    action(*arguments)
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action(*arguments)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def run(*arguments):
    subprocess.run([*COMMAND, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def rig(channels):
    """A roughly built line, 0.3 wavelengths apart, behind unequal receivers."""
    antennas = FullWaveArray(Array.ula(channels, 0.3), SPEED_OF_LIGHT_M_S, tolerance=1, scatterers=1)
    return Trials(antennas, receiver_gains(channels, 0))


def samples(trials, angles_deg, count=BUFFER):
    return Scene(trials.antennas, map(Transmitter, angles_deg), 1e6, trials.gains).samples(count)


def throughput(rows, make_chain, wide=1, duration_s=1.0):
    """MS/s a channel from repeating vector sources through a chain of blocks into null sinks: the median of three.

    The chain's first ``wide`` blocks take every channel. With no chain, this is the ceiling.
    """
    rates = []
    for _ in range(3):
        flowgraph, chain = gr.top_block(), make_chain()
        sources = [stock.vector_source_c(row, True) for row in rows]
        for channel, source in enumerate(sources):
            source.set_min_output_buffer(0, BUFFER)
            flowgraph.connect(source, *([(block, channel) for block in chain[:wide]] or [stock.null_sink(8)]))
        if chain:
            flowgraph.connect(*chain[wide - 1 :], stock.null_sink(chain[-1].output_signature().sizeof_stream_item(0)))

        def written(sources=sources):
            return statistics.mean(source.nitems_written(0) for source in sources), time.perf_counter()

        flowgraph.start()
        time.sleep(0.5)  # for the buffers to fill
        first, start = written()
        time.sleep(duration_s)
        last, end = written()
        flowgraph.stop()
        flowgraph.wait()
        rates.append((last - first) / (end - start) / 1e6)
    return statistics.median(rates)
