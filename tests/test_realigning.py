"""New receiver phases: realigning on a known angle, checking on a second, and resuming a sweep across them."""

import re
from contextlib import closing

import numpy as np
import pytest

import doa_ntk
from doa_ntk import Calibration, InputError, blocks
from doa_ntk.blocks import flowgraphs
from doa_ntk.simulation.scene import Transmitter
from doa_ntk.sweeping.sweep import Sweep
from rehearsal import RIGS, calibration_of
from support import EXAMPLE, METRE_WAVE_HZ, Rig, capture, cli, column, misses, refused, rows, succeeded, until

LOW, HIGH = (-50e3, 20e3), (40e3, 20e3)


@pytest.mark.parametrize("known", [0, 1])
def test_one_channel_is_captured_and_both_are_restored(known):
    """The simulator is not told of the capture, so both tones stay where they are."""
    truth_deg, heard = (90, 60), {}

    def keep(_, found, __, origin):
        heard[origin.channel] = origin.calibration, found.strongest(1, trusted=True)[-1, 0]

    source, display = blocks.CoherentSource("sim:?boot=1&source=90,tone=-50e3&source=60,tone=40e3"), blocks.Display()
    chains = [
        flowgraphs.Chain(
            blocks.Covariance(), blocks.Estimator(EXAMPLE, on_bearings=keep), blocks.ChannelSelect(6, *each)
        )
        for each in ((*LOW, 0), (*HIGH, 1))
    ]
    flowgraph, stale = flowgraphs.live(source, chains, display), Calibration.load(EXAMPLE).fingerprint
    for chain in chains:
        chain.estimator.begin = lambda: None
    flowgraph.start()
    try:
        until(lambda: len(heard) == 2)
        display.send("command", {"realign_deg": truth_deg[known], "channel": known})
        until(lambda: heard[0][0] == heard[1][0] != stale and np.isfinite([heard[0][1], heard[1][1]]).all())
    finally:
        flowgraph.stop()
        flowgraph.wait()
    assert (heard[0][1], heard[1][1]) == pytest.approx(truth_deg, abs=0.7)


@pytest.mark.parametrize("array", ["line", "circle", "irregular"])
def test_sigma_allows_for_a_misplaced_transmitter_until_a_second_angle_has_checked_it(array, tmp_path):
    before, after = Rig(array).among(-30), Rig(array, boot=1).among(-30)
    calibration, truth = before.calibration(before.sweep_deg()), after.directions(margin=45)
    frames = after.covariances(truth, 20)
    misplaced = calibration.realigned(capture(after, 80).covariance, 90)
    found = doa_ntk.fit(misplaced).estimate(frames, sources=1)
    assert misplaced.unchecked
    assert misses(found, truth).max() > 8
    assert (misses(found, truth) < 3 * found.sigma_deg)[found.trusted].all()
    with pytest.raises(InputError, match="Failed"):
        misplaced.checked(capture(after, 135).covariance, 135)

    placed = calibration.realigned(capture(after, 90).covariance, 90)
    with pytest.raises(InputError, match="too near"):
        placed.checked(capture(after, 100).covariance, 100)
    placed.checked(capture(after, 135).covariance, 135).save(tmp_path / "today.npz")
    stored = Calibration.load(tmp_path / "today.npz")
    found = doa_ntk.fit(stored).estimate(frames, sources=1)
    assert not stored.unchecked
    assert found.trusted.mean() > 0.97
    assert np.median(found.sigma_deg) < 2
    np.testing.assert_array_equal(stored.covariances, calibration.covariances)


