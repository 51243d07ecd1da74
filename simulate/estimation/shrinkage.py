"""A stand-in for how a hierarchical learner responds to the noise, which gives the control variates their shape.

Observe z ~ N(m, I), under the prior m ~ N(0, τ²·I) with τ ~ |N(0, n)|. Given τ, the posterior of m is
N((1 − u)·z, (1 − u)·I), with u = 1/(1 + τ²). The posterior of u depends on z only through s = ‖z‖².

Any function of z would give unbiased controls. This one also has the right shape where z falls near the origin, which
is too rare for a few hundred datasets to show. No theorem enters: the controls are centred by integrating them over z.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from simulate.values import Array

_NODES = 32  # midpoints in asinh τ, a scale on which the posterior is smooth and wide
_LARGEST_TAU = 8  # in standard deviations of its prior

# The trapezoid rule in a normal score converges geometrically. These nodes give the means below to about 1e-9.
_SCORES = np.linspace(-7, 7, 71)


class Shrinkage(NamedTuple):
    """The posterior's first three cumulants of u. So E[m] = (1 − mean)·z and Cov[m] = (1 − mean)·I + variance·zzᵀ."""

    mean: Array
    variance: Array
    third: Array


def shrinkage(s: Array, size: int, n: int) -> Shrinkage:
    """In t = asinh τ, u = 1/cosh² t has the posterior u^((size − 1)/2)·exp(−s·u/2 − τ²/2n)."""
    u, log_prior = _nodes(size, n)
    log_weights = log_prior - s[..., None] * u / 2
    weights = np.exp(log_weights - log_weights.max(axis=-1, keepdims=True))
    weights /= weights.sum(axis=-1, keepdims=True)
    mean = weights @ u
    deviations = u - mean[..., None]
    return Shrinkage(mean, np.vecdot(weights, deviations**2), np.vecdot(weights, deviations**3))


@lru_cache(maxsize=64)
def _nodes(size: int, n: int) -> tuple[Array, Array]:
    t = (np.arange(_NODES) + 0.5) / _NODES * math.asinh(_LARGEST_TAU * math.sqrt(n))
    return 1 / np.cosh(t) ** 2, (1 - size) * np.log(np.cosh(t)) - np.sinh(t) ** 2 / (2 * n)


def shrunk_terms(u: Array, along: Array, s: Array) -> Array:
    """u, u·z₁, u·s and u²·s, where z₁ is z `along` the truth: what shrinking z by u adds to any quadratic loss."""
    return np.array([u, u * along, u * s, u * u * s])


@lru_cache(maxsize=64)
def shrunk_means(distance: float, size: int, n: int) -> Array:
    """The means of `shrunk_terms`, where z₁ ~ N(distance, 1) and s − z₁² ~ χ² with size − 1 degrees of freedom."""
    from scipy import special

    along = distance + _SCORES[:, None]
    across = 2 * special.gammainccinv((size - 1) / 2, special.ndtr(_SCORES)) if size > 1 else 0 * _SCORES
    s, weights = along**2 + across, special.softmax(-(_SCORES**2) / 2)
    return np.asarray(shrunk_terms(shrinkage(s, size, n).mean, along, s) @ weights @ weights)
