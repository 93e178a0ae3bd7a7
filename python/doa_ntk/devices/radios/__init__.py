"""Sources of coherent samples, one file each, behind `base.Radio`."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from ...errors import InputError
from ...util.uris import split_scheme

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
    "uhd": ("usrp", "Usrps"),
    "soapy": ("soapy", "SoapyRadio"),
}


def _split(uri: str) -> tuple[str, str]:
    if not str(uri).strip():
        raise InputError("no radio given: name one, such as sim: for the simulator")
    kind, address = split_scheme(uri)
    if kind not in SCHEMES:
        raise InputError(f"there is no radio {kind!r}: use {', '.join(f'{known}:' for known in SCHEMES)} or a path")
    return kind, address


def scheme(uri: str) -> str:
    """The key in `SCHEMES` of a radio's URI. A plain path is a recording."""
    return _split(uri)[0]


def make_radio(uri: str, request: Request) -> Radio:
    """The radio that a URI names, not yet open."""
    kind, address = _split(uri)
    module, name = SCHEMES[kind]
    return getattr(import_module(f".{module}", __name__), name)(address, request)
