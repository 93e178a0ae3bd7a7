"""What a block in Companion takes from the rest of its flowgraph, so that nobody types it twice."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar

from ..array import Array
from ..calibration import Calibration
from ..devices.radios import scheme
from ..errors import InputError
from ..estimators.options import suited
from ..station import Station
from ..util.frequency_list import frequencies, middle
from ..util.typed import decibels
from .display import Display
from .estimator import Estimator
from .outputs import BearingLog, MapServer, SigmfRecorder
from .prf import NtkRegressionSink, PrfRoots
from .recorder import CalibrationRecorder
from .source import CoherentSource

Value = TypeVar("Value")
_CALIBRATED = Estimator, PrfRoots, NtkRegressionSink


class Shared:
    """Fills in the blanks of each block's parameters. What is typed in a block comes before the station file.

    Args:
        blocks: each one's class and parameters.
        radio_channels: the channel counts of the sources that have been made.
    """

    def __init__(
        self, blocks: Sequence[tuple[type, Mapping[str, Any]]], radio_channels: Callable[[], set[int]]
    ) -> None:
        self._blocks, self._radio_channels = blocks, radio_channels

    @staticmethod
    def turn(kind: type) -> int:
        """When to make it: first those that read files, whose errors say most, and then those that know a count."""
        return 0 if kind in (*_CALIBRATED, CalibrationRecorder) else 1 if kind is CoherentSource else 2

    def filled(self, kind: type, typed: Mapping[str, Any]) -> dict[str, Any]:
        """The block's arguments."""
        own = dict(typed)
        if kind is CoherentSource:
            return self._source(own)
        if kind in _CALIBRATED:
            self._calibrated(own)
        elif kind is CalibrationRecorder:
            own["array"], own["snapshots"] = self._array_of(own), own["snapshots"] or None
            if not own["array"]:
                raise InputError("give the Array, or give the Coherent Source a station file that has one")
            if (channels := own.pop("channels")) not in (0, count := Array.parse(own["array"]).channels):
                raise InputError(f"wrong channel count: the array has {count} channels, not {channels}")
        elif kind in (Display, BearingLog, MapServer):
            own["station"] = own["station"] or self._station_file
            if kind is MapServer and not own["station"]:
                raise InputError("give a Station File, here or in the Coherent Source")
        elif not own["channels"]:
            if not (channels := _one("Channels", self._channels or self._radio_channels())):
                raise InputError("no other block knows the channel count: type it in Channels")
            own |= {"channels": channels, "interleaved": True}
            if kind is SigmfRecorder:
                own["array"] = own["array"] or _one("Array", self._arrays)
        return own

    def _source(self, own: dict[str, Any]) -> dict[str, Any]:
        own["gain_db"] = None if own["gain_db"] in (None, "") else decibels("the gain", own["gain_db"])
        if path := own.pop("station"):
            station = Station.load(path)
            if not station.radio:
                raise InputError(f"{path} names no radio")
            own |= {"radio": station.radio, "array": own["array"] or station.array}
            own["frequency_hz"] = own["frequency_hz"] or station.frequency_hz
            own["sample_rate_hz"] = own["sample_rate_hz"] or station.sample_rate_hz
            own["gain_db"] = station.gain_db if own["gain_db"] is None else own["gain_db"]
        own["frequency_hz"] = own["frequency_hz"] or _one("Frequency", self._frequencies_hz)
        if not own["channels"]:
            own |= {"channels": _one("Channels", self._channels), "interleaved": True}
            if scheme(own["radio"]) == "sim":
                own["array"] = own["array"] or _one("Simulated Array", self._arrays)
        return own

    def _calibrated(self, own: dict[str, Any]) -> None:
        own["channels"] = own["channels"] or None
        if not (own["calibration"] or own.get("array")):
            own["calibration"] = _one("Calibration", self._typed("calibration", *_CALIBRATED)) or self._calibration_file
            if "array" in own and (
                own.get("matched_cables") or (self._station.matched_cables and not own["calibration"])
            ):
                self._matched(own)
            if not (own["calibration"] or own.get("array")):
                raise InputError("give the Calibration, or give the Coherent Source a station file that has one")
        if "options" in own:
            own["options"] = suited(own["method"], own["options"])
            if not (own["calibration"] or own["frequency_hz"]):
                own["frequency_hz"] = _one("Frequency", self._typed("frequency_hz", CoherentSource))
                own["frequency_hz"] = own["frequency_hz"] or self._station.frequency_hz

    def _matched(self, own: dict[str, Any]) -> None:
        """Use the station's array with no calibration."""
        station = self._station
        own |= {"calibration": None, "array": station.array, "matched_cables": True}
        own |= {"array_model": station.array_model} if station.array_model else {}

    def _typed(self, name: str, *kinds: type) -> set[Any]:
        """The values that blocks of these kinds, or of any, have for a parameter."""
        return {typed[name] for kind, typed in self._blocks if typed.get(name) and (kind in kinds or not kinds)}

    @cached_property
    def _station_file(self) -> Any:
        return _one("Station File", self._typed("station", CoherentSource))

    @property
    def _station(self) -> Station:
        return Station.load(self._station_file or Station())

    @property
    def _calibration_file(self) -> str | None:
        return self._station.calibration

    def _array_of(self, recorder: Mapping[str, Any]) -> Any:
        return recorder["array"] or self._station.array

    @cached_property
    def _known(self) -> list[tuple[Array, float | None]]:
        """The array of each block that estimates or records, and the frequency that it is for."""
        known: list[tuple[Array, float | None]] = []
        for kind, typed in self._blocks:
            if kind is CalibrationRecorder:
                listed = str(typed.get("frequencies") or "").strip()
                known.append((Array.parse(self._array_of(typed)), middle(frequencies(listed)) if listed else None))
            elif kind in _CALIBRATED and not (own := self.filled(kind, typed))["calibration"]:
                known.append((Array.parse(own["array"]), typed["frequency_hz"]))
            elif kind in _CALIBRATED:
                calibration = Calibration.load(own["calibration"])
                frequency_hz = typed.get("frequency_hz") or calibration.usual_frequency_hz
                known.append((calibration.array, frequency_hz))
        return known

    @property
    def _arrays(self) -> set[str]:
        return {str(array) for array, _ in self._known}

    @property
    def _frequencies_hz(self) -> set[float]:
        return {frequency_hz for _, frequency_hz in self._known if frequency_hz}

    @property
    def _channels(self) -> set[int]:
        arrays = [array for array, _ in self._known] + [Array.parse(each) for each in self._typed("array")]
        return {array.channels for array in arrays} | self._typed("channels")


def _one(label: str, values: Iterable[Value]) -> Value | None:
    """What the other blocks say, if anything. They must agree."""
    found = list(values)
    if len(found) > 1:
        raise InputError(f"type its {label}, for the other blocks differ: {', '.join(sorted(map(str, found)))}")
    return found[0] if found else None
