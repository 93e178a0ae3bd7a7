"""One board behind pyadi-iio: a Pluto with one AD9361, or an FMComms5 with two."""

import contextlib
import errno
import gc
import traceback
from collections.abc import Callable
from typing import Any
from weakref import WeakSet

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ...util.extras import extra
from .units import Overflow, Unit

TX_OFF_DB = -89.75
# Each buffer costs a round trip and a turn at the interpreter's lock, so a busy computer needs long ones.
BUFFER_S, LONGEST_BUFFER_S = 0.016, 0.13
_FULL_SCALE, _TX_RMS = 2048, 2**13  # the code's I and Q peak at under four times its RMS
_OVERFLOW_REGISTER, _OVERFLOW = 0x80000088, 0x4
_KERNEL_BUFFERS, _KERNEL_SAMPLES = 32, 2**21
RX_LO, TX_LO = "altvoltage0", "altvoltage1"
_REPORTED = {
    *("xo_correction", "ensm_mode", "calib_mode", "rx_path_rates", "frequency", "powerdown", "sampling_frequency"),
    *("rf_bandwidth", "rf_port_select", "gain_control_mode", "hardwaregain", "quadrature_tracking_en", "rssi"),
}
_closed: WeakSet[Any] = WeakSet()  # contexts that have yet to be destroyed
_TIMEOUT_MS = 1000  # libiio's own 5 s would hold up Ctrl-C
_ONE_RECEIVER = (
    "has one receiver. On a Rev C or D Pluto, run fw_setenv for each of 'attr_name compatible', 'attr_val ad9361', "
    "'compatible ad9361' and 'mode 2r2t', then reboot it"
)


def library() -> Any:
    """pyadi-iio, whose licence is tied to this hardware, so that nothing else imports it."""
    with extra("iio", "this radio needs libiio and pyadi-iio"):
        import adi
        import iio
    if iio.version[0] >= 1:
        raise InputError('this radio needs libiio 0.x: pip install "pylibiio<1"')
    return adi


def board_uris(hosts: str) -> list[str]:
    """libiio's URI for each of ``HOST,HOST``. None may be empty, or pyadi-iio would scan the network."""
    named = [host.strip().rstrip("/") for host in hosts.split(",")]
    if not all(named) or any(host in ("ip:", "usb:") for host in named) or len(set(named)) < len(named):
        raise InputError("name each board once, as in 192.168.2.1,usb:1.5.5; nothing is scanned for")
    return [host if host.startswith(("ip:", "usb:", "local:")) else f"ip:{host}" for host in named]


def buffered(action: Callable[..., Any], *args: Any) -> Any:
    """Call something that holds a buffer.

    A traceback would keep that buffer alive until a garbage collection, which may destroy its context first and crash.
    """
    try:
        return action(*args)
    except OSError as error:
        traceback.clear_frames(error.__traceback__)
        raise


def power(control: Any, oscillator: str, on: bool) -> None:
    """An oscillator's state outlives a program, and others leave theirs off. Old firmware has no such switch."""
    if switch := control.find_channel(oscillator, True).attrs.get("powerdown"):
        switch.value = "0" if on else "1"


def _destroy_closed_contexts() -> None:
    """One on USB excludes any other. Only its last reference destroys it, and an error's traceback may hold that."""
    if _closed:
        gc.collect()


