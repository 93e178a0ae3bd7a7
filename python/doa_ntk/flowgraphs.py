"""The flowgraphs that the command line runs. They are wired as the Companion ones are."""

from typing import Any

from gnuradio import gr

from . import blocks


def _front_end(title: str, source: blocks.CoherentSource, covariance: blocks.Covariance) -> Any:
    flowgraph = gr.top_block(title)
    for channel in range(source.channels):
        flowgraph.connect((source, channel), (covariance, channel))
    return flowgraph


def calibration(source: blocks.CoherentSource, recorder: blocks.CalibrationRecorder) -> Any:
    """calibration_tools/calibrate.grc"""
    covariance = blocks.Covariance(source.channels)
    flowgraph = _front_end("Calibration", source, covariance)
    flowgraph.connect(covariance, recorder)
    flowgraph.msg_connect(recorder, "radio", source, "command")
    flowgraph.msg_connect(source, "status", recorder, "status")
    return flowgraph


def live(
    source: blocks.CoherentSource,
    covariance: blocks.Covariance,
    estimator: blocks.Estimator,
    display: blocks.Display | None = None,
    baseline: blocks.Estimator | None = None,
) -> Any:
    """examples/live_estimator.grc, perhaps with a second estimator to compare with."""
    flowgraph = _front_end("Live bearings", source, covariance)
    flowgraph.connect(covariance, estimator)
    if baseline:
        flowgraph.connect(covariance, baseline)
    if display:
        for port in ("bearings", "view"):
            flowgraph.msg_connect(estimator, port, display, port)
        flowgraph.msg_connect(display, "command", estimator, "command")
        flowgraph.msg_connect(estimator, "radio", source, "command")
        flowgraph.msg_connect(source, "status", display, "status")
        if baseline:
            flowgraph.msg_connect(baseline, "bearings", display, "baseline")
    return flowgraph
