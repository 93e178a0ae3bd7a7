"""Installs run from outside the checkout, where Companion looks for blocks."""

import os
import sys
import zipfile
from importlib import metadata

from support import ROOT, cli, execute, python, succeeded

BLOCKS = {path.name for path in ROOT.glob("grc/*.yml")}


def test_cmake_install(tmp_path):
    prefix, build = tmp_path / "prefix", tmp_path / "build"
    succeeded(
        execute(
            "cmake",
            "-S",
            ROOT,
            "-B",
            build,
            f"-DCMAKE_INSTALL_PREFIX={prefix}",
            f"-DPython3_EXECUTABLE={sys.executable}",
        )
    )
    succeeded(execute("cmake", "--build", build, "--target", "install"))
    assert {path.name for path in prefix.glob("share/gnuradio/grc/blocks/*")} == BLOCKS
    assert all(any(prefix.glob(f"**/doa_ntk/**/{name}")) for name in ("report.html.j2", "simulator.npz"))
    simulate = ("simulate", "--seconds", "0.01", "-o", "x")  # which has next to nothing to compile again
    assert "Wrote 2000 samples" in succeeded(execute(prefix / "bin/doa-ntk", *simulate, cwd=tmp_path)).stderr
    # Companion does not look under this prefix, and the doctor says where the blocks are.
    result = execute(prefix / "bin/doa-ntk", "doctor", env=os.environ | {"GRC_BLOCKS_PATH": ""}, cwd=tmp_path)
    assert result.returncode == 1
    assert f"does not look in {prefix}" in result.stdout.splitlines()[-1]


def test_wheel_holds_the_blocks_and_flowgraphs(tmp_path):
    succeeded(python("-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path, cwd=ROOT))
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        names = wheel.namelist()
    assert {name.rpartition("/")[2] for name in names if "/data/share/gnuradio/grc/blocks/" in name} == BLOCKS
    assert {
        "doa_ntk/outputs/report.html.j2",
        "doa_ntk/share/examples/simulator.npz",
        "doa_ntk/share/calibration_tools/calibrate.grc",
    } <= set(names)


def test_the_numpy_is_the_one_that_came_with_gnu_radio():
    """If pip had put another over a distribution's, GNU Radio would be running against the wrong one."""
    assert (metadata.distribution("numpy").read_text("INSTALLER") or "").strip() != "pip"


def test_doctor_passes_here():
    assert "finds the blocks" in succeeded(cli("doctor")).stdout
