"""The measures of a regression, at a cost that does not grow with n.

The loss of a point is close to a quadratic in δ = w − w0, whose sum over all the training points, and whose mean over
a fresh point, follow exactly from the posterior's mean and covariance. Only the small remainder is averaged over a
sample of points, so each measure is unbiased whatever the posterior looks like.
"""

import math
from dataclasses import dataclass

import numpy as np

from simulate.inference.fits import Fit, Solved
from simulate.measures.deviations import ExactDeviation, Points, SampledDeviation
from simulate.measures.totals import Reading, Totals
from simulate.models.likelihoods import runs_of
from simulate.models.pooled import APART
from simulate.models.regression import Regression
from simulate.models.truths import RegressionDataset
from simulate.values import Array, Arrays

type Deviation = SampledDeviation | ExactDeviation

_CHUNK_ENTRIES = 2**17


@dataclass
class RegressionMeter:
    model: Regression
    n: int
    seed: np.random.SeedSequence
    sample: Points
    """The first points of the dataset. They are exchangeable, so this is a random sample."""
    gram: Array
    score_sum: Array
    score_gram: Array
    """Σ φ and Σ φφᵀ over all the points."""
    fresh_pairs: int

    @classmethod
    def of(cls, dataset: RegressionDataset, exact: bool, seed: np.random.SeedSequence) -> "RegressionMeter":
        model = dataset.truth
        n, size = dataset.n, math.prod(model.shape)
        runs = runs_of(dataset.apart, _CHUNK_ENTRIES // size)
        chunks = (Points(dataset.features[rows], dataset.noise[rows]) for rows in runs)
        score_gram = sum(scores.T @ scores for scores in map(Points.scores, chunks)) + _pooled_score_gram(dataset)
        # Enough points to keep the remainder's noise below the chain's: it grows with size, and falls with n.
        kept = int(np.clip(16 * size, 1024 if exact else 128, APART))
        pairs = int(np.clip(128 * size / math.sqrt(n), 8, 96)) * (4 if exact else 1)
        sample = Points(dataset.features[:kept].copy(), dataset.noise[:kept].copy())
        score_sum = (dataset.features.T @ dataset.noise).ravel()
        return cls(model, n, seed, sample, dataset.gram, score_sum, np.asarray(score_gram), pairs)

    def read(self, fit: Fit, loo: bool) -> Reading:
        w0 = self.model.w0(self.n)
        if isinstance(fit, Solved):
            return Reading(self._totals(ExactDeviation(fit.mixture, w0), loo))
        w = fit.draws().variables["w"]
        return Reading(self._totals(SampledDeviation(w, w0), loo), identified=w.reshape(-1, w0.size).T)

    def log_ratio(self, draws: Arrays) -> Array:
        """Σ l = δ·Σφ − δᵀEᵀEδ/2."""
        delta = draws["w"].reshape(-1, *self.model.shape) - self.model.w0(self.n)
        scores = self.score_sum.reshape(self.model.shape)
        return np.asarray((delta * (scores - self.gram @ delta / 2)).sum(axis=(1, 2)))

    def _totals(self, deviation: Deviation, loo: bool) -> Totals:
        quadratic = Quadratic(deviation.mean, deviation.covariance, self.model.shape)
        distance, variance = quadratic.summed(self.gram, self.score_sum, self.score_gram)
        loss_at, variance_at = deviation.pointwise(self.sample)
        near_distance, near_variance = quadratic.at(self.sample)
        remainder = np.mean(loss_at - quadratic.loss(near_distance, near_variance))
        fresh, bias = fresh_loss(deviation, quadratic, self._fresh_points())
        return Totals(
            training_loss=quadratic.loss(distance, variance) + self.n * remainder,
            fresh_loss=self.n * fresh,
            fresh_bias=self.n * bias,
            training_distance=distance,
            fresh_distance=self.n * quadratic.expected()[0],
            variance=variance + self.n * np.mean(variance_at - near_variance),
            loo_excess=self.n * float(deviation.loo_excess(self.sample).mean()) if loo else math.nan,
        )

    def _fresh_points(self) -> Points:
        """Pairs with opposite noise, in which the remainder's leading term cancels."""
        rng = np.random.default_rng(self.seed)
        features = self.model.features(self.model.inputs(self.fresh_pairs, rng))
        noise = rng.standard_normal((self.fresh_pairs, self.model.shape[1]))
        return Points(np.concatenate([features, features]), np.concatenate([noise, -noise]))


def _pooled_score_gram(dataset: RegressionDataset) -> Array | int:
    """The mean of Σ φφᵀ over k pooled points, given their sums of products W. That keeps each measure unbiased.

    A sum of four entries a·b·c·d has the mean (W_ab·W_cd + W_ac·W_bd + W_ad·W_bc)/(k + 2).
    """
    if not dataset.pooled:
        return 0
    e, noise = dataset.features[dataset.apart :], dataset.noise[dataset.apart :]
    cross = np.multiply.outer(e.T @ noise, e.T @ noise)
    total = np.kron(e.T @ e, noise.T @ noise)
    return np.asarray(total + (cross + cross.swapaxes(1, 3)).reshape(total.shape)) / (dataset.pooled + 2)


class Quadratic:
    """Two quadratics that stand in for a point's averages: −E[l] itself, and φᵀCφ for Var[l]."""

    def __init__(self, mean: Array, covariance: Array, shape: tuple[int, int]) -> None:
        self._mean, self._covariance = mean, covariance
        matrix = mean.reshape(shape)
        self._second_moment = matrix @ matrix.T + np.einsum("joko->jk", covariance.reshape(*shape, *shape))
        self._shrinkage = 1 / (1 + np.trace(covariance) / shape[1])

    def at(self, points: Points) -> tuple[Array, Array]:
        scores, e = points.scores(), points.features
        distance = (e @ self._second_moment * e).sum(axis=1) / 2 - scores @ self._mean
        return distance, (scores @ self._covariance * scores).sum(axis=1)

    def summed(self, gram: Array, score_sum: Array, score_gram: Array) -> tuple[float, float]:
        distance = np.vdot(self._second_moment, gram) / 2 - score_sum @ self._mean
        return float(distance), float(np.vdot(self._covariance, score_gram))

    def expected(self) -> tuple[float, float]:
        """Over a fresh point, where E[eeᵀ] and E[φφᵀ] are the identity."""
        return float(np.trace(self._second_moment)) / 2, float(np.trace(self._covariance))

    def loss[T: (float, Array)](self, distance: T, variance: T) -> T:
        """The loss to second order, shrunk as a Gaussian predictive would when the posterior is wide."""
        return self._shrinkage * (distance - variance / 2)  # type: ignore[no-any-return]


def fresh_loss(deviation: Deviation, quadratic: Quadratic, points: Points) -> tuple[float, float]:
    """G, from any points that are each drawn from the truth; and the finite-chain bias that was taken out of it."""
    loss, bias = deviation.loss(points)
    remainder = loss - quadratic.loss(*quadratic.at(points))
    return quadratic.loss(*quadratic.expected()) + float(remainder.mean()), float(bias.mean())
