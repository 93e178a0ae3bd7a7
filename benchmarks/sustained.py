"""Streams from an emulator into `live` at full rate, with a log and a polled map, and reports memory and CPU.

./run python benchmarks/sustained.py kraken|kraken2|pluto [SECONDS]

With a screen, such as xvfb-run gives, the window is on too.
"""

import csv
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import numpy as np

from doa_ntk import Array
from doa_ntk.emulators.world import World
from doa_ntk.simulation.trials import Trials
from timing import COMMAND

KRAKEN = ("uca:5:0.24", 433.92e6)
RIGS = {"kraken": KRAKEN, "kraken2": KRAKEN, "pluto": ("ula:6:0.0257", 3.5e9)}
STATION = 'calibration = "lab.npz"\nlatitude = 52.2\nlongitude = 0.1\nheading = 90\nfaces = 0\n'


def usage(process):
    """Resident megabytes and seconds of CPU."""
    status, stat = (Path(f"/proc/{process.pid}/{name}").read_text() for name in ("status", "stat"))
    return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) / 1024, sum(map(int, stat.split()[13:15])) / 100


def watch(uri, folder, seconds):
    """Usage each second, the polls of the map that had a bearing, and the seconds that Ctrl-C took."""
    outputs = ("--track", "--log", folder / "log.csv", "--serve", "127.0.0.1:0")
    command = [*COMMAND, "live", "--radio", uri, "--station", folder / "station.toml", *outputs]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as live:
        try:
            url = next(found[0] for line in live.stderr if (found := re.search(r"http://\S+", line)))
            samples, answered, opener = [], 0, build_opener(ProxyHandler({}))
            time.sleep(5)
            for _ in range(seconds):
                time.sleep(1)
                samples.append(usage(live))
                with opener.open(url, timeout=5) as reply:
                    answered += b"<CONF>0<" not in reply.read()
        finally:
            start = time.monotonic()
            live.send_signal(signal.SIGINT)
        print(live.communicate()[1], end="", file=sys.stderr)
    return np.array(samples), answered, time.monotonic() - start


def main(radio, seconds="300"):
    spec, frequency_hz = RIGS[radio]
    world = World(Array.parse(spec))
    # The sweep that this emulator would give: its cables, less the reference's paths where the alignment is ours.
    trials = Trials(world.antennas(frequency_hz), world.cables / (world.couplers if radio == "pluto" else 1))
    sweep = trials.calibration(np.arange(0, 181 if radio == "pluto" else 360, 10.0))
    piped = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}
    emulate = [*COMMAND, "emulate", radio, "--port", "0", "--source", "70,snr=15,swing=30"]
    with tempfile.TemporaryDirectory() as name, subprocess.Popen(emulate, **piped) as emulator:
        try:
            sweep.replace(turning="counter-clockwise").save((folder := Path(name)) / "lab.npz")
            (folder / "station.toml").write_text(STATION)
            samples, answered, ended_s = watch(emulator.stdout.readline().strip(), folder, int(seconds))
        finally:
            emulator.terminate()
        with (folder / "log.csv").open() as log:
            statuses = Counter(row["status"] for row in csv.DictReader(log))
    memory, cpu = samples.T
    print(f"{radio}, {seconds} s: {dict(statuses)}; the map had a bearing in {answered} polls")
    print("median resident MB in each sixth:", *(round(np.median(part), 1) for part in np.array_split(memory, 6)))
    print(f"{(cpu[-1] - cpu[0]) / (len(cpu) - 1):.0%} of a core; Ctrl-C took {ended_s:.2f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
