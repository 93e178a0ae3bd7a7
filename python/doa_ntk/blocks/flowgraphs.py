"""The flowgraphs that the command line runs. They are wired as the Companion ones are."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from gnuradio import gr

from . import CalibrationRecorder, ChannelSelect, CoherentSource, Covariance, Display, Estimator


class Chain(NamedTuple):
    """From samples to bearings, for one channel of the band."""

    covariance: Covariance
    estimator: Estimator
    select: ChannelSelect | None = None


def connect_samples(flowgraph: Any, channels: int, *chain: Any) -> Any:
    """Connect every channel through those of the blocks that are there."""
    for channel in range(channels):
        flowgraph.connect(*((block, channel) for block in chain if block))
    return flowgraph


def calibration(source: CoherentSource, recorder: CalibrationRecorder, select: ChannelSelect | None = None) -> Any:
    """calibration_tools/calibrate.grc"""
    covariance = Covariance(source.channels)
    flowgraph = connect_samples(gr.top_block("Calibration"), source.channels, source, select, covariance)
    flowgraph.connect(covariance, recorder)
    return flowgraph


def live(
    source: CoherentSource,
    chains: Sequence[Chain],
    display: Display | None = None,
    baseline: Estimator | None = None,
) -> Any:
    """examples/live_station.grc, perhaps with a second estimator on the first chain to compare with."""
    flowgraph = gr.top_block("Live bearings")
    for covariance, estimator, select in chains:
        connect_samples(flowgraph, source.channels, source, select, covariance)
        flowgraph.connect(covariance, estimator)
        if display:
            flowgraph.msg_connect(estimator, "bearings", display, "bearings")
    if baseline:
        flowgraph.connect(chains[0].covariance, baseline)
        if display:
            flowgraph.msg_connect(baseline, "bearings", display, "baseline")
    return flowgraph
