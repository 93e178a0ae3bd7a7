"""Several frequencies in one walk round."""

import json
from contextlib import closing
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import doa_ntk
from doa_ntk import Array, Calibration, InputError, blocks
from doa_ntk.blocks import flowgraphs
from doa_ntk.devices.radios.base import Request
from doa_ntk.devices.radios.driver import Driver
from doa_ntk.devices.radios.simulator import Simulator
from doa_ntk.emulators.iiod import PlutoEmulator
from doa_ntk.learning.frequencies import swept_frequencies
from doa_ntk.simulation.scene import Transmitter
from doa_ntk.stream.bank import MOST_AT_ONCE, Bank
from doa_ntk.stream.framing import Framer
from doa_ntk.sweeping import band_sweeper
from doa_ntk.sweeping.band_sweep import GIVE_UP
from doa_ntk.sweeping.band_sweeper import BandSweeper
from doa_ntk.sweeping.tunings import plan_steps
from doa_ntk.util.frequency_list import frequencies
from rehearsal import world_of
from support import EXAMPLE, LINE, cli, refused, simulated, succeeded, until, write_sigmf

ARRAY = Array.ula(4, 0.03)
APART_HZ, TOGETHER_HZ = (3.4e9, 3.5e9, 3.6e9), (3.495e9, 3.5e9, 3.505e9)


@pytest.mark.parametrize(
    ("text", "listed_mhz"),
    [
        ("430MHz:438MHz:2MHz", [430, 432, 434, 436, 438]),
        ("145.5MHz,144.8MHz,", [144.8, 145.5]),
        ("144,8 mhz; 145,5 MHz", [144.8, 145.5]),
        ("433,92MHz", [433.92]),
        ("433000000,434000000", [433, 434]),
        ("433e6,434e6, 1GHz:1.3GHz:0.1GHz", [433, 434, 1000, 1100, 1200, 1300]),
    ],
)
def test_lists(text, listed_mhz):
    assert frequencies(text) == pytest.approx(1e6 * np.array(listed_mhz), abs=1e-3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("144.8,145.5MHz", "give each frequency its unit"),
        ("430:438:2MHz", "give each frequency its unit"),
        ("430,432MHz", "ambiguous"),
        ("430MHz:2MHz:438MHz", "FIRST:LAST:STEP"),
        ("430MHz:438MHz:2", "at most 100 frequencies"),
        (",", "no frequency"),
    ],
)
def test_bad_lists(text, cause):
    with pytest.raises(InputError, match=cause):
        frequencies(text)


@given(st.sets(st.integers(1720, 1780), min_size=1, max_size=40), st.sampled_from([1e6, 2.4e6, 20e6]), st.booleans())
def test_each_frequency_gets_one_channel_within_the_band_and_clear_of_dc(places, rate_hz, tone):
    listed_hz = [250e3 * place for place in sorted(places)]
    steps = plan_steps(listed_hz, rate_hz, listed_hz[0], tone=tone)
    assert [hz for step in steps for hz in step.frequencies_hz] == listed_hz
    for centre_hz, taken_hz, width_hz, follow_hz in steps:
        offsets_hz, reach_hz = abs(np.array(taken_hz) - centre_hz), width_hz / 2 + follow_hz
        assert reach_hz - 1 < offsets_hz.min() <= offsets_hz.max() < 0.4 * rate_hz - reach_hz + 1
        assert len(taken_hz) <= (1 if tone else MOST_AT_ONCE)
    if not tone and np.ptp(listed_hz) < 0.5 * rate_hz:
        assert len({step.centre_hz for step in steps}) == 1


