"""Finite networks for the two DNN baselines. JAX trains them, and NumPy runs them."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...util.extras import extra

with extra("baselines", "dnn and dnn-prf need JAX and Optax"):
    import jax
    import optax

Layers = list[tuple[Any, Any]]  # weights and biases


def initial(widths: Sequence[int], parallel: tuple[int, ...] = ()) -> Layers:
    """He's random start, for one network or for ``parallel`` ones that take inputs of that leading shape."""
    rng = np.random.default_rng(0)
    return [
        (rng.normal(0, np.sqrt(2 / inputs), (*parallel, inputs, outputs)), np.zeros((*parallel, 1, outputs)))
        for inputs, outputs in pairwise(widths)
    ]


def linear(layers: Layers, x: Any) -> Any:
    for weights, biases in layers:
        x = x @ weights + biases
    return x


def relu(layers: Layers, x: Any) -> Any:
    """ReLU after each layer but the last."""
    for layer in layers[:-1]:
        x = linear([layer], x)
        x = x * (x > 0)
    return linear(layers[-1:], x)


def train(
    network: Callable[[Layers, Any], Any], layers: Layers, x: NDArray, y: NDArray, iterations: int, batch: int
) -> Layers:
    """Adam on the squared error, with a rate that falls to zero. Examples lie along the last axis but one."""
    trained = _descend(network, min(batch, x.shape[-2]), layers, x, y, np.int32(iterations))
    return [(np.array(weights, float), np.array(biases, float)) for weights, biases in trained]


@partial(jax.jit, static_argnums=(0, 1))
def _descend(network: Callable[[Layers, Any], Any], batch: int, layers: Layers, x: Any, y: Any, iterations: Any) -> Any:
    optimiser = optax.adam(lambda step: 1.5e-3 * (1 + jax.numpy.cos(np.pi * step / iterations)))
    examples = x.shape[-2]
    order = jax.random.permutation(jax.random.key(0), examples)

    def improve(step: Any, state: Any) -> Any:
        layers, moments = state
        chosen = order[(step * batch + np.arange(batch)) % examples]
        gradient = jax.grad(lambda w: ((network(w, x[..., chosen, :]) - y[..., chosen, :]) ** 2).mean())(layers)
        change, moments = optimiser.update(gradient, moments)
        return optax.apply_updates(layers, change), moments

    return jax.lax.fori_loop(0, iterations, improve, (layers, optimiser.init(layers)))[0]
