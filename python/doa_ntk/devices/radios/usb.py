"""Finding where a known board is on USB now, for its numbers change whenever it is plugged in or restarts."""

from contextlib import suppress
from pathlib import Path

_DEVICES = Path("/sys/bus/usb/devices")


def current_address(uri: str, serial: str) -> str:
    """libiio's ``usb:BUS.DEVICE.INTERFACE`` for the board whose serial number ends so; or else ``uri`` as it is.

    It reads only what Linux has listed already, and opens no device.
    """
    places = []
    for file in _DEVICES.glob("*/serial") if uri.startswith("usb:") and serial else ():
        with suppress(OSError, ValueError):  # one that is being unplugged
            if file.read_text().strip().lower().endswith(serial.lower()):
                places.append([str(int(file.with_name(name).read_text())) for name in ("busnum", "devnum")])
    return "usb:" + ".".join(places[0] + uri.split(".")[2:]) if len(places) == 1 else uri
