"""Libraries that only some features need."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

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