class Bench:
    """A `BandSweeper` on the simulator, with no flowgraph. The radio obeys late, as one behind buffers does.

    Attributes:
        jammed: says whether a second signal is on at a centre frequency and an angle.
        mute: says whether the radio gives no samples at a centre frequency.
    """

    def __init__(self, path, listed_hz, angles="60:120:20", boot=0, phase_epoch="", **options):
        uri = f"tolerance=1&cables=0.3&clutter=-20&built=3.5GHz&boot={boot}"
        self.radio = Simulator(uri, Request(None, ARRAY, 3.5e9, 40e6, False))
        self._driver, self._bank, self._framer = Driver(self.radio), Bank(4), Framer(4, 1000)
        self.sweeper = BandSweeper(path, ARRAY, angles, self._tell, 1000, frequencies_hz=listed_hz, **options)
        self.sweeper.link(self._bank, self.radio.check_tuning)
        self.sweep, self.centres_hz, self._told = self.sweeper.sweep, [], []
        self._settings, self.misplaced_deg = json.dumps({"phase_epoch": phase_epoch}), 0
        self.jammed, self.mute = lambda *_: False, lambda _: False
        self.sweeper.open()
        self.turn()

    def _tell(self, command):
        self._told.append(command)
        return True

    def turn(self):
        told, self._told = self._told, []
        chunk, scene = self._driver.read(), self.radio.scene
        if chunk.segment:
            chunk = chunk._replace(segment=chunk.segment._replace(settings=self._settings))
        if not (muted := self.mute(scene.antennas.frequency_hz)):
            for frames in self._bank.push(chunk, self._framer):
                self.sweeper.push(frames)
        with patch.object(band_sweeper, "RETUNE_S", 0 if muted and not told else 90):
            self.sweeper.tick("")
        for command in (each for each in told if "freq" in each):
            self._driver._obey(command | {"known_deg": command["known_deg"] + self.misplaced_deg})
            self.centres_hz.append(command["freq"])
            if self.jammed(command["freq"], command["known_deg"]):
                scene.transmitters += (Transmitter(150, 12),)

    def press(self, angle_deg=None):
        self.sweeper.capture(angle_deg)
        until(lambda: self.turn() or not self.sweeper.progress.busy)
        return self.sweeper.progress

    def walk(self):
        with closing(self.sweeper):
            while self.sweep.remaining_deg:
                assert not self.press().refused
        return self.sweep.written

    def mismatch(self, calibration):
        """The worst point's, from the response at its own angle and frequency."""
        scene, worst = self.radio.scene, 0
        for angle_deg, hz, covariance in zip(
            calibration.angles_deg, calibration.frequency_hz, calibration.measurements.covariances, strict=True
        ):
            antennas = scene.antennas.at(hz)
            truth = Transmitter(angle_deg, clutter_db=-20).amplitudes(antennas, 0) * scene.gains
            truth *= np.exp(-2j * np.pi * hz * scene.delays_s)
            worst = max(worst, 1 - abs(np.vdot(np.linalg.eigh(covariance)[1][:, -1], truth)) / np.linalg.norm(truth))
        return worst


def points(calibration):
    return sorted(zip(calibration.angles_deg.tolist(), calibration.frequency_hz.round().tolist(), strict=True))


def grid(angles_deg, listed_hz):
    return [(angle_deg, hz) for angle_deg in angles_deg for hz in listed_hz]


@pytest.mark.parametrize(("listed_hz", "captures", "retunes"), [(APART_HZ, 12, 8), (TOGETHER_HZ, 4, 0)])
def test_a_press_takes_every_frequency_with_the_fewest_retunes(tmp_path, listed_hz, captures, retunes):
    bench = Bench(tmp_path / "lab.npz", listed_hz)
    made = bench.walk()
    assert points(Calibration.load(tmp_path / "lab.npz")) == grid([60, 80, 100, 120], listed_hz)
    assert (len(bench.centres_hz), np.count_nonzero(np.diff(bench.centres_hz))) == (captures, retunes)
    assert bench.mismatch(made) < 3e-4 and bench.sweep.complete


def test_a_frequency_that_fails_loses_no_other_and_is_retaken_alone(tmp_path):
    bench = Bench(tmp_path / "lab.npz", APART_HZ, "60,80")
    bench.jammed = lambda hz, angle_deg: abs(hz - 3.5e9) < 1e7 and angle_deg == 60
    progress = bench.press()
    assert "Saved 60° at 3400, 3600 MHz. 60° was not kept at 3500 MHz: there is a second signal" in progress.message
    assert (progress.remaining_deg, progress.doubtful_deg) == ([80], [60])
    assert "1 point is missing, at 3500 MHz" in bench.press().message and not bench.sweep.complete
    bench.jammed, bench.centres_hz = lambda *_: False, []
    assert not bench.press(60).doubtful_deg and bench.sweep.complete and len(bench.centres_hz) == 1

    bench.sweeper.drop(60)
    bench.turn()
    assert (points(bench.sweep.written), bench.sweep.remaining_deg) == (grid([80], APART_HZ), [60])
    bench.jammed = lambda *_: True
    assert bench.press().refused and bench.sweep.remaining_deg == [60]
    bench.sweeper.close()


def test_a_frequency_at_which_the_radio_never_aligns_is_given_up(tmp_path):
    bench = Bench(tmp_path / "lab.npz", APART_HZ[:2], "60:140:20")
    bench.mute = lambda hz: hz < 3.45e9
    assert points(bench.walk()) == grid(range(60, 141, 20), [3.5e9])
    assert sum(hz < 3.45e9 for hz in bench.centres_hz) == GIVE_UP
    assert "5 points are missing, at 3400 MHz" in bench.sweeper.progress.message


def test_a_doubtful_angle_is_retaken_at_every_frequency(tmp_path):
    bench = Bench(tmp_path / "lab.npz", TOGETHER_HZ, "60,80")
    bench.press()
    bench.misplaced_deg = -20
    assert "80° looks the same as 60°" in bench.press().message and bench.sweeper.progress.doubtful_deg == [80]
    bench.misplaced_deg = 0
    assert not bench.press(80).doubtful_deg
    assert points(made := bench.walk()) == grid([60, 80], TOGETHER_HZ) and bench.mismatch(made) < 3e-4


