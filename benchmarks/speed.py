"""Times every feature through the API, the blocks and the command line.

./run python benchmarks/speed.py [fitting|estimating|stages|streaming|commands]...
"""

import logging
import sys
import tempfile
from pathlib import Path

import numpy as np

import doa_ntk
from doa_ntk import blocks
from doa_ntk.estimators import LIVE
from doa_ntk.simulation.trials import Trials
from doa_ntk.stream.alignment import reference
from doa_ntk.stream.alignment.aligner import Aligner
from doa_ntk.stream.channels import Selector
from doa_ntk.stream.front_end import FrontEnd
from doa_ntk.stream.integrity import Integrity
from doa_ntk.stream.records import Chunk, Segment
from doa_ntk.util.table import Table
from timing import BUFFER, rig, run, samples, seconds, throughput

SIZES = (2, 5, 16)
RATE_HZ = 2.4e6


def show(title, rows, header=("", *(f"{channels} channels" for channels in SIZES))):
    print(f"{title}\n\n{Table(header, rows).text()}\n", flush=True)


def sweep(channels, points=37):
    return rig(channels).calibration(np.linspace(0, 180, points))


def with_reference(channels):
    """One source, under an always-on code whose period is the buffer."""
    code = 0.1 * reference.code(reference.period(1e6))
    return samples(rig(channels), [70], len(code)) + rig(channels).gains[:, None].astype(np.complex64) * code


def fitting():
    rows = [
        (f"{points} points", *(seconds(doa_ntk.fit, sweep(channels, points)) for channels in SIZES))
        for points in (10, 37, 200, 3600)
    ]
    show("fit, s", rows)


def estimating():
    def each_us(channels, method="ntk-ml", offsets=(0,), frames=4000, snr_db=15, gains=1.0, **site):
        if len(offsets) >= channels:
            return None
        trials = rig(channels)
        there = Trials(trials.antennas, trials.gains, **site)
        frames = there.covariances(trials.rng.uniform(25, 55, (frames, 1)) + np.array(offsets), snr_db)
        frames *= np.outer(gains, np.conj(gains))
        return 1e6 * seconds(doa_ntk.fit(sweep(channels), method).estimate, frames) / len(frames)

    cases = {f"{len(each)} sources": {"offsets": each} for each in ((), (0,), (0, 45), (0, 45, 100))}
    cases |= {f"1 source, in clutter at {level} dB": {"clutter_db": level} for level in (-20, -15, -10)}
    cases["2 sources, in clutter at -20 dB"] = {"offsets": (0, 45), "clutter_db": -20}
    cases["1 source, in ambient noise"] = {"ambient_db": 5}
    cases |= {"1 source, a frame a call": {"frames": 1}} | {method: {"method": method} for method in LIVE[1:]}
    rows = [(name, *(each_us(channels, **case) for channels in SIZES)) for name, case in cases.items()]
    rows.append(("phases lost", *(each_us(m, frames=500, gains=np.exp(1j * np.arange(m) ** 2)) for m in SIZES)))
    show("estimate, µs a frame", rows)


def stages():
    def begun(stage):
        """As a function of samples."""
        segments = iter([Segment(0.0, RATE_HZ)])
        return lambda samples: stage.push(Chunk(samples, next(segments, None)))

    def framer(channels, **options):
        return begun(FrontEnd(channels, 1000, **options))

    def selector(channels, width_hz):
        integrity, selector = begun(Integrity(channels)), Selector(1e5, width_hz)
        return lambda samples: selector.push(integrity(samples))

    def rate(make, channels):
        stage, pieces = make(channels), np.split(with_reference(channels), 8, 1)
        return 8 * BUFFER / seconds(lambda: [stage(piece) for piece in pieces * 8]) / 1e6

    cases = {
        "covariance": framer,
        "bursts": lambda channels: framer(channels, bursts=True),
        "a 200 kHz channel": lambda channels: selector(channels, 200e3),
        "a 25 kHz channel": lambda channels: selector(channels, 25e3),
        "a 1 kHz channel": lambda channels: selector(channels, 1e3),
        "alignment": lambda channels: Aligner(channels, 1e6, reference.Reference("code")).push,
    }
    show("Stages, MS/s a channel", [(name, *(rate(make, m) for m in SIZES)) for name, make in cases.items()])


def streaming():
    def rate(channels, first=None, **framing):
        def chain():
            ending = [blocks.Covariance(channels, sample_rate_hz=RATE_HZ, **framing), blocks.Estimator(sweep(channels))]
            return [first(channels), *ending] if first else ending

        aligned = first is align
        rows = with_reference(channels) if aligned else samples(rig(channels), [70])
        return throughput(rows, chain, 1 + bool(first), 0.5)

    def align(channels):
        return blocks.Align(channels, sample_rate_hz=1e6)

    cases = {
        "Covariance → DoA Estimator": {},
        "with bursts": {"bursts": True},
        "after a 25 kHz Channel Select": {
            "first": lambda m: blocks.ChannelSelect(m, 1e5, 25e3, sample_rate_hz=RATE_HZ)
        },
        "after Align": {"first": align},
    }
    rows = [("ceiling", *(throughput(samples(rig(m), [70]), list, 1, 0.5) for m in SIZES))]
    show("Blocks, MS/s a channel", rows + [(name, *(rate(m, **case) for m in SIZES)) for name, case in cases.items()])


def commands():
    with tempfile.TemporaryDirectory() as name:
        folder, array = Path(name), ("--array", "uca:5:0.24", "--frequency", "433.92e6")
        calibration = ("--calibration", folder / "lab.npz")
        run("calibrate", "--radio", "sim:", *array, "-o", calibration[1])
        for length in (1, 30):
            run(
                "simulate",
                *array,
                "--source",
                70,
                "--sample-rate",
                RATE_HZ,
                "--seconds",
                length,
                "-o",
                folder / f"{length}",
            )
        for points in (10, 3600):
            sweep(5, points).save(folder / f"{points}.npz")
        long, channels = ("estimate", folder / "30", *calibration), [f"--channel=+{n}e5:25e3" for n in range(1, 5)]
        cases = {
            "--help": ("--help",),
            "live, to the first bearing and out": ("live", "--radio", "sim:", "--seconds", 0.005, *calibration),
            "estimate, 1 s of 5 channels at 2.4 MS/s": ("estimate", folder / "1", *calibration),
            "estimate, 30 s of the same": long,
            "with --bursts": (*long, "--bursts"),
            "with one 25 kHz --channel": (*long, channels[0]),
            "with four": (*long, *channels),
            "calibrate, 36 points of the simulator": (
                "calibrate",
                "--radio",
                "sim:",
                *array,
                "-o",
                folder / "new",
                "--overwrite",
            ),
            **{
                f"report, {points} points": ("report", folder / f"{points}.npz", "--overwrite") for points in (10, 3600)
            },
            "demo --headless": ("demo", "--headless"),
        }
        show("Commands", [(name, seconds(run, *arguments)) for name, arguments in cases.items()], ("", "s"))


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    parts = {part.__name__: part for part in (fitting, estimating, stages, streaming, commands)}
    for part in sys.argv[1:] or parts:
        parts[part]()
