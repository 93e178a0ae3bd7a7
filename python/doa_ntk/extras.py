"""Libraries that only some features need."""

from collections.abc import Iterator
from contextlib import contextmanager

from .errors import InputError


class MissingExtra(InputError, ImportError):
    """A feature's optional libraries are not installed. The message gives the command that installs them."""


@contextmanager
def extra(name: str, needs: str) -> Iterator[None]:
    """Wrap the imports that the extra ``name`` provides. ``needs`` says who needs what."""
    try:
        yield
    except (ImportError, OSError, AttributeError) as error:  # the last two, from a wrapper whose C library is missing
        raise MissingExtra(f'{needs} ({error}): in a clone of gr-doa_ntk, pip install ".[{name}]"') from None
