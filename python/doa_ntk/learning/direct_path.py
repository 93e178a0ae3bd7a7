"""How much of its power a source may leave unexplained, and still be taken to have a direct path.

The limit is what two kinds of nonsense seldom get under on this array: a source behind receivers whose phases are
lost, and echoes alone. Few elements cannot tell those from an ordinary site, and then the site sets the limit.
"""

import numpy as np
from numpy.typing import NDArray

from ..dsp.weighting import GOOD_SITE, MOST_DIFFUSE

_LOST_PHASES_PASSED, _ECHOES_PASSED = 0.02, 0.05
_RAYS = 12
_TRIALS = 3000  # which put the first share within an eighth of itself
_MOST = 0.5  # a direct path holds most of the power


def direct_path_limit(grid: NDArray, axes: NDArray, clutter: NDArray, sweep_residual: float) -> float:
    """The limit, in the metric for strong clutter, for unit responses ``grid`` (G, M) and Q's ``axes`` and values.

    ``sweep_residual`` is what the rougher points of the sweep left, held out.
    """
    rng, metric = np.random.default_rng(0), axes.conj() / np.sqrt(1 + MOST_DIFFUSE * (clutter - 1))

    def unit(vectors: NDArray) -> NDArray:
        vectors = vectors @ metric
        return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.complex64)

    def passing(vectors: NDArray, share: float) -> float:
        return float(np.quantile(1 - abs(unit(vectors) @ unit(grid).conj().T).max(1) ** 2, share))

    rays = grid[rng.integers(len(grid), size=(_RAYS, _TRIALS))]
    lost = rays[0] * np.exp(2j * np.pi * rng.random(rays[0].shape))
    echoes = (rays * rng.standard_normal((_RAYS, _TRIALS, 2)).view(complex)).sum(0)
    nonsense = min(passing(lost, _LOST_PHASES_PASSED), passing(echoes, _ECHOES_PASSED))
    return min(max(nonsense, GOOD_SITE, float(sweep_residual)), _MOST)
