"""The networks behind `kernels`, defined in neural-tangents. Nothing on the live path imports this module."""

import sys
from collections.abc import Callable
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from ..util.extras import extra
from .kernels import rbf_gamma

if not find_spec("tensorflow"):
    # neural-tangents imports TensorFlow for this subpackage alone.
    sys.modules.setdefault("neural_tangents.experimental", ModuleType("neural_tangents.experimental"))

with extra("networks", "the networks need neural-tangents and JAX"):
    from neural_tangents import stax

__all__ = ["relu_network", "smooth_network", "stax"]

Network = tuple[Callable[..., Any], Callable[..., Any], Callable[..., Any]]  # init_fn, apply_fn, kernel_fn


def relu_network(depth: int = 3, width: int = 512) -> Network:
    """The paper's network. ``width`` matters only to a finite one; ``kernel_fn`` is the infinite limit."""
    hidden = [stax.Dense(width, W_std=1.0, b_std=1.0), stax.Relu()]
    return stax.serial(*hidden * depth, stax.Dense(1, W_std=1.0, b_std=1.0))


def smooth_network(width_deg: float, width: int = 512) -> Network:
    """The network of ``ntk-ml``, for inputs on the unit circle. It learns features about ``width_deg`` wide."""
    return stax.serial(stax.Dense(width, W_std=2**0.5), stax.Rbf(gamma=rbf_gamma(width_deg)), stax.Dense(1))
