"""GNU Radio's own filters and resamplers in front of Covariance."""

import numpy as np
import pytest
from gnuradio import blocks as stock
from gnuradio import filter as filters
from gnuradio import gr
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from doa_ntk import Bearings, blocks
from doa_ntk.simulation.scene import Transmitter
from doa_ntk.stream.decimation import COUNTED, Decimation
from doa_ntk.stream.independence import ShareMeter, independent_share
from support import EXAMPLE, rms, simulated, tag

TAPS = filters.firdes.low_pass(1, 200e3, 8e3, 2e3)
STOCK = {
    "low-pass": lambda: filters.fir_filter_ccf(1, TAPS),
    "decimating": lambda: filters.fir_filter_ccf(10, TAPS),
    "FFT": lambda: filters.fft_filter_ccf(4, TAPS),
    "resampling": lambda: filters.rational_resampler_ccf(2, 5),
}


def through(outputs, make, snapshots=1000, **parameters):
    batches = []
    flowgraph, covariance = gr.top_block(), blocks.Covariance(6, snapshots, **parameters)
    for channel, output in enumerate(outputs):
        flowgraph.connect(output, make(), (covariance, channel))
    flowgraph.connect(covariance, blocks.Estimator(EXAMPLE, on_bearings=lambda *batch: batches.append(batch)))
    flowgraph.run()
    return np.concatenate([batch[0] for batch in batches]), Bearings.concatenate([batch[1] for batch in batches])


def ours(sources):
    source = blocks.CoherentSource(f"sim:?source={sources}", pace=False, seconds=4)
    return [(source, channel) for channel in range(6)]


@pytest.mark.parametrize("kind", STOCK)
def test_time_and_sigma_stay_right(kind):
    times_s, found = through(ours("70,snr=0"), STOCK[kind], snapshots=400)
    assert np.ptp(times_s) == pytest.approx(4, abs=0.06)
    assert found.trusted.mean() > 0.97
    assert 0.7 < rms(((found.angles_deg[:, 0] - 70) / found.sigma_deg[:, 0])[found.trusted]) < 1.2


@pytest.mark.parametrize("kind", STOCK)
def test_filtered_noise_is_no_signal(kind):
    _, found = through(ours("none"), STOCK[kind])
    assert np.mean(found.status == "no signal") > 0.98
    assert not found.trusted.any()


def test_another_sources_rate_tag_gives_way_to_the_blocks_own_rate():
    tags = [tag(0, "rx_rate", 200e3), tag(0, "rx_time", (5, 0.0))]
    sources = [stock.vector_source_c(row, False, 1, tags) for row in simulated(Transmitter(70), count=100_000)]
    times_s, found = through(sources, STOCK["decimating"], sample_rate_hz=20e3)
    assert times_s == pytest.approx(5 + 0.05 * np.arange(10))
    assert found.trusted.all()


@given(st.integers(1, 8), st.integers(1, 500), st.integers(0, 99))
def test_any_ratio_is_found_from_the_counts(up, down, before):
    decimation = Decimation()
    for sent in COUNTED:
        decimation.observe(before + int(sent * up / down + 0.5), sent)
    assert decimation.factor == pytest.approx(down / up, rel=1e-4)


@given(st.floats(0.03, 0.9), st.integers(0, 99), st.integers(1, 9))
def test_the_measured_share_is_the_filters_however_the_stream_is_cut(width, seed, pieces):
    taps, rng = signal.firwin(101, width), np.random.default_rng(seed)
    white = rng.standard_normal((3, 20_000, 2)).view(complex)[..., 0]
    samples = signal.fftconvolve(white + 5 * white[0], taps[None], "valid").astype(np.complex64)
    whole, cut = ShareMeter(3, 1000, 1.0), ShareMeter(3, 1000, 1.0)
    whole.feed(samples)
    for piece in np.array_split(samples, pieces, 1):
        cut.feed(piece)
    assert whole.at(19_000) == cut.at(19_000)
    assert whole.at(19_000) == pytest.approx(independent_share(np.fft.fft(taps, 4096)), rel=0.08, abs=0.005)
