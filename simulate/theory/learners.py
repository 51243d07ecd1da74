"""Other learners of the paper's model a·b·e(x), with a prior that depends on ‖b‖ alone.

With z = a0·b0 + g and s = ‖z‖², each estimates √n·w by (1 − r(s))·z. Writing E_k for the mean over s ~ noncentral
χ²(k, d²), and d for the distance,

    μ = E‖r·z‖² − N = E_N[s·r²] − N,    λ = E‖g − r·z‖² = N + E_N[s·r²] − 2·E_N[s·r] + 2·d²·E_{N+2}[r].
"""

import math
from collections.abc import Callable

import numpy as np

from simulate.bounds import MAX_BETA, MAX_DIM, MAX_DISTANCE

from .arguments import Array, numbers
from .radial import NODES, REACH, WEIGHTS, Coefficients, log_noncentral_chi, y_ratio


def maximum_likelihood(dim: int) -> Coefficients[float]:
    """λ = N and μ = −N at every distance, since r = 0. The posterior's mode has the same limits."""
    size = float(numbers("dim", dim, 1, MAX_DIM, whole=True))
    return Coefficients(size, -size)


def variational(dim: int, distance: float) -> Coefficients[float]:
    """Mean-field variational Bayes is the positive-part James–Stein estimate: r = min(1, N/s).

    Nakajima and Watanabe (2007). The prior of b is normal.
    """
    return _shrinking(dim, distance, lambda s: np.minimum(1, dim / s), 1)


def tempered(dim: int, distance: float, beta: float) -> Coefficients[float]:
    """The posterior ∝ prior · likelihood^β has r = R(β·s), with R = Y_N/Y_{N−2} as in Theorem 2."""
    beta = float(numbers("beta", beta, 1 / MAX_BETA, MAX_BETA))
    return _shrinking(dim, distance, lambda s: y_ratio(np.array(float(dim)), beta * s), beta)


def _shrinking(dim: int, distance: float, r: Callable[[Array], Array], beta: float) -> Coefficients[float]:
    """Gauss–Legendre over √s, in panels that meet where r bends, at s = N/β, and widen from there."""
    size, d = float(numbers("dim", dim, 1, MAX_DIM, whole=True)), float(numbers("distance", distance, 0, MAX_DISTANCE))
    centre = math.sqrt(size + d * d)
    low, high = max(centre - REACH - 1, 0), centre + REACH + 1
    edges = np.unique(np.clip([low, *(math.sqrt(size / beta) * 3.0 ** np.arange(5)), high], low, high))
    halves = np.diff(edges)[:, None] / 2
    radius, weights = (edges[:-1, None] + halves * (NODES + 1)).ravel(), (halves * WEIGHTS).ravel()

    def mean(values: Array, degrees: float) -> float:
        folded = np.logaddexp(-((radius - d) ** 2) / 2, -((radius + d) ** 2) / 2)
        log_density = folded if degrees == 1 else log_noncentral_chi(radius, np.array(degrees), np.array(d))
        return float(np.average(values, weights=weights * np.exp(log_density - log_density.max())))

    s, share = radius**2, r(radius**2)
    residual = mean(s * share**2, size)
    return Coefficients(
        size + residual - 2 * mean(s * share, size) + 2 * d * d * mean(share, size + 2), residual - size
    )
