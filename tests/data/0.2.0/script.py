"""Uses what the manual of 0.2.0 shows, and prints the bearing that each way finds."""

import numpy as np
import pmt
from gnuradio import blocks as stock
from gnuradio import gr

import doa_ntk
from doa_ntk import blocks

station = doa_ntk.Station.load("station.toml")
samples = np.fromfile("morning.sigmf-data", np.complex64).reshape(-1, 4).T
frames = doa_ntk.covariances(samples, 1000)
cal = doa_ntk.Calibration.load("lab.npz").realigned(frames[0], 60)
cal = cal.select(slice(4)).merged(cal.select(slice(4, None))).replace(turning="counter-clockwise")
estimator = doa_ntk.fit(cal, method="ntk-ml", max_sigma_deg=10)
found = estimator.estimate(frames, snapshots=1000, sources=None)
assert found.status_code[0] == doa_ntk.Status.OK and not len(estimator.model.outliers)
assert (doa_ntk.Tracker().update(np.arange(4) * 0.005, found)[:, 0] == 1).all()
assert estimator.spectrum(frames[0], np.array([60.0, 90.0]), 1).argmax() == 0
print(round(found.angles_deg[0, 0]))

heard, inbox, sink, flowgraph = [], stock.message_debug(), stock.vector_sink_f(3), gr.top_block()
source = blocks.CoherentSource(station.radio, 4, station.array, station.frequency_hz, seconds=0.1)
covariance = blocks.Covariance(channels=4, snapshots=1000)
block = blocks.Estimator("realigned.npz", on_bearings=lambda times_s, found, *_: heard.append(found.angles_deg[-1]))
for channel in range(4):
    flowgraph.connect((source, channel), (covariance, channel))
flowgraph.connect(covariance, block, sink)
flowgraph.connect(covariance, blocks.PrfRoots("realigned.npz"), stock.null_sink(blocks.prf.roots_item(4).itemsize))
flowgraph.msg_connect(block, "bearings", inbox, "store")
flowgraph.run()
assert blocks.take_failure() is None
times_s, found, identities, origin = blocks.messages.read_bearings(pmt.to_python(inbox.get_message(0)))
print(round(heard[-1][0]), round(sink.data()[0]), round(found.angles_deg[0, 0]))
