"""The measures of any PyMC model, from its log-likelihood at every training point and at fresh ones."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from simulate.inference.sampler import Draws, Posterior
from simulate.measures.pointwise import loo_excess, pointwise, predictive_loss
from simulate.measures.totals import Totals
from simulate.models.general import CHUNK, GeneralModel
from simulate.models.model import Dataset
from simulate.values import Array

_FRESH_POINTS = 2048
_NARROW = 0.05
_WATCHED_POINTS = 8


@dataclass
class GeneralEvidence:
    model: GeneralModel
    dataset: Dataset
    seed: np.random.SeedSequence

    @property
    def n(self) -> int:
        return len(self.dataset.y)

    def totals(self, posterior: Posterior, loo: bool) -> Totals:
        loss = distance = variance = excess = 0.0
        for log_ratio in self._log_ratios(posterior, self.dataset):
            losses, variances = pointwise(log_ratio)
            loss, variance = loss + losses.sum(), variance + variances.sum()
            distance -= log_ratio.mean(axis=1).sum()
            excess += loo_excess(log_ratio).sum() if loo else math.nan
        controlled = self.model.shares_support and variance / self.n < _NARROW
        fresh_loss, fresh_distance, fresh_bias = self._fresh(posterior, controlled)
        return Totals(loss, fresh_loss, fresh_bias, distance, fresh_distance, variance, excess)

    def _fresh(self, posterior: Posterior, controlled: bool) -> Array:
        """n·G, the posterior mean of n·K, and the bias taken out of n·G.

        E[e^l] − 1 cancels the first-order noise of G and K, and has mean zero if the truth shares the learner's
        support. Its variance can be infinite when the posterior is wide. The choice does not look at the fresh points.
        """
        fresh = self.model.draw_at(self.model.true_values(self.n), _FRESH_POINTS, np.random.default_rng(self.seed))
        sums = np.zeros(3)
        for log_ratio in self._log_ratios(posterior, fresh):
            control = (np.exp(log_ratio).mean(axis=1) - 1).sum() if controlled else 0
            loss, bias = predictive_loss(log_ratio)
            sums += [control + loss.sum(), control - log_ratio.mean(axis=1).sum(), bias.sum()]
        return self.n * sums / _FRESH_POINTS

    def _log_ratios(self, posterior: Posterior, points: Dataset) -> Iterator[Array]:
        for start in range(0, len(points.y), CHUNK):
            x, y = points.x[start : start + CHUNK], points.y[start : start + CHUNK]
            yield self.log_likelihood(posterior, x, y) - self.model.log_q(self.n, x, y)

    def log_likelihood(self, posterior: Posterior, x: Array, y: Array) -> Array:
        assert isinstance(posterior, Draws)
        draws = {name: values.reshape(-1, *values.shape[2:]) for name, values in posterior.variables.items()}
        return self.model.log_likelihood(draws, x, y)

    def identified(self, posterior: Posterior) -> Array:
        """The log-likelihood of a few points and of a chunk of them. Relabelling or a sign flip changes neither."""
        assert isinstance(posterior, Draws)
        log_ratio = next(self._log_ratios(posterior, self.dataset))
        watched = np.vstack([log_ratio[:_WATCHED_POINTS], log_ratio.sum(axis=0)])
        return watched.reshape(-1, *posterior.diverging.shape)
