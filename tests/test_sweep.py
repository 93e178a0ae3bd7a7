import os
import re
import time

import numpy as np
import pytest

import doa_ntk
from doa_ntk import Calibration, InputError
from doa_ntk.emulators.iiod import PlutoEmulator
from doa_ntk.simulation.scene import Transmitter
from doa_ntk.sweeping.realigning import check
from doa_ntk.sweeping.sweep import Sweep
from doa_ntk.sweeping.verification import Verifier
from rehearsal import world_of
from support import (
    DOA_NTK,
    EXAMPLE,
    LINE,
    METRE_WAVE_HZ,
    Rig,
    capture,
    cli,
    misses,
    refused,
    rms,
    running,
    succeeded,
    until,
)


def verified(calibration, elsewhere):
    return Verifier(calibration).verified(elsewhere)


def test_each_point_is_checked(rig):
    assert capture(rig, 70).objection() is None
    assert capture(rig, 70, snr_db=5).objection() is None
    assert "SNR is only" in capture(rig, 70, snr_db=-8).objection()
    assert "second signal" in capture(rig, 70, 120).objection()
    assert "moved" in capture(rig, 70, later_deg=[71]).objection()
    assert "clipping" in capture(rig, 70)._replace(fault=doa_ntk.Status.CLIPPING).objection()


def test_a_sweep_resumes_after_a_power_cycle(tmp_path):
    path, before, after = tmp_path / "lab.npz", Rig("circle"), Rig("circle", boot=1)
    sweep = Sweep(path, before.array)
    for angle_deg in sweep.planned_deg[:20]:
        sweep.offer(capture(before, angle_deg))
    sweep.close()
    sweep = Sweep(path, before.array, resume=True)
    sweep.tune(METRE_WAVE_HZ)
    assert sweep.remaining_deg == list(range(190, 360, 10))
    assert "190° again first" in sweep.offer(capture(after, 200))[1]
    while sweep.remaining_deg:
        assert sweep.offer(capture(after, sweep.remaining_deg[0]))[0]
    assert sweep.drop(100) and sweep.drop(110) and not sweep.drop(100)
    assert 100 <= sweep.progress("", judge=True).suggested_deg <= 110
    assert len(Calibration.load(path)) == 34
    assert after.over_bound(doa_ntk.fit(path)) < 1.2


def test_a_kill_at_any_moment_loses_no_confirmed_point(tmp_path, request):
    """For 50 kills: ./run test tests/test_sweep.py -k kill --faults 50 -s"""
    path, rng, confirmed = tmp_path / "lab.npz", np.random.default_rng(0), set()
    command = (*DOA_NTK, "calibrate", "--radio", "sim:", *LINE, "--angles", "0:180:0.02", "--resume", "-o", path)
    kills = request.config.getoption("faults") or 8
    for _ in range(kills):
        with running(*command, env=os.environ | {"PYTHONUTF8": "1"}) as sweep:
            said = next(line for line in sweep.stderr if "Saved" in line)
            time.sleep(rng.uniform(0, 0.3))
            sweep.kill()
            confirmed |= set(re.findall(r"Saved ([\d.]+)°", said + sweep.stderr.read()))
        assert confirmed <= {f"{angle:g}" for angle in Calibration.load(path).angles_deg}
    assert len(confirmed) >= kills
    print(f"{kills} kills, {len(confirmed)} confirmed points, none lost")


def test_a_pluto_sends_the_tone_only_during_the_sweep_and_it_is_found_off_frequency(tmp_path):
    # The receiver is tuned 250 kHz under the tone, which this transmitter's crystal puts 90 kHz further out.
    receiver = world_of("ula:2:0.035", Transmitter(70, -5, tone_hz=340e3))
    with PlutoEmulator(receiver, 0) as radio, PlutoEmulator(world_of("ula:2:0.035"), 0) as sender:
        board, levels = sender.boards[0], set()
        command = [
            "calibrate",
            "--radio",
            f"{radio.uri}?reference=internal",
            "--transmitter",
            sender.uri,
            "--angles",
            "70",
        ]
        command += ["--array", "ula:2:0.035", "--frequency", "3.5e9", "--snapshots", "4000", "-o", tmp_path / "lab.npz"]
        write = board.write
        write(("iio:device0", "OUTPUT", "altvoltage1", "powerdown"), "1")  # as another program left it
        board.write = lambda *args: (
            write(*args),
            board.sending and board.powered("altvoltage1") and levels.add(board.tx_gain_db),
        )
        succeeded(cli(*command, input="\n" * 3))
        until(lambda: not sender.connections)
        assert (max(levels), board.sending, board.tx_gain_db) == (-40, False, -89.75)
        assert not board.powered("altvoltage1")
    assert Calibration.load(tmp_path / "lab.npz").frequency_hz[0] == pytest.approx(3.5e9 + 90e3, abs=2e3)


