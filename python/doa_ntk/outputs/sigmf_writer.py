"""Samples as one SigMF recording, with the channels interleaved."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import sigmf
from numpy.typing import NDArray

from ..files import PathLike, check_writable, replacing


def write_recording(
    path: PathLike,
    chunks: Iterable[NDArray],
    channels: int,
    sample_rate_hz: float,
    frequency_hz: float,
    description: str,
    overwrite: bool = False,
) -> Path:
    """Write chunks of (M, T) samples. Returns the path of the metadata."""
    names = sigmf.sigmffile.get_sigmf_filenames(path)
    for name in ("data_fn", "meta_fn"):
        check_writable(names[name], overwrite)
    fields = {
        "core:datatype": "cf32_le",
        "core:num_channels": channels,
        "core:sample_rate": sample_rate_hz,
        "core:description": description,
        "core:recorder": "gr-doa_ntk",
    }
    metadata = sigmf.SigMFFile(global_info=fields)
    metadata.add_capture(0, {"core:frequency": frequency_hz})
    with replacing(names["meta_fn"]) as meta, replacing(names["data_fn"]) as data:
        for chunk in chunks:
            data.write(np.ascontiguousarray(chunk.T, "<c8").data)
        meta.write(metadata.dumps().encode())
    return names["meta_fn"]
