import json
import time
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import numpy as np
import pytest

from doa_ntk import Calibration, InputError, Station
from doa_ntk.geo.compass import Orientation, true_bearings
from doa_ntk.outputs.kraken_map import MapServer, Sighting
from doa_ntk.outputs.log import Log
from doa_ntk.pipeline.batch import Batch, Origin
from doa_ntk.pipeline.finder import Finder
from doa_ntk.stream.records import METADATA, Frames
from support import EXAMPLE, POSITION, Rig, cli, fetch, refused, rows

KM_PER_DEG = 111.2


def sight(server, rig, turning, angle_deg, snr_db=15, level_dbfs=-30):
    """Serve what a rig, whose labels turn this way, makes of a source counter-clockwise from its axis."""
    sweep = rig.sweep_deg()
    labels = sweep if turning == "counter-clockwise" else -sweep
    calibration = rig.labelled(labels, rig.covariances(sweep[:, None], 20)).replace(turning=turning)
    finder = Finder(calibration)
    frames, metadata = rig.covariances(np.array([[angle_deg]]), snr_db), np.zeros(1, METADATA)
    frames *= 10 ** (level_dbfs / 10) / frames[0].diagonal().real.mean()
    metadata["snapshots"], metadata["frequency_hz"] = 1000, np.nan
    server.write(batch := finder.push(Frames(frames, metadata)))
    return batch.found


def test_two_stations_cross_at_the_transmitter():
    """Read as DF-Aggregator does: a line from each position along heading + 360 - DOA, if CONF and PWR reach 10."""
    target, lines = np.array([1.0, 4.0]), []  # km east and north
    for east, north, heading, rig, turning in (
        (-2, 0, 30, Rig("circle"), "clockwise"),
        (3, 1, 250, Rig("line", 0, 0), "counter-clockwise"),  # the transmitter is behind this one
    ):
        station = Station(
            "a<b", latitude_deg=north / KM_PER_DEG, longitude_deg=east / KM_PER_DEG, heading_deg=heading, faces_deg=0
        )
        server = MapServer(station, "127.0.0.1:0")
        url = server.start()
        sight(server, rig, turning, heading - np.degrees(np.arctan2(*(target - [east, north]))))
        data = ElementTree.fromstring(fetch(f"{url}/doa.xml"))
        server.close()
        assert (int(data.findtext("CONF")) >= 10, float(data.findtext("PWR")) >= 10, data.findtext("STATION_ID")) == (
            True,
            True,
            "a<b",
        )
        bearing = np.radians(float(data.findtext("LOCATION/HEADING")) + 360 - float(data.findtext("DOA")))
        place = [KM_PER_DEG * float(data.findtext(f"LOCATION/{name}")) for name in ("LONGITUDE", "LATITUDE")]
        lines.append((np.array(place), np.array([np.sin(bearing), np.cos(bearing)])))
    (a, along_a), (b, along_b) = lines
    ranges = np.linalg.solve(np.c_[along_a, -along_b], b - a)
    assert ranges.min() > 0
    assert a + ranges[0] * along_a == pytest.approx(target, abs=0.03)


def test_the_apps_page_and_silence(monkeypatch):
    server = MapServer(Station("roof, north", latitude_deg=1, longitude_deg=2, heading_deg=10), "127.0.0.1:0")
    url = server.start()
    sight(server, Rig("circle"), "counter-clockwise", 40)
    with ThreadPoolExecutor(4) as pool:
        pages = list(pool.map(fetch, [f"{url}/DOA_value.html"] * 8))
    for page in pages:
        fields = page.removesuffix(" \n").split(", ")
        assert (len(fields), fields[1], fields[12]) == (377, "320", "GPS")
        assert np.argmax(np.array(fields[17:], float)) == 40
    later_s = time.monotonic() + 3
    monkeypatch.setattr(time, "time", lambda: 0.0)  # the wall clock has no say
    monkeypatch.setattr(time, "monotonic", lambda: later_s)
    assert fetch(f"{url}/DOA_value.html") == ""
    assert ElementTree.fromstring(fetch(f"{url}/doa.xml")).findtext("CONF") == "0"
    server.close()


