"""ArviZ's R-hat and ESS on identified quantities, and the divergences."""

import math
from typing import NamedTuple

import numpy as np

from simulate.measures.pointwise import GROUPS
from simulate.values import Array


class Diagnostics(NamedTuple):
    divergences: float = math.nan
    r_hat_max: float = math.nan
    ess_min: float = math.nan

    def columns(self) -> dict[str, float]:
        count = self.divergences
        return self._asdict() | {"divergences": int(count) if math.isfinite(count) else count}


def diagnose(identified: Array, diverging: Array) -> Diagnostics:
    """`identified` is (quantity, draw), chain after chain. A single chain is compared across its quarters."""
    from arviz_stats.base import array_stats

    if not np.isfinite(identified).all():
        return Diagnostics(float(diverging.sum()))
    moving = np.ptp(identified, axis=1) != 0  # a point can be blind to the parameters, as at x = 0
    located = spread = identified[moving] if moving.any() else identified
    # Ranks also catch a chain that froze at a typical value. They cost as much as a whole fit of a one-chain model,
    # whose coordinates leave nowhere to freeze.
    if len(diverging) > 1:
        located = _normal_scores(located)
        spread = np.vstack([located, _normal_scores(abs(spread - np.median(spread, axis=1, keepdims=True)))])
    with np.errstate(invalid="ignore", divide="ignore"):  # chains that never moved give NaN, which fails the fit
        r_hat = array_stats.rhat(spread.reshape(len(spread), GROUPS, -1), method="split")
        ess = array_stats.ess(located.reshape(len(located), GROUPS, -1), method="mean")
    return Diagnostics(float(diverging.sum()), float(np.max(r_hat)), float(np.min(ess)))


def _normal_scores(values: Array) -> Array:
    """What ArviZ's rank-normalised R-hat and bulk ESS work on. Row by row, it takes several times as long."""
    from scipy import special, stats

    return np.asarray(special.ndtri((stats.rankdata(values, axis=1) - 3 / 8) / (values.shape[1] + 1 / 4)))
