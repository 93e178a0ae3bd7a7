"""USRPs through UHD: ``uhd://type=b200,serial=A;type=b200,serial=B?reference=...``."""

import contextlib
import ipaddress
import re
import weakref
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...array import MAX_CHANNELS
from ...errors import InputError
from ...util.extras import system_library
from .base import Request
from .sdr import SdrRadio
from .sdr_unit import SILENCE_S, SdrUnit, Wiring
from .units import Overflow

_USB_TYPES = ("b200", "b100", "usrp1")
# UHD's own 16 frames of 8 kB hold 16 ms of two channels at 1 MS/s. These hold 0.26 s, in an eighth of the 16 MB that
# Linux lets all programs have for USB.
_USB_FRAMES = "256"
_LEAD_S = 0.1  # from asking for a stream to its start, as in gr-uhd
_DRAIN_S, _MOST_DRAINED = 0.05, 1000  # the silence that ends a stream, and the reads to wait for it


def library() -> Any:
    return system_library("uhd", "a USRP needs UHD's Python API", apt="python3-uhd", conda="uhd")


class Usrps(SdrRadio):
    scheme, example = "uhd", "uhd://type=b200,serial=31A2B3C or uhd://type=x300,addr=192.168.10.2"
    own_options = ("time", "subdev")
    unreachable_advice = "Check its address, cable and power, that no other program has it, and UHD's images."

    def __init__(self, address: str, request: Request) -> None:
        super().__init__(address, request)
        first = self.wirings[0]
        if not self.reference and self.boards(first.args) > 1 and first.more["time"] not in ("external", "gpsdo"):
            raise InputError("boards with no reference can only start together on a shared PPS: add time=external")
        library()

    def boards(self, args: dict[str, str]) -> int:
        """UHD hands an address to every driver that it has, and only ``type`` sends the others away.

        A number that ends a key is a board's. A network driver broadcasts for any board that has no address.
        """
        kind = args.get("type")
        if not kind or any(re.fullmatch(r"type\d+", key) for key in args):
            raise self.unnamed("give one type= for each device")
        if kind == "soapy":
            raise InputError("use soapy:// for a SoapySDR device")
        count = 1 + max((int(match[0]) for key in args if (match := re.search(r"\d{1,9}$", key))), default=0)
        if kind in _USB_TYPES:
            if count > 1 or "serial" not in args:
                raise self.unnamed(f"each type={kind} is a device of its own with a serial=, and ; goes between them")
            return 1
        for board in range(min(count, MAX_CHANNELS + 1)):
            if not {"addr", f"addr{board}", "resource", f"resource{board}"} & set(args):
                raise self.unnamed(f"type={kind} needs an addr{board if count > 1 else ''}=")
        if count > MAX_CHANNELS:
            raise InputError(f"an array has {MAX_CHANNELS} channels at most, so it cannot have {count} boards")
        for key, value in args.items():
            if re.search(r"addr\d*$", key) and not _is_one_host(value):
                raise self.unnamed(f"{key}={value} is not the address of one device")
        return count

    def open_unit(self, wiring: Wiring) -> SdrUnit:
        return Usrp(wiring)


def _is_one_host(text: str) -> bool:
    """A host's name, or an IPv4 address that is not a broadcast on the usual subnets."""
    try:
        address = ipaddress.IPv4Address(text)
    except ValueError:
        return bool(re.fullmatch(r"[A-Za-z][\w.-]*", text))
    return not (address.is_multicast or address.is_unspecified or address.packed[-1] == 255)


