"""Every measure, declared once: its column, its label, its meaning, and how a fit gives it."""

import math
from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from simulate.inference.methods import Method
from simulate.inference.posing import Learner
from simulate.measures.totals import Totals


class Needs(Enum):
    """What a cell must offer for a measure to be taken."""

    NOTHING = auto()
    LOO = auto()
    BAYES_FACTOR = auto()
    CRITERIA = auto()


class Of(Enum):
    """The learners for which a measure has a meaning. For the others it is empty."""

    ANY_LEARNER = auto()
    ANY_POSTERIOR = auto()
    """The method `bayes`, at any β."""
    PLAIN_BAYES = auto()
    """The method `bayes` at β = 1."""

    def includes(self, learner: Learner) -> bool:
        is_posterior = learner.method is Method.BAYES
        return {Of.ANY_LEARNER: True, Of.ANY_POSTERIOR: is_posterior, Of.PLAIN_BAYES: learner.is_plain_bayes}[self]


class InTheLimit(NamedTuple):
    """The limit of a measure's mean as n grows, as a·λ + b·μ in the paper's two coefficients."""

    of_lambda: float = 0
    of_mu: float = 0


class Measure(NamedTuple):
    name: str
    """Its column in the tables."""
    label: str
    """Its name in figures, on the page and in the terminal."""
    meaning: str
    value: Callable[[Totals], float]
    limit: InTheLimit | None = None
    needs: Needs = Needs.NOTHING
    is_share: bool = False
    """A mean of zeros and ones, which control variates could push out of [0, 1]."""
    of: Of = Of.ANY_LEARNER
    is_criterion: bool = False
    """Whether it is worked out from a dataset alone, to choose the learner for which it is least."""
    may_be_empty: bool = False
    """Whether a sound fit can lack it. Its cell then has no mean of this measure, and keeps the others."""


GENERALIZATION = Measure(
    "two_n_G",
    "2nG",
    "2n times the generalization error: the Kullback distance from the truth to the fit's prediction of a fresh point",
    lambda totals: 2 * totals.fresh_loss,
    InTheLimit(of_lambda=1),
)
TRAINING = Measure(
    "two_n_T",
    "2nT",
    "2n times the training error: the same log ratio of truth to prediction, averaged over the training points",
    lambda totals: 2 * totals.training_loss,
    InTheLimit(of_mu=1),
)
WAIC = Measure(
    "two_n_WAIC",
    "WAIC",
    "the widely applicable information criterion, which estimates 2nG from the training points",
    lambda totals: 2 * (totals.training_loss + totals.beta * totals.variance),
    InTheLimit(of_lambda=1),
    of=Of.ANY_POSTERIOR,
    is_criterion=True,
)
LOO = Measure(
    "two_n_LOO",
    "LOO",
    "leave-one-out cross-validation, which estimates 2nG from the training points",
    lambda totals: WAIC.value(totals) + 2 * totals.loo_excess,
    InTheLimit(of_lambda=1),
    Needs.LOO,
    of=Of.PLAIN_BAYES,
    is_criterion=True,
)
RLCT = Measure(
    "rlct",
    "rlct",
    "the learning coefficient (real log canonical threshold), which is half the parameters in a regular model",
    lambda totals: totals.beta * (totals.fresh_distance + totals.training_distance) / 2,
    InTheLimit(of_lambda=1 / 2),
    of=Of.ANY_POSTERIOR,
)
NU = Measure(
    "nu",
    "ν",
    "the singular fluctuation: half the posterior variance of the log-likelihood, summed over the training points",
    lambda totals: totals.beta * totals.variance / 2,
    InTheLimit(of_lambda=1 / 4, of_mu=-1 / 4),
    of=Of.ANY_POSTERIOR,
)
LOG_BAYES_FACTOR = Measure(
    "log_bayes_factor",
    "log Bayes factor",
    "the log of the learner's marginal likelihood over that of y = 0",
    lambda totals: totals.log_bayes_factor,
    needs=Needs.BAYES_FACTOR,
    of=Of.PLAIN_BAYES,
)
PICKS_NULL = Measure(
    "picks_null",
    "picks y = 0",
    "the share of datasets in which the Bayes factor favours y = 0",
    lambda totals: float(totals.log_bayes_factor < 0),
    needs=Needs.BAYES_FACTOR,
    is_share=True,
    of=Of.PLAIN_BAYES,
)
FREE_ENERGY = Measure(
    "free_energy",
    "free energy",
    "minus the log of the marginal likelihood, relative to the truth's likelihood; it grows like rlct·log n",
    lambda totals: totals.marginal.free_energy,
    needs=Needs.CRITERIA,
    of=Of.PLAIN_BAYES,
    is_criterion=True,
    may_be_empty=True,
)
WBIC = Measure(
    "WBIC",
    "WBIC",
    "the widely applicable Bayesian information criterion, which estimates the free energy from β = 1/log n",
    lambda totals: totals.marginal.wbic,
    needs=Needs.CRITERIA,
    of=Of.PLAIN_BAYES,
    is_criterion=True,
    may_be_empty=True,
)
BIC = Measure(
    "BIC",
    "BIC",
    "S + (d/2)·log n, with S the log ratio of truth to model at the maximum likelihood, and d the parameters",
    lambda totals: totals.peak.distance + totals.peak.parameters / 2 * math.log(totals.peak.n),
    needs=Needs.CRITERIA,
    is_criterion=True,
    may_be_empty=True,
)
AIC = Measure(
    "two_n_AIC",
    "AIC",
    "2S + 2d, which estimates 2nG of maximum likelihood in a regular model",
    lambda totals: 2 * (totals.peak.distance + totals.peak.parameters),
    needs=Needs.CRITERIA,
    is_criterion=True,
    may_be_empty=True,
)
DIC = Measure(
    "two_n_DIC",
    "DIC",
    "the deviance information criterion, which estimates 2nG in a regular model from the posterior mean",
    lambda totals: 2 * (2 * totals.training_distance - totals.distance_at_mean),
    needs=Needs.CRITERIA,
    of=Of.PLAIN_BAYES,
    is_criterion=True,
    may_be_empty=True,
)

_CRITERIA = FREE_ENERGY, WBIC, BIC, AIC, DIC
MEASURES = {
    measure.name: measure
    for measure in (GENERALIZATION, TRAINING, WAIC, LOO, RLCT, NU, LOG_BAYES_FACTOR, PICKS_NULL, *_CRITERIA)
}
