import gc

import numpy as np
import pmt
import pytest
from gnuradio import blocks as stock
from gnuradio import gr

import doa_ntk
from doa_ntk import Calibration, InputError, blocks
from doa_ntk.blocks import flowgraphs
from doa_ntk.blocks.messages import read_bearings
from doa_ntk.estimators import LIVE, OFFLINE
from doa_ntk.simulation.scene import Transmitter
from support import EXAMPLE, python, refused, simulated, tag, until


def samples(*angles_deg, count=20_000):
    return simulated(*map(Transmitter, angles_deg), count=count, rate_hz=1e5)


def feed(flowgraph, x, covariance, tags=(), repeat=False):
    for channel, row in enumerate(x):
        flowgraph.connect(stock.vector_source_c(row, repeat, 1, list(tags)), (covariance, channel))


def through(x, *chain, tags=(), most=10**7):
    """The last block's stream, and its bearings messages as one batch."""
    flowgraph, sink, inbox = gr.top_block(), stock.vector_sink_f(chain[-1].max_sources), stock.message_debug()
    feed(flowgraph, x, chain[0], tags)
    flowgraph.connect(*chain, sink)
    flowgraph.msg_connect(chain[-1], "bearings", inbox, "store")
    flowgraph.run(most)
    batches = [read_bearings(pmt.to_python(inbox.get_message(index))) for index in range(inbox.num_messages())]
    times_s = np.concatenate([batch.times_s for batch in batches])
    status = np.concatenate([batch.found.status for batch in batches]).tolist()
    return np.reshape(sink.data(), (-1, chain[-1].max_sources)), times_s, status


@pytest.mark.parametrize(("snapshots", "overlap", "most"), [(16, 0, 10**7), (1000, 300, 7), (150_000, 0, 10**7)])
def test_covariance_whatever_the_buffers(snapshots, overlap, most):
    x = samples(60, count=3 * snapshots + 11)[:3]
    flowgraph, covariance, sink = gr.top_block(), blocks.Covariance(3, snapshots, overlap), stock.vector_sink_c(9)
    feed(flowgraph, x, covariance)
    flowgraph.connect(covariance, sink)
    flowgraph.run(most)
    np.testing.assert_allclose(
        np.reshape(sink.data(), (-1, 3, 3)), doa_ntk.covariances(x, snapshots, overlap), atol=1e-8
    )


def test_every_live_method_runs_in_the_block_and_no_offline_one():
    x = samples(60, count=5000)
    for method in LIVE:
        angles, _, _ = through(x, blocks.Covariance(), blocks.Estimator(EXAMPLE, method, max_sigma_deg=3))
        found = doa_ntk.fit(EXAMPLE, method, max_sigma_deg=3).estimate(doa_ntk.covariances(x))
        np.testing.assert_allclose(angles[:, 0], np.where(found.trusted, found.angles_deg[:, 0], np.nan), atol=1e-3)
        assert found.angles_deg[:, 0] == pytest.approx([60] * 5, abs=4)
    for method in OFFLINE:
        with pytest.raises(doa_ntk.InputError, match="offline baseline"):
            blocks.Estimator(EXAMPLE, method)


CHAINS = {
    "ntk-ml": lambda: [blocks.Estimator(calibration=EXAMPLE)],
    "ntk-prf": lambda: [blocks.PrfRoots(EXAMPLE), blocks.NtkRegressionSink(EXAMPLE)],
}


@pytest.mark.parametrize("method", CHAINS)
def test_stream_matches_the_api_and_hides_the_untrusted(method):
    stale = samples(70, count=3000) * np.exp([[0], [2j], [1j], [4j], [0], [3j]])
    x = np.concatenate([samples(50, 120), samples(count=3000), stale, samples(80, count=3000) * np.nan], 1)
    angles, times_s, status = through(x, blocks.Covariance(6, 1000, sample_rate_hz=1e5), *CHAINS[method]())
    expected = doa_ntk.fit(EXAMPLE, method).estimate(doa_ntk.covariances(x))
    assert (
        status == ["ok"] * 20 + ["no signal"] * 3 + ["calibration does not fit"] * 3 + ["NaN or infinite samples"] * 3
    )
    np.testing.assert_allclose(angles[:20], expected.angles_deg[:20, :3], atol=1e-3)
    assert angles[:20, :2] == pytest.approx(np.tile([50, 120], (20, 1)), abs=1.5)
    assert np.isnan(angles[20:]).all()
    assert times_s == pytest.approx(np.arange(29) * 0.01)


@pytest.mark.parametrize("method", CHAINS)
def test_tags_break_frames_and_reach_the_verdict(method):
    x = samples(70, count=10_000)
    x[:, 2500:4500] = np.clip(np.ascontiguousarray(x[:, 2500:4500]).view(np.float32), -0.03, 0.03).view(np.complex64)
    tags = [
        *(tag(0, "rx_rate", 1e5), tag(0, "rx_time", (100, 0.0)), tag(0, "rx_freq", 3.5e9)),
        tag(1500, "rx_time", (100, 0.015)),  # no jump
        tag(2500, "rx_time", (200, 0.5)),
        tag(6700, "rx_freq", 4.2e9),
    ]
    _, times_s, status = through(x, blocks.Covariance(), *CHAINS[method](), tags=tags)
    assert times_s == pytest.approx([100, 100.01, 200.5, 200.51, 200.52, 200.53, 200.542, 200.552, 200.562])
    assert status == ["ok"] * 2 + ["clipping"] * 2 + ["ok"] * 2 + ["wrong frequency"] * 3


