"""Runs a command in a new process that has other people's libraries loaded already, which is most of a start-up."""

import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

_CONTEXT = multiprocessing.get_context("forkserver")
_NUMBA = ("np.arrayobj", "np.arraymath", "np.linalg", "np.npyimpl", "core.inline_closurecall", "cpython.unicode")
_CONTEXT.set_forkserver_preload(["numpy.random", "scipy.linalg", "sigmf", *(f"numba.{name}" for name in _NUMBA)])
_STANDARD = ("stdin", "stdout", "stderr")


def _become(module, arguments, cwd, environment, folder):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    for number, name in enumerate(_STANDARD):
        os.dup2(os.open(folder / name, os.O_RDWR | os.O_APPEND), number)
    sys.stdin, sys.argv = os.fdopen(0), [module, *arguments]
    runpy.run_module(module, run_name="__main__")


def run_module(module, *arguments, cwd=".", timeout=120, input=""):
    """As `subprocess.run` of ``python -m``, with its text captured."""
    arguments = [str(each) for each in arguments]
    with tempfile.TemporaryDirectory() as name:
        files = [Path(name, each) for each in _STANDARD]
        for file, text in zip(files, (input, "", ""), strict=True):
            file.write_text(text)
        process = _CONTEXT.Process(target=_become, args=(module, arguments, cwd, dict(os.environ), Path(name)))
        process.start()
        try:
            process.join(timeout)
            if process.exitcode is None:
                raise subprocess.TimeoutExpired(arguments, timeout)
        finally:
            process.kill()
        return subprocess.CompletedProcess(arguments, process.exitcode, *(file.read_text() for file in files[1:]))
