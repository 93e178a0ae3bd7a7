"""One channel's bare samples, as a File Sink or rtl_sdr writes them. Nothing in such a file says what type they are."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...errors import InputError
from .samples import Samples, interleaved

_SUFFIXES = {
    "<f4": (".cf32", ".fc32"),
    "<f8": (".cf64", ".fc64"),
    "<i2": (".cs16", ".ci16", ".sc16"),
    "i1": (".cs8", ".ci8", ".sc8"),
    "u1": (".cu8",),
}
_OTHERS = {
    b"PK\x03\x04": "a zip archive, such as an .npz or a calibration",
    b"\x89HDF": "an HDF5 file",
    b"\x1f\x8b\x08": "compressed with gzip",
    b"BLUE": "a BLUE file: convert it with sigmf_convert",
}
_EXAMINED = 2**16  # bytes
_FLOAT_RANGE = (1e-12, 1e10)  # of real samples. The bits of integers fall in it three times in ten, at most
_CONCENTRATED = 55.0  # a byte's mean distance from the middle of its range, which for random bytes is 64


def open_raw(path: Path) -> Samples:
    """The name's suffix gives the type or else, if they leave no doubt, the bytes do."""
    size = path.stat().st_size
    part = next((part for part, suffixes in _SUFFIXES.items() if path.suffix.lower() in suffixes), None)
    if part in (None, "<f4"):
        head = np.fromfile(path, np.uint8, _EXAMINED)
        _refuse_other_formats(path, head.tobytes())
        found = _type_of(np.fromfile(path, np.uint8, _EXAMINED, offset=size // 32 * 16))
        if found is None or part not in (None, found):
            raise InputError(
                f"{path} does not hold complex floats, and its sample type is not known: "
                f"end its name in {', '.join(suffixes[0] for suffixes in _SUFFIXES.values())}, or describe it in SigMF"
            )
        part = found
    return interleaved(path, np.dtype(part), 1, [(0, 0)], size)


def _refuse_other_formats(path: Path, head: bytes) -> None:
    kind = next((kind for magic, kind in _OTHERS.items() if head.startswith(magic)), None)
    if (
        b"\n" in head
        and b"".join(head.removeprefix(b"\xef\xbb\xbf").split()).decode("ascii", "replace").isprintable()
        and head[3:].isascii()
    ):
        kind = "text"
    if kind:
        raise InputError(f"{path} is not a recording that can be read: it is {kind}")


def _type_of(data: NDArray) -> str | None:
    data = data[: len(data) // 8 * 8]
    sizes = abs(data.view("<f4"))
    sizes = sizes[np.isfinite(sizes) & (data.view("<u4") << 1 != 0)]
    if np.sum((sizes > _FLOAT_RANGE[0]) & (sizes < _FLOAT_RANGE[1])) >= 0.9 * len(sizes):
        return "<f4"
    lanes = data.reshape(-1, 4)
    unsigned, signed = abs(lanes - 127.5).mean(0), abs(lanes.view(np.int8).astype(float)).mean(0)
    if unsigned.max() < _CONCENTRATED:
        return "u1"
    if signed[1::2].max() < _CONCENTRATED and signed[::2].min() > 1.15 * signed[1::2].max():
        return "<i2"  # whose low bytes are busier than its high ones
    return "i1" if signed.max() < min(_CONCENTRATED, 1.15 * signed.min()) else None
