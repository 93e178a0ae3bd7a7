"""What a device behind UHD and one behind SoapySDR share: checked settings, a common start, and finding gaps."""

from __future__ import annotations

import contextlib
import math
import time
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from numpy.typing import NDArray

from ...errors import InputError
from .units import Overflow, Unit

SILENCE_S = 2.0  # without a sample, after which a device has gone
LOCK_S = 3.0  # for a PLL to lock: three times what UHD's own examples allow
_BLOCK_S = 0.03  # read at a time: six of Python's thread switching intervals, so that a busy thread cannot starve it
_TUNING_ERROR = 0.01  # of the sample rate


class Wiring(NamedTuple):
    """One device, and how it is connected. An empty setting is left as the device has it."""

    args: dict[str, str]  # its address, as its library takes it
    channels: list[int]
    antennas: list[str]  # one for each channel
    clock: str
    shares_clock: bool  # with another board, so that it needs an external one unless ``clock`` says otherwise
    more: dict[str, str]  # the options that only one library has

    @property
    def address(self) -> str:
        return ",".join(f"{key}={value}" for key, value in self.args.items())


class Refused(InputError):
    """A device will not take a setting."""


class SdrUnit(Unit):
    """Subclasses open the device when they are made. Both libraries raise RuntimeError when it fails.

    Attributes:
        sample_rate_hz: what it really has, once it is configured.
        peers: the units that it starts with, itself among them.
    """

    def __init__(self, wiring: Wiring) -> None:
        self.wiring, self.name, self.channels = wiring, wiring.address, len(wiring.channels)
        self.sample_rate_hz = self._asked_hz = 0.0
        self.peers: Sequence[SdrUnit] = [self]
        self._began_s, self._lost = -math.inf, False
        self._stamp: tuple[int, int] | None = None  # the last samples' time in nanoseconds, and their count

    @abstractmethod
    def prepare(self, sample_rate_hz: float) -> float:
        """Make the settings that a retune leaves alone. Returns the sample rate that it has."""

    @abstractmethod
    def tune(self, channel: int, frequency_hz: float, gain_db: float) -> float:
        """Returns the frequency that the channel has."""

    @abstractmethod
    def begin(self) -> None:
        """Start the stream."""

    @abstractmethod
    def receive(self, size: int) -> NDArray:
        """Up to ``size`` samples of each channel, and at least one."""

    def configure(self, frequency_hz: float, gain_db: float, sample_rate_hz: float) -> None:
        try:
            if sample_rate_hz != self._asked_hz:
                self.sample_rate_hz, self._asked_hz = self.prepare(sample_rate_hz), sample_rate_hz
            for channel in self.wiring.channels:
                tuned_hz = self.tune(channel, frequency_hz, gain_db)
                if abs(tuned_hz - frequency_hz) > _TUNING_ERROR * self.sample_rate_hz:
                    raise Refused(f"{self.name} tuned to {tuned_hz:.10g} Hz when asked for {frequency_hz:.10g} Hz")
        except RuntimeError as error:
            raise Refused(f"{self.name} refuses its settings: {_one_line(error)}") from None

    @property
    def size(self) -> int:
        return 2 ** max(round(math.log2(_BLOCK_S * self.sample_rate_hz)), 10)

    def start(self) -> None:
        """Returns once samples flow. Those from before the last peer began are skipped, as one may begin slowly."""
        self._began_s, self._stamp, self._lost = math.inf, None, False
        with self.reachable():
            try:
                self.begin()
            finally:
                self._began_s = reached_s = time.monotonic()
            try:
                while reached_s <= max(peer._began_s for peer in self.peers):
                    reached_s += self.receive(self.size).shape[1] / self.sample_rate_hz
            except Overflow:
                self._lost = True

    def read(self) -> NDArray:
        if self._lost:  # while it started
            self._lost = False
            raise Overflow(self.name)
        with self.reachable():
            return self.receive(self.size)

    def stamped(self, time_ns: int, count: int) -> None:
        """Note the time of the next ``count`` samples, and raise `Overflow` if they do not follow the last.

        A time that stands still says nothing: a bladeRF's does so with two channels.
        """
        last, self._stamp = self._stamp, (time_ns, count)
        if last and time_ns != last[0] and round((time_ns - last[0]) * 1e-9 * self.sample_rate_hz) != last[1]:
            raise Overflow(self.name)

    @contextlib.contextmanager
    def reachable(self) -> Iterator[None]:
        """Within this, the library's failures mean that the device is not there."""
        try:
            yield
        except (RuntimeError, ValueError, IndexError) as error:  # the last two, from a number in its address
            raise ConnectionError(f"{self.name}: {_one_line(error)}") from None

    def silence(self) -> OSError:
        return TimeoutError(f"{self.name} sent nothing for {SILENCE_S:g} s")

    def check_channels(self, count: int) -> None:
        if max(self.wiring.channels) >= count:
            raise Refused(
                f"{self.name} has {count} receive channel{'s' * (count != 1)}, counted from 0, "
                f"so no channel {max(self.wiring.channels)}: list those in use with channels="
            )

    def check_choice(self, option: str, value: str, offered: Collection[str]) -> str:
        """The device's own spelling of ``value``. Some drivers take an unknown one silently, as their default."""
        for name in offered:
            if name.lower() == value.lower():
                return name
        raise Refused(f"{self.name} has no {option}={value}: it offers {', '.join(offered) or 'no choice'}")

    def check_range(self, what: str, value: float, low: float, high: float) -> None:
        """Both libraries would take the nearest value, and say nothing."""
        if not low <= value <= high:
            raise Refused(f"the {what} of {self.name} must be from {low:g} to {high:g}, not {value:g}")

    def await_lock(self, locked: Callable[[], bool], to: str) -> None:
        deadline_s = time.monotonic() + LOCK_S
        while not locked():
            if time.monotonic() > deadline_s:
                raise Refused(f"{self.name} does not lock to {to}")
            time.sleep(0.02)


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split()).rstrip(".")
