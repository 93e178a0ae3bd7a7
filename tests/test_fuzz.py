"""Damaged input gives a result or an error for users, and never a crash, a warning or a hang.

``./run test tests/test_fuzz.py --examples 20000 --timeout 0`` fuzzes for longer, with a new seed.
"""

import contextlib
import io
import json
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import doa_ntk
from doa_ntk import Calibration, InputError, Station
from doa_ntk.devices.radios import heimdall, make_radio
from doa_ntk.devices.radios.base import Request
from doa_ntk.devices.radios.recording import Recording
from doa_ntk.estimators import LIVE
from doa_ntk.geo.tracks import read_track
from doa_ntk.outputs.report import write_report
from doa_ntk.sweeping.comparison import Candidate
from doa_ntk.sweeping.landmark_list import read_landmarks
from doa_ntk.sweeping.plan import plan
from doa_ntk.sweeping.sweep_list import read_list
from doa_ntk.sweeping.walks.listening import Heard
from doa_ntk.util.frequency_list import MAX_FREQUENCIES, frequencies
from recording_forms import FORMS
from support import ROOT, Rig
from test_tracks import FORMS as TRACKS

pytestmark = pytest.mark.filterwarnings("ignore:Generating overly large repr")
EXTREMES = st.sampled_from([0, -1, 1, 2, 33, 1e-300, 1e-30, 1e30, 1e300, 2**31, 2**32 - 1, np.inf, np.nan])


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "input"


@st.composite
def damaged(draw, original, pieces=()):
    """``original``, with a few runs of bytes replaced, added or cut."""
    data = bytearray(original)
    for _ in range(draw(st.integers(0, 4))):
        start, size = draw(st.integers(0, len(data))), draw(st.sampled_from([0, 1, 4, 30, len(data)]))
        data[start : start + size] = draw(st.binary(min_size=size % 8, max_size=8) | st.sampled_from([b"", *pieces]))
    return bytes(data)


class Wire(io.BytesIO):
    """A connection on which these bytes arrive, and then no more."""

    recv_into, recv, arrived_s = io.BytesIO.readinto, io.BytesIO.read, 0.0

    def shutdown(self, _):
        pass

    def sendall(self, _):
        pass

    def settimeout(self, _):
        pass

    def makefile(self, _):
        return self


def listen(uri, frames, replies, gain_db):
    radio = make_radio(uri, Request(2, frequency_hz=433e6, gain_db=gain_db))
    radio.connect = lambda port: Wire(frames if port == radio.port else replies)
    radio.listen, radio._recalibrate = lambda: Wire(frames), lambda: None
    with pytest.raises((OSError, InputError)):  # at the latest when the bytes end
        radio.stream()
    for (samples, *_), segment, _ in radio._queue:
        assert (samples.dtype, len(samples), segment.frequency_hz) == (np.complex64, 2, 433e6)
        assert 1e3 <= segment.sample_rate_hz <= 1e8


@st.composite
def v1_frames(draw):
    frames = []
    for index in range(5):
        header = np.zeros((), heimdall.V1_HEADER)
        fields = {"sync_word": heimdall.V1_SYNC, "channels": 2, "frequency_hz": 433e6, "sample_rate_hz": 2.4e6}
        fields |= {"samples": 4096, "index": index, "bit_depth": 32, "sync_state": 6, "delay_synced": 1, "iq_synced": 1}
        odd = st.sampled_from([0, 1, 3, 8, 33, 2**31, 2**32 - 1])
        fields |= draw(st.dictionaries(st.sampled_from(heimdall.V1_HEADER.names), odd, max_size=2)) if index > 1 else {}
        for name, value in fields.items():
            header[name] = value
        payload = np.random.default_rng(index).standard_normal(4 * 4096).astype("<f4")
        with np.errstate(all="ignore"):
            payload[:: draw(st.sampled_from([1, 999]))] *= np.float32(draw(EXTREMES))
        frames.append(header.tobytes() + payload.tobytes())
    return draw(damaged(b"".join(frames)))


@given(v1_frames(), damaged(b"FNSD".ljust(256, b"\0")), st.sampled_from([None, 20]))
def test_heimdall_v1(frames, replies, gain_db):
    listen("kraken://127.0.0.1?recheck=0", frames, replies, gain_db)


@st.composite
def v2_frames(draw):
    frames = []
    for index in range(4):
        header = heimdall.V2Header(heimdall.V2_MAGIC, 2, draw(st.sampled_from([4096, 1, 2, 3])), 4, 0, 0, 0, 0)
        odd = st.sampled_from([0, 1, 5, 2**31, 2**32 - 1])
        header = header._replace(**draw(st.dictionaries(st.sampled_from(header._fields), odd, max_size=1)))
        with np.errstate(all="ignore"):
            tuning = np.array([draw(st.just(usual) | EXTREMES) for usual in (433e6, 20)] * 2).astype("<f4")
        codes = np.random.default_rng(index).bytes(4 * min(header.samples, 4096))
        frames.append(struct.pack(">8I", *header) + tuning.tobytes() + codes)
    return SETTLED + draw(damaged(b"".join(frames)))


