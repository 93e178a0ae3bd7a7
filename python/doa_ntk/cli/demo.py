"""Calibrate the simulated array, then follow two moving transmitters, among echoes 20 dB under the direct path.

The truth, and root-MUSIC with no calibration, are shown beside our bearings. Without a window the comparison is
printed.

examples:
  doa-ntk demo
  doa-ntk demo --headless
"""

from __future__ import annotations

import tempfile
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..estimators import LIVE
from . import finding, options, terminal
from .calibrate import sweep
from .running import has_screen, run_flowgraph

if TYPE_CHECKING:
    from ..devices.radios.simulator import Simulator

_BASELINE = "uncalibrated root-MUSIC"
_RADIO = "sim:?clutter=-20"  # a good outdoor site
_PRINTED_S, _ROWS = 16.0, 8


def configure(parser: ArgumentParser) -> None:
    options.add_headless(parser)
    finding.add_method(parser, LIVE)
    parser.add_argument("--seconds", type=float, metavar="N", help="end after this much live signal")


def run(args: Namespace) -> int:
    from .. import blocks
    from ..blocks import flowgraphs
    from ..simulation.fullwave import PAPER_ARRAY, PAPER_FREQUENCY_HZ

    windowed = not args.headless and has_screen()
    seconds = args.seconds if windowed or args.seconds is not None else _PRINTED_S
    source = blocks.CoherentSource(_RADIO, pace=windowed, seconds=seconds)
    batches: dict[str, list[Any]] = {args.method: [], _BASELINE: []}
    keep = {name: None if windowed else lambda *batch, kept=kept: kept.append(batch) for name, kept in batches.items()}
    terminal.say("Calibrating six coupled dipoles at 3.5 GHz on the full-wave simulator, in clutter at -20 dB.")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "demo.npz"
        swept = blocks.CoherentSource(_RADIO, pace=windowed)
        if sweep(swept, windowed, path=path, array=PAPER_ARRAY, automatic=True).remaining_deg:
            return 1
        ours = blocks.Estimator(path, args.method, track=windowed, on_bearings=keep[args.method])
    baseline = blocks.Estimator(
        None, "root-music", 2, array=PAPER_ARRAY, frequency_hz=PAPER_FREQUENCY_HZ, on_bearings=keep[_BASELINE]
    )
    display = blocks.Display(baseline_name=_BASELINE) if windowed else None
    flowgraph = flowgraphs.live(source, [flowgraphs.Chain(blocks.Covariance(source.channels), ours)], display, baseline)
    if run_flowgraph(flowgraph, display.qwidget if display else None) and not windowed:
        _compare(source.radio, batches)  # type: ignore[arg-type]
    return 0


def _compare(radio: Simulator, batches: dict[str, list[Any]]) -> None:
    import numpy as np

    from ..bearings import Bearings
    from ..errors import InputError

    if not all(batches.values()):
        raise InputError("--seconds is shorter than one frame")
    found = {name: Bearings.concatenate([batch[1] for batch in kept]) for name, kept in batches.items()}
    times_s = np.concatenate([batch[0] for batch in batches[_BASELINE]]) - radio.start_s
    middles_s = times_s + 500 / radio.sample_rate_hz
    truth = np.sort([source.angle_at(middles_s) for source in radio.scene.transmitters], 0).T
    columns = {"truth": truth} | {name: bearings.strongest(2) for name, bearings in found.items()}
    terminal.show("\nTwo moving transmitters at 10 dB, in degrees:\n")
    terminal.show(f"{'time_s':>6}" + "".join(f"{name:>26}" for name in columns))
    for frame in range(0, len(truth), -(-len(truth) // _ROWS)):
        terminal.show(
            f"{times_s[frame]:6.1f}" + "".join(f"{a[frame, 0]:18.2f}{a[frame, 1]:8.2f}" for a in columns.values())
        )
    terminal.show(f"\nRMS error over {len(truth)} frames:")
    for name, bearings in found.items():
        error_deg = np.sqrt(np.mean(np.nan_to_num(columns[name] - truth, nan=180) ** 2))
        terminal.show(f"  {name:<26}{error_deg:6.2f}°   {bearings.trusted.mean():4.0%} of frames trusted")