def test_the_strongest_sources_fill_a_narrow_stream():
    x = simulated(Transmitter(40, 5), Transmitter(90, 15), Transmitter(140, 10), count=2000)
    angles, *_ = through(x, blocks.Covariance(), blocks.Estimator(EXAMPLE, max_sources=2))
    assert angles == pytest.approx(np.tile([90, 140], (2, 1)), abs=1)


def test_a_flowgraph_built_in_a_function_survives_collection():
    def build():
        flowgraph, covariance, sink = gr.top_block(), blocks.Covariance(), stock.vector_sink_f(3)
        feed(flowgraph, samples(70), covariance)
        flowgraph.connect(covariance, blocks.Estimator(EXAMPLE), sink)
        return flowgraph, sink

    flowgraph, sink = build()
    gc.collect()
    flowgraph.run()
    assert sink.data()[::3] == pytest.approx([70] * 20, abs=0.5)


def test_recorder_writes_each_point_and_retakes(tmp_path):
    path = tmp_path / "lab.npz"
    recorder = blocks.CalibrationRecorder(path, "ula:6:0.0257", "40,90", snapshots=3000)
    flowgraph = flowgraphs.calibration(blocks.CoherentSource(pace=False), recorder)
    flowgraph.start()
    try:
        for angle, stored in ((None, [40]), (None, [40, 90]), (40, [90, 40])):
            recorder.capture(angle)
            until(lambda: not recorder.progress.busy)
            assert Calibration.load(path).angles_deg.tolist() == stored
    finally:
        flowgraph.stop()
        flowgraph.wait()
    calibration = Calibration.load(path)
    found = doa_ntk.fit(EXAMPLE).estimate(calibration.covariances, calibration.snapshots)
    assert found.count.tolist() == [1, 1]  # no sample of the scene from before the request
    assert found.angles_deg[:, 0] == pytest.approx([90, 40], abs=0.1)
    assert (set(calibration.frequency_hz), set(calibration.snapshots)) == ({3.5e9}, {3000})
    with pytest.raises(InputError, match="exists already"):
        blocks.CalibrationRecorder(path, "ula:6:0.0257")


@pytest.mark.parametrize(("angles", "said"), [((), "90° was not kept: no signal"), ((90,), "Saved")])
def test_recorder_on_another_source(tmp_path, angles, said):
    recorder = blocks.CalibrationRecorder(tmp_path / "lab.npz", "ula:6:0.0257")
    flowgraph, covariance = gr.top_block(), blocks.Covariance(frequency_hz=3.5e9)
    feed(flowgraph, samples(*angles, count=50_000), covariance, repeat=True)
    flowgraph.connect(covariance, recorder)
    flowgraph.start()
    recorder.post({"capture": 90.0})
    until(lambda: recorder.progress.message)
    flowgraph.stop()
    flowgraph.wait()
    assert said in recorder.progress.message
    assert (tmp_path / "lab.npz").exists() == bool(angles)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: blocks.Estimator(EXAMPLE, channels=5), "wrong channel count"),
        (lambda: blocks.Estimator(EXAMPLE, sources=6), "too many sources"),
        (lambda: blocks.Estimator(), "needs a calibration"),
        (lambda: blocks.PrfRoots("gone.npz"), "not found"),
        (lambda: blocks.CoherentSource("sim:", 4, "uca:5:0.03"), "wrong channel count"),
    ],
)
def test_bad_parameters(make, cause):
    with pytest.raises(InputError, match=cause):
        make()


@pytest.mark.parametrize(
    ("command", "followed"),
    [
        ({"realign_deg": "90"}, True),
        ({"realign_deg": "left"}, False),
        ({"check_deg": [1, 2]}, False),
        ({"realign_deg": 90, "channel": -1}, False),
    ],
)
def test_an_odd_command_never_stops_the_flowgraph(command, followed, caplog):
    estimator = blocks.Estimator(EXAMPLE)
    flowgraph = flowgraphs.live(
        blocks.CoherentSource("sim:?source=90"), [flowgraphs.Chain(blocks.Covariance(), estimator)]
    )
    flowgraph.start()
    estimator.post(command)
    until(lambda: "Realigned at 90°" in estimator.finder.notice if followed else "cannot follow" in caplog.text)
    read = estimator.nitems_read(0)
    until(lambda: estimator.nitems_read(0) > read)
    flowgraph.stop()
    flowgraph.wait()
    assert blocks.take_failure() is None


FAILING = """
import pmt
from gnuradio import blocks as stock, gr
from doa_ntk import InputError, blocks, example_calibration
from doa_ntk.blocks import flowgraphs

def fault(*_):
    raise InputError("a planted fault")

estimator = blocks.Estimator(example_calibration())
flowgraph = flowgraphs.live(blocks.CoherentSource(), [flowgraphs.Chain(blocks.Covariance(), estimator)])
flowgraph.connect(stock.null_source(1), stock.null_sink(1))  # would run for ever
{plant}
flowgraph.run()
"""


@pytest.mark.parametrize(
    "plant",
    [
        "estimator.finder.push = fault",
        "estimator.begin = fault",
        "estimator.listen('x', fault); strobe = stock.message_strobe(pmt.PMT_T, 10);"
        "flowgraph.msg_connect(strobe, 'strobe', estimator, 'x')",
    ],
    ids=["work", "start", "handler"],
)
def test_an_error_ends_the_flowgraph_and_the_program(plant):
    refused(python("-c", FAILING.format(plant=plant)), "error in DoA Estimator: a planted fault")
