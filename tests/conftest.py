import os
import shutil
import socket
import subprocess
import tempfile

import pytest
from hypothesis import settings

from doa_ntk.simulation.scene import Transmitter
from support import ARRAYS, EXAMPLE, Rig, free_port, simulated, until, write_sigmf

for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):  # no test opens a window on the user's screen
    os.environ.pop(name, None)
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each of hundreds of commands would compile the package again
# The workers fill the cores already.
os.environ |= {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "NPROC": "1"}


def pytest_addoption(parser):
    parser.addoption("--faults", type=int, default=0, help="seeded faults in test_faults.py; by default a quick subset")
    parser.addoption("--examples", type=int, default=0, help="for each property test, with a new seed; by default 40")


def pytest_configure(config):
    if not hasattr(config, "workerinput"):
        os.environ["DOA_NTK_TEST_SWEEPS"] = folder = tempfile.mkdtemp()
        config.add_cleanup(lambda: shutil.rmtree(folder))
    examples = config.getoption("examples")
    settings.register_profile(
        "ours", derandomize=not examples, max_examples=examples or 40, deadline=None, database=None
    )
    settings.load_profile("ours")


def pytest_collection_modifyitems(items):
    slow = [item for item in items if item.get_closest_marker("slow")]
    rest = [item for item in items if item not in slow]
    for worker, item in enumerate(slow):  # each worker begins with an equal run of the list
        rest.insert(worker * len(items) // int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", len(slow))), item)
    items[:] = rest


def pytest_sessionstart():
    """Compile first, and once for all the workers."""
    from doa_ntk import blocks

    blocks.Align(2), blocks.ChannelSelect(), blocks.Estimator(EXAMPLE, "music", track=True)


@pytest.fixture(params=ARRAYS)
def rig(request):
    return Rig(request.param)


@pytest.fixture
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def recording(tmp_path):
    """Ten frames of a source at 60°, as ``x``."""
    captures = [{"core:sample_start": 0, "core:frequency": 3.5e9}]
    write_sigmf(tmp_path / "x", simulated(Transmitter(60, 20), count=10_000).T, captures=captures, rate_hz=200e3)


@pytest.fixture
def rotctld():
    """Hamlib's own dummy rotator, which turns at 6° a second."""
    port = free_port()

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(["rotctld", "-m", "1", "-T", "127.0.0.1", "-t", str(port)]) as server:
        try:
            until(listening)
            yield f"127.0.0.1:{port}"
        finally:
            server.kill()


@pytest.fixture(scope="session")
def screen(tmp_path_factory):
    """The environment of a program that has a virtual screen, and settings of its own."""
    read, write = os.pipe()
    command = ["Xvfb", "-displayfd", str(write), "-screen", "0", "1366x768x24", "-nolisten", "tcp"]
    with subprocess.Popen(command, pass_fds=[write], stderr=subprocess.DEVNULL) as server:
        os.close(write)
        with os.fdopen(read) as answer:
            number = answer.readline().strip()
        yield os.environ | {"DISPLAY": f":{number}", "XDG_CONFIG_HOME": str(tmp_path_factory.mktemp("config"))}
        server.terminate()