# Enough good frames for the driver to use what follows.
SETTLED = (struct.pack(">8I", heimdall.V2_MAGIC, 2, 1, 4, 0, 0, 0, 0) + struct.pack("<4f4x", *(433e6, 20) * 2)) * 50
REPLY = json.dumps({"status": "success"}).encode() + b"\n"


@given(v2_frames(), damaged(REPLY * 2, [b"[" * 5000, b"null\n", b"9" * 5000]), st.sampled_from([None, 20]))
def test_heimdall_v2(frames, replies, gain_db):
    listen("kraken2://127.0.0.1?recheck=0", frames, replies, gain_db)


def stored(compressed=False):
    rig, text = Rig("line"), io.BytesIO()
    calibration = rig.calibration(rig.sweep_deg(30))
    fields = {"format": "gr-doa_ntk calibration", "version": 2, "positions_m": rig.array.positions_m}
    fields |= calibration.replace(verification=[[40, 0.1, 1e-3]], route=[[9, 0, 0]])._fields() | {
        "realignment": [60, 1, 1]
    }
    (np.savez_compressed if compressed else np.savez)(text, **fields)
    return {name: np.array(value) for name, value in fields.items()}, text.getvalue()


FIELDS, ARCHIVE = stored()


def use(path):
    with contextlib.suppress(InputError):
        calibration = Calibration.load(path)
        estimator = doa_ntk.fit(calibration, frequency_hz=calibration.frequency_hz[0])
        found = estimator.estimate(calibration.covariances)
        assert np.isfinite([found.angles_deg[found.trusted, 0], found.sigma_deg[found.trusted, 0]]).all()
        write_report(path, path.with_suffix(".html"))


@given(damaged(ARCHIVE) | damaged(stored(compressed=True)[1]))
def test_calibration_bytes(file, content):
    file.write_bytes(content)
    use(file)


@given(st.data())
def test_calibration_fields(file, data):
    fields = dict(FIELDS)
    for name in data.draw(st.sets(st.sampled_from(sorted(fields)), min_size=1, max_size=2)):
        value, how = fields.pop(name).copy(), data.draw(st.sampled_from(["one", "row", "all", "scale", "any", "none"]))
        if how == "any":
            kinds = arrays.scalar_dtypes() | arrays.unicode_string_dtypes()
            fields[name] = data.draw(arrays.arrays(kinds, st.just(value.shape) | arrays.array_shapes(min_dims=0)))
        elif how != "none" and value.dtype.kind in "fc":
            row = (data.draw(st.integers(0, len(value) - 1)),) if value.ndim else ()
            place = {"one": row + (0,) * (value.ndim - 1), "row": row}.get(how, ...)
            with np.errstate(all="ignore"):
                value[place] = data.draw(EXTREMES) * (value[place] if how in ("scale", "row") else 1)
            fields[name] = value
    with file.open("wb") as output:
        np.savez(output, **fields)
    use(file)


@pytest.fixture(scope="module")
def estimators():
    return [doa_ntk.fit(doa_ntk.example_calibration(), method) for method in LIVE]


@given(st.data(), st.sampled_from([1, 2, 16, 1000, 1e12]), st.sampled_from([None, 1, 5]))
def test_any_hermitian_frame(estimators, data, snapshots, sources):
    parts = data.draw(arrays.arrays(float, (6, 6), elements=st.floats(-2, 2) | EXTREMES.filter(np.isfinite)))
    frame = np.tril(parts, -1) + 1j * np.triu(parts, 1).T
    frame = frame + frame.conj().T + np.diag(abs(parts.diagonal()))
    for estimator in estimators:
        found = estimator.estimate(frame, snapshots, sources)
        assert np.isfinite(found.angles_deg).sum() == found.count[0] >= found.trusted[0]


WORDS = [
    word.encode()
    for word in [
        "~",
        "~x/",
        '"',
        "'",
        ";",
        "|",
        "\t",
        "\r",
        "\n",
        "\x85",
        "\u2028",
        "°",
        "−",
        "1e999",
        "nan",
        "angle,file",
        "=",
        "[",
        "]",
        ".",
        "_",
        "\\",
        "٣",
    ]
]
WORDS += [b"[" * 2000, b"9" * 5000, b"x" * 5000]


@given(
    damaged(b"Roof\nAngle;File;Freq (MHz)\n10,5;a.npy;433,9\n\n20;b.npy\n", WORDS)
    | damaged(b'angle,file\n0,~/a\n"1","b"\n', WORDS)
)
def test_sweep_lists(file, content):
    file.write_bytes(content)
    with contextlib.suppress(InputError):
        assert all(abs(entry.angle_deg) <= 720 and entry.file for entry in read_list(file))


