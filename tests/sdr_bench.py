"""Test devices for the real UHD and SoapySDR. The modules in sdr_modules/ pass every call to a `Bench` on loopback.

Each model does what its maker's driver does: UHD 4.7, LimeSuite's SoapyLMS7, SoapyBladeRF and SoapySDRPlay3.
"""

import ctypes
import os
import struct
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from doa_ntk.emulators.server import Emulator
from doa_ntk.emulators.world import Receivers
from support import ROOT, execute, succeeded

SAMPLES, TIMED_OUT, OVERFLOWED, LATE = range(4)
_FULL_SCALE, _NOISE_AT_30_DB, _LOST = 2048, 0.003, 5000


@cache
def install_modules():
    """Build the test devices, and make them the only modules that this process and its children load."""
    folder = tempfile.TemporaryDirectory()
    prefix = Path(sys.base_prefix)
    paths = [] if prefix == Path("/usr") else [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
    for name, library in (("soapy", "SoapySDR"), ("uhd", "uhd")):
        source, module = ROOT / f"tests/sdr_modules/{name}.cpp", Path(folder.name, name, "bench.so")
        module.parent.mkdir()
        succeeded(execute("g++", "-std=c++17", "-shared", "-fPIC", source, "-o", module, *paths, f"-l{library}"))
    os.environ.update(
        SOAPY_SDR_ROOT=folder.name,
        SOAPY_SDR_PLUGIN_PATH=f"{folder.name}/soapy",
        UHD_MODULE_PATH=f"{folder.name}/uhd",
        UHD_LOG_CONSOLE_LEVEL="error",
    )
    import SoapySDR
    import uhd  # noqa: F401

    assert SoapySDR.listModules() == (f"{folder.name}/soapy/bench.so",), "a real driver would be asked for our devices"
    ctypes.CDLL(str(module))  # in case UHD had loaded its modules already
    return folder


class Model(NamedTuple):
    """The defaults are a B210's."""

    driver: str = ""  # SoapySDR's name for it
    antennas: tuple = ("RX2", "TX/RX")  # the first is its default, as with the clocks
    clocks: tuple = ("internal", "external")
    gains: tuple = (0, 76)
    frequencies: tuple = (50e6, 6e9)
    bandwidths: tuple = (200e3, 56e6)
    sensors: tuple = ("lo_locked",)
    agc: bool = False  # whether it has one, and starts with it on
    rate: Callable = lambda asked: asked
    loss: int = OVERFLOWED  # what a read says of it
    stamps: str = "count"  # or "zero", or "none"
    most_read: int = 0  # unless the stream's buflen says otherwise
    boards: int = 1


MODELS = {
    "b210": Model(),
    "two x310s": Model(gains=(0, 37.5), rate=lambda asked: 200e6 / round(200e6 / asked), boards=2),
    "lime": Model(
        "lime",
        ("LNAW", "LNAH", "LNAL"),
        gains=(-12, 61),
        frequencies=(0, 3.8e9),
        bandwidths=(1.4e6, 130e6),
        loss=SAMPLES,
    ),
    "bladerf": Model(
        "bladerf",
        ("RX",),
        ("internal", "ref_in"),
        (-15, 60),
        sensors=(),
        agc=True,
        loss=SAMPLES,
        stamps="zero",
        most_read=4096,
    ),
    "rspduo": Model(
        "sdrplay",
        ("Tuner 1 50 ohm",),
        (),
        (0, 48),
        (1e3, 2e9),
        tuple(width for width in (200e3, 300e3, 600e3, 1536e3) for _ in "ab"),
        (),
        agc=True,
        rate=lambda asked: asked if asked in 2e6 / 2 ** np.arange(6) else 2e6,
        stamps="none",
    ),
}


class Board:
    """Two receivers. ``cabled`` says whether the shared 10 MHz and PPS reach it."""

    def __init__(self, world, first, model):
        self.world, self.model, self.cabled = world, model, True
        self.receivers = Receivers(world, (first, first + 1), 1e9, _NOISE_AT_30_DB, _FULL_SCALE, one_chip=True)
        self._own_ppm = 2.0 * (first - 1)
        self.reset()

    def reset(self):
        model = self.model
        self.shared = {"clock": "internal", "time": "internal", "rate": 2e6}
        start = {"antenna": model.antennas[0], "gain": 0.0, "frequency": 1e9, "bandwidth": model.bandwidths[0]}
        self.values = [start | {"agc": float(model.agc), "iq_tracking": 1.0, "lo_locked": "true"} for _ in range(2)]
        self.offset_ns = int(self.world.rng.uniform(0.3, 0.5) * 1e9) * self.receivers.channels[0]  # of its own time
        self._latch = None
        self.receivers.step_phases(np.pi)

    @property
    def locked(self):
        return self.cabled and self.shared["clock"] != "internal"

    def time_ns(self, world_s):
        if self._latch and world_s >= self._latch[0]:
            self.offset_ns, self._latch = self._latch[1] - round(self._latch[0] * 1e9), None
        return round(world_s * 1e9) + self.offset_ns

    def _last_pps_s(self):
        """The shared one comes soon after the world's start, because UHD waits for it by the computer's clock."""
        own = 0.015 if self.shared["time"] == "external" else 0.2 + 0.15 * self.receivers.channels[0]
        return np.floor(self.world.now_s - own) + own

    def get(self, key, side):
        if key == "now":
            if self._latch:  # UHD has slept until then, which a patient clock does not notice
                self.world.clock.wait(self._latch[0], self.world.closed)
            return self.time_ns(self.world.now_s)
        if key == "pps":
            self.world.clock.wait(self.world.now_s + 0.01, self.world.closed)  # time passes while UHD polls
            return self.time_ns(self._last_pps_s()) if self.cabled or self.shared["time"] != "external" else 0
        return str(self.locked).lower() if key == "ref_locked" else (self.shared | self.values[side])[key]

    def set(self, key, side, text):
        model, values = self.model, self.values[side]
        if key == "now":
            self.offset_ns = int(text) - round(self.world.now_s * 1e9) + int(self.world.rng.integers(10**6))
        elif key == "pps":
            self._latch = self._last_pps_s() + 1, int(text)
        elif key in self.shared:
            self.shared[key] = model.rate(float(text)) if key == "rate" else text
        elif key == "antenna":
            values[key] = text
        elif key == "frequency":
            values[key] = float(np.clip(float(text), *model.frequencies))
            self.receivers.step_phases(np.pi, frequency_hz=values[key])
        elif key == "gain" and not values["agc"]:
            values[key] = float(np.clip(float(text), *model.gains))
            gains = np.array([each["gain"] for each in self.values])
            gains = model.gains[1] - gains if model.driver == "sdrplay" else gains
            self.receivers.step_phases(0.2, noise_rms=_NOISE_AT_30_DB * 10 ** ((gains - 30) / 20))
        elif key != "gain":
            values[key] = float(text)

    def samples(self, start_s, done, count):
        rate_hz = self.shared["rate"]
        self.receivers.clock_ppm = 0.0 if self.locked or self.world.array.channels == 2 else self._own_ppm
        first, fraction = divmod(round(start_s * rate_hz, 3), 1)
        codes = self.receivers.render(int(first) + done, round(fraction, 3), count, rate_hz)
        return codes.view(np.complex64)[:, :, 0] / np.float32(_FULL_SCALE)


class Stream:
    def __init__(self, channels, most_read):
        self.channels, self.most_read = channels, most_read
        self.starts_s = {}  # in the world's time, of each board, while it runs
        self.first_ns = self.done = 0
        self.pending = []  # outcomes for the next reads


class Device:
    """What one address opens. Its public methods are the calls that the modules make."""

    def __init__(self, bench, serial, boards):
        self.bench, self.serial, self.boards = bench, serial, boards
        self.kind, self.world = boards[0].model, bench.world
        self.holder, self.plugged, self.silent = None, True, False
        self.args, self.streams = {}, {}
        self.calibrates_s = 0.0  # for each new stream, as a LimeSDR does
        self.held_up_s = 0.0  # the next timed start comes this long after its time was worked out
        self._asked_s = 0.0  # when its time was last read. A start is late by that, so that no test needs to be quick

    def model(self):
        return self.bench.name

    def info(self):
        return {"lime": f"boardSerialNumber=0x{self.serial}", "bladerf": f"serial={self.serial}"}.get(self.kind.driver)

    def channels(self):
        return 1 if self.kind.driver == "sdrplay" and self.args.get("mode") != "DT" else 2 * len(self.boards)

    def offers(self, key):
        offered = getattr(self.kind, key)
        return "\t".join(map(str, offered)) if isinstance(offered, tuple) else offered

    def get(self, key, channel):
        value = self.boards[int(channel) // 2].get(key, int(channel) % 2)
        if key == "now":
            self._asked_s = (value - self.boards[int(channel) // 2].offset_ns) / 1e9
        return value

    def set(self, key, channel, text):
        self.boards[int(channel) // 2].set(key, int(channel) % 2, text)

    def stream(self, listed, args):
        channels, driver = [int(each) for each in listed.split()], self.kind.driver
        if (driver == "sdrplay" and len(channels) > 1) or (driver == "bladerf" and channels == [1, 0]):
            raise RuntimeError("setupStream invalid channel selection")
        self.streams[listed] = Stream(channels, int(_pairs(args).get("buflen", self.kind.most_read)))
        return listed

    def start(self, name, at_ns=None):
        stream, world = self.streams[name], self.world
        if self.kind.driver == "lime":
            self.boards[0].receivers.step_phases(0.1)
            self.bench.hold(world.now_s + self.calibrates_s)
        stream.done, stream.first_ns, stream.pending = 0, int(at_ns or 0), []
        self._asked_s, self.held_up_s = self._asked_s + self.held_up_s, 0.0
        for board in {self.boards[channel // 2] for channel in stream.channels}:
            now_s = self._asked_s if at_ns else world.now_s
            wait_s = (int(at_ns) - board.time_ns(now_s)) / 1e9 if at_ns else world.rng.uniform(0, 0.03)
            stream.starts_s[board] = now_s + wait_s
            if wait_s < 0:
                stream.starts_s, stream.pending = {}, [LATE]
                break

    def stop(self, name):
        if self.kind.driver != "sdrplay":
            self.streams[name].starts_s = {}

    def end(self, name):
        del self.streams[name]

    def read(self, name, count, timeout_s):
        stream, rate_hz = self.streams[name], self.boards[0].shared["rate"]
        outcome = stream.pending.pop() if stream.pending else SAMPLES if stream.starts_s else TIMED_OUT
        if self.silent or outcome == TIMED_OUT:
            self.bench.hold(self.world.now_s + float(timeout_s))
            return struct.pack("4q", TIMED_OUT, 0, 0, 0)
        if outcome != SAMPLES:
            return struct.pack("4q", outcome, 0, 0, 0)
        count, done = min(int(count), stream.most_read or int(count)), stream.done
        stream.done += count
        self.bench.hold(max(stream.starts_s.values()) + (done + count) / rate_hz)
        pairs = {board: board.samples(start_s, done, count) for board, start_s in stream.starts_s.items()}
        rows = np.array([pairs[self.boards[channel // 2]][channel % 2] for channel in stream.channels])
        time_ns = stream.first_ns + round(done / rate_hz * 1e9) if self.kind.stamps == "count" else 0
        return struct.pack("4q", SAMPLES, count, self.kind.stamps != "none", time_ns) + rows.tobytes()


class Bench(Emulator):
    """As many devices of one model as the world's array needs, with the serial numbers A0, A1 and so on."""

    def __init__(self, world, name):
        install_modules()
        super().__init__(world)
        self.name, self.searched, model = name, False, MODELS[name]
        self.boards = [Board(world, first, model) for first in range(0, world.array.channels, 2)]
        self.devices = [
            Device(self, f"A{index}", self.boards[first : first + model.boards])
            for index, first in enumerate(range(0, len(self.boards), model.boards))
        ]
        port = self.serve(0, self._talk)
        hosts = [f"addr{board}=127.0.0.1" for board in range(model.boards)]
        kind = f"driver={model.driver}" if model.driver else ",".join(["type=bench", *hosts])
        self.addresses = [f"{kind},serial={device.serial},port={port}" for device in self.devices]
        self.uri = ("soapy://" if model.driver else "uhd://") + ";".join(self.addresses)

    def _find(self, serial):
        return next((each for each in self.devices if each.plugged and each.serial.endswith(serial)), None)

    def _open(self, connection, args):
        if not (device := self._find(args["serial"])):
            raise RuntimeError("no such device")
        if device.holder:
            self.closed.wait(0.5)  # for the end of a connection that has just been closed
        if device.holder:
            raise RuntimeError("it is in use")
        device.holder, device.args, device.streams = connection, args, {}
        for board in device.boards:
            board.reset()
        return device

    def _talk(self, connection):
        device = None
        try:
            for line in connection.makefile():
                call, *words = line.split("\t")[:-1]
                try:
                    if call == "searched":
                        self.searched, reply = True, None
                    elif call == "find":
                        reply = (found := self._find(*words)) and found.serial
                    elif call == "open":
                        device, reply = self._open(connection, _pairs(*words)), None
                    else:
                        reply = getattr(device, call)(*words)
                    sign, reply = 1, reply if isinstance(reply, bytes) else str("" if reply is None else reply).encode()
                except RuntimeError as error:
                    sign, reply = -1, str(error).encode()
                connection.sendall(struct.pack("i", sign * len(reply)) + reply)
        finally:
            if device:
                device.holder = None

    def overflow(self, outcome=None):
        """The last device loses samples."""
        device = self.devices[-1]
        for stream in list(device.streams.values()):
            stream.pending.append(device.kind.loss if outcome is None else outcome)
            stream.done += _LOST

    def slip(self):
        self.overflow(SAMPLES)


def _pairs(text):
    return dict(pair.strip().split("=") for pair in text.split(",") if pair)
