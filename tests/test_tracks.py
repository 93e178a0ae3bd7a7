"""GPS tracks, as phones, loggers and spreadsheets save them."""

from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pynmea2
import pytest

from doa_ntk import InputError
from doa_ntk.geo.tracks import read_track
from doa_ntk.util import typed

START = datetime(2026, 5, 1, 23, 59, 57, tzinfo=UTC)  # so that it passes midnight, on a date that reads both ways
FIXES = [(START + timedelta(seconds=n), -33.5 - n / 6000, -70.25 + n / 6000) for n in range(6)]
EAST = timezone(timedelta(hours=2))


def each(row, before="", after=""):
    return before + "".join(row(*fix) for fix in FIXES) + after


def gpx(inside="", version="1.1", moment=lambda t: f"{t:%Y-%m-%dT%H:%M:%SZ}"):
    head = f'<?xml version="1.0" encoding="ISO-8859-1"?>\n<gpx version="{version}" xmlns:app="urn:app" '
    head += f'xmlns="http://www.topografix.com/GPX/1/{version[-1]}"><wpt lat="1" lon="2"/><trk><trkseg>'
    point = '<trkpt lat="{}" lon="{}"><time>{}</time>' + inside + "</trkpt>\n"
    return each(lambda t, lat, lon: point.format(lat, lon, moment(t)), head, "</trkseg></trk></gpx>")


def sentence(kind, t, lat, lon, valid=True):
    place = (f"33{(-lat - 33) * 60:07.4f}", "S", f"070{(-lon - 70) * 60:07.4f}", "W")
    if kind == "GGA":
        return f"{pynmea2.GGA('GN', kind, (f'{t:%H%M%S}.00', *place, str(int(valid)), '09', '2.0'))}\r\n"
    fields = f"{t:%H%M%S}.00", "A" if valid else "V", *place, "9", "45.5", f"{t:%d%m%y}"
    return f"{pynmea2.RMC('GP', kind, fields)}\r\n"


LOST = sentence("RMC", START - timedelta(seconds=1), -33.1, -70.1, valid=False)
GARBLED = sentence("RMC", START - timedelta(seconds=2), -33.1, -70.1).replace(",S,", ",N,")
FORMS = {
    "gpx": gpx(),
    "gpx with a zone": gpx(moment=lambda t: t.astimezone(EAST).isoformat(timespec="milliseconds")),
    "gpx cut short": gpx().replace("</trkseg></trk></gpx>", '<trkpt lat="-3'),
    "nmea": each(lambda *fix: sentence("GGA", *fix) + sentence("RMC", *fix), LOST + GARBLED, "$GPRMC,000003.00,A,33"),
    "nmea with no date": each(lambda *fix: f"NMEA,{sentence('GGA', *fix).strip()},17\n"),
    "nmea from 1024 weeks ago": each(lambda t, *place: sentence("RMC", t - timedelta(weeks=1024), *place)),
    "csv": each(lambda t, lat, lon: f"{t.isoformat()},{lat},{lon}\n", "time,lat,lon\n", "2026-05-02T00:00:03Z,-3"),
    "milliseconds": each(
        lambda t, lat, lon: f"{lon}\t{lat}\t{t.timestamp():.0f}000\n", "Longitude\tLatitude\tTimestamp\n"
    ),
    "a spreadsheet": each(
        lambda t, lat, lon: f"{t:%d.%m.%Y;%H:%M:%S};" + f"{lat};{lon}\r\n;;;\r\n".replace(".", ","),
        "\ufeffMy walk;;;\r\n\r\nDATE;TIME;Latitude (°);Longitude (°)\r\n",
    ),
    "month first": each(
        lambda t, lat, lon: f'"{t:%m/%d/%Y %I:%M:%S %p}",{lat},{lon}\n', "date time,latitude,longitude\n"
    ),
    "no date": each(lambda t, lat, lon: f"{t:%H:%M:%S},{lat},{lon}\n", "UTC,Lat,Lng\n00:00:09,,\n00:00:10,0,0\n"),
    "hemispheres": each(
        lambda t, lat, lon: f"{t.astimezone(EAST):%H:%M:%S},{t:%Y/%m/%d,%H:%M:%S},{-lat},S,{-lon},W\n",
        "LOCAL TIME,UTC DATE,UTC TIME,LATITUDE,N/S,LONGITUDE,E/W\n",
    ),
    "packed": each(
        lambda t, lat, lon: f"{t:%y%m%d,%H%M%S},{-lat}S,{-lon}W\n", "DATE,TIME,LATITUDE N/S,LONGITUDE E/W\n"
    ),
}


def read(tmp_path, text):
    (tmp_path / "track.txt").write_text(text, "utf-8")
    return read_track(tmp_path / "track.txt", START.timestamp() + 600)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_fixes(tmp_path, form):
    expected = [(moment.timestamp(), *place) for moment, *place in FIXES]
    np.testing.assert_allclose(np.transpose(read(tmp_path, FORMS[form])[:3]), expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    "text",
    [
        gpx("<course>45.5</course><hdop>2</hdop>", "1.0"),
        gpx("<extensions><app:x><app:bearing>45.5</app:bearing></app:x><app:accuracy>6</app:accuracy></extensions>"),
        FORMS["nmea"],
        each(lambda t, lat, lon: f"{t},{lat},{lon},6,45.5\n", "time,lat,lon,accuracy(m),bearing(deg)\n"),
    ],
    ids=["gpx 1.0", "extensions", "nmea", "csv"],
)
def test_accuracies_and_courses_are_read(tmp_path, text):
    track = read(tmp_path, text)
    assert (set(track.sigmas_m), set(track.courses_deg)) == ({6}, {45.5})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "header that names"),
        ("<kml/>", "not GPX"),
        (gpx(moment=lambda _: ""), "no times"),
        (gpx().replace("<trk>", "<trk"), "damaged GPX"),
        (LOST * 9, "0 fixes"),
        ("lat,lon\n1,2\n", "no time column"),
        ("time,lat,lon\n\n3.5,1,2\n", "line 3: the time must be a date"),
        ("time,lat,lon\n12:00:00,1,5,2,5\n", "decimal comma"),
        ("time,lat,lon\n12:00:00,4807.03,2\n", "latitude must be from -90 to 90"),
        ("time,lat,lon\n" + "2026-05-01 12:00,1,2\n" * 9, "lost their seconds"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_track_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


def test_positions_and_zones_as_they_are_typed():
    assert {typed.position("it", each) for each in ("-1.5,-2", "1.5° S, 2°W", "-1,5; -2")} == {(-1.5, -2)}
    assert [typed.hours("it", each) for each in ("+2", "-03:30", "UTC+5.75")] == [2, -3.5, 5.75]
