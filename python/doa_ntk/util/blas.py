"""Keeping linear algebra on one core. On matrices as small as ours, more threads only fight the flowgraph."""

from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_controller = cache(ThreadpoolController)


def one_thread() -> Any:
    return _controller().limit(limits=1)
