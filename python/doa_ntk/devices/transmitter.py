"""A Pluto as the sweep's transmitter: ``pluto://HOST?frequency=3.5e9&level=-40``."""

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import InputError, number
from ..util.uris import query_options
from .radios.iio_unit import TX_LO, TX_OFF_DB, board_uris, buffered, library, power

OFFSET_HZ = 250e3  # of the tone from the transmitter's and the receiver's oscillators, whose leakage is at DC
SEARCH_HZ = 100e3  # a Pluto's own crystal may put the tone this far out
WIDTH_HZ = 20e3
_RATE_HZ, _SAMPLES, _AMPLITUDE = 1e6, 4096, 2**13


class ToneTransmitter:
    """Sends a tone at ``frequency`` from `start` until `close`. Given ``frequencies_hz``, it waits to be told which.

    The tone is a looped buffer, not the board's own synthesiser, so it ends even if this program is killed.
    """

    def __init__(self, uri: str, frequencies_hz: Sequence[float] = ()) -> None:
        hosts, _, query = uri.removeprefix("pluto://").partition("?")
        options, (self._uri, *others) = dict(query_options(query, ("frequency", "level"))), board_uris(hosts)
        if others or not uri.startswith("pluto://"):
            raise InputError("the transmitter is one Pluto: pluto://HOST")
        if frequencies_hz and "frequency" in options:
            raise InputError("the transmitter steps through the sweep's frequencies, so give it none of its own")
        for each in frequencies_hz or [options.get("frequency")]:  # type: ignore[list-item]
            self._frequency_hz = number("the transmitter's frequency", each, 71e6, 6e9)
        self._level_db = number("the transmitter's level in dB", options.get("level", -40), -89, 0)
        self._adi = library()
        self._device: Any = None

    def start(self) -> None:
        try:
            self._device = device = self._adi.Pluto(uri=self._uri)
            device.tx_hardwaregain_chan0 = TX_OFF_DB
            power(device._ctrl, TX_LO, True)
            self._adi.ad9364.sample_rate.fset(device, int(_RATE_HZ))
            device.tx_lo, device.tx_rf_bandwidth = round(self._frequency_hz - OFFSET_HZ), int(_RATE_HZ)
            device.tx_cyclic_buffer = True
            buffered(device.tx, _AMPLITUDE * np.exp(2j * np.pi * OFFSET_HZ / _RATE_HZ * np.arange(_SAMPLES)))
            device.tx_hardwaregain_chan0 = self._level_db
        except Exception as error:  # the library raises a bare Exception when it cannot connect
            self.close()
            raise InputError(f"cannot start the transmitter {self._uri}: {error}") from None

    def tune(self, frequency_hz: float) -> None:
        """Send at this frequency. It is silent while its oscillator moves, and starts again if it has been lost."""
        if self._device and frequency_hz == self._frequency_hz:
            return
        self._frequency_hz = frequency_hz
        if device := self._device:
            with contextlib.suppress(OSError):
                device.tx_hardwaregain_chan0 = TX_OFF_DB
                device.tx_lo = round(frequency_hz - OFFSET_HZ)
                device.tx_hardwaregain_chan0 = self._level_db
                return
            self.close()
        self.start()

    def close(self) -> None:
        device, self._device = self._device, None
        if device:
            with contextlib.suppress(OSError):
                device.tx_hardwaregain_chan0 = TX_OFF_DB
                device.disable_dds()
                power(device._ctrl, TX_LO, False)
            with contextlib.suppress(OSError):  # a board that has gone has no buffer
                device.tx_destroy_buffer()
