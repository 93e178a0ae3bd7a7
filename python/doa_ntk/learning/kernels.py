"""Neural Tangent Kernels in closed form. `networks` defines the same networks in neural-tangents."""

import numpy as np
from numpy.typing import NDArray


def relu_ntk(x: NDArray, y: NDArray, depth: int = 3) -> NDArray:
    """Equations 5 to 8 of the paper: the NTK between rows of x (P, D) and y (N, D), (P, N).

    The network has ``depth`` infinitely wide ReLU layers, with unit Gaussian weights and biases. The expectations of
    equations 6 and 8 are the arc-cosine kernels of Cho and Saul (2009).
    """
    inputs = x.shape[1]
    sigma = x @ y.T / inputs + 1  # equation 7
    own_x, own_y = (x * x).sum(1) / inputs + 1, (y * y).sum(1) / inputs + 1
    ntk = sigma
    for _ in range(depth):
        norms = np.outer(np.sqrt(own_x), np.sqrt(own_y))
        cosine = np.clip(sigma / norms, -1, 1)
        sigma_dot = (np.pi - np.arccos(cosine)) / (2 * np.pi)  # equation 8
        sigma = norms * (np.sqrt(1 - cosine * cosine) / (2 * np.pi) + cosine * sigma_dot) + 1  # equation 6
        ntk = ntk * sigma_dot + sigma  # equation 5, by Horner's rule
        own_x, own_y = own_x / 2 + 1, own_y / 2 + 1
    return ntk


def rbf_gamma(width_deg: float) -> float:
    """The ``stax.Rbf`` parameter whose kernel falls like a Gaussian of this width on the unit circle."""
    return 0.5 / np.radians(width_deg) ** 2


def smooth_ntk(x: NDArray, y: NDArray, width_deg: float) -> NDArray:
    """The NTK between unit vectors x (P, 2) and y (N, 2) of one infinitely wide layer of sinusoids, (P, N)."""
    sharpness, cosine = 2 * rbf_gamma(width_deg), x @ y.T
    return np.exp(sharpness * (cosine - 1)) * (1 + sharpness * cosine)