@given(damaged(b"430MHz:438MHz:2MHz, 433,92 MHz;3.5e9", WORDS))
def test_lists_of_frequencies(content):
    with contextlib.suppress(InputError):
        listed = frequencies(content.decode(errors="replace"))
        assert 1 <= len(listed) <= MAX_FREQUENCIES and list(listed) == sorted(set(listed)) and listed[-1] <= 1e12


LANDMARKS = b"name,freq (MHz),lat,lon,bearing,file\nA,433.1,52.3 N,0.1,,\nB,434 MHz,,,80,\nC,,,,200,c.npy\n"


@given(damaged(LANDMARKS, WORDS))
def test_landmark_lists(file, content):
    file.write_bytes(content)
    with contextlib.suppress(InputError):
        for each in read_landmarks(file, Station(latitude_deg=52.2, longitude_deg=0.1)):
            assert 0 <= each.bearing_deg <= 360 and (each.file or each.frequency_hz >= 1e3)


@given(st.sampled_from(list(TRACKS.values())).flatmap(lambda text: damaged(text.encode(), [*WORDS, b":", b"99", b"<"])))
def test_tracks(file, content):
    file.write_bytes(content)
    with contextlib.suppress(InputError):
        track = read_track(file)
        assert (np.diff(track.times_s) > 0).all()
        assert (abs(track.latitudes_deg) <= 90).all()


@given(st.data())
def test_saved_walks(file, data):
    Heard(1.8e9 + np.arange(3.0), np.ones((3, 2, 2), complex), np.full(3, 9.0), 433e6).save(file)
    file.write_bytes(data.draw(damaged(file.read_bytes())))
    with contextlib.suppress(InputError):
        assert not Heard.is_in(file) or Heard.load(file).covariances.shape == (3, 2, 2)


STATION = b'array = [[0, 0], [0.1, 0]]\nradio = "a.npy"\ncalibration = "lab.npz"\ngain = 3\nfrequency = "433 MHz"\n'


@given(damaged(STATION, WORDS) | damaged((ROOT / "examples/station.toml").read_bytes(), WORDS))
def test_station_files(file, content):
    file.write_bytes(content)
    with contextlib.suppress(InputError):
        assert abs(Station.load(file).latitude_deg or 0) <= 90


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    """Each form's names, and the bytes of its files."""
    made = {}
    for form, write in FORMS.items():
        names = write(folder := tmp_path_factory.mktemp("form"))
        made[form] = list(map(str, names)), {path: path.read_bytes() for path in sorted(folder.iterdir())}
    return made


@pytest.mark.parametrize(
    "form", ["headers", "shuffled collection", "rtl_sdr", "WAV", "File Meta Sink", "npy", "archive"]
)
@given(data=st.data())
def test_recordings(recordings, form, data):
    names, files = recordings[form]
    path = data.draw(st.sampled_from(list(files)))
    head = 2000 if "sigmf" in path.name else 200  # the rest is samples
    path.write_bytes(data.draw(damaged(files[path][:head], [b"-1", b"1e99", b"null", b"[]"])) + files[path][head:])
    try:
        with contextlib.suppress(InputError), Recording(names, Request(6, pace=False)) as recording:
            assert sum(chunk.size for chunk in recording) == recording.length
    finally:
        path.write_bytes(files[path])


@given(damaged(b"-60:60:2,5", WORDS) | damaged(b"10, 20.5,30", WORDS))
def test_angles(text):
    with contextlib.suppress(InputError):
        assert 0 < len(plan(text.decode(errors="replace"), Rig("line").array)) <= 20_000


@given(damaged(b"music:response=ideal,smoothing=4,forward_backward,max_sigma_deg=2.5", WORDS))
def test_a_method_with_options(text):
    try:
        candidate = Candidate.parse(text.decode(errors="replace"))
    except InputError:
        return
    assert Candidate.parse(str(candidate)) == candidate


@given(
    st.sampled_from([b"uhd://type=x300,addr0=127.0.0.1,addr1=localhost", b"soapy://driver=lime,serial=A"]).flatmap(
        lambda named: damaged(named + b"?reference=code&channels=0,1&antenna=A", [b";", b",", b"=", b"2", b" ", b"?"])
    )
)
def test_a_damaged_sdr_address_is_refused_or_still_names_its_device(uri):
    """None is opened."""
    scheme, _, rest = uri.decode("latin-1").partition("://")
    with contextlib.suppress(InputError):
        radio = make_radio(f"{'soapy' if scheme == 'soapy' else 'uhd'}://{rest}", Request(frequency_hz=1e9))
        for wiring in radio.wirings:
            given = dict(pair.split("=") for pair in wiring.address.split(","))
            assert given.get("type") or given["driver"] == "lime"
            assert given.get("serial") or given.get("addr") or given["addr0"]
