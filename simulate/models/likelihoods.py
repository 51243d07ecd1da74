"""p(y | x, w) on NumPy arrays, for many draws of w at once. A truth is one such density, and a fit is many."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Protocol

import numpy as np
from cachetools import LRUCache, cached

from simulate.models.graph import PriorDraws, graph_of
from simulate.models.model import Model
from simulate.models.regression import Regression
from simulate.models.tensors import Traced, start_jax
from simulate.values import Array, Arrays

_TILE = 2**17
"""Entries of (points, draws) that are worked out in one go: they then stay in the processor's cache."""


class Likelihood(Protocol):
    y_shape: tuple[int, ...]

    def log_density(self, draws: Arrays, x: Array, y: Array) -> Array:
        """As (points, draws), for variables with a row for each draw. It is −∞ where there is no density."""

    def draw_y(self, values: Arrays, x: Array, rng: np.random.Generator, go_on: bool = False) -> Array:
        """A y for each row of x. `go_on` says that the last call had the same `rng`, which saves seeding afresh."""


def count_of(draws: Arrays) -> int:
    return len(next(iter(draws.values())))


def rows_of(draws: Arrays, rows: Array | slice | int) -> dict[str, Array]:
    return {name: values[rows] for name, values in draws.items()}


def chunks(points: int, draws: int) -> list[slice]:
    """Runs of points, each of which makes one tile with so many draws."""
    size = _points_in_tile(draws)
    return [slice(start, start + size) for start in range(0, points, size)]


def _points_in_tile(draws: int) -> int:
    return 1 << min(max((_TILE // draws).bit_length() - 1, 3), 9)


class GraphLikelihood:
    def __init__(self, model: Model) -> None:
        self._graph, self.y_shape = graph_of(model), model.y_shape()

    def log_density(self, draws: Arrays, x: Array, y: Array) -> Array:
        """Each shape costs a compilation, so the last run of points is filled up."""
        count, given = count_of(draws), {name: draws[name] for name in self._graph.names}
        values, size = np.empty((len(y), count)), _points_in_tile(count)
        x = x.astype(self._graph.x.dtype, copy=False)
        for chunk in chunks(len(y), count):
            rows = np.arange(chunk.start, chunk.start + size) % len(y)
            values[chunk] = np.asarray(self._tile(given, x[rows], y[rows]))[: len(values[chunk])]
        return values

    def draw_y(self, values: Arrays, x: Array, rng: np.random.Generator, go_on: bool = False) -> Array:
        return self._graph.draw_y(values, x, None if go_on else rng)

    @cached_property
    def _tile(self) -> Callable[[Arrays, Array, Array], Traced]:
        start_jax()
        import jax
        import jax.numpy as jnp

        def tile(draws: Arrays, x: Array, y: Array) -> Traced:
            values = jax.vmap(self._graph.log_likelihood, in_axes=(0, None, None), out_axes=1)(draws, x, y)
            return jnp.where(jnp.isnan(values), -jnp.inf, values)

        return jax.jit(tile)


class RegressionLikelihood:
    def __init__(self, model: Regression) -> None:
        self._model, self.y_shape = model, model.y_shape()

    def log_density(self, draws: Arrays, x: Array, y: Array) -> Array:
        means = np.einsum(
            "pj,djo->pdo", self._model.features(x), draws["w"].reshape(-1, *self._model.shape), optimize=True
        )
        return np.asarray(-((y.reshape(len(y), 1, -1) - means) ** 2 + math.log(2 * math.pi)).sum(axis=2) / 2)

    def draw_y(self, values: Arrays, x: Array, rng: np.random.Generator, go_on: bool = False) -> Array:
        mean = self._model.features(x) @ values["w"].reshape(self._model.shape)
        return np.asarray(rng.normal(mean)).reshape(len(x), *self.y_shape)


@cached(LRUCache(8), key=lambda model: model.identity())
def likelihood_of(model: Model) -> Likelihood:
    return RegressionLikelihood(model) if isinstance(model, Regression) else GraphLikelihood(model)


@cached(LRUCache(8), key=lambda model, count: (model.identity(), count))
def prior_pool(model: Model, count: int) -> PriorDraws:
    """Fixed draws from the prior, less any that have no prior density. They serve as starts and as proposals, which
    no mean depends on."""
    graph = graph_of(model)
    positions, values, is_prior = graph.prior_draws(count, np.random.default_rng(0))
    kept = np.array([np.isfinite(row).all() and math.isfinite(graph.prior_at(row)[0]) for row in positions])
    return PriorDraws(positions[kept], rows_of(values, kept), is_prior)
