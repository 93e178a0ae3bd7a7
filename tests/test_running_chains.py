"""Blocks that find each other, and that change while they run."""

from contextlib import contextmanager

import numpy as np
import pytest
from gnuradio import blocks as stock
from gnuradio import gr

from doa_ntk import InputError, blocks
from doa_ntk.blocks import flowgraphs
from doa_ntk.simulation.scene import Transmitter
from doa_ntk.stream.integrity import Integrity
from doa_ntk.stream.records import Chunk, Segment
from support import EXAMPLE, simulated, until

SITE = "sim:?source=55&source=118&clutter=-40"


@contextmanager
def running(*chain):
    """The state of a display that is wired to the chain's bearings alone."""
    flowgraph, display = gr.top_block(), blocks.Display()
    flowgraph.connect(*chain)
    flowgraph.msg_connect(chain[-1], "bearings", display, "bearings")
    flowgraph.start()
    try:
        yield display.state
    finally:
        flowgraph.stop()
        flowgraph.wait()
    assert blocks.take_failure() is None


def front(radio=SITE):
    return blocks.CoherentSource(radio, interleaved=True), blocks.Covariance(interleaved=True)


def trusted(state):
    return [round(needle.angle_deg) for needle in state.shown.needles if needle.trusted]


def test_a_display_finds_its_own_radio_through_other_blocks_and_no_other():
    class Wrapped(gr.hier_block2):
        def __init__(self):
            super().__init__("wrapped", gr.io_signature(0, 0, 0), gr.io_signature(1, 1, 48))
            self.connect(front()[0], stock.copy(48), self)

    with (
        running(Wrapped(), front()[1], blocks.Estimator(EXAMPLE)) as first,
        running(*front("sim:?source=80"), blocks.Estimator(EXAMPLE)) as second,
    ):
        for state, truth in ((first, (55, 118)), (second, (80,))) * 3:
            until(lambda state=state: state.view and state.radio.band and state.radio.health)
            assert state.radio.truth_deg == truth


def test_a_link_that_is_drawn_is_not_doubled():
    source, display, estimator = blocks.CoherentSource(), blocks.Display(), blocks.Estimator(EXAMPLE)
    flowgraph = flowgraphs.live(source, [flowgraphs.Chain(blocks.Covariance(), estimator)], display)
    flowgraph.msg_connect(estimator, "view", display, "view")
    flowgraph.start()
    until(lambda: display.state.radio.health and display.linked["command"])
    assert (estimator.linked["view"], source.linked["status"]) == ((), ((display, "status"),))
    flowgraph.stop()
    flowgraph.wait()
    assert source.linked["status"] == ()


@pytest.mark.parametrize("paper", [False, True])
def test_a_change_keeps_the_realignment_and_the_tracks(paper):
    ends = [blocks.Estimator(EXAMPLE, track=True)]
    ends = [blocks.PrfRoots(EXAMPLE), blocks.NtkRegressionSink(EXAMPLE, track=True)] if paper else ends
    with running(*front(f"{SITE}&boot=2"), *ends) as state:
        ends[-1].post({"realign_deg": 80})
        until(lambda: "Realigned" in ends[-1].finder.notice and len(trusted(state)) == 2)
        numbers, changed = [needle.number for needle in state.shown.needles], ends[-1].finder
        ends[-1].change(**({"depth": 2} if paper else {"method": "music"}))
        count = len(state.trail)
        until(lambda: len(state.trail) > count + 10 and len(trusted(state)) == 2)
        assert ends[-1].finder is not changed
        assert trusted(state) == pytest.approx([55, 118], abs=2)
        assert [needle.number for needle in state.shown.needles] == numbers
        for sources in (1, 2):
            ends[0].change(sources=sources)
            until(lambda sources=sources: len(state.shown.needles) == sources)
        with pytest.raises(InputError, match="channels cannot change"):
            ends[0].change(channels=4)


def test_the_frequency_of_a_source_that_tags_none_follows():
    source = stock.vector_source_c(simulated(Transmitter(70)).T.ravel(), True, 6)
    covariance = blocks.Covariance(sample_rate_hz=2e5, frequency_hz=3.5e9, interleaved=True)
    with running(source, stock.throttle(48, 2e5), covariance, blocks.Estimator(EXAMPLE)) as state:
        until(lambda: trusted(state) == [70])
        covariance.change(frequency_hz=2e9)
        until(lambda: state.frequencies_hz == {0: 2e9} and not trusted(state))


def test_a_channel_that_the_band_leaves_behind_waits_for_it():
    source, covariance = front("sim:?source=55,tone=70e3")
    select = blocks.ChannelSelect(offset_hz=70e3, width_hz=30e3, interleaved=True)
    with running(source, select, covariance, blocks.Estimator(EXAMPLE)) as state:
        until(lambda: trusted(state) == [55])
        source.change(sample_rate_hz=150e3)
        until(lambda: "must lie within" in state.radio.notice and not state.shown.needles)
        source.change(sample_rate_hz=300e3)
        until(lambda: trusted(state) == [55] and not state.radio.notice)


def test_levels_are_from_before_an_alignment_has_evened_them():
    converted = simulated(Transmitter(70), count=4096) * np.float32([[1], [0.1], [1], [1], [1], [1]])
    evened = converted / abs(converted).std(1, keepdims=True) / 100
    levels_db = Integrity(6).push(Chunk(evened, Segment()), converted).levels_db
    assert levels_db == pytest.approx(10 * np.log10(np.mean(abs(converted) ** 2, 1)), abs=0.5)


def test_the_paper_s_chain_follows_a_retune():
    source, covariance = front("sim:?source=40&clutter=-40")
    with running(source, covariance, blocks.PrfRoots(EXAMPLE), blocks.NtkRegressionSink(EXAMPLE)) as state:
        until(lambda: trusted(state) == [40])
        source.change(frequency_hz=3.6e9)  # which would move the bearing to 38°
        until(lambda: state.shown.needles and state.shown.needles[0].frequency_hz == 3.6e9 and trusted(state))
        assert state.shown.needles[0].angle_deg == pytest.approx(40, abs=1)