def test_with_no_reference_one_band_resumes_on_new_phases_and_more_is_refused(tmp_path):
    path = tmp_path / "lab.npz"
    with pytest.raises(InputError, match="need 3 tunings at 40 MS/s, but a radio with no reference gets new phases"):
        Bench(tmp_path / "wide.npz", APART_HZ, phase_epoch="a")
    Bench(path, TOGETHER_HZ[:2], "60,80", 1, "a").walk()
    bench = Bench(path, TOGETHER_HZ, "60:100:20", 2, "b", resume=True)
    assert points(made := bench.walk()) == grid([60, 80, 100], TOGETHER_HZ) and bench.mismatch(made) < 3e-4
    with pytest.raises(InputError, match="nothing ties them"):
        Bench(path, [3.6e9, 3.61e9], phase_epoch="c", resume=True)


def test_verifying_takes_the_frequencies_that_the_calibration_holds_at(tmp_path, caplog):
    swept = Bench(tmp_path / "lab.npz", TOGETHER_HZ, "40:140:20").walk()
    assert swept_frequencies(swept.measurements) == list(TOGETHER_HZ)  # though they are within 0.2% of each other
    verified = Bench("", (*TOGETHER_HZ[1:], 5e9), "70,110", verifies=swept).walk()
    assert verified.verification[:, 0].tolist() == [70, 70, 110, 110] and "not scored: 5000 MHz" in caplog.text


def test_our_transmitter_steps_with_the_radio_and_is_silent_afterwards(tmp_path):
    listed_hz, world = [3.5e9, 3.5006e9, 3.52e9], world_of("ula:2:0.035", boot=0)
    with PlutoEmulator(world, 0) as radio, PlutoEmulator(world_of("ula:2:0.035"), 0) as sender:
        boards, tone = (radio.boards[0], sender.boards[0]), {"hz": 0.0}

        def on_the_air(board, write, key, text):
            write(key, text)
            if board is boards[1] and key[2:] == ("altvoltage1", "frequency"):
                tone["hz"] = float(text) + 250e3 + 30e3  # its crystal is out
            offset_hz = tone["hz"] - boards[0].chips[0].tuning.now.frequency_hz
            on = boards[1].tx_gain_db > -80 and abs(offset_hz) < 5e5
            world.place(*[Transmitter(70, 0, tone_hz=offset_hz)] * on)

        for board in boards:
            board.write = lambda *args, board=board, write=board.write: on_the_air(board, write, *args)
        options = {"automatic": True, "transmitter": sender.uri, "frequencies": listed_hz}
        recorder = blocks.CalibrationRecorder(tmp_path / "lab.npz", "ula:2:0.035", "70", **options)
        source = blocks.CoherentSource(f"{radio.uri}?reference=internal", 2, None, 3.5e9, 1e6)
        flowgraphs.calibration(source, recorder).run()
        until(lambda: not sender.connections)
        assert (boards[1].sending, boards[1].tx_gain_db) == (False, -89.75)
    made = Calibration.load(tmp_path / "lab.npz")
    assert np.sort(made.frequency_hz) == pytest.approx(np.add(listed_hz, 30e3), abs=2e3)
    for hz, covariance in zip(made.frequency_hz, made.covariances, strict=True):
        truth = world.antennas(hz).response(70) * world.cables_at(hz)[0] / world.couplers
        assert abs(np.angle(covariance[1, 0] * truth[0] / truth[1], deg=True)) < 2


def test_a_list_gives_each_tooth_of_a_comb_or_the_one_in_its_column(tmp_path):
    for angle_deg in (60, 70, 80):  # the third was never moved, and the upper tooth comes from elsewhere
        place_deg = min(angle_deg, 70)
        teeth = Transmitter(place_deg, 15, tone_hz=-40e3), Transmitter(place_deg + 40, 15, tone_hz=40e3)
        centre = [{"core:sample_start": 0, "core:frequency": 3.5e9}]
        write_sigmf(tmp_path / f"{angle_deg}", simulated(*teeth).T.copy(), captures=centre, rate_hz=200e3)
    (tmp_path / "all.csv").write_text("angle,file\n" + "".join(f"{a},{a}.sigmf-meta\n" for a in (60, 70, 80)))
    (tmp_path / "one.csv").write_text(
        "Angle;Frequency (MHz);File\n60;3499,96;60.sigmf-meta\n100;3.50004GHz;60.sigmf-meta"
    )
    command = ("calibrate", *LINE[:2], "--overwrite", "-o", tmp_path / "lab.npz", "--from")

    def heard():
        made = Calibration.load(tmp_path / "lab.npz")
        return points(made), doa_ntk.fit(EXAMPLE).estimate(made.covariances, 1000, 1).angles_deg[:, 0]

    said = succeeded(cli(*command, tmp_path / "all.csv", "--frequency", "3499.96MHz,3500.04MHz")).stderr
    assert "line 4, 80° at 3499.96 MHz: 80° looks the same as 70°" in said and "line 3" not in said
    assert heard() == (grid([60, 70, 80], [3.49996e9, 3.50004e9]), pytest.approx([60, 100, 70, 110, 70, 110], abs=0.3))
    succeeded(cli(*command, tmp_path / "one.csv"))
    assert heard() == ([(60, 3.49996e9), (100, 3.50004e9)], pytest.approx([60, 100], abs=0.3))
    refused(cli(*command, tmp_path / "all.csv", "--frequency", "3499.96MHz,3.6GHz"), "holds 3600 MHz")
