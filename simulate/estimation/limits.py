"""The limit of a measure as n grows, and the verdict on a theory of it."""

import math
from typing import NamedTuple

import numpy as np

from simulate.estimation.design import SCRAMBLES
from simulate.models.convergence import Rate
from simulate.values import Array

CONFIDENCE = 0.99
MIN_SIZES = 3
MIN_REPLICATIONS = 32


class Limit(NamedTuple):
    value: float = math.nan
    se: float = math.nan
    """Includes `truncation`."""
    truncation: float = math.nan


def extrapolate(n: Array, mean: Array, se: Array, rate: Rate) -> Limit:
    """Fit mean = limit + c₁·term₁(n) + c₂·term₂(n), weighted by the standard errors. n ascends.

    The error has two parts. The statistical one is widened where the fit is worse than the standard errors allow. The
    truncation is how far the limit moves when the second term and the smallest n are both left out.
    """
    if len(n) < MIN_SIZES or not np.isfinite([mean, se]).all():
        return Limit()
    se = np.maximum(se, 1e-12)
    terms = np.column_stack([np.ones(len(n)), *(n**-term.power * np.log(n + 1) ** term.log_power for term in rate)])
    value, statistical = _intercept(terms, mean, se)
    truncation = abs(value - _intercept(terms[1:, :2], mean[1:], se[1:])[0])
    if rate[0].power == 0:
        # A logarithmic rate is only a guess at the form, so the whole distance that it carries the limit is in doubt.
        truncation = max(truncation, abs(value - mean[-1]) / 2)
    return Limit(value, math.hypot(statistical, truncation), truncation)


def _intercept(terms: Array, mean: Array, se: Array) -> tuple[float, float]:
    weighted = terms / se[:, None]
    scale = np.linalg.norm(weighted, axis=0)
    solution = np.linalg.pinv(weighted / scale) / scale[:, None]
    coefficients = solution @ (mean / se)
    freedom = len(mean) - terms.shape[1]
    misfit = np.sum((weighted @ coefficients - mean / se) ** 2) / freedom if freedom else 1
    return float(coefficients[0]), float(np.linalg.norm(solution[0]) * math.sqrt(max(misfit, 1)))


def multiplier(comparisons: int, replications: int) -> float:
    """Standard errors in the half-width of intervals that all hold at once (Bonferroni, with Student's t)."""
    from scipy import special

    freedom = min(replications, SCRAMBLES) - 1
    return float(special.stdtrit(freedom, 1 - (1 - CONFIDENCE) / (2 * max(comparisons, 1))))


def verdict(limit: Limit, half_width: float, theory: float) -> tuple[str, str]:
    """The verdict on a finite limit and theory, and what would settle it where it is open."""
    if abs(limit.value - theory) > half_width:
        return "disagrees", ""
    tolerance = max(0.1, 0.02 * abs(theory))
    if half_width <= tolerance:
        return "agrees", ""
    needed = f"the half-width must fall to {tolerance:.2g}"
    if 2 * limit.truncation**2 > limit.se**2:
        return "inconclusive", f"{needed}: use larger n"
    return "inconclusive", f"{needed}: run about {math.ceil((half_width / tolerance) ** 2):,} times the replications"
