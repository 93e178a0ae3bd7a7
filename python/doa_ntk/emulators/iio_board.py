"""An AD9361 board as iiod shows it: devices and their attributes, and the kernel's queue of buffers."""

import threading
from collections import deque
from xml.etree import ElementTree

import numpy as np
from numpy.typing import NDArray

from .world import Receivers, Wave, World

Key = tuple[str, str, str, str]  # device; INPUT, OUTPUT, DEBUG or nothing; channel; attribute

RX, TX = "iio:device2", "iio:device3"
_PHYS = ("iio:device0", "iio:device1")
_OVERFLOW_REGISTER, _OVERFLOW = 0x80000088, 0x4
_NOISE_AT_40_DB = 0.003
_MAX_START_S = 0.1
_CLOCK_HZ, _CLOCK_RANGE_HZ = 40_000_000, 8000
_CRYSTALS_HZ = (40_000_159, 39_999_971, 39_999_853, 40_000_046)  # as four real boards report them
# Received dBFS over sent dBFS on a bare cable, with no attenuation and 40 dB of gain, by frequency.
_LOOP_HZ, _LOOP_DB = (868e6, 3.2e9), (28.0, 18.0)
_IDLE_LEAK = 10 ** (23 / 20)  # over the usual DC, from a transmit oscillator on the same frequency
_RX_LO, _TX_LO = "altvoltage0", "altvoltage1"
PATH_DB = 22.0  # from the transmitter to each receiver, with the parts that docs/pluto.md lists
_RANGES = {"frequency": (70e6, 6e9), "sampling_frequency": (520_833, 30_720_000), "rf_bandwidth": (200e3, 56e6)}
_DTD = """<?xml version="1.0" encoding="utf-8"?><!DOCTYPE context [
<!ELEMENT context (context-attribute | device)*><!ATTLIST context name CDATA #REQUIRED>
<!ELEMENT context-attribute EMPTY><!ATTLIST context-attribute name CDATA #REQUIRED value CDATA #REQUIRED>
<!ELEMENT device (channel | attribute | debug-attribute)*><!ATTLIST device id CDATA #REQUIRED name CDATA #IMPLIED>
<!ELEMENT channel (scan-element?, attribute*)><!ATTLIST channel id CDATA #REQUIRED type (input|output) #REQUIRED>
<!ELEMENT scan-element EMPTY><!ATTLIST scan-element index CDATA #REQUIRED format CDATA #REQUIRED>
<!ELEMENT attribute EMPTY><!ATTLIST attribute name CDATA #REQUIRED>
<!ELEMENT debug-attribute EMPTY><!ATTLIST debug-attribute name CDATA #REQUIRED>]>"""


