"""R-hat and the effective sample size of identified quantities, as Stan and ArviZ define them, and the divergences."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from simulate.inference.cache import Function, compiled
from simulate.measures.pointwise import GROUPS
from simulate.models.tensors import Traced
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
    moving = np.ptp(identified, axis=1) != 0 if np.isfinite(identified).all() else np.zeros(1, dtype=bool)
    if not moving.any():
        return Diagnostics(float(diverging.sum()))
    # Ranks also catch a chain that froze at a typical value. They cost as much as a whole fit of a one-chain model,
    # whose coordinates leave nowhere to freeze.
    if len(diverging) > 1:
        folded = abs(identified - np.median(identified, axis=1, keepdims=True))
        identified = _normal_scores(np.vstack([identified, folded]))
    grouped = identified.reshape(len(identified), GROUPS, -1)
    half = grouped.shape[2] // 2
    halves = np.concatenate([grouped[:, :, :half], grouped[:, :, -half:]], axis=1)
    r_hat, ess = (np.asarray(values).reshape(-1, len(moving)) for values in _r_hat_and_ess(halves.shape)(halves))
    # A point can be blind to the parameters, as at x = 0.
    return Diagnostics(float(diverging.sum()), float(r_hat[:, moving].max()), float(ess[0, moving].min()))


def _normal_scores(values: Array) -> Array:
    """What the rank-normalised R-hat and the bulk ESS work on."""
    from scipy import special, stats

    return np.asarray(special.ndtri((stats.rankdata(values, axis=1) - 3 / 8) / (values.shape[1] + 1 / 4)))


@lru_cache(maxsize=32)
def _r_hat_and_ess(shape: tuple[int, ...]) -> Function:
    """BlackJAX's, compiled for (quantity, chain, draw). ArviZ's would take as long as the fit that they judge."""

    def both(halves: Traced) -> Traced:
        from blackjax.diagnostics import effective_sample_size, potential_scale_reduction

        return potential_scale_reduction(halves, 1, 2), effective_sample_size(halves, 1, 2)

    return compiled(lambda: both, [np.zeros(shape)], "r_hat and ess")
