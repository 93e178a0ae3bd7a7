"""One scene, stored in each way that other programs store recordings."""

import numpy as np
import sigmf
from gnuradio import blocks as stock
from gnuradio import gr
from scipy.io import savemat

from doa_ntk.simulation.scene import Transmitter
from support import simulated, tag, write_sigmf

SAMPLES = simulated(Transmitter(64, 20), count=3000)
PARTS = SAMPLES.view(np.float32)


def typed(datatype, dtype, scale, offset=0):
    parts = np.ascontiguousarray(SAMPLES.T).view(np.float32) * scale + offset
    return lambda folder: [write_sigmf(folder / "x", (parts if scale == 1 else parts.round()).astype(dtype), datatype)]


def collection(folder):
    metas = [write_sigmf(folder / name, row, "cf32_le", 1).name for name, row in zip("fedcba", SAMPLES, strict=True)]
    sigmf.SigMFCollection(metas, base_path=folder).tofile(folder / "all")
    return [folder / "all.sigmf-collection"]


def sinks(folder):
    for channel, row in enumerate(SAMPLES):
        np.r_[row, row[:channel]].tofile(folder / f"ch{channel + 7}.dat")
    return [folder / f"ch{channel + 7}.dat" for channel in range(6)]


def shuffled(folder):
    """A collection that is listed out of order, with each channel's phase to be taken out."""
    names = []
    for channel in (3, 0, 5, 1, 4, 2):
        captures = [{"core:sample_start": 0, "spatial:phase_offset": 50.0 * channel**2}]
        row = (SAMPLES[channel] * np.exp(1j * np.radians(50 * channel**2))).astype(np.complex64)
        place = {"spatial:channel_index": channel}
        names.append(write_sigmf(folder / f"r{len(names)}", row, channels=1, captures=captures, **place).name)
    sigmf.SigMFCollection(names, base_path=folder).tofile(folder / "all")
    return [folder / "all.sigmf-collection"]


def with_headers(folder):
    captures = [{"core:sample_start": 1000 * index, "core:header_bytes": 8 + 4 * index} for index in range(3)]
    data = b"".join(
        b"\xff" * each["core:header_bytes"] + part.tobytes()
        for each, part in zip(captures, np.split(SAMPLES.T, 3), strict=True)
    )
    return [write_sigmf(folder / "x", data, captures=captures)]


def raw(suffix, dtype, scale, offset=0):
    def write(folder):
        for channel, row in enumerate(PARTS):
            (row * scale + offset).round().astype(dtype).tofile(folder / f"ch{channel}{suffix}")
        return [folder / f"ch*{suffix}"]

    return write


def sunk(make, suffix=".dat"):
    """Written by one of GNU Radio's own sinks for each channel."""

    def write(folder):
        flowgraph, sinks = gr.top_block(), [make(str(folder / f"ch{channel}{suffix}")) for channel in range(6)]
        for row, sink in zip(SAMPLES, sinks, strict=True):
            source, parts = stock.vector_source_c(row, False, 1, [tag(0, "rx_freq", 3.5e9)]), stock.complex_to_float()
            if suffix == ".wav":
                flowgraph.connect(source, parts, sink)
                flowgraph.connect((parts, 1), (sink, 1))
            else:
                flowgraph.connect(source, sink)
        flowgraph.run()
        for sink in sinks:
            sink.close()
        return [folder / f"ch*{suffix}"]

    return write


def meta_sink(detached):
    return sunk(
        lambda name: stock.file_meta_sink(8, name, 1e5, 1, stock.GR_FILE_FLOAT, True, 1300, detached_header=detached)
    )


def archive(name):
    def write(folder):
        sigmf.fromfile(str(FORMS["ci16"](folder)[0])).archive(str(folder / name))
        return [folder / name]

    return write


FORMS = {
    "archive": archive("packed.sigmf"),
    "compressed archive": archive("packed.sigmf.gz"),
    "ci16": typed("ci16_le", "<i2", 32768),
    "cu8": typed("cu8", "u1", 128, 128),
    "cf64 big-endian": typed("cf64_be", ">f8", 1),
    "collection": collection,
    "shuffled collection": shuffled,
    "headers": with_headers,
    "rtl_sdr": raw(".bin", "u1", 128, 127.5),
    "cs16": raw(".iq", "<i2", 32768),
    "cs8": raw(".cs8", "i1", 128),
    "WAV": sunk(lambda name: stock.wavfile_sink(name, 2, 100_000, stock.FORMAT_WAV, stock.FORMAT_PCM_16), ".wav"),
    "File Meta Sink": meta_sink(False),
    "File Meta Sink, detached": meta_sink(True),
    "file sinks": sinks,
    "a pattern": lambda folder: sinks(folder) and [folder / "ch*.dat"],
    "npy": lambda folder: np.save(folder / "x.npy", SAMPLES) or [folder / "x.npy"],
    "npy across": lambda folder: np.save(folder / "x.npy", SAMPLES.T.astype(complex, order="C")) or [folder / "x.npy"],
    "mat": lambda folder: savemat(folder / "x.mat", {"fs": 1e5, "iq": SAMPLES.T}) or [folder / "x.mat"],
}