class Board:
    """``chips`` AD9361s on the world's channels from ``first``. Only the first board's transmitter is cabled.

    ``receivers_each`` is 1 for a Pluto that is not in 2R2T mode. A board alone runs on its own crystal, and
    several share an exact clock. Either way, it starts with its crystal's correction.
    """

    def __init__(self, world: World, first: int, chips: int, receivers_each: int = 2) -> None:
        self.world, self._first, self.channels = world, first, chips * receivers_each
        self.serial, self.path_db = f"10447{first:02d}a{first * 7919 + 4242:026x}", PATH_DB
        self._crystal_hz = _CRYSTALS_HZ[first // 2 % len(_CRYSTALS_HZ)]
        self._clock_hz = self._crystal_hz if world.array.channels == 2 * chips else _CLOCK_HZ
        self._rate_ppm = self._tx_ppm = self._code_db = 0.0
        self.chips = [
            Receivers(world, range(start, start + receivers_each), 2.4e9, _NOISE_AT_40_DB, 2048, one_chip=True)
            for start in range(first, first + self.channels, receivers_each)
        ]
        self._names = {_PHYS[0]: "ad9361-phy", RX: "cf-ad9361-lpc", TX: "cf-ad9361-dds-core-lpc"}
        if chips == 2:
            self._names |= {
                _PHYS[1]: "ad9361-phy-B",
                RX: "cf-ad9361-A",
                "iio:device4": "cf-ad9361-B",
                "iio:device5": "cf-ad9361-dds-core-B",
            }
        self.values: dict[Key, str] = {(RX, "DEBUG", "", "direct_reg_access"): "0"}
        for phy in _PHYS[:chips]:
            self._add_phy(phy, receivers_each)
        for dds in (TX, "iio:device5")[:chips]:
            for tone in range(4 * receivers_each):
                self._add(dds, "OUTPUT", f"altvoltage{tone}", frequency="0", phase="0", scale="0", raw="0")
        self.kernel_buffers, self.sending = 4, False
        self._register, self._overflowed = 0, False
        self._lock = threading.Lock()
        self._queue: deque[int] = deque()  # first sample of each full buffer
        self._size = self._next = self._opened = 0
        self._fraction = 0.0

    def _add(self, device: str, scope: str, channel: str, **values: str) -> None:
        self.values |= {(device, scope, channel, name): value for name, value in values.items()}

    def _add_phy(self, phy: str, receivers: int) -> None:
        rates = "BBPLL:983040002 DAC:122880000 T2:122880000 T1:61440000 TF:30720000 TXSAMP:30720000"
        self._add(phy, "", "", filter_fir_config="", tx_path_rates=rates, ensm_mode="fdd", multichip_sync="0")
        self._add(phy, "", "", xo_correction=str(self._crystal_hz))
        self._add(phy, "DEBUG", "", direct_reg_access="0")
        self._add(phy, "INPUT", "out", voltage_filter_fir_en="0")
        shared = {"sampling_frequency": "30720000", "rf_bandwidth": "18000000"}
        for channel in (f"voltage{index}" for index in range(receivers)):
            gain = {"gain_control_mode": "slow_attack", "hardwaregain": "71.000000 dB", "quadrature_tracking_en": "1"}
            self._add(phy, "INPUT", channel, **shared, **gain)
            self._add(phy, "OUTPUT", channel, **shared, hardwaregain="-10.000000 dB")
        for oscillator in (_RX_LO, _TX_LO):
            self._add(phy, "OUTPUT", oscillator, frequency="2400000000", powerdown="0")

    def xml(self) -> bytes:
        context = ElementTree.Element("context", name="network")
        ElementTree.SubElement(context, "context-attribute", name="hw_serial", value=self.serial)
        devices = {
            key: ElementTree.SubElement(context, "device", id=key, name=self._names[key]) for key in sorted(self._names)
        }
        channels: dict[tuple[str, str, str], ElementTree.Element] = {}

        def channel(device: str, scope: str, name: str) -> ElementTree.Element:
            if (device, scope, name) not in channels:
                channels[device, scope, name] = ElementTree.SubElement(
                    devices[device], "channel", id=name, type=scope.lower()
                )
            return channels[device, scope, name]

        for device, scope, layout in ((RX, "INPUT", "le:S12/16>>0"), (TX, "OUTPUT", "le:S16/16>>0")):
            for index in range(2 * self.channels):
                ElementTree.SubElement(
                    channel(device, scope, f"voltage{index}"), "scan-element", index=str(index), format=layout
                )
        for device, scope, name, attribute in self.values:
            parent = channel(device, scope, name) if name else devices[device]
            ElementTree.SubElement(parent, "debug-attribute" if scope == "DEBUG" else "attribute", name=attribute)
        return _DTD.encode() + ElementTree.tostring(context)

    @property
    def rate_hz(self) -> float:
        return float(self.values[_PHYS[0], "INPUT", "voltage0", "sampling_frequency"])

    @property
    def tx_gain_db(self) -> float:
        return float(self.values[_PHYS[0], "OUTPUT", "voltage0", "hardwaregain"].split()[0])

    def powered(self, oscillator: str, phy: str = _PHYS[0]) -> bool:
        return self.values[phy, "OUTPUT", oscillator, "powerdown"] == "0"

    def _ppm(self, phy: str) -> float:
        """The error of a PLL that is programmed now."""
        return (self._clock_hz / float(self.values[phy, "", "", "xo_correction"]) - 1) * 1e6

    def _shares_frequency(self, phy: str = _PHYS[0]) -> bool:
        """Whether its transmit oscillator runs, and where the receivers hear it."""
        frequencies = {self.values[phy, "OUTPUT", oscillator, "frequency"] for oscillator in (_RX_LO, _TX_LO)}
        return self.powered(_TX_LO, phy) and len(frequencies) == 1

    def read(self, key: Key) -> str:
        if key == (RX, "DEBUG", "", "direct_reg_access") and self._register == _OVERFLOW_REGISTER:
            self._fill()
            return hex(_OVERFLOW * self._overflowed)
        return self.values[key]

    def write(self, key: Key, text: str) -> None:
        device, scope, channel, attribute = key
        if key not in self.values:
            raise KeyError(key)
        if attribute == "direct_reg_access":
            self._register, *value = (int(word, 0) for word in text.split())
            if self._register == _OVERFLOW_REGISTER and value and value[0] & _OVERFLOW:
                self._overflowed = False
        elif (
            device in _PHYS
            and attribute in _RANGES
            and not _RANGES[attribute][0] <= float(text) <= _RANGES[attribute][1]
        ):
            raise ValueError(attribute)
        elif device in _PHYS and (channel, attribute) == (_RX_LO, "frequency"):
            self.chips[_PHYS.index(device)].step_phases(np.pi, frequency_hz=float(text), ppm=self._ppm(device))
        elif device in _PHYS and (channel, attribute) == (_TX_LO, "frequency"):
            self._tx_ppm = self._ppm(device)
        elif attribute == "sampling_frequency":
            self._rate_ppm = self._ppm(device)
        elif attribute == "xo_correction" and abs(int(text) - self._crystal_hz) > _CLOCK_RANGE_HZ:
            raise ValueError(attribute)
        elif (scope, attribute) == ("INPUT", "hardwaregain"):
            if self.values[device, scope, channel, "gain_control_mode"] != "manual" or not -3 <= float(text) <= 71:
                raise ValueError(attribute)
            chip = self.chips[_PHYS.index(device)]
            noise_rms = chip.tuning.now.noise_rms.copy()
            noise_rms[int(channel[-1])] = _NOISE_AT_40_DB * 10 ** ((float(text) - 40) / 20)
            chip.step_phases(0.5, noise_rms=noise_rms)
        self.values[key] = f"{float(text):f} dB" if attribute == "hardwaregain" else text
        if device in _PHYS and attribute in ("frequency", "powerdown"):
            leak = _IDLE_LEAK if self._shares_frequency(device) else 1.0
            self.chips[_PHYS.index(device)].change(deaf=not self.powered(_RX_LO, device), dc=leak)
        if self.sending:
            self._send()

    def transmit(self, data: NDArray | None) -> None:
        """Loop interleaved 16-bit samples through the transmitter, or stop."""
        if self._first == 0:
            self.sending = data is not None
            code = np.ones(1) if data is None else data.astype(float).view(complex)
            rms = float(np.sqrt(np.mean(abs(code) ** 2))) or 1.0
            self._code_db = 20 * np.log10(rms / 2**15)
            self.world.change(reference=None if data is None else Wave(code / rms), reference_level=0.0)
            self._send()

    def _send(self) -> None:
        loop_db = np.interp(float(self.values[_PHYS[0], "OUTPUT", _TX_LO, "frequency"]), _LOOP_HZ, _LOOP_DB)
        level_db = self._code_db + self.tx_gain_db + loop_db - self.path_db - 20 * np.log10(_NOISE_AT_40_DB)
        self.world.change(reference_ppm=self._tx_ppm)
        self.world.switch_reference(self.sending and self._shares_frequency(), level_db)

    def open_buffer(self, size: int) -> None:
        """Each buffer starts at a time of its own, and not on a whole sample of any other."""
        start = (self.world.now_s + self.world.rng.uniform(0, _MAX_START_S)) * self.rate_hz
        with self._lock:
            self._size, self._next, self._fraction = size, int(start), start % 1
            self._opened = self._next
            self._queue.clear()

    def close_buffer(self) -> None:
        with self._lock:
            self._size = 0
            self._queue.clear()

    @property
    def behind(self) -> bool:
        """Whether it has yet to be started, or a quarter of its kernel's buffers are waiting to be read."""
        self._fill()
        return not self._size or len(self._queue) > self.kernel_buffers / 4

    def _fill(self) -> None:
        with self._lock:
            complete = int(self.world.now_s * self.rate_hz - self._next) // self._size if self._size else 0
            kept = max(min(complete, self.kernel_buffers - len(self._queue)), 0)
            self._queue.extend(range(self._next, self._next + kept * self._size, self._size or 1))
            self._next += max(complete, 0) * self._size
            self._overflowed |= complete > kept

    def lose(self, count: int, flagged: bool) -> None:
        self._fill()
        with self._lock:
            self._next += count
            self._overflowed |= flagged

    @property
    def due_s(self) -> float:
        """When the next buffer is full."""
        self._fill()
        return 0.0 if self._queue else (self._next + self._size + 1) / self.rate_hz

    def take_buffer(self) -> NDArray | None:
        """The oldest full buffer, (samples, 2 * channels)."""
        self._fill()
        with self._lock:
            if not self._queue:
                return None
            start = self._queue.popleft()
        start -= round((start - self._opened) * self._rate_ppm * 1e-6)
        codes = np.concatenate([chip.render(start, self._fraction, self._size, self.rate_hz) for chip in self.chips])
        pairs = codes.astype("<i2").view("<i4")[:, :, 0]
        return np.ascontiguousarray(pairs.T).view("<i2")
