"""The measures of one dataset, in terms of l = log p(y | x, w) − log q(y | x)."""

import math
from typing import NamedTuple, Protocol

from simulate.inference.sampler import Posterior
from simulate.values import Array


class Totals(NamedTuple):
    """Sums over the training points, and n times the expectations over a fresh point."""

    training_loss: float
    """Σ −log E[e^l], with E the posterior mean."""
    fresh_loss: float
    fresh_bias: float
    """What the jackknife took out of `fresh_loss`."""
    training_distance: float
    """Σ −E[l], which is the posterior mean of n·K_n."""
    fresh_distance: float
    variance: float
    """Σ Var[l]."""
    loo_excess: float
    """Σ of what the leave-one-out loss of a point adds to its training loss and variance."""
    log_bayes_factor: float = math.nan

    def fault(self, n: int) -> str:
        """A large correction means that the draws miss the tails of a wide predictive, which no jackknife mends."""
        tolerated = 0.1 + 0.05 * min(abs(self.fresh_loss), n)
        return "too few draws for so wide a predictive" if self.fresh_bias > tolerated else ""

    def measures(self) -> dict[str, float]:
        waic = 2 * (self.training_loss + self.variance)
        return {
            "two_n_G": 2 * self.fresh_loss,
            "two_n_T": 2 * self.training_loss,
            "two_n_WAIC": waic,
            "two_n_LOO": waic + 2 * self.loo_excess,
            "rlct": (self.fresh_distance + self.training_distance) / 2,
            "nu": self.variance / 2,
        }


class Evidence(Protocol):
    def totals(self, posterior: Posterior, loo: bool) -> Totals:
        """`loo_excess` is NaN unless `loo`."""

    def identified(self, posterior: Posterior) -> Array:
        """Quantities that the data identify, as (quantity, chain, draw), for the diagnostics."""

    def log_likelihood(self, posterior: Posterior, x: Array, y: Array) -> Array:
        """log p(y | x, w) as (point, draw)."""


def measure_names(loo: bool, mcmc: bool) -> list[str]:
    names = ["two_n_G", "two_n_T", "two_n_WAIC", *(["two_n_LOO"] if loo else []), "rlct", "nu"]
    return names if mcmc else [*names, "log_bayes_factor", "picks_null"]
