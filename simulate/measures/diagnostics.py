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

    # Ranks also catch a chain that froze at a typical value. They cost as much as a whole fit of a one-chain model,
    # whose coordinates leave nowhere to freeze.
    r_hat_method, ess_method = ("split", "mean") if len(diverging) == 1 else ("rank", "bulk")
    if not np.isfinite(identified).all():
        return Diagnostics(float(diverging.sum()))
    grouped = identified.reshape(len(identified), GROUPS, -1)
    moving = np.ptp(grouped, axis=(1, 2)) != 0  # a point can be blind to the parameters, as at x = 0
    grouped = grouped[moving] if moving.any() else grouped
    with np.errstate(invalid="ignore", divide="ignore"):  # chains that never moved give NaN, which fails the fit
        r_hat, ess = array_stats.rhat(grouped, method=r_hat_method), array_stats.ess(grouped, method=ess_method)
    return Diagnostics(float(diverging.sum()), float(np.max(r_hat)), float(np.min(ess)))
