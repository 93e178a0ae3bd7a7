"""SigMF recordings, archives and collections."""

import json
import math
from itertools import accumulate
from pathlib import Path
from typing import Any

import sigmf
from sigmf.sigmffile import dtype_info, get_dataset_filename_from_metadata, get_sigmf_filenames

from ...errors import InputError, number, whole
from ...radio_state import RadioState
from ...status import Status
from .samples import Samples, Section, interleaved, reading

_ARCHIVES = (".sigmf", ".sigmf.gz", ".sigmf.xz", ".sigmf.zip")


def is_sigmf(path: Path) -> bool:
    return ".sigmf" in path.name.lower() or any(
        Path(f"{path}.sigmf{end}").is_file() for end in ("-meta", "-collection", "")
    )


def open_sigmf(path: Path) -> list[Samples]:
    """One recording, or those of a collection in the order that it lists them."""
    names = get_sigmf_filenames(path)
    named = [path] if path.name.lower().endswith((*_ARCHIVES, ".sigmf-collection")) else []
    found = next(
        (each for each in (*named, *map(names.get, ("meta_fn", "archive_fn", "collection_fn"))) if each.is_file()), None
    )
    if found is None:
        raise InputError(
            f"{path} has no metadata: {names['meta_fn'].name} is missing"
            if path.is_file()
            else f"recording not found: {path}"
        )
    if found.suffix.lower() != ".sigmf-collection":
        return [_recording(found)]
    with reading(found, "SigMF"):
        streams = json.loads(found.read_text("utf-8-sig"))["collection"]["core:streams"]
        stems = [stream["name"] if isinstance(stream, dict) else stream[0] for stream in streams]
        metas = [get_sigmf_filenames(found.parent / stem)["meta_fn"] for stem in stems]
        if not metas:
            raise InputError("it lists no recordings")
    return [(part := _recording(meta))._replace(files=[*part.files, found]) for meta in metas]


def _recording(path: Path) -> Samples:
    if not path.is_file():
        raise InputError(f"recording not found: {path}")
    with reading(path, "SigMF"):
        fields, captures, data, first, end = _archived(path) if path.name.lower().endswith(_ARCHIVES) else _plain(path)
        if not str(fields.get("core:datatype")).startswith("c"):
            raise InputError(f"it holds real samples ({fields.get('core:datatype')}); bearings need complex ones")
        part = dtype_info(fields["core:datatype"])["component_dtype"]
        channels = whole("core:num_channels", fields.get("core:num_channels", 1), 1)
        offset = whole("core:offset", fields.get("core:offset", 0), 0)
        starts = [whole("core:sample_start", each.get("core:sample_start", offset) - offset, 0) for each in captures]
        if starts != sorted(starts):
            raise InputError("its captures are not in the order of their core:sample_start")
        headers = accumulate(whole("core:header_bytes", each.get("core:header_bytes", 0), 0) for each in captures)
        size = 2 * channels * part.itemsize
        runs = {0: first} | {
            start: first + start * size + skipped for start, skipped in zip(starts, headers, strict=True)
        }
        end -= whole("core:trailing_bytes", fields.get("core:trailing_bytes", 0), 0)
        samples = interleaved(data, part, channels, list(runs.items()), end)
        rate_hz, place = fields.get("core:sample_rate"), fields.get("spatial:channel_index")
        return samples._replace(
            files=[path, *samples.files],
            sample_rate_hz=number("core:sample_rate", rate_hz, 1e-3) if rate_hz else None,
            sections=_sections(starts, captures),
            first_channel=None if place is None else whole("spatial:channel_index", place, 0),
        )


def _plain(path: Path) -> tuple[Any, ...]:
    """Its global fields, its captures, its data, and the range of bytes in that. The library would map the data, and
    fails on a last sample that is cut short."""
    metadata = json.loads(path.read_text("utf-8-sig"))
    data = get_dataset_filename_from_metadata(path, metadata)
    if data is None:
        raise InputError(f"it has no samples: {get_sigmf_filenames(path)['data_fn'].name} is missing")
    return metadata["global"], metadata.get("captures", []), data, 0, data.stat().st_size


def _archived(path: Path) -> tuple[Any, ...]:
    """As `_plain`."""
    file = sigmf.fromfile(str(path), skip_checksum=True)
    fields, captures = file.get_global_info(), file.get_captures()
    skipped = captures[0].get("core:header_bytes", 0) if captures and "core:dataset" in fields else 0
    end = file.data_offset + file.data_size_bytes + fields.get("core:trailing_bytes", 0)
    return fields, captures, file.data_file or file.data_buffer.getvalue(), file.data_offset - skipped, end


def _sections(starts: list[int], captures: list[dict[str, Any]]) -> list[Section]:
    sections, before, lost = {0: Section()}, None, 0
    for start, capture in zip(starts, captures, strict=True):
        if "core:global_index" in capture:
            ahead = whole("core:global_index", capture["core:global_index"], 0) - start
            before = (0 if start else ahead) if before is None else before
            lost = ahead - before
        sections[start] = Section(
            start,
            lost,
            number("core:frequency", capture.get("core:frequency", 0)) or math.nan,
            whole("doa_ntk:fault", capture.get("doa_ntk:fault", 0), 0, max(Status)),
            number("doa_ntk:bandwidth", capture.get("doa_ntk:bandwidth", 1), 1e-3, 1),
            (number("spatial:phase_offset", capture.get("spatial:phase_offset", 0)),),
            RadioState.of(json.dumps(capture.get("doa_ntk:radio"))),
            str(capture.get("core:datetime") or ""),
        )
    return list(sections.values())
