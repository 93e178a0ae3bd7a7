"""LimeSDR, bladeRF and RSPduo through SoapySDR: ``soapy://driver=lime,serial=A;driver=lime,serial=B?reference=...``."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ...util.extras import system_library
from .base import Request
from .sdr import SdrRadio
from .sdr_unit import SILENCE_S, SdrUnit, Wiring
from .units import Overflow, Unit


class Driver(NamedTuple):
    """What SoapySDR's interface does not say about one of its drivers."""

    module: str  # in the name of its package
    external_clock: str = ""  # empty if it cannot be chosen
    args: Mapping[str, str] = {}  # unless the address has them
    one_stream: bool = True  # for all its channels. Otherwise they start apart
    shows_drops: bool = True
    attenuates: bool = False  # its gain is a reduction
    block_arg: str = ""  # the stream argument that sets the most that a read gives


#: Only drivers whose source shows that they look for a serial number on this computer's own buses. Others, such as
#: ``remote``, ``plutosdr`` and ``uhd``, may search the network.
DRIVERS = {
    "lime": Driver("lms7", "external"),
    "bladerf": Driver("bladerf", "ref_in", shows_drops=False, block_arg="buflen"),
    "sdrplay": Driver("sdrplay3", args={"mode": "DT", "iqcorr_ctrl": "false"}, one_stream=False, attenuates=True),
}


def library() -> Any:
    return system_library("SoapySDR", "this radio needs SoapySDR", apt="python3-soapysdr", conda="soapysdr")


class SoapyRadio(SdrRadio):
    scheme, example = "soapy", "soapy://driver=lime,serial=0009060B00471B22"

    def __init__(self, address: str, request: Request) -> None:
        super().__init__(address, request)
        drivers = [DRIVERS[wiring.args["driver"]] for wiring in self.wirings]
        if not (self.reference or drivers[0].one_stream):
            raise InputError("an RSPduo's two streams start apart, so it needs reference=code or reference=noise")
        if not all(driver.shows_drops for driver in drivers):
            self.health = self.health._replace(drops=None)
        modules = " and ".join(sorted({driver.module for driver in drivers}))
        self.unreachable_advice = (
            "Check its serial number, cable and power, that no other program has it, "
            f"and that SoapySDR's module for {modules} is installed."
        )
        library()

    def boards(self, args: dict[str, str]) -> int:
        """SoapySDR runs every driver's search unless ``driver`` names one."""
        if args.get("driver") not in DRIVERS:
            raise self.unnamed(f"give driver= as one of {', '.join(DRIVERS)}")
        if not (serial := args.get("serial", "")).isalnum() or serial.lower() == "any":
            raise self.unnamed("give its serial=")
        return 1

    def open_unit(self, wiring: Wiring) -> SdrUnit:
        return SoapyDevice(wiring)

    def overflowed(self, units: Sequence[Unit]) -> None:
        self.lose_phases()  # a LimeSDR calibrates its receivers for each new stream, and no driver promises not to


