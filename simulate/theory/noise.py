"""The core of Theorem 1: the mean over the noise g, and its numerical error.

In the limit the data are z = m + g, with m = a0·f(b0) and g ~ N(0, I), and the posterior mean of √n·a·f(b) is
ŵ = ∂ log Z/∂g. A model supplies the residual z − ŵ by a quadrature of its own.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from .arguments import Array

SCRAMBLES = 8
CONFIDENCE = 0.99


class Estimate(NamedTuple):
    """λ and μ, with a 99% bound on the numerical error of each; it is infinite where the values mean nothing."""

    lam: float
    mu: float
    error: float


class Scramble(NamedTuple):
    """(λ, μ) from one scramble of the Sobol points, with the model's quadrature at full and at lower resolution."""

    fine: Array
    coarse: Array
    resolved: bool = True


def estimate(scramble: Callable[[np.random.Generator], Scramble]) -> Estimate:
    """The mean over scrambles. Its error is their Student interval plus the change from coarse to fine."""
    fine, coarse, resolved = zip(*(scramble(np.random.default_rng(seed)) for seed in range(SCRAMBLES)), strict=True)
    lam, mu = np.mean(fine, axis=0)
    noise = stdtrit(SCRAMBLES - 1, (1 + CONFIDENCE) / 2) * np.std(fine, axis=0, ddof=1) / np.sqrt(SCRAMBLES)
    bias = np.abs(np.mean(fine, axis=0) - np.mean(coarse, axis=0))
    return Estimate(float(lam), float(mu), float(np.max(noise + bias)) if np.mean(resolved) > 0.5 else np.inf)


def coefficients(m: Array, z: Array, residual: Array) -> Array:
    """λ = 1 + E[m·(z − ŵ)] and μ = λ − 2·E[1 + ŵ·(z − ŵ)], over the rows of z.

    This is Theorem 1 after E[g] = 0 and E[g·ŵ] = E[div ŵ]; in this form the noise does not grow with the distance.
    """
    lam = 1 + np.mean(residual @ m)
    return np.array([lam, lam - 2 - 2 * np.mean(np.vecdot(z - residual, residual))])


def uniform_points(count: int, dim: int, rng: np.random.Generator) -> Array:
    """Scrambled Sobol points strictly inside the unit cube; `count` is a power of two."""
    from scipy.stats import qmc  # slow to import, and Theorem 2 does without it

    return np.asarray(qmc.Sobol(dim, bits=30, rng=rng).random(count) + 2.0**-31)


def normal_points(count: int, dim: int, rng: np.random.Generator) -> Array:
    return np.asarray(ndtri(uniform_points(count, dim, rng)))


def power_of_two(at_most: float) -> int:
    return 1 << int(np.log2(at_most))
