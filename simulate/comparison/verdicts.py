"""The verdict on a theory of one limit, and what would settle it where it is open."""

import math
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from simulate.estimation.design import SCRAMBLES
from simulate.estimation.limits import CONFIDENCE, MIN_SIZES, Limit, Series, extrapolate
from simulate.runner.tracker import FLOOR

TOLERANCE, RELATIVE_TOLERANCE = 0.1, 0.02

_SKEWNESS = math.sqrt(8)  # of χ² with one degree of freedom, which is 2nG for one regular parameter
_FACTORS = [2**k for k in range(11)]  # of the replications; beyond a thousand, advice is of no use
_MARGIN = 0.8  # a forecast aims this far inside the tolerance, since a standard error is itself off by a tenth or so
_BY_CHANCE = 1e-3  # a fit whose χ² is rarer than this is bad for a reason


class Verdict(StrEnum):
    AGREES = "agrees"
    DISAGREES = "disagrees"
    INCONCLUSIVE = "inconclusive"


class Judgement(NamedTuple):
    verdict: Verdict
    note: str = ""


class Claimed(NamedTuple):
    """What theory says of a limit, and how it is to be tested."""

    value: float
    error: float
    """The numerical error of `value`."""
    multiplier: float

    @property
    def tolerance(self) -> float:
        """The widest interval that counts as agreement."""
        return max(TOLERANCE, RELATIVE_TOLERANCE * abs(self.value))

    def half_width(self, limit: Limit) -> float:
        return self.multiplier * limit.se + self.error


def multiplier(comparisons: int, replications: int) -> float:
    """Standard errors in the half-width of intervals that all hold at once (Bonferroni, with Student's t).

    The mean of few skewed rows has a long arm. By Edgeworth's expansion of t, it is longer by γ·(2t² + 1)/(6·√rows).
    """
    from scipy import special

    freedom = min(replications, SCRAMBLES) - 1
    t = float(special.stdtrit(freedom, 1 - (1 - CONFIDENCE) / (2 * max(comparisons, 1))))
    return t if replications >= FLOOR else t + _SKEWNESS * (2 * t * t + 1) / (6 * math.sqrt(replications))


def is_vague(limit: Limit, series: Series) -> bool:
    """Whether three standard errors exceed both 1 and half of the last mean: such a limit says less than the means."""
    return math.isfinite(limit.se) and bool(3 * limit.se > max(1, abs(series.mean[-1]) / 2))


def judge(series: Series, claimed: Claimed, largest_n: int) -> Judgement:
    """The verdict on a finite theory, from three or more finite means. No advice goes beyond `largest_n`."""
    limit = extrapolate(series)
    half_width = claimed.half_width(limit)
    if is_vague(limit, series):
        open_since = "the limit is too uncertain to give"
    elif abs(limit.value - claimed.value) > half_width:
        return Judgement(Verdict.DISAGREES)
    elif half_width <= claimed.tolerance:
        return Judgement(Verdict.AGREES)
    else:
        open_since = f"the half-width must fall to {claimed.tolerance:.2g}"
    return Judgement(Verdict.INCONCLUSIVE, f"{open_since}: {_advice(series, limit, claimed, largest_n)}")


def _advice(series: Series, limit: Limit, claimed: Claimed, largest_n: int) -> str:
    from scipy import special

    if claimed.error > _MARGIN * claimed.tolerance:
        return f"the theory itself is only known to {claimed.error:.2g}"
    if series.logarithmic:
        return "the gap to it shrinks like 1/log n, so neither replications nor larger n are sure to settle it"
    if len(series.n) > MIN_SIZES and special.chdtrc(len(series.n) - MIN_SIZES, limit.misfit) < _BY_CHANCE:
        return "the means do not follow the model's rate, so replace the smallest n by larger ones"
    if (remedy := cheapest_remedy(series, claimed, largest_n)) is None:
        return f"even {_FACTORS[-1]:,} times the replications would not settle it"
    steps = [f"add n = {' and '.join(f'{n:,}' for n in remedy.added)}"] if remedy.added else []
    return ", and ".join(steps + [f"run {remedy.factor:,} times the replications"] * (remedy.factor > 1))


class Remedy(NamedTuple):
    added: list[int]
    """Larger n."""
    factor: int
    """Of the replications in every cell."""


def cheapest_remedy(series: Series, claimed: Claimed, largest_n: int) -> Remedy | None:
    """The fewest fits that would bring the half-width within the tolerance, by the same fit to forecast errors."""
    larger = [n for n in (10 * int(series.n[-1]), 100 * int(series.n[-1])) if n <= largest_n]
    remedies = [Remedy(larger[:count], factor) for count in range(len(larger) + 1) for factor in _FACTORS]
    remedies.sort(key=lambda remedy: remedy.factor * (len(series.n) + len(remedy.added)))
    for remedy in remedies[1:]:  # the first is to do nothing
        n = np.append(series.n, remedy.added)
        se = np.pad(series.se, (0, len(remedy.added)), mode="edge") / math.sqrt(remedy.factor)
        forecast = extrapolate(series._replace(n=n, mean=np.full(len(n), series.mean[-1]), se=se))
        if claimed.half_width(forecast) <= _MARGIN * claimed.tolerance:
            return remedy
    return None
