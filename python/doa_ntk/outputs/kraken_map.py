"""Trusted bearings over HTTP, in the two formats that the Kraken app and DF-Aggregator read."""

import contextlib
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np

from ..errors import InputError
from ..geo.compass import check_orientation, clockwise, heading, true_bearings
from ..pipeline.batch import UNCALIBRATED, Batch, Origin
from ..station import Station
from ..util.angles import wrap
from ..util.uris import host_and_port

DEFAULT_ADDRESS = "127.0.0.1:8081"
_HOLD_S = 2.0  # clients poll each second
_LOBE_DEG, _LOBE_DB = 12.0, 20.0  # the app needs a lobe, not a spike
_POWERS_DBFS = (-90.0, 0.0)  # DF-Aggregator ignores any less, and more pins the app's homing tone


class Sighting(NamedTuple):
    time_s: float  # Unix time
    until_s: float  # on `time.monotonic`
    theta_deg: float  # Kraken's angle: counter-clockwise from the heading
    sigma_deg: float
    snr_db: float
    origin: Origin

    @property
    def power_dbfs(self) -> float:
        return float(np.clip(np.nan_to_num(self.origin.noise_dbfs + self.snr_db, nan=-np.inf), *_POWERS_DBFS))

    @property
    def confidence_db(self) -> float:
        """A stock station gives its spectrum's peak over its mean, on 360 bins. This is that, of the error bar."""
        width_deg = np.clip(np.sqrt(2 * np.pi) * self.sigma_deg, 1, 360)
        return float(10 * np.log10(360 / width_deg))

    @property
    def array_type(self) -> str:
        return "ULA" if np.isfinite(self.origin.axis_deg) else "UCA" if self.origin.circular else "Custom"


class MapServer:
    """Serves each channel's newest trusted bearing, the strongest of its frame, until it is two seconds old."""

    def __init__(self, station: Station, address: str = DEFAULT_ADDRESS) -> None:
        if station.latitude_deg is None or station.longitude_deg is None:
            raise InputError("a map needs a station file with latitude, longitude and heading")
        self.station, self._heading_deg = station, station.heading_deg or 0.0
        self._name = station.name
        self._address = host_and_port(f"127.0.0.1:{address}" if address.isdigit() else address, 8081, "the map", 0)[0]
        self._sightings: dict[int, Sighting] = {}
        self._server: ThreadingHTTPServer | None = None

    def start(self) -> str:
        """Begin to serve. Returns the URL."""
        pages = {"/DOA_value.html": ("text/plain", self.doa_value), "/doa.xml": ("application/xml", self.doa_xml)}

        class Handler(BaseHTTPRequestHandler):
            timeout = 5

            def handle(self) -> None:
                with contextlib.suppress(OSError):  # a client that goes away is no news
                    super().handle()

            def do_GET(self) -> None:
                if (path := self.path.partition("?")[0]) not in pages:
                    return self.send_error(404)
                kind, make = pages[path]
                body = make().encode()
                self.send_response(200)
                for header in (
                    ("Content-Type", f"{kind}; charset=utf-8"),
                    ("Content-Length", str(len(body))),
                    ("Cache-Control", "no-store"),
                ):
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_: Any) -> None:
                pass

        try:
            self._server = ThreadingHTTPServer(self._address, Handler)
        except OSError as error:
            raise InputError(
                f"cannot serve the map on {self._address[0]}:{self._address[1]}: {error.strerror}"
            ) from None
        threading.Thread(target=self._server.serve_forever, args=(0.1,), daemon=True).start()
        return f"http://{self._address[0]}:{self._server.server_port}"

    def close(self) -> None:
        server, self._server = self._server, None
        if server:
            server.shutdown()
            server.server_close()

    def write(self, batch: Batch) -> None:
        _, found, _, origin = batch
        check_orientation(self.station, origin.orientation)
        self._heading_deg = heading(self.station, origin.orientation) or 0.0
        self._name = self.station.name + f" ({UNCALIBRATED})" * (origin.calibration == UNCALIBRATED)
        for frame in np.flatnonzero(found.trusted_sources.any(1))[-1:]:
            source = frame, np.where(found.trusted_sources[frame], found.snr_db[frame], -np.inf).argmax()
            bearing_deg = true_bearings(self.station, origin.orientation, found.angles_deg[source])
            theta_deg = float(wrap(clockwise(bearing_deg - self._heading_deg), 0))
            measured = theta_deg, float(found.sigma_deg[source]), float(found.snr_db[source])
            sighting = Sighting(time.time(), time.monotonic() + _HOLD_S, *measured, origin)
            self._sightings = self._sightings | {origin.channel: sighting}

    def _current(self) -> list[Sighting]:
        return [seen for _, seen in sorted(self._sightings.items()) if time.monotonic() < seen.until_s]

    def doa_value(self) -> str:
        station, lines = self.station, []
        for seen in self._current():
            lobe_db = _LOBE_DB * np.exp(-0.5 * (wrap(np.arange(360) - seen.theta_deg) / _LOBE_DEG) ** 2)
            fields = [
                round(seen.time_s * 1000),
                round(360 - seen.theta_deg) % 360,
                f"{seen.confidence_db:.2f}",
                f"{seen.power_dbfs:.1f}",
                round(seen.origin.frequency_hz),
                seen.array_type,
                0,
                self._name.replace(",", " "),
                *(
                    station.latitude_deg,
                    station.longitude_deg,
                    self._heading_deg,
                    self._heading_deg,
                    "GPS",
                    *"RRRR",
                ),
                *(f"{level:.2f}" for level in lobe_db),
            ]
            lines.append(", ".join(map(str, fields)) + " \n")
        return "".join(lines)

    def doa_xml(self) -> str:
        """With no bearing it is still valid, with no confidence: a reply that fails to parse switches a station off."""
        station, current = self.station, self._current()
        nothing = Sighting(time.time(), 0, 0, np.inf, -100, Origin(frequency_hz=station.frequency_hz or 0))
        seen = current[0] if current else nothing
        position = {
            "LATITUDE": station.latitude_deg,
            "LONGITUDE": station.longitude_deg,
            "HEADING": self._heading_deg,
            "SPEED": 0,
        }
        fields = {
            "STATION_ID": self._name,
            "TIME": round(seen.time_s * 1000),
            "GPS_TIME": 0,
            "FREQUENCY": f"{seen.origin.frequency_hz / 1e6:.6f}",
            "LOCATION": position,
            "DOA": f"{seen.theta_deg:.2f}",
            "PWR": f"{seen.power_dbfs + 100 if current else 0:.1f}",
            "CONF": round(100 * seen.confidence_db),
            "LATENCY": 0,
            "PROCESSING_TIME": 0,
            "ADC_OVERDRIVE": 0,
            "NUM_CORRELATED_SOURCES": 0,
            "SNR_DB": f"{seen.snr_db:.1f}",
        }
        return ElementTree.tostring(_element("DATA", fields), "unicode")


def _element(tag: str, content: Any) -> ElementTree.Element:
    element = ElementTree.Element(tag)
    if isinstance(content, dict):
        element.extend(_element(*pair) for pair in content.items())
    else:
        element.text = str(content)
    return element
