"""The measures of any learner on any truth, from its log-likelihood at the training points and at fresh ones."""

import math
from dataclasses import dataclass

import numpy as np

from simulate.inference.fits import Fit
from simulate.measures.fresh import fresh_means
from simulate.measures.pointwise import loo_excess, pointwise
from simulate.measures.totals import Reading, Totals
from simulate.models.likelihoods import chunks, count_of, likelihood_of
from simulate.models.model import Model
from simulate.models.truths import AnyTruth, Dataset
from simulate.values import Array, Arrays

_WATCHED_POINTS = 8


def identified(log_ratio: Array, total: Array) -> Array:
    """The log-likelihood of a few points, and of all: no relabelling or sign flip changes it."""
    return np.vstack([log_ratio[:_WATCHED_POINTS], total])


@dataclass
class AnyModelMeter:
    truth: AnyTruth
    learner: Model
    dataset: Dataset
    seed: np.random.SeedSequence

    def read(self, fit: Fit, loo: bool) -> Reading:
        draws, x, y, n = fit.draws().pooled(), self.dataset.x, self.dataset.y, self.truth.n
        likelihood, log_q = likelihood_of(self.learner), self.truth.log_q(x, y)
        loss = variance = excess = 0.0
        total = np.zeros(count_of(draws))
        with np.errstate(invalid="ignore"):  # a draw with no density makes the row not finite, which its status says
            for chunk in chunks(n, len(total)):
                log_ratio = likelihood.log_density(draws, x[chunk], y[chunk]) - log_q[chunk, None]
                losses, variances = pointwise(log_ratio)
                loss, variance, total = loss + losses.sum(), variance + variances.sum(), total + log_ratio.sum(axis=0)
                excess += loo_excess(log_ratio).sum() if loo else math.nan
                if not chunk.start:
                    first = log_ratio
        fresh = fresh_means(self.truth, self.learner, draws, np.random.default_rng(self.seed))
        totals = Totals(loss, n * fresh.loss, n * fresh.bias, -total.mean(), n * fresh.distance, variance, excess)
        return Reading(totals, identified(first, total), total)

    def log_ratio(self, draws: Arrays) -> Array:
        x, y = self.dataset.x, self.dataset.y
        return np.asarray(likelihood_of(self.learner).log_density(draws, x, y).sum(0) - self.truth.log_q(x, y).sum())
