"""Where the block definitions and flowgraphs are, in an install or in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]
SHARE = _PACKAGE / "share" if (_PACKAGE / "share").is_dir() else _PACKAGE.parents[1]


def example_calibration() -> str:
    """Path of the shipped calibration of the default simulator."""
    return str(SHARE / "examples" / "simulator.npz")


def example_station() -> str:
    """Path of the shipped station file, which describes the default simulator."""
    return str(SHARE / "examples" / "station.toml")
