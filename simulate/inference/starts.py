"""Where chains start in a learner's own variables, and whether they found the posterior's mode.

Chains that all start near the prior's centre can agree with each other in a mode that has no mass.
"""

import math
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache, cached

from simulate.inference.fits import Draws
from simulate.models.graph import graph_of
from simulate.models.likelihoods import chunks, likelihood_of, near_centre, prior_pool, rows_of
from simulate.models.model import Model
from simulate.models.truths import Dataset
from simulate.values import Array, Arrays

_FROM_PRIOR = 448
_NEAR_CENTRE = 64  # with many parameters and wide priors, these beat every prior draw
_RANKING_POINTS = 128
_NEAR_STARTS = 4
_REACH = 3


class Height(NamedTuple):
    """Of a draw: β·Σ log(p/q), and that plus the log prior."""

    likelihood: float
    posterior: float

    def is_far_below(self, other: "Height", margin: float) -> bool:
        """Either alone can mislead: the prior may outweigh the data, or have a narrow spike."""
        return self.likelihood < other.likelihood - margin and self.posterior < other.posterior - margin


class Starts:
    def __init__(self, model: Model, dataset: Dataset, truth: Arrays | None) -> None:
        """`truth` has the true values, where they are values of this learner."""
        self._model, self._graph, self._dataset = model, graph_of(model), dataset
        self._truth = None if truth is None else self._graph.near(truth, 1 / (dataset.n + 1))

    def scattered(self, chains: int, rng: np.random.Generator) -> Array:
        """One start at the truth, and each other the likeliest of its own share of many draws from the prior."""
        y = self._dataset.y
        starts = self._likeliest(_candidates(self._model), min(chains, _NEAR_STARTS), _RANKING_POINTS, rng)
        if chains > _NEAR_STARTS:
            # An optimiser wants the highest peak, which may be narrow, far out, and due to a single point.
            starts += self._likeliest(_far_candidates(self._model), chains - _NEAR_STARTS, len(y), rng)
        if self._truth is not None:
            # Not the truth itself: at a singularity, or a kink, the gradient may have no value.
            starts[0] = self._truth + rng.normal(0, 0.1 / math.sqrt(len(y)), len(self._truth))
        return self._with_density(np.array(starts))

    def _likeliest(self, pool: tuple[Array, Arrays], count: int, points: int, rng: np.random.Generator) -> list[Array]:
        """The best position of each of `count` shares of a pool, on at most so many of the points."""
        (positions, values), step = pool, -(-self._dataset.n // points)
        x, y, likelihood = self._dataset.x[::step], self._dataset.y[::step], likelihood_of(self._model)
        scores = np.zeros(len(positions))
        for chunk in chunks(len(y), len(positions)):
            scores += likelihood.log_density(values, x[chunk], y[chunk]).sum(axis=0)
        shares = np.array_split(rng.permutation(len(positions)), count)
        return [positions[share[np.argmax(scores[share])]] for share in shares]

    def _with_density(self, starts: Array) -> Array:
        """A start with no density gives way to one that has some, and in the end to the truth."""
        log_priors, values = zip(*map(self._graph.prior_at, starts), strict=True)
        draws = {name: np.array([one[name] for one in values]) for name in values[0]}
        log_likelihood = likelihood_of(self._model).log_density(draws, self._dataset.x, self._dataset.y).sum(axis=0)
        valid = np.isfinite(log_likelihood + log_priors)
        last_resort = self._graph.centre if self._truth is None else self._truth
        return np.where(valid[:, None], starts, starts[valid][0] if valid.any() else last_resort)

    def again(self, draws: Draws, log_ratio: Array, rng: np.random.Generator) -> Array:
        """For another attempt: each chain goes on, but one in a mode of no mass takes up a draw of a better one.

        `log_ratio` is β·Σ log(p/q) for each (chain, draw).
        """
        chains, length = log_ratio.shape
        if not np.isfinite(log_ratio).all():
            return self.scattered(chains, rng)
        if self._truth is not None and self.missed_mode(draws, log_ratio):
            return np.tile(self._truth, (chains, 1))
        heights = self._heights(draws, log_ratio)
        best = int(np.argmax([height.posterior for height in heights]))
        # A mode this much lower holds under 1% of the mass, unless it is far wider.
        lost = [height.is_far_below(heights[best], 5 + self._graph.size / 2) for height in heights]
        places = [(best, rng.integers(length)) if is_lost else (k, length - 1) for k, is_lost in enumerate(lost)]
        starts = np.array([self._position(draws, *place) for place in places])
        return self._with_density(np.where(np.isfinite(starts), starts, self._graph.centre))

    def missed_mode(self, draws: Draws, log_ratio: Array) -> bool:
        """Whether every chain is far worse than the truth. A sound posterior has draws about as likely as the truth."""
        margin = 10 + self._graph.size
        if self._truth is None or not log_ratio.max() < -margin:
            return False
        truth = Height(0, self._graph.prior_at(self._truth)[0])
        return all(height.is_far_below(truth, margin) for height in self._heights(draws, log_ratio))

    def _heights(self, draws: Draws, log_ratio: Array) -> list[Height]:
        """Of each chain's likeliest draw."""
        places = enumerate(log_ratio.argmax(axis=1))
        pairs = ((log_ratio[place], self._graph.prior_at(self._position(draws, *place))[0]) for place in places)
        return [Height(likelihood, np.nan_to_num(likelihood + prior, nan=-np.inf)) for likelihood, prior in pairs]

    def _position(self, draws: Draws, chain: int, draw: int) -> Array:
        return self._graph.position_of(rows_of(rows_of(draws.variables, chain), draw))


@cached(LRUCache(8), key=lambda model: model.identity())
def _candidates(model: Model) -> tuple[Array, Arrays]:
    """Positions, and their values."""
    pool, near = prior_pool(model, _FROM_PRIOR), near_centre(model, _NEAR_CENTRE)
    values = {name: np.concatenate([pool.values[name], near.values[name]]) for name in pool.values}
    return np.concatenate([pool.positions, near.positions]), values


@cached(LRUCache(8), key=lambda model: model.identity())
def _far_candidates(model: Model) -> tuple[Array, Arrays]:
    """The same, `_REACH` times as far from their median; those with no prior density there stay where they were."""
    graph, (near, _) = graph_of(model), _candidates(model)
    far = _REACH * near - (_REACH - 1) * np.median(near, axis=0)
    positions = np.where([[math.isfinite(graph.prior_at(position)[0])] for position in far], far, near)
    return positions, graph.values_of(positions)
