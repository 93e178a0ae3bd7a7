import contextlib
import itertools
import socket
import socketserver
import threading
import time

import numpy as np
import pytest

from doa_ntk import Calibration, InputError, fit
from doa_ntk.devices import rotator as rotators
from doa_ntk.devices.rotator import Rotator
from support import EXAMPLE, LINE, cli, succeeded, until


@pytest.mark.parametrize(("turns", "azimuth"), [("array", "4.00"), ("transmitter", "2.00")])
def test_the_rotators_sign(rotctld, turns, azimuth):
    """Turning the array clockwise moves the transmitter counter-clockwise round it; carrying it clockwise does not."""
    rotator = Rotator(f"{rotctld}?turns={turns}&zero=3&within=0.1")
    rotator.aim(1)
    until(lambda: rotator.settled_deg() == 1)
    with socket.create_connection(("127.0.0.1", int(rotctld.split(":")[1]))) as connection:
        connection.sendall(b"p\n")
        assert connection.recv(99).split()[0].decode() == azimuth


def test_bad_rotators(rotctld):
    with pytest.raises(InputError, match="opposite signs"):
        Rotator(rotctld)
    with pytest.raises(InputError, match="refused 'P"):
        Rotator(f"{rotctld}?turns=array&lowest=300").aim(200)


class WholeDegrees:
    """A controller that turns at ``speed`` after half a second, stops ``short``, and whose readout may flicker."""

    def __init__(self, now, short, flicker, speed):
        self._now, self._short, self._flicker, self._speed = now, short, itertools.cycle(flicker), speed
        self._from = self._to = self._since = 0.0

    @property
    def azimuth(self):
        moved = self._speed * max(self._now() - self._since - 0.5, 0)
        return self._from + np.clip(self._to - self._from, -moved, moved)

    def answer(self, request, _=1):
        if request.startswith("P"):
            wanted, self._from, self._since = round(float(request.split()[1])), self.azimuth, self._now()
            self._to = wanted - np.clip(wanted - self._from, -self._short, self._short)
        return f"{round(self.azimuth) + next(self._flicker):.2f}" if request.startswith("p") else "RPRT 0"


class Ticks:
    now_s = 0.0

    def monotonic(self):
        return self.now_s


@pytest.mark.parametrize("flicker", [[0], [0, 1], [0, 1, -1, 0, 0, -1, 1], [0] * 9 + [1] * 9], ids=str)
@pytest.mark.parametrize(("short", "speed"), [(0, 6), (2, 6), (1, 1), (9, 6)])
def test_it_settles_where_it_really_stands_or_says_that_it_is_stuck(flicker, short, speed, monkeypatch):
    monkeypatch.setattr(rotators, "time", ticks := Ticks())
    rotator, controller = Rotator("127.0.0.1?turns=array"), WholeDegrees(ticks.monotonic, short, flicker, speed)
    rotator._ask = controller.answer
    rotator.aim(30)
    with pytest.raises(InputError, match="short of 30°") if short > 3 else contextlib.nullcontext():
        while (angle_deg := rotator.settled_deg()) is None:
            ticks.now_s += 0.02
            assert ticks.now_s < 60
    if short <= 3:
        assert controller.azimuth == 30 - short == pytest.approx(angle_deg, abs=1.01)
        assert not any(rotator.has_moved() for _ in range(20))
        controller._to = controller._from = 36
        assert rotator.has_moved()


def test_a_sweep_stores_the_angles_that_were_read_and_resumes(tmp_path):
    controller = WholeDegrees(time.monotonic, 2, [0], 500)

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            request = self.rfile.readline().decode()
            self.wfile.write((controller.answer(request) + "\n0.00" * request.startswith("p") + "\n").encode())

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        uri = f"127.0.0.1:{server.server_address[1]}?turns=array"
        sweep = ("calibrate", "--radio", "sim:", *LINE, "--rotator", uri, "--resume", "-o", tmp_path / "c.npz")
        succeeded(cli(*sweep, "--angles", "60,90"))
        controller._from = controller._to = 120  # so that it comes back from the other side
        assert "is as it was" in succeeded(cli(*sweep, "--angles", "60,90,120")).stderr
        server.shutdown()
    stored = Calibration.load(tmp_path / "c.npz")
    assert stored.angles_deg.tolist() == [58, 88, 118]
    assert fit(EXAMPLE).estimate(stored.covariances).angles_deg[:, 0] == pytest.approx([58, 88, 118], abs=0.1)
