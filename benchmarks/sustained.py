"""Streams from an emulator into the live chain at full rate, and reports drops, memory and the time Ctrl-C takes.

./run python benchmarks/sustained.py kraken|kraken2|pluto [SECONDS]
"""

import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import numpy as np

from doa_ntk import Array
from doa_ntk.simulation.emulators.world import World
from doa_ntk.simulation.trials import Trials

KRAKEN = ("uca:5:0.24", 433.92e6)
RIGS = {"kraken": KRAKEN, "kraken2": KRAKEN, "pluto": ("ula:6:0.0257", 3.5e9)}
COMMAND = [sys.executable, "-m", "doa_ntk"]


def usage(process):
    """Resident megabytes and seconds of CPU."""
    status, stat = (Path(f"/proc/{process.pid}/{name}").read_text() for name in ("status", "stat"))
    return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) / 1024, sum(map(int, stat.split()[13:15])) / 100


def main(radio, seconds="300"):
    spec, frequency_hz = RIGS[radio]
    world = World(Array.parse(spec))
    # The sweep that this emulator would give: its cables, less the reference's paths where the alignment is ours.
    trials = Trials(world.antennas(frequency_hz), world.cables / (world.couplers if radio == "pluto" else 1))
    piped = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}
    emulate = [*COMMAND, "emulate", radio, "--port", "0", "--source", "70,snr=15", "--drift", "0.3"]
    with tempfile.TemporaryDirectory() as folder, subprocess.Popen(emulate, **piped) as emulator:
        try:
            trials.calibration(np.arange(0, 181 if radio == "pluto" else 360, 10.0)).save(path := f"{folder}/lab.npz")
            uri = emulator.stdout.readline().strip()
            live = subprocess.Popen([*COMMAND, "live", "--headless", "--radio", uri, "--calibration", path], **piped)
            live.stdout.readline(), live.stdout.readline()
            statuses = Counter()
            threading.Thread(target=lambda: statuses.update(row.split(",")[5].strip() for row in live.stdout)).start()
            samples = []
            for _ in range(100):
                time.sleep(float(seconds) / 100)
                samples.append(usage(live))
            start = time.monotonic()
            live.send_signal(signal.SIGINT)
            live.wait()
            ended_s = time.monotonic() - start
        finally:
            emulator.terminate()
    memory, cpu = np.array(samples).T
    print(f"{radio}, {seconds} s: {dict(statuses)}")
    print("median resident MB in each fifth:", *np.median(memory.reshape(5, -1), 1).round())
    print(f"{(cpu[-1] - cpu[0]) / (0.99 * float(seconds)):.0%} of a core; Ctrl-C took {ended_s:.2f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
