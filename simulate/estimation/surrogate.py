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

from simulate.geometry.skeleton.pilot import Pilot, reach_of
from simulate.geometry.skeleton.span import RUN, orthonormalised, pivots
from simulate.models.likelihoods import rows_of
from simulate.models.tensors import quick_exp
from simulate.models.truths import Dataset
from simulate.values import Array

_ROUGHNESS = 0.25
"""The most that a particle's log-likelihood may be off, as a standard deviation over datasets."""
_SETTLED = 0.25
"""β times the variance of θ is 1 in a direction that the data settle. The particles give it within a factor of four."""
_MOST_DRAWN, _MOST_DEALT = 256, 512
_PIECES = 128
_POINTS_PER_SHARER = 128
"""One more dataset shares an x for so many points: the more there are, the less h depends on x."""
_LINEAR_SHARE = 0.3
"""Of the variance of h: the part that no choice of pieces reduces. It is 0 where the model is even around its truth."""

# Costs, in evaluations of one point's log-likelihood. No clock enters, so a row is the same on any machine.
_GRADIENTS_IN_FIT = 100_000
_COST_OF_A_STEP = 50
_COST_OF_DRAWING = 12  # for each point
_COST_OF_WEIGHING = 5_000
_SPREAD_RATIO = 10
"""The standard deviation of h, over that of what it leaves of a measure: 5 to 12 in the models tried."""
_SAVED_IN_A_ROW, _SAVED_AT_A_POINT, _SAVED_BY_A_SKELETON = 700_000, 200, 5_000
"""By the measures, against their plainest form; and by the easiest of fits, for each point that it is spared."""
_FEWEST_DRAWN = 4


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
        """The best number is (sd that it removes / sd of what h leaves)·√(cost of a fit / cost of one).

        They may cost no more than the other shortcuts save, so that a fixed number of rows takes no longer for them.
        """
        fit = _GRADIENTS_IN_FIT * (fitted_points + _COST_OF_A_STEP) + 64 * n
        drawing = n * (anchors + _COST_OF_DRAWING) / _LINEAR_SHARE + _COST_OF_WEIGHING
        saved = _SAVED_IN_A_ROW + _SAVED_AT_A_POINT * n + _SAVED_BY_A_SKELETON * max(n - 2 * fitted_points, 0)
        affordable = max(saved // (n * (anchors + _COST_OF_DRAWING) + _COST_OF_WEIGHING), _FEWEST_DRAWN)
        drawn = min(math.ceil(_SPREAD_RATIO * math.sqrt(fit / drawing)), affordable, _MOST_DRAWN)
        groups = math.ceil(drawn / math.ceil(n / _POINTS_PER_SHARER))
        sharers = math.ceil(drawn / groups)
        dealt = min(saved // (2 * _COST_OF_WEIGHING), _MOST_DEALT)
        return cls(groups, sharers, max(min(dealt // drawn, math.ceil(sharers / 2)), 1))


class Surrogate:
    """Let √n·l(z, w) ≈ θ(w)·φ(z) + a constant, with φ of unit covariance under the truth. A dataset enters through
    g = Σ (φ(z_i) − E φ)/√n alone, and moves the log-likelihood by β·g·θ(w)."""

    @np.errstate(invalid="ignore")  # no particle may be usable, and then there are no controls
    def __init__(self, pilot: Pilot, beta: float, parameters: int, fitted_points: int) -> None:
        self._log_ratio, particles = pilot.skeleton.span.log_ratio, pilot.particles
        self._beta, n = beta, self._log_ratio.truth.n
        usable = np.isfinite(particles.table).all(axis=0) & np.isfinite(particles.log_likelihood)
        table = np.where(usable, particles.table, 0)
        table = (table - table.mean(axis=0)) * math.sqrt(n / len(table))
        # A particle far below where posteriors lie needs less accuracy, and its l is mostly of a higher order.
        depth = np.max(particles.log_likelihood, where=usable, initial=-np.inf) - particles.log_likelihood
        nearness = np.where(usable, 1 / np.fmax(depth / reach_of(parameters), 1), 0)
        needed = takewhile(lambda pivot: beta * pivot[1] > _ROUGHNESS, pivots(table * nearness))
        chosen = [column for column, _ in islice(needed, 2 * parameters + 6)]
        basis, self._mixing = orthonormalised(table[:, chosen])
        self._anchors, self._theta = rows_of(particles.values, np.array(chosen, dtype=int)), table.T @ basis
        self._log_likelihood = np.where(usable, particles.log_likelihood, 0)
        self._log_density = np.where(usable, particles.log_density, np.inf)
        self._centre = n * self._log_ratio.summed(self._anchors, pilot.points) / len(pilot.points.y) if chosen else 0
        self._response = self._covariance(self._weights(self._log_likelihood))
        spread, axes = np.linalg.eigh(self._covariance(nearness**2 / (nearness**2).sum()))
        self._settled = axes * np.minimum(beta * spread / _SETTLED, 1)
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
        """To second order, 2nG is ‖E θ‖², Σ Var[l] is E‖θ‖² − ‖E θ‖², and 2nT is −2·E Σ l − Σ Var[l].

        The weights degenerate as the parameters grow many. There the posterior mean of θ is nearly linear in g, and
        two more numbers are the same quantities under that linear response. With yet more parameters the weights do not
        even give the response, and the last number is the square of g in the directions that the data settle.
        """
        g = np.nan_to_num(sums - self._centre, posinf=0, neginf=0) @ self._mixing
        log_likelihood = self._log_likelihood + self._beta * g @ self._theta.T
        weights, linear = self._weights(log_likelihood), g @ self._response
        mean = weights @ self._theta
        fresh, spread = (mean**2).sum(axis=1), weights @ (self._theta**2).sum(axis=1)
        weighted = fresh, spread, fresh - spread - 2 * (weights * log_likelihood).sum(axis=1) / self._beta
        return np.column_stack([*weighted, *np.sum([linear**2, linear * g, (g @ self._settled) ** 2], axis=2)])

    def _weights(self, log_likelihood: Array) -> Array:
        log_weights = log_likelihood - self._log_density
        weights = quick_exp(log_weights - log_weights.max(axis=-1, keepdims=True))
        return np.asarray(weights / weights.sum(axis=-1, keepdims=True))

    def _covariance(self, weights: Array) -> Array:
        """Of θ."""
        centred = self._theta - weights @ self._theta
        return np.asarray(centred.T * weights @ centred)