@pytest.mark.parametrize(
    ("array", "kind", "snr_db", "level_dbfs", "power_dbfs"),
    [("circle", "UCA", 15, -30, -30.1), ("line", "ULA", 0, -50, -53), ("circle", "UCA", 15, 40, 0)],
)
def test_the_fields_mean_what_a_stock_stations_do(array, kind, snr_db, level_dbfs, power_dbfs):
    server = MapServer(Station(latitude_deg=1, longitude_deg=2, heading_deg=10, faces_deg=280), "127.0.0.1:0")
    sigma_deg = sight(server, Rig(array), "counter-clockwise", 60, snr_db, level_dbfs).sigma_deg[0, 0]
    fields, data = server.doa_value().split(", "), ElementTree.fromstring(server.doa_xml())
    assert (float(fields[3]), fields[5]) == (pytest.approx(power_dbfs, abs=1), kind)
    assert float(data.findtext("PWR")) == pytest.approx(float(fields[3]) + 100)
    spectrum = np.exp(-0.5 * (np.arange(-180, 180) / sigma_deg) ** 2)
    assert float(fields[2]) == pytest.approx(10 * np.log10(spectrum.max() / spectrum.mean()), abs=0.4)
    assert int(data.findtext("CONF")) == pytest.approx(100 * float(fields[2]), abs=1)
    assert data.findtext("NUM_CORRELATED_SOURCES") == "0"


def test_confidence_falls_as_the_error_bar_widens():
    sightings = [Sighting(0, 0, 0, sigma_deg, 10, Origin()) for sigma_deg in (0.01, 1, 5)]
    assert [seen.confidence_db for seen in sightings] == pytest.approx([25.6, 21.6, 14.6], abs=0.05)
    assert (sightings[0].array_type, sightings[0].power_dbfs) == ("Custom", -90)  # of an origin that does not say


@pytest.mark.parametrize(
    ("station", "origin", "cause"),
    [
        (Station(), Orientation(turning="clockwise"), "heading"),
        (Station(heading_deg=0), Orientation(), "which way"),
        (Station(heading_deg=0), Orientation(turning="clockwise", axis_deg=0), "front from back"),
        (Station(heading_deg=0, faces_deg=180), Orientation(turning="clockwise", axis_deg=0), "neither side"),
    ],
)
def test_a_bearing_that_might_be_mirrored_is_refused(station, origin, cause):
    with pytest.raises(InputError, match=cause):
        true_bearings(station, origin, [30.0])


def test_logs_name_the_calibration_and_only_grow(tmp_path):
    (tmp_path / "s.toml").write_text(f'radio = "sim:?source=60"\ncalibration = "{EXAMPLE}"\n{POSITION}')
    command = ("live", "--station", tmp_path / "s.toml", "--seconds", "0.01", "--log")
    printed = [row for _ in range(2) for row in rows(cli(*command, tmp_path / "day.jsonl"))]
    logged = [json.loads(line) for line in (tmp_path / "day.jsonl").read_text().splitlines()]
    assert [row["angle_deg"] for row in logged] == [float(row["angle_deg"]) for row in printed]
    assert [row["bearing_deg"] for row in logged] == pytest.approx([30] * 4, abs=0.4)
    assert {(row["calibration"], row["trusted"]) for row in logged} == {(Calibration.load(EXAMPLE).fingerprint, True)}
    (tmp_path / "other.csv").write_text("a,b\n")
    refused(cli(*command, tmp_path / "other.csv"), "other columns")
    assert {row["method"] for row in logged} == {"ntk-ml"}


@pytest.mark.parametrize("as_json", [False, True])
def test_a_log_that_was_begun_without_the_method_goes_on_in_its_own_columns(as_json, tmp_path):
    names = "time_s,angle_deg,sigma_deg,snr_db,trusted,status,frequency_hz,calibration,track,clutter_db"
    path = tmp_path / ("day.jsonl" if as_json else "day.csv")
    path.write_text(first := (json.dumps(dict.fromkeys(names.split(","))) if as_json else names) + "\n")
    rig = Rig("line")
    found = rig.fit().estimate(rig.covariances(np.array([[60.0]]), 10))
    log = Log.appending(path, tracked=True)
    log.write(Batch(np.zeros(1), found, None, Origin(frequency_hz=5, method="music")))
    log.close()
    kept, added = path.read_text().splitlines(keepends=True)
    assert kept == first
    assert list(json.loads(added)) == names.split(",") if as_json else added.count(",") == names.count(",")