def test_an_unchecked_realignment_says_so_everywhere_and_can_be_checked_later(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for angle, neighbour in ((90, 50), (130, 70)):
        sources = ("--source", f"{angle},tone=40e3", "--source", f"{neighbour},snr=20,tone=-50e3")
        succeeded(cli("simulate", "--boot", "1", *sources, "--seconds", "0.5", "-o", angle))
    channel, realign = "--channel=+40e3:20e3", ("realign", "--radio", "90", "--calibration", EXAMPLE, "--angle", "90")
    refused(cli(*realign, "-o", "today.npz"), "second signal")
    assert "unchecked" in succeeded(cli(*realign, channel, "-o", "today.npz")).stderr
    assert "unchecked" in succeeded(cli("report", "today.npz")).stdout
    assert "unchecked" in (tmp_path / "today.html").read_text()
    result = cli("estimate", "130", channel, "--calibration", "today.npz")
    assert "unchecked" in result.stderr
    assert min(column(rows(result), "sigma_deg")) > 5

    check = ("realign", "--radio", "130", "--calibration", "today.npz", "--check", "130", channel)
    assert "Passed" in succeeded(cli(*check, "-o", "today.npz", "--overwrite")).stdout
    result = cli("estimate", "130", channel, "--calibration", "today.npz")
    assert "unchecked" not in result.stderr
    assert column(rows(result), "angle_deg") == pytest.approx([130] * len(rows(result)), abs=0.3)
    assert max(column(rows(result), "sigma_deg")) < 0.5


@pytest.mark.parametrize(("typed", "status", "said"), [("\n\n", 0, "unchecked"), ("\n95\nleft\n200\n", 1, "Failed")])
def test_realign_asks_for_a_second_angle(tmp_path, typed, status, said):
    """In the second case the user types an angle, but has not moved the transmitter there."""
    rig, path = RIGS["kraken"], tmp_path / "today.npz"
    calibration_of("kraken").save(tmp_path / "lab.npz")
    with rig.start(Transmitter(90, 20)) as emulator:
        given = ("--radio", rig.uri(emulator), "--calibration", tmp_path / "lab.npz", "--angle", "90", "-o", path)
        result = cli("realign", *given, input=typed)
    assert re.search(r"second angle, such as \d+°", result.stderr)
    assert result.stderr.count("That will not do") == 2 * status
    assert (result.returncode, path.exists(), said in result.stdout + result.stderr) == (status, not status, True)


def begun(path, rig, **fields):
    with closing(Sweep(path, rig.array)) as sweep:
        for angle_deg in sweep.planned_deg[:12]:
            sweep.offer(capture(rig, angle_deg)._replace(**fields))
    sweep = Sweep(path, rig.array, resume=True)
    sweep.tune(METRE_WAVE_HZ)
    return Calibration.load(path), sweep


@pytest.mark.parametrize("boot", [0, 1])
def test_a_misplaced_first_point_does_not_spoil_a_resumed_sweep(rig, tmp_path, boot):
    stored, sweep = begun(tmp_path / "lab.npz", rig)
    after = Rig(rig.array, boot=boot)
    assert "differs" in sweep.offer(capture(after, 100)._replace(angle_deg=110))[1]
    for _ in range(40):
        if sweep.remaining_deg:
            sweep.offer(capture(after, sweep.remaining_deg[0]))
    finished = Calibration.load(tmp_path / "lab.npz")
    assert finished.angles_deg.tolist() == sweep.planned_deg
    np.testing.assert_array_equal(finished.covariances[:12], stored.covariances)
    assert (finished.receiver_gains != 1).any() == bool(boot)
    assert after.over_bound(doa_ntk.fit(finished)) < 1.3


def test_a_radio_that_aligns_itself_is_never_rephased(tmp_path):
    rig, aligns = Rig("line"), {"settings": '{"aligns": true}'}
    stored, sweep = begun(tmp_path / "lab.npz", rig, **aligns)
    for _ in range(4):
        said = sweep.offer(capture(Rig("line", boot=1), sweep.remaining_deg[0])._replace(**aligns))[1]
        assert "This radio keeps its phases" in said
    assert Calibration.load(tmp_path / "lab.npz").fingerprint == stored.fingerprint
