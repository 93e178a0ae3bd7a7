"""One board behind pyadi-iio: a Pluto with one AD9361, or an FMComms5 with two."""

import contextlib
import errno
import traceback
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from ...util.extras import extra
from .units import Overflow, Unit

TX_OFF_DB = -89.75
_FULL_SCALE, _TX_RMS = 2048, 2**12
_OVERFLOW_REGISTER, _OVERFLOW = 0x80000088, 0x4
_BUFFER_S, _KERNEL_BUFFERS = 0.016, 32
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


class IioUnit(Unit):
    """Connects to one of `board_uris`."""

    def __init__(self, uri: str, chips: int) -> None:
        adi = library()
        self.name, self._suffixes = uri, ("", "_chip_b")[:chips]
        self._sending = False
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
        self.channels, self.size = 2 * chips, 0

    def _set(self, name: str, value: Any) -> None:
        """Set a property on every chip; ``{}`` marks where chip B's name differs."""
        for suffix in self._suffixes:
            if not hasattr(type(self._device), name.format(suffix)):  # a misspelt property would do nothing
                raise AttributeError(f"pyadi-iio has no {name.format(suffix)}")
            setattr(self._device, name.format(suffix), value)

    def configure(self, frequency_hz: float, gain_db: float, sample_rate_hz: float) -> None:
        device = self._device
        try:
            if device.sample_rate != round(sample_rate_hz):
                device.sample_rate = round(sample_rate_hz)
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
        self.size = 2 ** round(np.log2(_BUFFER_S * sample_rate_hz))
        device.rx_enabled_channels, device.rx_buffer_size = list(range(self.channels)), self.size
        device._rxadc.set_kernel_buffers_count(min(_KERNEL_BUFFERS, max(2**21 // self.size, 4)))

    def load_reference(self, code: NDArray, frequency_hz: float, sample_rate_hz: float) -> None:
        """Loop the code through the first transmitter, turned right down until `set_level`."""
        device = self._device
        self._sending = True
        for channel in (0, 1):
            self._set(f"tx_hardwaregain{{}}_chan{channel}", TX_OFF_DB)
        device.tx_lo, device.tx_rf_bandwidth = round(frequency_hz), round(sample_rate_hz)
        device.tx_enabled_channels, device.tx_cyclic_buffer = [0], True
        buffered(device.tx, code * _TX_RMS)

    def set_level(self, level_db: float) -> None:
        self._device.tx_hardwaregain_chan0 = float(level_db)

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
                self.set_level(TX_OFF_DB)
                self._device.disable_dds()
        self._device.tx_destroy_buffer()
        self._device.rx_destroy_buffer()

    def close(self) -> None:
        self.stop()
