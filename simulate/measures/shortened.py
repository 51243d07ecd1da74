"""The measures of any model from a sketch of its dataset, at a cost that does not grow with n."""

from dataclasses import dataclass

import numpy as np

from simulate.inference.fits import Fit
from simulate.measures.any_model import AnyModelMeter
from simulate.measures.fresh import StandIn, fresh_means
from simulate.measures.sketch import Moments, Sketch
from simulate.measures.totals import Reading, Totals
from simulate.models.points import FEWEST_ROWS
from simulate.models.truths import Dataset
from simulate.values import Array

_FEWEST_POINTS, _MOST_POINTS = 2048, 8192
_FARTHEST = 2
"""The stand-in at a fresh point is cut off at this |log(p/q)|, so that no rare point can make it noisy."""


@dataclass
class ShortenedMeter(AnyModelMeter):
    sketch: Sketch

    def read(self, fit: Fit, loo: bool) -> Reading:
        sketch, draws = self.sketch, fit.draws().pooled()
        span, counts = sketch.skeleton.span, sketch.counts
        n = self.truth.n
        with np.errstate(invalid="ignore"):  # a draw with no density makes the row not finite, which its status says
            coefficients = sketch.skeleton.coefficients(draws)
            moments, (at_sample, watched) = Moments.of(coefficients), self.at_points(draws, sketch.sample, loo)
            near_mean, near_variance = moments.at(span.features(sketch.sample))
            summed_mean = sketch.feature_sum @ moments.mean
            summed_variance = np.vdot(sketch.feature_gram, moments.covariance)
            # To second order, −log E[e^l] = −E[l] − Var[l]/2.
            loss = counts @ (at_sample.loss + near_mean + near_variance / 2) - summed_mean - summed_variance / 2
            distance = counts @ (near_mean - at_sample.mean) - summed_mean
            variance = counts @ (at_sample.variance - near_variance) + summed_variance
            excess = counts @ at_sample.loo_excess
        fresh = fresh_means(self.truth, self.learner, draws, np.random.default_rng(self.seed), self._stand_in(moments))
        totals = Totals(loss, n * fresh.loss, n * fresh.bias, distance, n * fresh.distance, variance, excess)
        total = sketch.feature_sum @ coefficients
        return Reading(totals, np.vstack([watched[:-1], total]), total)

    def _stand_in(self, moments: Moments) -> StandIn:
        def at(points: Dataset) -> Array:
            """With r = log(p/q) ≈ E[l] + Var[l]/2, G's integrand is q·(e^r − 1 − r), and K's has Var[l]/2 more."""
            with np.errstate(invalid="ignore", over="ignore"):
                mean, variance = np.nan_to_num(moments.at(self.sketch.skeleton.span.features(points)))
            half_variance = np.clip(variance / 2, 0, _FARTHEST)
            r = np.clip(mean + half_variance, -_FARTHEST, _FARTHEST)
            return np.stack([np.expm1(r) - r, np.expm1(r) - r + half_variance])

        # With many features, these points should cost no more than the dataset's own.
        is_cheap = self.sketch.skeleton.size <= FEWEST_ROWS
        return StandIn(at, _MOST_POINTS if is_cheap else min(max(self.truth.n, _FEWEST_POINTS), _MOST_POINTS))
