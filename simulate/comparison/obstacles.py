"""What keeps a series of cells from any verdict, whatever its limit is."""

import math
from collections.abc import Mapping, Sequence

from simulate.comparison.verdicts import multiplier
from simulate.estimation.limits import MIN_SIZES
from simulate.measures.catalogue import GENERALIZATION, NU, WAIC
from simulate.runner.tracker import Outcome

MIN_REPLICATIONS = 32
"""With fewer, the rows are too skewed for Student's t."""

_CHECKS = 10  # as many cells may be held to their WAIC at the confidence of a verdict


def fault(outcomes: Sequence[Outcome], onset: float) -> str | None:
    """Why the means of these cells, which differ only in n, cannot be trusted."""
    if any(outcome.failed for outcome in outcomes):
        return "some fits failed: see status in replications.csv"
    for outcome in usable(outcomes, onset):
        mean, se = (dict(zip(outcome.names, values, strict=True)) for values in (outcome.means.mean, outcome.means.se))
        checked = outcome.cell.learner.is_plain_bayes and outcome.replications >= MIN_REPLICATIONS
        if checked and strays_from_waic(outcome.cell.n, outcome.replications, mean, se):
            found = f"2nG = {mean[GENERALIZATION.name]:.3g} and WAIC = {mean[WAIC.name]:.3g}"
            return f"at n = {outcome.cell.n:,}, {found} differ by more than finite n explains, so one may be wrong"
    return None


def shortage(outcomes: Sequence[Outcome], onset: float) -> str | None:
    """What these cells lack for a limit with an honest error."""
    used = usable(outcomes, onset)
    if len(used) < MIN_SIZES:
        at_least = f" of at least {math.ceil(onset):,}" if len(used) < len(outcomes) else ""
        return f"a limit needs {MIN_SIZES} or more n{at_least}"
    if min(outcome.replications for outcome in used) < MIN_REPLICATIONS:
        return f"a verdict needs {MIN_REPLICATIONS} or more replications in each cell"
    return None


def usable(outcomes: Sequence[Outcome], onset: float) -> list[Outcome]:
    """The cells from the model's onset up, by ascending n."""
    return sorted((outcome for outcome in outcomes if outcome.cell.n >= onset), key=lambda outcome: outcome.cell.n)


def strays_from_waic(n: int, replications: int, mean: Mapping[str, float], se: Mapping[str, float]) -> bool:
    """For Bayes at β = 1, leave-one-out at n has the mean of G at n − 1, and WAIC is within order 1/n of it.

    The terms that WAIC leaves out are sums of squares of a point's posterior variance, which is about 2ν/n. So the
    allowance is 2·(1 + 2ν)²/n. The standard errors are added, because 2nG and WAIC err in opposite directions.
    """
    by_chance = multiplier(_CHECKS, replications) * (se[GENERALIZATION.name] + se[WAIC.name])
    allowance = 2 * (1 + 2 * mean[NU.name]) ** 2 / n + by_chance
    return bool(abs(mean[GENERALIZATION.name] - mean[WAIC.name]) > allowance)
