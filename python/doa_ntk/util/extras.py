"""Libraries that only some features need."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType

import numpy as np

from ..errors import InputError


class MissingExtra(InputError, ImportError):
    """A feature's optional libraries are not installed. The message gives the command that installs them."""


@contextmanager
def extra(name: str, needs: str) -> Iterator[None]:
    """Wrap the imports that the extra ``name`` provides. ``needs`` says who needs what."""
    try:
        yield
    except (ImportError, OSError, AttributeError) as error:  # the last two, from a wrapper whose C library is missing
        # Left to itself, pip would replace the NumPy that GNU Radio was built against.
        command = f'{sys.executable} -m pip install ".[{name}]" numpy=={np.__version__}'
        raise MissingExtra(f"{needs} ({error}). In a clone of gr-doa_ntk, run: {command}") from None


def system_library(module: str, needs: str, apt: str, conda: str) -> ModuleType:
    """Import a module that comes with its C library, from a distribution or conda-forge and not from pip."""
    try:
        return import_module(module)
    except (ImportError, OSError) as error:
        raise MissingExtra(f"{needs} ({error}). Install {apt} with apt, or {conda} from conda-forge") from None