class IioUnit(Unit):
    """Connects to one of `board_uris`."""

    def __init__(self, uri: str, chips: int) -> None:
        adi = library()
        self.name, self._suffixes = uri, ("", "_chip_b")[:chips]
        self._sending = self._clock_changed = False
        _destroy_closed_contexts()
        try:
            self._device = device = (adi.ad9361 if chips == 1 else adi.FMComms5)(uri=uri)
        except Exception as error:  # the library raises a bare Exception for everything
            if "with name" in str(error):
                raise InputError(f"{uri} is not a Pluto: {error}") from None
            raise ConnectionError(f"{uri} does not answer") from None
        device.ctx.set_timeout(_TIMEOUT_MS)
        self._controls = [device._ctrl] if chips == 1 else [device._ctrl, device._ctrl_b]
        if not (device._rxadc and all(self._controls)):
            raise InputError(f"{uri} is not an FMComms5")
        if not device._rxadc.find_channel("voltage3"):
            raise InputError(f"{uri} {_ONE_RECEIVER}")
        self.channels, self.size, self.serial = 2 * chips, 0, device.ctx.attrs.get("hw_serial", "")

    @property
    def clock_hz(self) -> int:
        """What it takes its reference clock to be."""
        return int(self._controls[0].attrs["xo_correction"].value)

    def set_clock(self, clock_hz: int) -> None:
        """Before `configure`, which works the PLLs' settings out from it. It lasts until the board restarts."""
        if (own_hz := self.clock_hz) == clock_hz:
            return
        self._clock_changed = True
        try:
            for control in self._controls:
                control.attrs["xo_correction"].value = str(clock_hz)
        except OSError as error:
            if error.errno != errno.EINVAL:
                raise
            raise InputError(f"{self} is set up for a clock of {own_hz} Hz, and the rest for {clock_hz} Hz") from None

    def _set(self, name: str, value: Any) -> None:
        """Set a property on every chip; ``{}`` marks where chip B's name differs."""
        for suffix in self._suffixes:
            if not hasattr(type(self._device), name.format(suffix)):  # a misspelt property would do nothing
                raise AttributeError(f"pyadi-iio has no {name.format(suffix)}")
            setattr(self._device, name.format(suffix), value)

    def configure(self, frequency_hz: float, gain_db: float, sample_rate_hz: float) -> None:
        device = self._device
        try:
            for control in self._controls:
                power(control, RX_LO, True)
            if self._clock_changed or device.sample_rate != round(sample_rate_hz):
                device.sample_rate, self._clock_changed = round(sample_rate_hz), False
            self._set("rx_rf_bandwidth{}", round(sample_rate_hz))
            self._set("rx_lo{}", round(frequency_hz))
            for channel in (0, 1):
                self._set(f"gain_control_mode{{}}_chan{channel}", "manual")  # first, or the gain is ignored
                self._set(f"rx_hardwaregain{{}}_chan{channel}", float(gain_db))
            for control in self._controls:  # tracking would move the phase
                control.find_channel("voltage0").attrs["quadrature_tracking_en"].value = "0"
        except OSError as error:
            if error.errno != errno.EINVAL:
                raise
            raise InputError(
                f"{self.name} refuses {frequency_hz:g} Hz with {gain_db:g} dB at {sample_rate_hz:g} S/s. "
                "A stock Pluto tunes from 325 to 3800 MHz, and the highest gain falls with frequency"
            ) from None
        device.rx_enabled_channels = list(range(self.channels))

    def silence(self) -> None:
        """Every transmitter, and its oscillator, which leaks into the receivers."""
        for channel in (0, 1):
            self._set(f"tx_hardwaregain{{}}_chan{channel}", TX_OFF_DB)
        for control in self._controls:
            power(control, TX_LO, False)

    def size_buffers(self, length_s: float, sample_rate_hz: float) -> None:
        self._device.rx_buffer_size = self.size = min(
            2 ** round(np.log2(length_s * sample_rate_hz)), _KERNEL_SAMPLES // 4
        )
        count = min(_KERNEL_BUFFERS, _KERNEL_SAMPLES // self.size)
        self._device._rxadc.set_kernel_buffers_count(count)
        self.capacity_s = (count + 1) * self.size / sample_rate_hz

    def load_reference(self, code: NDArray, frequency_hz: float, sample_rate_hz: float) -> None:
        """Loop the code through the first transmitter. After `silence`, nothing goes out until `send`."""
        device = self._device
        self._sending = True
        power(self._controls[0], TX_LO, True)
        device.tx_lo, device.tx_rf_bandwidth = round(frequency_hz), round(sample_rate_hz)
        device.tx_enabled_channels, device.tx_cyclic_buffer = [0], True
        buffered(device.tx, np.clip(code.view(np.float32) * _TX_RMS, -32767, 32767).view(np.complex64))

    def send(self, level_db: float | None) -> None:
        """At this transmit gain, or not at all. Its oscillator stops first, so that its leakage ends with the code."""
        power(self._controls[0], TX_LO, level_db is not None)
        self._device.tx_hardwaregain_chan0 = TX_OFF_DB if level_db is None else float(level_db)

    def start(self) -> None:
        """Begin a new buffer, so that nothing from before the last change of settings is left in the kernel's."""
        buffered(self._device.rx)
        self._overflowed()

    def read(self) -> NDArray:
        """The next samples, (channels, T), with a full scale of 1."""
        samples = np.array(buffered(self._device.rx), np.complex64)
        # The flag rises when samples are lost, before any from after the gap can have been read.
        if self._overflowed() or samples.shape != (self.channels, self.size):
            raise Overflow(self.name)
        samples *= np.float32(1 / _FULL_SCALE)
        return samples

    def _overflowed(self) -> bool:
        value = self._device._rxadc.reg_read(_OVERFLOW_REGISTER)
        if value & _OVERFLOW:
            self._device._rxadc.reg_write(_OVERFLOW_REGISTER, value)
        return bool(value & _OVERFLOW)

    def stop(self) -> None:
        """Silence the transmitter and destroy the buffers, which must go before their context does."""
        if self._sending:
            self._sending = False
            with contextlib.suppress(OSError):
                self.send(None)
                self._device.disable_dds()
        self._device.tx_destroy_buffer()
        self._device.rx_destroy_buffer()

    def close(self) -> None:
        self.stop()
        _closed.add(self._device.ctx)
        del self._device, self._controls
        _destroy_closed_contexts()

    def attributes(self) -> dict[str, Any]:
        found = dict(self._device.ctx.attrs)
        for control in self._controls:
            for side in (control, *control.channels):
                prefix = f"{control.name}/" + (
                    "" if side is control else f"{'out' if side.output else 'in'}_{side.id}_"
                )
                for name in _REPORTED & side.attrs.keys():
                    with contextlib.suppress(OSError):
                        found[prefix + name] = side.attrs[name].value
        return dict(sorted(found.items()))
