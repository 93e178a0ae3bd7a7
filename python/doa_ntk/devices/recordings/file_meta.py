"""What GNU Radio's File Meta Sink writes: runs of samples, each behind a header or with the headers in a .hdr file."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError, number
from .samples import Samples, Section, interleaved, reading

_HEADER_BYTES, _MOST_EXTRA_BYTES = 149, 2**20
_PARTS = {0: "i1", 1: "<i2", 2: "<i4", 5: "<f4", 6: "<f8"}  # by gr_file_types


def is_file_meta(path: Path, head: bytes) -> bool:
    return Path(f"{path}.hdr").is_file() or (head[1:4] == b"\x07\x02\x00" and b"rx_rate" in head)


def open_file_meta(path: Path) -> Samples:
    headers = detached if (detached := Path(f"{path}.hdr")).is_file() else path
    with reading(path, "a File Meta Sink's recording"):
        found = list(_headers(headers, headers == path))
        first = found[0][0]
        part = np.dtype(_PARTS[first["type"]])
        channels, odd = divmod(first["size"], 2 * part.itemsize)
        if odd or not first["cplx"]:
            raise InputError("it holds real samples; bearings need complex ones")
        rate_hz, start = number("rx_rate", first["rx_rate"], 1e-3), 0
        runs, sections = {}, {0: Section()}
        for header, offset in found:
            if header["rx_rate"] != rate_hz and start:
                raise InputError("its sample rate changes, and one recording cannot hold two")
            if not start:  # a source's first tags make a new header at once
                first, rate_hz = header, number("rx_rate", header["rx_rate"], 1e-3)
            elapsed_s = sum(now - then for now, then in zip(header["rx_time"], first["rx_time"], strict=True))
            frequency_hz = number("rx_freq", header.get("rx_freq", 0)) or math.nan
            section, last = Section(start, round(elapsed_s * rate_hz) - start, frequency_hz), sections[max(sections)]
            if not start or abs(section.lost - last.lost) > 1 or abs(frequency_hz - last.frequency_hz) > 0:
                sections[start] = section
            runs[start] = offset
            start += header["bytes"] // first["size"]
        samples = interleaved(path, part, channels, list(runs.items()), path.stat().st_size)
    # The sink's own default rate is 1, which stands for none.
    return samples._replace(
        files=[path, headers], sample_rate_hz=None if rate_hz == 1 else rate_hz, sections=list(sections.values())
    )


def _headers(path: Path, inline: bool) -> Iterator[tuple[dict[str, Any], int]]:
    """Each header, and the first byte of its samples. A sink that was killed leaves the last one's size at zero."""
    import pmt  # the headers are in GNU Radio's own format

    offset = 0
    with path.open("rb") as file:
        while (fixed := file.read(_HEADER_BYTES))[1:4] == b"\x07\x02\x00" and len(fixed) == _HEADER_BYTES:
            header = pmt.to_python(pmt.deserialize_str(fixed))
            size = int(number("a header's size", header["strt"], _HEADER_BYTES, _MOST_EXTRA_BYTES)) - _HEADER_BYTES
            if len(extra := file.read(size)) < size:
                return
            entries = pmt.deserialize_str(extra) if extra else pmt.make_dict()
            frequency = pmt.dict_ref(entries, pmt.intern("rx_freq"), pmt.from_long(0))
            yield header | {"rx_freq": pmt.to_python(frequency)}, file.tell() if inline else offset
            offset += header["bytes"]
            file.seek(header["bytes"] * inline, 1)
