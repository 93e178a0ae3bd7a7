import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from doa_ntk import Array, InputError
from doa_ntk.sweeping.sweep import plan
from doa_ntk.util.angles import wrap
from support import METRE_WAVE_HZ, python, succeeded


def test_phase_leads_towards_the_source():
    response = Array.ula(3, 0.25).steering([0, 90], METRE_WAVE_HZ)
    assert np.allclose(response, [[-1j, 1, 1j], [1, 1, 1]])


def test_circle_runs_counter_clockwise_from_x():
    assert np.allclose(Array.parse(" UCA:4: 2").positions_m, [[2, 0], [0, 2], [-2, 0], [0, -2]])


def test_a_clockwise_circle_is_the_stock_krakens():
    turns = 2 * np.pi * np.arange(5) / 5
    assert np.allclose(Array.parse("uca:5:2:CW").positions_m, 2 * np.c_[np.cos(turns), -np.sin(turns)])
    assert Array.parse("uca:5:2:ccw") == Array.parse("uca:5:2") != Array.uca(5, 2, clockwise=True)


def test_circles_are_known_however_they_are_written():
    typed = np.round(Array.uca(5, 0.0204).positions_m[[3, 0, 4, 1, 2]] + 1, 3)
    assert Array(typed).radius_m == pytest.approx(0.0204, rel=0.02)
    others = ("ula:2:1", "ula:5:1", "xy:0,0:1,0:0,1", "xy:2,1:-2,1:-2,-1:2,-1")
    assert {Array.parse(spec).radius_m for spec in others} == {None}


@given(st.lists(st.tuples(st.integers(-999, 999), st.integers(-999, 999)), min_size=2, max_size=32, unique=True))
def test_text_round_trip(points):
    array = Array(np.array(points) / 7)
    assert Array.parse(str(array)) == array


@given(st.text("ulacxy:,.-0123456789e nif", max_size=16))
def test_any_text_is_read_or_refused(text):
    with contextlib.suppress(InputError):
        assert 2 <= Array.parse(text).channels <= 32
    with contextlib.suppress(InputError):
        assert np.isfinite(plan(text, Array.ula(2, 1))).all()


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("ula:1:0.1", "from 2 to 32"),
        ("ula:33:0.1", "from 2 to 32"),
        ("ula:6:0,0257", "spacing in metres must be a number"),
        ("ula:6:-1", "at least"),
        ("xy:0,0:0,0", "same position"),
        ("xy:0,0:1", "table of numbers"),
        ("star:5", "cannot read"),
        ("uca:5:0.24:left", ":cw"),
        ("ula:5:0.24:cw", "cannot read"),
    ],
)
def test_bad_arrays(spec, cause):
    with pytest.raises(InputError, match=cause):
        Array.parse(spec)


def test_millimetres_for_metres_are_caught():
    with pytest.raises(InputError, match="positions are in metres"):
        Array.ula(6, 25.7).steering(0, 3.5e9)


@given(st.floats(-1e4, 1e4), st.floats(-360, 360))
def test_wrap(angle, low):
    wrapped = wrap(angle, low)
    assert low <= wrapped <= low + 360
    assert np.exp(1j * np.radians(wrapped)) == pytest.approx(np.exp(1j * np.radians(angle)))


def test_default_plan_covers_what_the_array_can_tell_apart():
    assert plan(None, Array.ula(4, 0.1)) == list(range(0, 181, 10))
    assert plan("", Array.uca(5, 0.1)) == list(range(0, 360, 10))
    assert plan("60:-60:-60", Array.uca(5, 0.1)) == [60, 0, -60]


def test_the_maths_needs_no_gnu_radio_qt_or_jax():
    code = """
import sys
sys.modules.update(dict.fromkeys(["gnuradio", "pmt", "PyQt5", "jax", "sklearn", "adi"]))
import doa_ntk, numpy
for method in ("ntk-ml", "ntk-prf"):
    print(doa_ntk.fit(doa_ntk.example_calibration(), method).estimate(numpy.eye(6)).status[0])
"""
    assert succeeded(python("-c", code)).stdout == "no signal\n" * 2