def test_verifying_puts_the_room_into_sigma():
    rig, echo = Rig("line"), 10 ** (-15 / 20)
    sweep, truth = rig.sweep_deg(5), rig.directions(margin=30)
    in_room = rig.covariances(np.c_[sweep, 0 * sweep + 40], 20, mix=np.outer([1, echo], [1, echo]))
    calibration = rig.labelled(sweep, in_room)
    frames = rig.covariances(truth, 20)
    unverified = doa_ntk.fit(calibration).estimate(frames, sources=1)
    assert rms(misses(unverified, truth) / unverified.sigma_deg) > 2
    found = doa_ntk.fit(verified(calibration, rig.calibration(np.arange(35, 150, 22.0)))).estimate(frames, sources=1)
    assert 0.5 < rms(misses(found, truth) / found.sigma_deg) < 1.5


def test_verify_scores_whatever_it_is_given_and_adds_to_the_last(caplog, tmp_path):
    rig = Rig("line")
    calibration, angles_deg = rig.calibration(np.arange(40, 141, 10.0)), np.array([50, 70, 90, 110, 130, 20.0])
    frames = rig.among(clutter_db=-6).covariances(angles_deg[:, None] + [[25], [0], [0], [0], [0], [0]], 20)
    once = verified(calibration, rig.labelled(angles_deg, frames))
    assert once.verification[:, 0].tolist() == [50, 70, 90, 110, 130]
    assert once.verification[0, 1] == pytest.approx(25, abs=8)
    assert "not scored: 20°" in caplog.text
    twice = verified(once, rig.among().calibration(np.array([85.0])))
    np.testing.assert_array_equal(twice.verification[:5], once.verification)
    assert doa_ntk.fit(twice).estimate(rig.covariances(np.array([[85.0]]), 20)).sigma_deg[0, 0] > 6
    twice.save(path := tmp_path / "lab.npz")
    succeeded(cli("edit", path, "--unverify", "-o", path, "--overwrite"))
    assert not len(Calibration.load(path).verification)

    assert "realign first" not in caplog.text
    verified(calibration, Rig("line", boot=1).calibration(angles_deg[:3]))
    assert "realign first" in caplog.text
    with pytest.raises(InputError, match=r"nothing to verify on: 20° .* did not cover"):
        verified(calibration, rig.calibration(angles_deg[-1:]))


def test_a_wide_sigma_does_not_excuse_a_failed_check():
    rig = Rig("circle")
    calibration, heard = rig.among(-8).calibration(rig.sweep_deg()), capture(rig.among(), 100)
    found = doa_ntk.fit(calibration).estimate(heard.covariance, heard.snapshots)
    assert found.trusted[0] and found.sigma_deg[0, 0] > 3
    assert [check(calibration, heard._replace(angle_deg=found.angles_deg[0, 0] + off)).passed for off in (5, 8)] == [
        True,
        False,
    ]


def test_a_sweep_can_verify_another(tmp_path):
    rig = Rig("circle")
    rig.calibration(rig.sweep_deg()).save(tmp_path / "lab.npz")
    sweep = Sweep(tmp_path / "verified.npz", rig.array, verifies=tmp_path / "lab.npz")
    for angle_deg in (33, 207):
        sweep.offer(capture(rig, angle_deg + 1)._replace(angle_deg=angle_deg))
    stored = Calibration.load(tmp_path / "verified.npz")
    assert len(stored) == 36
    assert stored.verification[:, :2] == pytest.approx(np.array([[33, 1], [207, 1]]), abs=0.15)


def test_edit(tmp_path):
    path = tmp_path / "out.npz"
    succeeded(cli("edit", EXAMPLE, "--drop", "40,45", "--merge", EXAMPLE, "--turning", "clockwise", "-o", path))
    assert (len(Calibration.load(path)), Calibration.load(path).turning) == (72, "clockwise")
    refused(cli("edit", path, "--drop", "41", "-o", path, "--overwrite"), "no point at 41°")
