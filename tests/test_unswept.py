"""Bearings with no sweep, on the user's word for the cables and the wiring."""

import json
import runpy

import numpy as np
import pytest

import doa_ntk
from doa_ntk import Array, InputError, Station, blocks
from doa_ntk.blocks.sharing import Shared
from doa_ntk.devices.radios import make_radio
from doa_ntk.devices.radios.base import Request
from doa_ntk.learning.builds import interpolate, mutual_impedance, sample_angles
from doa_ntk.outputs.kraken_map import MapServer
from doa_ntk.pipeline.finder import Finder
from doa_ntk.simulation.fullwave import FullWaveArray
from doa_ntk.simulation.trials import Trials
from doa_ntk.stream.front_end import FrontEnd
from support import ROOT, cli, column, refused, rows, scored, succeeded

SPEC, HZ = "uca:5:0.24:cw", 433.92e6
LIVE = ("live", "--radio", "sim:?source=70&tolerance=1", "--frequency", "433.92e6", "--headless", "--seconds", "0.05")


def frames_of(uri="sim:?source=70&tolerance=1", spec=SPEC):
    radio = make_radio(uri, Request(5, Array.parse(spec), HZ, pace=False))
    return FrontEnd(5, 100).push(radio.read())[0]


@pytest.mark.parametrize("step", [{}, {"landmarks": 5}])
def test_ten_rough_arrays_in_clutter(step):
    right, _, wrong, covered, *_ = runpy.run_path(ROOT / "benchmarks/first_steps.py")["scores"](100, **step)
    assert right >= 90 and wrong <= 3 and 90 <= covered <= 99.5


def test_the_mutual_impedance_is_the_textbooks():
    assert mutual_impedance(np.array([1e-6, 0.5])) == pytest.approx([73.1 + 42.5j, -12.5 - 29.9j], abs=0.1)


@pytest.mark.parametrize("spec", [SPEC, "ula:16:0.35"])
def test_the_samples_fix_a_response(spec):
    array, between = Array.parse(spec), np.random.default_rng(0).uniform(-360, 720, 50)
    samples = array.steering(sample_angles(array.in_wavelengths(HZ)), HZ)
    assert interpolate(samples, between) == pytest.approx(array.steering(between, HZ), abs=1e-4)


@pytest.mark.parametrize("model", ["full-wave", "ideal"])
@pytest.mark.parametrize("spec", ["uca:3:0.17:cw", "uca:5:0.05:cw", "uca:5:0.7:cw", "ula:2:0.3", "ula:5:0.1"])
def test_awkward_arrays_are_not_trusted_and_wrong(spec, model):
    site = Trials(FullWaveArray(Array.parse(spec), HZ, 1, 2), clutter_db=-15)
    truth = site.rng.uniform(0, 180, (300, 1))
    found = doa_ntk.fit(doa_ntk.matched_array(spec, model), frequency_hz=HZ).estimate(site.covariances(truth, 15))
    assert scored(found, truth)[1] <= 0.03


def test_it_follows_the_radio_to_any_frequency_that_the_array_suits():
    estimator, truth = doa_ntk.fit(doa_ntk.matched_array(SPEC), frequency_hz=HZ), np.arange(0, 360, 5.0)[:, None]
    for frequency_hz in (290e6, 520e6):
        frames = Trials(FullWaveArray(Array.parse(SPEC), frequency_hz, 1)).covariances(truth, 15)
        assert scored(estimator.estimate(frames, frequency_hz=frequency_hz), truth)[0] > 0.9
    for frequency_hz in (1e5, 10e6):  # too small an array for any model, and for the full-wave one
        assert not estimator.estimate(frames, frequency_hz=frequency_hz).trusted.any()


def test_the_map_and_the_window_say_uncalibrated():
    finder, frames = Finder(doa_ntk.matched_array(SPEC), frequency_hz=HZ), frames_of()
    server, batch = MapServer(Station("roof", latitude_deg=1, longitude_deg=2, heading_deg=0)), finder.push(frames)
    server.write(batch)
    fields = server.doa_value().split(", ")
    assert (fields[7], float(fields[1])) == ("roof (uncalibrated)", pytest.approx(290, abs=6))
    assert "<STATION_ID>roof (uncalibrated)<" in server.doa_xml() and finder.view(frames, batch)["vouched"]
    assert not finder.notice


def test_a_radio_that_does_not_align_gets_no_trust():
    finder = Finder(doa_ntk.matched_array(SPEC), frequency_hz=HZ)
    batch = finder.push(frames_of()._replace(settings=json.dumps({"aligns": False, "phase_epoch": "a"})))
    assert set(batch.found.status) == {"phases unknown"} and "does not align" in finder.notice


def test_swapped_cables_are_seldom_trusted_and_are_named():
    finder, frames, order = Finder(doa_ntk.matched_array(SPEC), frequency_hz=HZ), frames_of(), [2, 1, 0, 3, 4]
    batch = finder.push(frames._replace(covariances=frames.covariances[:, order][:, :, order]))
    assert batch.found.trusted.mean() < 0.05 and "in the stated order" in finder.notice


def test_a_circle_must_say_which_way_round_it_is(tmp_path):
    (station := tmp_path / "roof.toml").write_text('array = "uca:5:0.24"\nMatched-Cables = true')
    with pytest.raises(InputError, match=":cw for clockwise"):
        doa_ntk.matched_array(Station.load(station).array)


def test_a_flowgraph_takes_the_statement_from_its_station(tmp_path):
    (station := tmp_path / "roof.toml").write_text(f'array = "{SPEC}"\nmatched_cables = true\nfrequency = {HZ}')
    typed = {"calibration": "", "array": "", "channels": 0, "frequency_hz": 0, "method": "ntk-ml", "options": {}}
    shared = Shared([(blocks.CoherentSource, {"station": station}), (blocks.Estimator, typed)], set)
    assert blocks.Estimator(**shared.filled(blocks.Estimator, typed)).finder.push(frames_of()).found.trusted.all()


def test_only_the_statement_earns_trust():
    stated, bare = (rows(succeeded(cli(*LIVE, "--array", SPEC, *more))) for more in (["--matched-cables"], []))
    assert {(row["status"], row["calibration"]) for row in stated} == {("ok", "uncalibrated")}
    assert np.median(column(stated, "angle_deg")) == pytest.approx(70, abs=6)
    assert {(row["status"], row["calibration"]) for row in bare} == {("uncalibrated", "")}
    refused(cli(*LIVE, "--array", SPEC, "--array-model", "ideal"), "no effect without --matched-cables")
