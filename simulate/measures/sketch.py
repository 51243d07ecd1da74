"""What a skeleton's features keep of one dataset: enough to fit it, to check the fit, and to shorten its sums.

With l(z, w) ≈ φ(z)·c(w), a point's posterior mean and variance of l are close to φ·E c and φᵀ·Cov(c)·φ. Their sums over
all the points need only Σ φ and Σ φφᵀ. The plain formulas are then worked out at a sample of the points, for what those
two leave; so a measure is unbiased however poor the skeleton is.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from simulate.geometry.skeleton.calibration import calibrated, drawn_by_leverage, whitening_of
from simulate.geometry.skeleton.span import RUN
from simulate.geometry.skeleton.weighted_points import Skeleton
from simulate.inference.posing import WeightedPoints
from simulate.models.likelihoods import count_of, rows_of
from simulate.models.truths import Dataset
from simulate.values import Array, Arrays

_OUTLYING, _OTHERS = 96, 160
_CHECKED = 8
_TOLERANCES = np.array([0.25, 0.01])
"""Of β·Σ l: at the draws that are farthest out, each of which is a thousandth of a fit; and at typical ones."""


class Moments(NamedTuple):
    """The mean and the covariance of c over a fit's draws."""

    mean: Array
    covariance: Array

    @classmethod
    def of(cls, coefficients: Array) -> "Moments":
        centred = coefficients - coefficients.mean(axis=1, keepdims=True)
        return cls(coefficients.mean(axis=1), centred @ centred.T / centred.shape[1])

    def at(self, features: Array) -> tuple[Array, Array]:
        """The stand-ins for E[l] and Var[l] at each point."""
        return features @ self.mean, np.einsum("pk,pk->p", features @ self.covariance, features)


class Sketch:
    def __init__(self, skeleton: Skeleton, dataset: Dataset, rng: np.random.Generator, sampled: int = 0) -> None:
        """It is fitted on the skeleton's own points, or on so many `sampled` from the dataset."""
        self.skeleton, self._dataset, self._rng, self._sampled, leverages = skeleton, dataset, rng, sampled, []
        self.feature_sum, self.feature_gram = np.zeros(skeleton.size), np.zeros((skeleton.size, skeleton.size))
        for features in map(skeleton.span.features, dataset.runs(RUN)):
            with np.errstate(invalid="ignore", over="ignore"):  # `is_finite` tells
                self.feature_sum += features.sum(axis=0)
                self.feature_gram += features.T @ features
                leverages.append(np.einsum("pk,pk->p", features, features))
        # The points that stand out count for themselves, and a random sample counts for the others.
        order = np.argsort(-np.concatenate(leverages), kind="stable")
        outlying, others = order[:_OUTLYING], order[_OUTLYING:]
        drawn = rng.choice(others, min(_OTHERS, len(others)), replace=False)
        self.sample = dataset.rows(np.concatenate([drawn, outlying]))
        self.counts = np.concatenate([np.full(len(drawn), len(others) / max(len(drawn), 1)), np.ones(len(outlying))])

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self.feature_gram).all())

    @cached_property
    def weighted_points(self) -> WeightedPoints:
        """They have the dataset's Σ φ."""
        if not self._sampled:
            return WeightedPoints(self.skeleton.points, self.skeleton.weights(self.feature_sum))
        span, whitening = self.skeleton.span, whitening_of(self.feature_gram)
        leverages = [((span.features(run) @ whitening) ** 2).sum(axis=1) for run in self._dataset.runs(RUN)]
        rows, counts = drawn_by_leverage(np.concatenate(leverages), self._sampled, self._rng)
        points = self._dataset.rows(rows)
        weights = calibrated(counts, span.features(points) @ whitening, self.feature_sum @ whitening)
        return WeightedPoints(points, weights)

    def confirms(self, draws: Arrays, beta: float, margins: tuple[float, float] = (1, 1)) -> bool:
        """Whether the weighted points give the exact Σ l, up to a constant. The margins divide the tolerances."""
        return bool((beta * np.abs(self.errors(draws)) <= np.repeat(_TOLERANCES / margins, _CHECKED)).all())

    def errors(self, draws: Arrays) -> Array:
        coefficients, count = self.skeleton.coefficients(draws), count_of(draws)
        log_ratio, (points, weights) = self.skeleton.span.log_ratio, self.weighted_points
        with np.errstate(invalid="ignore"):
            centred = coefficients - coefficients.mean(axis=1, keepdims=True)
            distances = (centred**2 / ((centred**2).mean(axis=1, keepdims=True) + 1e-300)).sum(axis=0)
            rows = np.concatenate([np.argsort(distances)[-_CHECKED:], np.arange(_CHECKED) * count // _CHECKED])
            checked = rows_of(draws, rows)
            errors = log_ratio.summed(checked, self._dataset) - weights @ log_ratio(checked, points)
            return np.asarray(errors - np.median(errors))
