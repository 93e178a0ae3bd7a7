"""Reading the addresses of devices."""

import re
from collections.abc import Collection
from urllib.parse import parse_qsl, urlsplit

from ..errors import InputError, whole


def split_scheme(uri: str) -> tuple[str, str]:
    """A URI's scheme, in lower case, and the rest. A plain path's is ``file``."""
    uri = str(uri).strip()
    match = re.match(r"([A-Za-z][A-Za-z0-9]+):(//)?(.*)", uri + ":" * (uri.lower() == "sim"))
    if not match or (".sigmf" in uri and not match[2] and match[1].lower() != "file"):  # a colon in a file's name
        return "file", uri
    return match[1].lower(), match[3]


def host_and_port(address: str, port: int, what: str, lowest: int = 1) -> tuple[tuple[str, int], str]:
    """Split ``HOST[:PORT][?QUERY]``. There is no default host."""
    try:
        parts = urlsplit(f"//{address}")
        port = whole("the port", port if parts.port is None else parts.port, lowest, 65534)
    except ValueError as error:
        raise InputError(f"cannot read the address {address!r}: {error}") from None
    if not parts.hostname:
        raise InputError(f"name {what}'s host")
    return (parts.hostname, port), parts.query


def query_options(query: str, known: Collection[str]) -> list[tuple[str, str]]:
    """The ``key=value`` pairs after a URI's question mark."""
    pairs = [
        (key.strip().lower(), value) for key, value in parse_qsl(query.replace("+", "%2B"), keep_blank_values=True)
    ]
    for key, _ in pairs:
        if key not in known:
            raise InputError(f"there is no option {key!r}: choose from {', '.join(known)}")
    return pairs
