"""How often chance alone does something. Equation numbers are those of docs/ntk-ml.md."""

import math

from .compiled import step

RAY_FREEDOM = 3.5  # clutter is a dozen rays at most, so more elements do not make it more even


@step
def gamma_limit(shape: float, sigmas: float) -> float:
    """The value that a Gamma(shape, 1) variable passes as rarely as a Gaussian passes ``sigmas`` (Wilson-Hilferty)."""
    root = 1 - 1 / (9 * shape) + sigmas / (3 * math.sqrt(shape))
    return shape * root * root * root


@step
def residual_chance(share: float, freedom: float, length: float) -> float:
    """Equation 7: how often the best direction leaves less than this ``share`` of a random vector.

    ``freedom`` counts the complex degrees of freedom left, and ``length`` is the manifold's, in radians. This is the
    volume of a tube round the manifold (Hotelling, 1939).
    """
    freedom = min(freedom, RAY_FREEDOM)
    return min(max(length * math.sqrt((freedom + 0.75) / math.pi), 1.0) * share**freedom, 1.0)


@step
def chance_residual(chance: float, freedom: float, length: float) -> float:
    """The inverse of `residual_chance`."""
    freedom = min(freedom, RAY_FREEDOM)
    return (chance / max(length * math.sqrt((freedom + 0.75) / math.pi), 1.0)) ** (1 / freedom)


@step
def student_factor(freedom: float) -> float:
    """Student's t over the Gaussian at 95%, for so many complex degrees of freedom (Abramowitz and Stegun, 26.7.5)."""
    x = 0.5 / freedom
    return 1 + x * (1.210 + x * (1.440 + x * (1.304 + x * 0.811)))