class Usrp(SdrUnit):
    """One UHD device: a board, or a set of networked ones."""

    def __init__(self, wiring: Wiring) -> None:
        super().__init__(wiring)
        self._uhd, self._streaming = library(), False
        self._streamer: Any = None
        buffers = wiring.args["type"] == "b200" and "num_recv_frames" not in wiring.args
        with self.reachable():
            self._held = self._uhd.usrp.MultiUSRP(wiring.address + f",num_recv_frames={_USB_FRAMES}" * buffers)
            self._usrp = weakref.proxy(self._held)  # or an error's traceback would keep the device from other programs
            self._boards = range(self._usrp.get_num_mboards())
            self.serial = self._usrp.get_usrp_rx_info(0).get("mboard_serial", "")

    def prepare(self, sample_rate_hz: float) -> float:
        uhd, usrp, wiring = self._uhd, self._usrp, self.wiring
        self._streamer = None  # that of an earlier rate holds the channels
        self._set_sources()
        if wiring.more["subdev"]:
            usrp.set_rx_subdev_spec(uhd.usrp.SubdevSpec(wiring.more["subdev"]))
        self.check_channels(usrp.get_rx_num_channels())
        for channel, antenna in zip(wiring.channels, wiring.antennas, strict=True):
            if antenna:
                usrp.set_rx_antenna(self.check_choice("antenna", antenna, usrp.get_rx_antennas(channel)), channel)
            usrp.set_rx_rate(sample_rate_hz, channel)
        # Before the rest, because a B210 chooses its master clock again once it knows how many channels will stream.
        args = uhd.usrp.StreamArgs("fc32", "sc16")
        args.channels = wiring.channels
        self._streamer = usrp.get_rx_stream(args)
        # Boards start at one time by their own clocks, which are up to a second apart until they are set.
        (usrp.set_time_unknown_pps if wiring.more["time"] else usrp.set_time_now)(uhd.types.TimeSpec(0.0))
        return float(usrp.get_rx_rate(wiring.channels[0]))

    def _set_sources(self) -> None:
        usrp, wiring = self._usrp, self.wiring
        chosen = any(key.startswith("clock_source") for key in wiring.args)
        clock, pps = wiring.clock or "external" * (wiring.shares_clock and not chosen), wiring.more["time"]
        for board in self._boards:
            if clock:
                usrp.set_clock_source(self.check_choice("clock", clock, usrp.get_clock_sources(board)), board)
            if pps:
                usrp.set_time_source(self.check_choice("time", pps, usrp.get_time_sources(board)), board)
        for board in self._boards:
            source = usrp.get_clock_source(board)
            if source != "internal" and "ref_locked" in usrp.get_mboard_sensor_names(board):
                where = f" on board {board}" * (len(self._boards) > 1)
                locked = partial(self._ref_locked, board)
                self.await_lock(locked, f"its {source} clock{where}: check the 10 MHz at REF IN")

    def _ref_locked(self, board: int) -> bool:
        return bool(self._usrp.get_mboard_sensor("ref_locked", board).to_bool())

    def tune(self, channel: int, frequency_hz: float, gain_db: float) -> float:
        """UHD opens every device with its gain under manual control."""
        usrp = self._usrp
        limits = usrp.get_rx_freq_range(channel)
        self.check_range("frequency in Hz", frequency_hz, limits.start(), limits.stop())
        usrp.set_rx_freq(self._uhd.types.TuneRequest(frequency_hz), channel)
        limits = usrp.get_rx_gain_range(channel)
        self.check_range("gain in dB", gain_db, limits.start(), limits.stop())
        usrp.set_rx_gain(gain_db, channel)
        usrp.set_rx_iq_balance(False, channel)  # an AD9361's tracking would move the phase
        if "lo_locked" in usrp.get_rx_sensor_names(channel):
            to = f"{frequency_hz:g} Hz on channel {channel}"
            self.await_lock(lambda: usrp.get_rx_sensor("lo_locked", channel).to_bool(), to)
        return float(usrp.get_rx_freq(channel))

    def begin(self) -> None:
        types = self._uhd.types
        command = types.StreamCMD(types.StreamMode.start_cont)
        command.stream_now = False  # which UHD refuses for several channels
        command.time_spec = self._usrp.get_time_now() + types.TimeSpec(_LEAD_S)
        self._streaming = True
        self._streamer.issue_stream_cmd(command)

    def receive(self, size: int) -> NDArray:
        samples, metadata = np.empty((self.channels, size), np.complex64), self._uhd.types.RXMetadata()
        count, codes = self._streamer.recv(samples, metadata, SILENCE_S), self._uhd.types.RXMetadataErrorCode
        if metadata.error_code not in (codes.none, codes.timeout):  # a late start, too, is mended by another
            raise Overflow(self.name)
        if not count:
            raise self.silence()
        if metadata.has_time_spec:
            self.stamped(metadata.time_spec.to_ticks(1e9), count)
        return np.ascontiguousarray(samples[:, :count])

    def stop(self) -> None:
        if not self._streaming:
            return
        types, self._streaming = self._uhd.types, False
        samples, metadata = np.empty((self.channels, self.size), np.complex64), types.RXMetadata()
        with contextlib.suppress(RuntimeError):
            self._streamer.issue_stream_cmd(types.StreamCMD(types.StreamMode.stop_cont))
            for _ in range(_MOST_DRAINED):  # what is on its way would begin the next stream
                self._streamer.recv(samples, metadata, _DRAIN_S)
                if metadata.error_code == types.RXMetadataErrorCode.timeout:
                    break

    def close(self) -> None:
        """UHD releases a device when nothing refers to it."""
        self._streamer = None
        self._held = None

    def attributes(self) -> dict[str, Any]:
        usrp = self._usrp
        with self.reachable():
            return {
                "sample_rate_hz": self.sample_rate_hz,
                "boards": [
                    {
                        "name": usrp.get_mboard_name(board),
                        "master_clock_hz": usrp.get_master_clock_rate(board),
                        "clock": usrp.get_clock_source(board),
                        "time": usrp.get_time_source(board),
                    }
                    for board in self._boards
                ],
                "channels": [
                    dict(usrp.get_usrp_rx_info(channel))
                    | {"frequency_hz": usrp.get_rx_freq(channel), "gain_db": usrp.get_rx_gain(channel)}
                    for channel in self.wiring.channels
                ],
            }
