"""Control variates for any model, from datasets that are never fitted.

Weighting the pilot's particles by a dataset's likelihood gives a rough posterior in a millisecond, and from it a few
numbers h that follow the measures closely. A row's controls are its own h, less the mean of h over datasets that are
drawn for that row alone. Their mean is zero whatever h is, so an error of the particles costs precision and no bias.

Drawing is what costs. So several datasets share their x, and are cut into the same pieces. Any choice of one dataset
for each piece is again a dataset of the truth, since the y are independent given x. The mean of h over such choices is
a U-statistic: from m datasets, the error of its quadratic part falls like 1/m, and not like 1/√m.
"""

import math
from itertools import islice, takewhile
from typing import NamedTuple, Self

import numpy as np

from simulate.geometry.skeleton.pilot import Pilot
from simulate.geometry.skeleton.span import RUN, orthonormalised, pivots
from simulate.models.likelihoods import rows_of
from simulate.models.truths import Dataset
from simulate.values import Array

_SAMPLE = 2048
_ROUGHNESS = 0.25
"""The most that a particle's log-likelihood may be off, as a standard deviation over datasets."""
_MOST_DRAWN, _MOST_DEALT = 256, 512
_PIECES = 128
_POINTS_PER_SHARER = 128
"""One more dataset shares an x for so many points: the more there are, the less h depends on x."""
_LINEAR_SHARE = 0.3
"""Of the variance of h: the part that no choice of pieces reduces. It is 0 where the model is even around its truth."""

# Costs, in evaluations of one point's log-likelihood. No clock enters, so a row is the same on any machine.
_GRADIENTS_IN_FIT = 100_000
_COST_OF_A_STEP = 50
_COST_OF_DRAWING = 4  # for each point
_COST_OF_WEIGHING = 10_000
_SPREAD_RATIO = 10
"""The standard deviation of h, over that of what it leaves of a measure: 5 to 12 in the models tried."""


class Unfitted(NamedTuple):
    """The datasets that one row draws."""

    groups: int
    """Each has an x of its own."""
    sharers: int
    """The datasets in a group."""
    shuffles: int
    """How often the pieces of each group are dealt out."""

    @classmethod
    def best(cls, n: int, anchors: int, fitted_points: int) -> Self:
        """The best number is (sd that it removes / sd of what h leaves)·√(cost of a fit / cost of one)."""
        fit = _GRADIENTS_IN_FIT * (fitted_points + _COST_OF_A_STEP) + 64 * n
        drawing = n * (anchors + _COST_OF_DRAWING) / _LINEAR_SHARE + _COST_OF_WEIGHING
        drawn = min(math.ceil(_SPREAD_RATIO * math.sqrt(fit / drawing)), _MOST_DRAWN)
        groups = math.ceil(drawn / math.ceil(n / _POINTS_PER_SHARER))
        sharers = math.ceil(drawn / groups)
        return cls(groups, sharers, min(_MOST_DEALT // drawn, math.ceil(sharers / 4)))


class Surrogate:
    """Let √n·l(z, w) ≈ θ(w)·φ(z) + a constant, with φ of unit covariance under the truth. A dataset enters through
    g = Σ (φ(z_i) − E φ)/√n alone, and moves the log-likelihood by β·g·θ(w)."""

    def __init__(self, pilot: Pilot, beta: float, parameters: int, fitted_points: int) -> None:
        self._log_ratio, particles = pilot.skeleton.span.log_ratio, pilot.particles
        self._beta, n = beta, self._log_ratio.truth.n
        table = self._log_ratio(particles.values, pilot.points.rows(slice(_SAMPLE)))
        usable = np.isfinite(table).all(axis=0) & np.isfinite(particles.log_likelihood)
        table = np.where(usable, table, 0)
        table = (table - table.mean(axis=0)) * math.sqrt(n / _SAMPLE)
        needed = takewhile(lambda pivot: beta * pivot[1] > _ROUGHNESS, pivots(table))
        chosen = [column for column, _ in islice(needed, 2 * parameters + 6)]
        basis, self._mixing = orthonormalised(table[:, chosen])
        self._anchors, self._theta = rows_of(particles.values, np.array(chosen, dtype=int)), table.T @ basis
        self._log_likelihood = np.where(usable, particles.log_likelihood, 0)
        self._log_density = np.where(usable, particles.log_density, np.inf)
        self._centre = n * self._log_ratio.summed(self._anchors, pilot.points) / len(pilot.points.y) if chosen else 0
        self._response = self._covariance()
        self.unfitted = Unfitted.best(n, len(chosen), fitted_points) if chosen else None

    def controls(self, dataset: Dataset, rng: np.random.Generator) -> Array:
        if self.unfitted is None:
            return np.empty(0)
        pieces, own = self._pieces(self.unfitted, rng), self._log_ratio.summed(self._anchors, dataset)
        hands = np.indices((self.unfitted.shuffles, *pieces.shape[:3]))
        dealt = pieces[rng.permuted(hands[1], axis=1), hands[2], hands[3]].sum(axis=3)
        h = self._h(np.vstack([own, dealt.reshape(-1, len(own))]))
        return np.asarray(h[0] - h[1:].mean(axis=0))

    def _pieces(self, unfitted: Unfitted, rng: np.random.Generator) -> Array:
        """Σ l over each piece, as (sharer, group, piece, anchor)."""
        truth, count = self._log_ratio.truth, _PIECES if unfitted.sharers > 1 else 1
        x = np.concatenate([truth.inputs(truth.n, rng) for _ in range(unfitted.groups)])
        sums = np.zeros((unfitted.sharers, unfitted.groups * count, len(self._mixing)))
        for of_sharer in sums:
            for start, run in zip(range(0, len(x), RUN), Dataset(x, truth.draw_y(x, rng)).runs(RUN), strict=True):
                places, firsts = np.unique((start + np.arange(len(run.y))) * count // truth.n, return_index=True)
                of_sharer[places] += np.add.reduceat(self._log_ratio(self._anchors, run), firsts)
        return sums.reshape(unfitted.sharers, unfitted.groups, count, -1)

    def _h(self, sums: Array) -> Array:
        """To second order, 2nG is ‖E θ‖², Σ Var[l] is E‖θ‖² − ‖E θ‖², and the rest follows from these and E Σ l.

        The weights degenerate as the parameters grow many. There the posterior mean of θ is nearly linear in g, and
        the last two numbers are the same quantities under that linear response.
        """
        g = np.nan_to_num(sums - self._centre, posinf=0, neginf=0) @ self._mixing
        log_likelihood = self._log_likelihood + self._beta * g @ self._theta.T
        weights, linear = self._weights(log_likelihood), g @ self._response
        mean = weights @ self._theta
        weighted = (mean**2).sum(axis=1), weights @ (self._theta**2).sum(axis=1), (weights * log_likelihood).sum(axis=1)
        return np.column_stack([*weighted, (linear**2).sum(axis=1), (linear * g).sum(axis=1)])

    def _weights(self, log_likelihood: Array) -> Array:
        from scipy.special import softmax

        return np.asarray(softmax(log_likelihood - self._log_density, axis=-1))

    def _covariance(self) -> Array:
        """Of θ, under the posterior at g = 0."""
        weights = self._weights(self._log_likelihood)
        centred = self._theta - weights @ self._theta
        return np.asarray(centred.T * weights @ centred)
