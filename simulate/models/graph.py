"""A model's PyMC graph as plain functions: its prior, its likelihood, and draws from both.

The *values* of a model are its free variables by name, as `truth` gives them. A *position* is the same point as one
flat vector in PyMC's unconstrained coordinates. The JAX functions are for workers only; the rest work anywhere.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache, cached

from simulate.models.densities import log_density_of
from simulate.models.inputs import Columns, layout_of, packed
from simulate.models.model import Model, PyMCModel, Tensor
from simulate.models.outputs import Outputs
from simulate.models.tensors import Interpreted, Traced, data_variables, in_jax, input_like, split
from simulate.values import Array, Arrays

X, Y = "x_data", "y_data"
"""The names of the data in the PyMC model, so that the observed variable can be called y."""

PROBE = 37
"""The points that a graph is built on: unlike any size that a model is likely to have of its own."""

_KINDS = {"b": "bool", "i": "int64", "u": "int64", "f": "float64"}
"""What a learner gets of each kind of array. x travels as floats, since `pm.Data` would cut integers to 32 bits."""


class PriorDraws(NamedTuple):
    positions: Array
    values: Arrays
    """The free variables and the recorded ones, with a row for each draw."""
    is_prior: bool
    """False where a Potential, a variable such as `pm.Flat`, or a scale taken from x makes these mere starts."""


class Graph:
    def __init__(self, model: Model) -> None:
        self._model = model  # any one with this learner: its truth must not be read
        example = model.inputs(PROBE, np.random.default_rng(0))
        self.layout = layout_of(example)
        seen = model.as_seen(packed(example))
        self._kind, self.x = _KINDS[seen.dtype.kind], seen.astype(float)
        self.y = np.zeros((PROBE, *model.y_shape()))

    def inputs(self, count: int, rng: np.random.Generator) -> Array:
        """Draw x, in the form that the functions here take. Use this, and not `model.inputs`."""
        return self._model.as_seen(packed(self._model.inputs(count, rng)))

    def literal(self, x: Array, y: Array) -> PyMCModel:
        """The learner as its author wrote it, observing x and y."""
        import pymc as pm

        with pm.Model() as learner:
            x_data, y_data = data_variables({X: x, Y: y}).values()
            self._model.learner(Columns(x_data, self.layout) if self.layout else x_data.astype(self._kind), y_data)
        return learner

    @cached_property
    def pymc(self) -> PyMCModel:
        return self.literal(self.x, self.y)

    @cached_property
    def names(self) -> list[str]:
        return [variable.name for variable in self.pymc.free_RVs]

    @cached_property
    def _initial(self) -> list[Array]:
        """PyMC's starting point, an array for each unconstrained variable."""
        point = self.pymc.initial_point(0)
        return [np.asarray(point[value.name], dtype=float) for value in self.pymc.value_vars]

    @cached_property
    def centre(self) -> Array:
        """PyMC's starting point, as a position."""
        return flat(self._initial)

    @property
    def size(self) -> int:
        """The number of parameters."""
        return len(self.centre)

    def split(self, position: Traced) -> list[Traced]:
        """A position as an array for each of `pymc.value_vars`."""
        return split(position, self._initial)

    def in_values(self, outputs: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        """Inputs for the values, and for x and y; and `outputs` in terms of them."""
        from pytensor.graph import graph_replace

        given = {old: old.type() for old in [*self.pymc.free_RVs, self.pymc[X], self.pymc[Y]]}
        return list(given.values()), graph_replace(list(outputs), given, strict=False)

    @cached_property
    def pointwise_graph(self) -> tuple[list[Tensor], Tensor]:
        """The inputs as in `in_values`, and the log-likelihood of each point."""
        (observed,) = self.pymc.observed_RVs
        inputs, outputs = self.in_values([observed, self.pymc.rvs_to_values[observed]])
        return inputs, log_density_of(*outputs)

    def pointwise_at(self, *given: Tensor) -> Tensor:
        """The log-likelihood of each point, with these in place of the inputs."""
        from pytensor.graph import graph_replace

        inputs, output = self.pointwise_graph
        return graph_replace(output, dict(zip(inputs, given, strict=True)), strict=False)

    # In JAX

    def log_prior(self, position: Traced) -> Traced:
        """The prior's log density over positions: with the Jacobian, and with any Potential."""
        return self._log_prior(*self.split(position))[0]

    def constrain(self, position: Traced) -> dict[str, Traced]:
        """The values at a position."""
        return dict(zip(self.names, self._constrain(*self.split(position)), strict=True))

    def deterministic(self, name: str, position: Traced) -> Traced:
        """A `pm.Deterministic` that does not depend on the data."""
        if name not in self._deterministics:
            self._deterministics[name] = self._of_position(self.pymc.replace_rvs_by_values([self.pymc[name]]))
        return self._deterministics[name](*self.split(position))[0]

    def log_likelihood(self, values: Mapping[str, Traced], x: Traced, y: Traced) -> Traced:
        """log p(y | x, values) for each of any number of points."""
        import jax

        given = [values[name] for name in self.names]
        return jax.vmap(lambda x, y: self._one_point(*given, x[None], y[None])[0][0])(x, y)

    def _of_position(self, outputs: Sequence[Tensor]) -> Callable[..., Sequence[Traced]]:
        return in_jax(self.pymc.value_vars, outputs)

    @cached_property
    def _deterministics(self) -> dict[str, Callable[..., Sequence[Traced]]]:
        return {}

    @cached_property
    def prior_graph(self) -> Tensor:
        return self.pymc.logp([*self.pymc.free_RVs, *self.pymc.potentials])

    @cached_property
    def prior_sees_data(self) -> bool:
        """As when its scale is that of x. The prior here is then only that of the example's data."""
        from pytensor.graph.traversal import ancestors

        return not {self.pymc[X], self.pymc[Y]}.isdisjoint(ancestors([self.prior_graph]))

    @cached_property
    def prior_has_jax_form(self) -> bool:
        try:
            return bool(self._log_prior)
        except NotImplementedError:
            return False

    @cached_property
    def _log_prior(self) -> Callable[..., Sequence[Traced]]:
        return self._of_position([self.prior_graph])

    @cached_property
    def _constrain(self) -> Callable[..., Sequence[Traced]]:
        return self._of_position(self.pymc.replace_rvs_by_values(self.pymc.free_RVs))

    @cached_property
    def _one_point(self) -> Callable[..., Sequence[Traced]]:
        """One graph then serves every n, and a parameter check that fails at one point spares the others."""
        inputs = [*self.pointwise_graph[0][:-2], input_like(self.x[:1]), input_like(self.y[:1])]
        return in_jax(inputs, [self.pointwise_at(*inputs)])

    # In NumPy

    def draw_y(
        self, values: Arrays, x: Array, rng: np.random.Generator | None = None, is_passing: bool = False
    ) -> Array:
        """A y for each row of x. Without `rng`, the stream of the last call goes on."""
        if rng is not None:
            self._y.seed(rng)
        x, blank = x.astype(float, copy=False), np.zeros((len(x), *self.y.shape[1:]))
        return self._y.draw([values[name] for name in self.names], x, blank, is_passing).astype(float)

    def position_of(self, values: Arrays) -> Array:
        """It is not finite for values on the boundary of their range, or beyond it."""
        return flat(self._position(*(values[name] for name in self.names)))

    def near(self, values: Arrays, step: float) -> Array:
        """The position of the values; or, on a boundary, of those a share `step` of the way to PyMC's start."""
        if np.isfinite(position := self.position_of(values)).all():
            return position
        centre = self.prior_at(self.centre)[1]
        return self.position_of({name: (1 - step) * values[name] + step * centre[name] for name in self.names})

    def prior_at(self, position: Array) -> tuple[float, dict[str, Array]]:
        """`log_prior` and `constrain`, for a few positions, or for a prior that has no JAX form."""
        log_prior, *values = self._prior(*self.split(position))
        return float(log_prior), dict(zip(self._kept, values, strict=True))

    def values_of(self, positions: Array) -> dict[str, Array]:
        """Those of `prior_at`, with a row for each position."""
        values = [self.prior_at(position)[1] for position in positions]
        return {name: np.array([one[name] for one in values]) for name in self._kept}

    def prior_draws(self, count: int, rng: np.random.Generator) -> PriorDraws:
        function, is_prior = self._draws[0], self.can_draw_prior and not (self.pymc.potentials or self.prior_sees_data)
        function.seed(rng)
        draws = [function() for _ in range(count)]
        values = {name: np.array([draw[k] for draw in draws], dtype=float) for k, name in enumerate(self._kept)}
        return PriorDraws(np.array([flat(draw[len(values) :]) for draw in draws]), values, is_prior)

    @property
    def can_draw_prior(self) -> bool:
        """Whether each variable can be drawn, which `pm.Flat` cannot."""
        return self._draws[1]

    @cached_property
    def _kept(self) -> list[str]:
        return list(dict.fromkeys([*self.names, *self._model.recorded(self.pymc)]))

    @cached_property
    def _y(self) -> Outputs:
        inputs, (y,) = self.in_values(self.pymc.observed_RVs)
        return Outputs(inputs, y)

    @cached_property
    def _prior(self) -> Interpreted:
        values = self.pymc.replace_rvs_by_values([self.pymc[name] for name in self._kept])
        return Interpreted(self.pymc.value_vars, [self.prior_graph, *values])

    @cached_property
    def _unconstrained(self) -> list[Tensor]:
        pairs = ((variable, self.pymc.rvs_to_transforms[variable]) for variable in self.pymc.free_RVs)
        return [way.forward(variable, *variable.owner.inputs) if way else variable for variable, way in pairs]

    @cached_property
    def _position(self) -> Interpreted:
        from pytensor.graph import graph_replace

        given = {old: old.type() for old in self.pymc.free_RVs}
        return Interpreted(list(given.values()), graph_replace(self._unconstrained, given, strict=False))

    @cached_property
    def _draws(self) -> tuple[Interpreted, bool]:
        """A variable that cannot be drawn is spread around PyMC's starting point, by N(0, 2²) unconstrained."""
        import pymc as pm
        from pytensor.graph import FunctionGraph

        graph = FunctionGraph(
            outputs=[*(self.pymc[name] for name in self._kept), *self._unconstrained], copy_inputs=False
        )
        can_draw = True
        for k, initial in enumerate(self._initial):
            variable, way = graph.outputs[k], self.pymc.rvs_to_transforms[self.pymc.free_RVs[k]]
            try:
                Interpreted([], [variable])()
            except (NotImplementedError, ValueError):
                spread, can_draw = pm.Normal.dist(initial, 2), False
                stand_in = way.backward(spread, *variable.owner.inputs) if way else spread
                graph.replace(variable, stand_in, import_missing=True)
        return Interpreted([], graph.outputs), can_draw


def flat(parts: Sequence[Array]) -> Array:
    return np.concatenate([np.ravel(part) for part in parts]).astype(float)


@cached(LRUCache(8), key=lambda model: model.identity())
def graph_of(model: Model) -> Graph:
    """Building a PyMC model is slow, and leaks memory: a process does it once for each model."""
    return Graph(model)
