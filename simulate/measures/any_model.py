"""The measures of any learner on any truth, from its log-likelihood at the training points and at fresh ones."""

from dataclasses import dataclass
from typing import NamedTuple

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


class AtPoints(NamedTuple):
    """Posterior averages of l, with an entry for each point."""

    loss: Array
    variance: Array
    mean: Array
    loo_excess: Array


@dataclass
class AnyModelMeter:
    truth: AnyTruth
    learner: Model
    dataset: Dataset
    seed: np.random.SeedSequence

    def read(self, fit: Fit, loo: bool) -> Reading:
        draws, n = fit.draws().pooled(), self.truth.n
        at_points, identified = self.at_points(draws, self.dataset, loo)
        with np.errstate(invalid="ignore"):
            loss, variance, mean, excess = np.sum(at_points, axis=1)
        fresh = fresh_means(self.truth, self.learner, draws, np.random.default_rng(self.seed))
        totals = Totals(loss, n * fresh.loss, n * fresh.bias, -mean, n * fresh.distance, variance, excess)
        return Reading(totals, identified, identified[-1])

    def at_points(self, draws: Arrays, points: Dataset, loo: bool) -> tuple[AtPoints, Array]:
        """Also gives each draw's l at a few points and, last, its sum. No relabelling or sign flip changes those."""
        likelihood, log_q = likelihood_of(self.learner), self.truth.log_q(points.x, points.y)
        averages, total = np.full((4, len(log_q)), np.nan), np.zeros(count_of(draws))
        with np.errstate(invalid="ignore"):  # a draw with no density makes the row not finite, which its status says
            for chunk in chunks(len(log_q), len(total)):
                log_ratio = likelihood.log_density(draws, points.x[chunk], points.y[chunk]) - log_q[chunk, None]
                averages[:3, chunk], total = (*pointwise(log_ratio), log_ratio.mean(axis=1)), total + log_ratio.sum(0)
                if loo:
                    averages[3, chunk] = loo_excess(log_ratio)
                if not chunk.start:
                    watched = log_ratio[:_WATCHED_POINTS]
        return AtPoints(*averages), np.vstack([watched, total])

    def log_ratio(self, draws: Arrays) -> Array:
        x, y = self.dataset.x, self.dataset.y
        return np.asarray(likelihood_of(self.learner).log_density(draws, x, y).sum(0) - self.truth.log_q(x, y).sum())
