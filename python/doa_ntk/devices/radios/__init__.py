"""Sources of coherent samples, one file each, behind `base.Radio`."""

from __future__ import annotations

import re
from importlib import import_module
from typing import TYPE_CHECKING

from ...errors import InputError

if TYPE_CHECKING:
    from .base import Radio, Request

#: Each URI scheme's module and class.
SCHEMES = {
    "sim": ("simulator", "Simulator"),
    "file": ("recording", "Recording"),
    "pluto": ("ad9361", "Plutos"),
    "fmcomms5": ("ad9361", "Fmcomms5"),
    "kraken": ("kraken_v1", "KrakenV1"),
    "kraken2": ("kraken_v2", "KrakenV2"),
}


def _split(uri: str) -> tuple[str, str]:
    uri = str(uri).strip()
    if not uri:
        raise InputError("no radio given: name one, such as sim: for the simulator")
    match = re.match(r"([A-Za-z][A-Za-z0-9]+):(?://)?(.*)", uri + ":" * (uri.lower() == "sim"))
    if not match or (match[1].lower() not in SCHEMES and ".sigmf" in uri):
        return "file", uri
    if match[1].lower() not in SCHEMES:
        raise InputError(f"there is no radio {match[1]!r}: use {', '.join(f'{known}:' for known in SCHEMES)} or a path")
    return match[1].lower(), match[2]


def scheme(uri: str) -> str:
    """The key in `SCHEMES` of a radio's URI. A plain path is a recording."""
    return _split(uri)[0]


def make_radio(uri: str, request: Request) -> Radio:
    """The radio that a URI names, not yet open."""
    kind, address = _split(uri)
    module, name = SCHEMES[kind]
    return getattr(import_module(f".{module}", __name__), name)(address, request)
