"""The limit of a measure's mean as n grows, from its means at a few n."""

import math
from typing import NamedTuple

import numpy as np

from simulate.models.convergence import Rate
from simulate.values import Array

CONFIDENCE = 0.99
"""With which all the intervals of a run hold together."""
MIN_SIZES = 3
"""A limit and two terms."""

# The sizes of the two parts of `remainder`. tests/test_verdicts.py holds them to the true means of the paper's model.
_OF_PARAMETERS = 1.0
_OF_PRIOR = 0.1


class Series(NamedTuple):
    """A measure's means at ascending n, none of them below the `onset` from which the model's `rate` holds."""

    n: Array
    mean: Array
    se: Array
    rate: Rate
    onset: float

    @property
    def logarithmic(self) -> bool:
        return self.rate[0].power == 0


class Limit(NamedTuple):
    value: float = math.nan
    statistical: float = math.nan
    """The error that comes from the standard errors of the means."""
    truncation: float = math.nan
    """The error that comes from the terms that the fit leaves out. More replications do not shrink it."""
    misfit: float = math.nan
    """χ² of the fit, on len(n) − 3 degrees of freedom."""

    @property
    def se(self) -> float:
        return math.hypot(self.statistical, self.truncation)


def extrapolate(series: Series) -> Limit:
    """Fit mean = limit + c₁·term₁(n) + c₂·term₂(n), with each mean weighted by 1/(se² + remainder²).

    The limit is then Σ w·mean. Its statistical error √Σ (w·se)² is widened where χ² exceeds its degrees of freedom.
    The remainders may all push it one way, so its truncation error is Σ |w|·remainder.
    """
    n, mean, se = series.n, series.mean, series.se
    if len(n) < MIN_SIZES or not np.isfinite([mean, se]).all():
        return Limit()
    left_out = remainder(series)
    error = np.hypot(se, left_out)
    terms = np.column_stack([np.ones(len(n)), *(term.at(n) for term in series.rate)])
    solution = _least_squares(terms, error)
    weights, misfit = solution[0], float(np.sum(((terms @ solution @ mean - mean) / error) ** 2))
    value, truncation = float(weights @ mean), float(np.abs(weights) @ left_out)
    if series.logarithmic:
        # This rate is only a guess at the form. So how far the limit moves without its second term and the smallest n
        # is in doubt, and so is half of the distance that it is carried from the last mean.
        simpler = _least_squares(terms[1:, :2], error[1:])[0] @ mean[1:]
        truncation = math.hypot(truncation, max(abs(value - simpler), abs(value - mean[-1]) / 2))
    widening = math.sqrt(max(misfit / (len(n) - MIN_SIZES), 1)) if len(n) > MIN_SIZES else 1
    return Limit(value, float(np.linalg.norm(weights * se)) * widening, truncation, misfit)


def remainder(series: Series) -> Array:
    """How far each mean may be from its limit and two terms.

    The gap is a series in k/n, where k = 1 + |mean| stands for the number of parameters, and in onset/n, which comes
    from the prior. Its next term falls like n^(−p): half a power faster than the second, and no faster than 1/n². A
    logarithmic rate leaves out the terms in 1/n. The size is fixed beforehand, because one that is read from the means
    vanishes wherever two terms happen to cancel.
    """
    p = 1 if series.logarithmic else min(series.rate[1].power + 0.5, 2)
    k = 1 + abs(series.mean[-1])
    return np.asarray(_OF_PARAMETERS * k * (k / series.n) ** p + _OF_PRIOR * (series.onset / series.n) ** p)


def _least_squares(terms: Array, error: Array) -> Array:
    """The matrix that takes the means to the coefficients of the terms."""
    weighted = terms / error[:, None]
    scale = np.linalg.norm(weighted, axis=0)  # the terms differ by many orders of magnitude
    return np.asarray(np.linalg.pinv(weighted / scale) / scale[:, None] / error)
