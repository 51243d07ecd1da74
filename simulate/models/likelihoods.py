"""p(y | x, w) on NumPy arrays, for many draws of w at once. A truth is one such density, and a fit is many."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Protocol

import numpy as np
from cachetools import LRUCache, cached

from simulate.models.graph import PriorDraws, graph_of
from simulate.models.model import Model
from simulate.models.regression import Regression
from simulate.models.stages import Stages, stages_of
from simulate.models.tensors import Traced, start_jax, xla_options
from simulate.values import Array, Arrays

_TILE = 2**17
"""Entries of (points, draws) that are worked out in one go: they then stay in the processor's cache."""
_FEW_POINTS = 32


class Likelihood(Protocol):
    y_shape: tuple[int, ...]

    def log_density(self, draws: Arrays, x: Array, y: Array) -> Array:
        """As (points, draws), for variables with a row for each draw. It is −∞ where there is no density."""

    def draw_y(
        self, values: Arrays, x: Array, rng: np.random.Generator, go_on: bool = False, is_passing: bool = False
    ) -> Array:
        """A y for each row of x. `go_on` says that the last call had the same `rng`, which saves seeding afresh.

        `is_passing` says that the values are not a truth's, and will hardly come again.
        """


def count_of(draws: Arrays) -> int:
    return len(next(iter(draws.values())))


def rows_of(draws: Arrays, rows: Array | slice | int) -> dict[str, Array]:
    return {name: values[rows] for name, values in draws.items()}


def runs_of(count: int, length: int) -> list[slice]:
    """Of the first `count` rows."""
    return [slice(start, min(start + length, count)) for start in range(0, count, length)]


def chunks(points: int, draws: int) -> list[slice]:
    """Runs of points, each of which has about `_TILE` entries with so many draws."""
    return runs_of(points, 1 << min(max((_TILE // draws).bit_length() - 1, 3), 11))


def _tile_shape(points: int, draws: int) -> tuple[int, int]:
    """Each shape costs a compilation, so a few serve all."""
    if draws > 64:
        return _FEW_POINTS if points <= 2 * _FEW_POINTS else 128, 256
    is_short = points <= 4 * _FEW_POINTS
    step = 1 if draws == 1 else 32 if draws > 16 else 16 if is_short else 4
    return _FEW_POINTS if is_short else 2048, draws + -draws % step


def _filled(run: slice, length: int, count: int) -> slice | Array:
    """The last run of `count` rows is filled up with copies."""
    return run if run.stop - run.start == length else np.arange(run.start, run.start + length) % count


class GraphLikelihood:
    def __init__(self, model: Model) -> None:
        self._graph, self.y_shape = graph_of(model), model.y_shape()

    def log_density(self, draws: Arrays, x: Array, y: Array) -> Array:
        count, x = count_of(draws), x.astype(float, copy=False)
        values, (height, width) = np.empty((len(y), count)), _tile_shape(len(y), count)
        for columns in runs_of(count, width):
            shared = self._stages.shared([draws[name][_filled(columns, width, count)] for name in self._graph.names])
            for run in runs_of(len(y), height):
                rows, part = _filled(run, height, len(y)), values[run, columns]
                part[:] = np.asarray(self._tile(shared, x[rows], y[rows]))[: len(part), : part.shape[1]]
        return values

    def draw_y(
        self, values: Arrays, x: Array, rng: np.random.Generator, go_on: bool = False, is_passing: bool = False
    ) -> Array:
        return self._graph.draw_y(values, x, None if go_on else rng, is_passing)

    @cached_property
    def _stages(self) -> Stages:
        start_jax()
        return stages_of(self._graph)

    @cached_property
    def _tile(self) -> Callable[[Sequence[Traced], Array, Array], Traced]:
        import jax
        import jax.numpy as jnp

        def tile(shared: Sequence[Traced], x: Array, y: Array) -> Traced:
            values = jax.vmap(self._stages.at_points, in_axes=(0, None, None), out_axes=1)(shared, x, y)
            return jnp.where(jnp.isnan(values), -jnp.inf, values)

        return jax.jit(tile, compiler_options=xla_options())


class RegressionLikelihood:
    def __init__(self, model: Regression) -> None:
        self._model, self.y_shape = model, model.y_shape()

    def log_density(self, draws: Arrays, x: Array, y: Array) -> Array:
        means = np.einsum(
            "pj,djo->pdo", self._model.features(x), draws["w"].reshape(-1, *self._model.shape), optimize=True
        )
        return np.asarray(-((y.reshape(len(y), 1, -1) - means) ** 2 + math.log(2 * math.pi)).sum(axis=2) / 2)

    def draw_y(
        self, values: Arrays, x: Array, rng: np.random.Generator, go_on: bool = False, is_passing: bool = False
    ) -> Array:
        mean = self._model.features(x) @ values["w"].reshape(self._model.shape)
        return np.asarray(rng.normal(mean)).reshape(len(x), *self.y_shape)


@cached(LRUCache(8), key=lambda model: model.identity())
def likelihood_of(model: Model) -> Likelihood:
    return RegressionLikelihood(model) if isinstance(model, Regression) else GraphLikelihood(model)


def values_at(model: Model, positions: Array) -> Arrays:
    """The free variables at many positions, a row for each."""
    filled = np.arange(len(positions) + -len(positions) % 1024) % len(positions)
    return {name: np.asarray(values)[: len(positions)] for name, values in _constrain(model)(positions[filled]).items()}


@cached(LRUCache(8), key=lambda model: model.identity())
def _constrain(model: Model) -> Callable[[Array], Arrays]:
    start_jax()
    import jax

    return jax.jit(jax.vmap(graph_of(model).constrain))


@cached(LRUCache(16), key=lambda model, count: (model.identity(), count))
def prior_pool(model: Model, count: int) -> PriorDraws:
    """Fixed draws from the prior, less any that have no prior density. They serve as starts and as proposals, which
    no mean depends on."""
    draws = _with_density(model, graph_of(model).prior_draws(count, np.random.default_rng(0)))
    # Hardly any draw is in order under an `ordered` transform, or within a tight Potential.
    return draws if len(draws.positions) >= count / 8 else near_centre(model, count)


def near_centre(model: Model, count: int) -> PriorDraws:
    """PyMC's start, and fixed points within 1 of it that have a prior density."""
    graph = graph_of(model)
    positions = graph.centre + np.random.default_rng(0).uniform(-1, 1, (count, graph.size)) * (np.c_[:count] > 0)
    return _with_density(model, PriorDraws(positions, graph.values_of(positions), is_prior=False))


def _with_density(model: Model, draws: PriorDraws) -> PriorDraws:
    prior_at = graph_of(model).prior_at
    kept = np.array([np.isfinite(row).all() and math.isfinite(prior_at(row)[0]) for row in draws.positions])
    return PriorDraws(draws.positions[kept], rows_of(draws.values, kept), draws.is_prior)
