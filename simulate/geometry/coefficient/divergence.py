"""A model's K as a landscape to anneal on, and the check of that K against the true one. Workers only."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import numpy as np
from cachetools import LRUCache, cached

from simulate.geometry.coefficient.annealing import Start
from simulate.geometry.coefficient.batches import batched, with_jacobian
from simulate.geometry.coefficient.few_squares import FewSquares, Points
from simulate.geometry.coefficient.landscape import Landscape, squared
from simulate.geometry.coefficient.points import Pointwise
from simulate.models.graph import graph_of
from simulate.models.model import Model
from simulate.models.regression import Regression
from simulate.models.tensors import Traced, start_jax
from simulate.values import Array

CAPACITY = 256
"""The most chains that an annealing has."""
UNBALANCED = 5
"""The standard errors by which p − q may fail to sum to zero over the points. Beyond that, they miss some of p."""
CLOSE = 1e-5
"""Below this K, the second-order term of that sum is too small to count."""


class Truly(NamedTuple):
    """The true K of some particles, from many fresh points."""

    divergence: Array
    missed: Array
    """1 where even those points cannot see all of it, as where p has mass that none of them reaches; and else 0."""


type Check = Callable[[Array], Truly]


class Divergence:
    """The compiled functions of a model. The few squares are an argument, so others as many compile nothing."""

    def __init__(self, model: Model) -> None:
        start_jax()
        self.graph = graph = graph_of(model)
        self._log_prior = batched(jax.value_and_grad(graph.log_prior), CAPACITY)
        self._centres = [graph.centre]
        self.pointwise: Pointwise | None = None
        """A regression needs no points: with orthonormal features, K = ½‖w − w0‖²."""
        if isinstance(model, Regression):
            w0 = model.true_w(1).ravel()

            def residuals(position: Traced, squares: FewSquares) -> Traced:
                return graph.deterministic("w", position).ravel() - w0
        else:
            self._centres.append(graph.position_of(model.true_values(1)))
            self.pointwise = pointwise = Pointwise(graph, model.true_values(1))

            def residuals(position: Traced, squares: FewSquares) -> Traced:
                return pointwise.at(position, squares.points) @ squares.weights

        self._residuals = batched(with_jacobian(residuals), CAPACITY)

    def start(self, count: int, rng: np.random.Generator) -> Start:
        prior = self.graph.prior_draws(count, rng)
        finite = np.isfinite(prior.positions).all(axis=1)  # a draw can round to the end of its range
        return Start(prior.positions[finite], prior.is_prior, np.array(self._centres))

    def around_truth(self, prior: Array, rng: np.random.Generator) -> Array:
        """Positions from 10⁻⁶ to all of the way from the truth to each of `prior`. None for a truth on a boundary."""
        truth, way = self._centres[-1], 10 ** rng.uniform(-6, 0, (len(prior), 1))
        return np.asarray(truth + way * (prior - truth)) if np.isfinite(truth).all() else prior[:0]

    def landscape(self, squares: FewSquares | None) -> Landscape:
        on_device = jax.device_put(squares)
        return Landscape(self._log_prior, lambda positions: self._residuals(positions, on_device))

    def check(self, prior: Array, rng: np.random.Generator) -> Check:
        """The true K as a function of positions, on points drawn now."""
        if (pointwise := self.pointwise) is None:
            return lambda positions: Truly(self.landscape(None).at(positions).divergence, np.zeros(len(positions)))
        points = pointwise.draw(prior, rng)
        return lambda positions: _truly(pointwise.residuals(positions, points), points)


def _truly(residuals: Array, points: Points) -> Truly:
    """Near the truth, r·√(q/m) is (p − q)/m, which has the mean 0; and its sum of squares is at most 2‖r‖²."""
    divergence = np.nan_to_num(squared(residuals) / 2, nan=np.inf, posinf=np.inf)
    balance = residuals @ np.exp((points.log_q - points.log_m) / 2)
    return Truly(divergence, 1.0 * ((divergence < CLOSE) & (balance**2 > UNBALANCED**2 * 4 * divergence)))


@cached(LRUCache(2), key=lambda model: (model.identity(), repr(model.parameters())))
def divergence_of(model: Model) -> Divergence:
    return Divergence(model)
