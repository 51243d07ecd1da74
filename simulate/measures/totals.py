"""What every measure is made from, in terms of l = log p(y | x, w) − log q(y | x)."""

import math
from typing import NamedTuple, Protocol

from simulate.inference.fits import Fit
from simulate.values import Array, Arrays


class Peak(NamedTuple):
    """The maximum of a model's likelihood on one dataset."""

    distance: float = math.nan
    """S = Σ −l there. It is NaN where the likelihood has no upper bound that an optimiser could find."""
    parameters: float = math.nan
    n: float = math.nan


class Marginal(NamedTuple):
    """What needs the posterior at other β too. Either is NaN where it could not be had."""

    free_energy: float = math.nan
    """−log ∫ prior · Π e^l."""
    wbic: float = math.nan
    """The mean of Σ −l under the posterior at β = 1/log n."""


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
    beta: float = 1.0
    """That of the posterior."""
    peak: Peak = Peak()
    marginal: Marginal = Marginal()
    distance_at_mean: float = math.nan
    """Σ −l at the posterior mean of the parameters."""


class Reading(NamedTuple):
    totals: Totals
    identified: Array | None = None
    """Quantities that the data identify, as (quantity, draw), for the diagnostics of chains."""
    log_ratio: Array | None = None
    """Σ l for each draw, where the meter has had to work it out."""


class Meter(Protocol):
    """Holds what is needed of one dataset."""

    def read(self, fit: Fit, loo: bool) -> Reading:
        """`loo_excess` is NaN unless `loo`."""

    def log_ratio(self, draws: Arrays) -> Array:
        """Σ l over the training points, for each of a few draws."""