class SoapyDevice(SdrUnit):
    def __init__(self, wiring: Wiring) -> None:
        super().__init__(wiring)
        self._soapy, self._driver = library(), DRIVERS[wiring.args["driver"]]
        self._rx = self._soapy.SOAPY_SDR_RX
        self._streams: list[Any] = []
        with self.reachable():
            self._device = self._soapy.Device(wiring._replace(args={**self._driver.args, **wiring.args}).address)
            self._info = dict(self._device.getHardwareInfo())
        self.serial = self._info.get("serial") or self._info.get("boardSerialNumber") or wiring.args["serial"]

    def prepare(self, sample_rate_hz: float) -> float:
        device, rx, wiring = self._device, self._rx, self.wiring
        if clock := wiring.clock or self._driver.external_clock * wiring.shares_clock:
            device.setClockSource(self.check_choice("clock", clock, device.listClockSources()))
        self.check_channels(device.getNumChannels(rx))
        for channel, antenna in zip(wiring.channels, wiring.antennas, strict=True):
            device.setSampleRate(rx, channel, sample_rate_hz)
            if antenna:
                device.setAntenna(rx, channel, self.check_choice("antenna", antenna, device.listAntennas(rx, channel)))
            if device.hasGainMode(rx, channel):
                device.setGainMode(rx, channel, False)  # first, or the gain is ignored
            if device.hasIQBalanceMode(rx, channel):
                device.setIQBalanceMode(rx, channel, False)  # tracking would move the phase
        return float(device.getSampleRate(rx, wiring.channels[0]))

    def tune(self, channel: int, frequency_hz: float, gain_db: float) -> float:
        device, rx = self._device, self._rx
        bands = device.getFrequencyRange(rx, channel)
        self.check_range("frequency in Hz", frequency_hz, bands[0].minimum(), bands[-1].maximum())
        device.setFrequency(rx, channel, frequency_hz)
        if widths := device.getBandwidthRange(rx, channel):  # the narrowest filter that passes the band, or the widest
            width = next((each for each in widths if each.maximum() >= self.sample_rate_hz), widths[-1])
            device.setBandwidth(rx, channel, min(max(self.sample_rate_hz, width.minimum()), width.maximum()))
        gains = device.getGainRange(rx, channel)
        self.check_range("gain in dB", gain_db, gains.minimum(), gains.maximum())
        device.setGain(rx, channel, gains.maximum() - gain_db if self._driver.attenuates else gain_db)
        if "lo_locked" in device.listSensors(rx, channel):
            to = f"{frequency_hz:g} Hz on channel {channel}"
            self.await_lock(lambda: device.readSensor(rx, channel, "lo_locked") == "true", to)
        return float(device.getFrequency(rx, channel))

    def begin(self) -> None:
        """A new stream each time, because an RSPduo's does not stop until it is closed."""
        channels, device = sorted(self.wiring.channels), self._device  # a bladeRF takes them in no other order
        args = {self._driver.block_arg: str(self.size)} if self._driver.block_arg else {}
        for group in [channels] if self._driver.one_stream else [[channel] for channel in channels]:
            self._streams.append(device.setupStream(self._rx, self._soapy.SOAPY_SDR_CF32, group, args))
            if code := device.activateStream(self._streams[-1]):
                raise RuntimeError(f"it cannot start: {self._soapy.errToStr(code)}")

    def receive(self, size: int) -> NDArray:
        samples = np.empty((self.channels, size), np.complex64)
        rows = [samples[index] for index in np.argsort(self.wiring.channels)]
        each = len(rows) // len(self._streams)
        for index, stream in enumerate(self._streams):
            self._fill(stream, rows[index * each : (index + 1) * each], timed=index == 0)
        return samples

    def _fill(self, stream: Any, rows: list[NDArray], timed: bool) -> None:
        soapy = self._soapy
        while size := len(rows[0]):
            result = self._device.readStream(stream, rows, size, timeoutUs=int(SILENCE_S * 1e6))
            if result.ret in (soapy.SOAPY_SDR_OVERFLOW, soapy.SOAPY_SDR_CORRUPTION):
                raise Overflow(self.name)
            if result.ret in (soapy.SOAPY_SDR_TIMEOUT, 0):
                raise self.silence()
            if result.ret < 0:
                raise RuntimeError(f"its stream failed: {soapy.errToStr(result.ret)}")
            if timed and result.flags & soapy.SOAPY_SDR_HAS_TIME:  # a LimeSDR shows a loss in no other way
                self.stamped(result.timeNs, result.ret)
            rows = [row[result.ret :] for row in rows]

    def stop(self) -> None:
        while self._streams:
            stream = self._streams.pop()
            for end in (self._device.deactivateStream, self._device.closeStream):
                with contextlib.suppress(RuntimeError):
                    end(stream)

    def close(self) -> None:
        self._device.close()

    def attributes(self) -> dict[str, Any]:
        device, rx = self._device, self._rx
        with self.reachable():
            return self._info | {
                "library": self._soapy.getLibVersion(),
                "hardware": device.getHardwareKey(),
                "clock": device.getClockSource(),
                "sample_rate_hz": self.sample_rate_hz,
                "channels": [
                    {
                        "antenna": device.getAntenna(rx, channel),
                        "frequency_hz": device.getFrequency(rx, channel),
                        "bandwidth_hz": device.getBandwidth(rx, channel),
                        "gain": device.getGain(rx, channel),
                    }
                    for channel in self.wiring.channels
                ],
            }
