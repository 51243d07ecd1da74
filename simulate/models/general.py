"""Any PyMC model: the datasets, log q and the log-likelihood are all derived from the learner's graph."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from simulate.models.tensors import data_variables, jaxified
from simulate.models.model import Arrays, Dataset, Effort, Form, Model, PyMCModel, Tensor
from simulate.values import Array

CHUNK = 128
"""The log-likelihood is compiled for this many points."""


class GeneralModel(Model):
    """A model given by `learner`, `truth` and, where it has any, `inputs`."""

    @abstractmethod
    def learner(self, x: Tensor, y: Tensor) -> None:
        """Declare the PyMC variables, with one that has `observed=y`. x and y have a row for each point."""

    @abstractmethod
    def truth(self, n: int) -> Mapping[str, Any]:
        """The true value of each free variable, when there are n points."""

    def inputs(self, n: int, rng: np.random.Generator) -> Array:
        """n independent inputs, a row each."""
        return np.zeros((n, 0))

    def y_shape(self) -> tuple[int, ...]:
        """The shape of one point's y."""
        return ()

    def blank(self, n: int) -> Arrays:
        """Data of the right shapes, to build the graph on."""
        return {"x": np.asarray(self.inputs(n, np.random.default_rng(0))), "y": np.zeros((n, *self.y_shape()))}

    @property
    def shares_support(self) -> bool:
        """Whether the truth can give every y that the learner can."""
        return True

    def draw(self, n: int, rng: np.random.Generator) -> Dataset:
        return self.draw_at(self.true_values(n), n, rng)

    def draw_at(self, values: Arrays, points: int, rng: np.random.Generator) -> Dataset:
        """Points from the learner at these values of its variables."""
        x = np.asarray(self.inputs(points, rng))
        y = _compiled(Form.of(self, CHUNK)).draw_y(values, x, rng)
        return Dataset(x, np.asarray(y, dtype=float))

    def true_values(self, n: int) -> Arrays:
        return {name: np.asarray(value, dtype=float) for name, value in self.truth(n).items()}

    def log_likelihood(self, draws: Arrays, x: Array, y: Array) -> Array:
        """log p(y | x, draw) as (points, draws), for at most `CHUNK` points and variables with a row per draw."""
        filled = np.arange(CHUNK) % len(y)
        values = _compiled(Form.of(self, CHUNK)).log_likelihood(dict(draws), {"x": x[filled], "y": y[filled]})
        return np.asarray(values)[: len(y)]

    def log_q(self, n: int, x: Array, y: Array) -> Array:
        """The truth's log density, as (points, 1)."""
        return self.log_likelihood({name: value[None] for name, value in self.true_values(n).items()}, x, y)

    def literal(self, data: Arrays) -> PyMCModel:
        import pymc as pm

        with pm.Model() as learner:
            # Under other names, so that the observed variable can be called y.
            x, y = data_variables({"x_data": data["x"], "y_data": data["y"]}).values()
            self.learner(x, y)
        return learner

    def statistics(self, dataset: Dataset) -> Arrays:
        return {"x_data": dataset.x, "y_data": dataset.y}

    def fast(self, data: Arrays) -> PyMCModel:
        return self.literal({"x": data["x_data"], "y": data["y_data"]})

    def recorded(self, learner: PyMCModel) -> list[str]:
        return [variable.name for variable in learner.free_RVs]

    def structure(self, n: int) -> str:
        return f"{self.parameters()} {n}"

    def effort(self) -> Effort:
        """Four chains from scattered starts, since there may be several modes."""
        return Effort(chains=4, warmup=200, draws=250, target_accept=0.9, max_depth=8, batch=4)


class _Compiled(NamedTuple):
    draw_y: Callable[[Arrays, Array, np.random.Generator], Array]
    log_likelihood: Callable[[Arrays, Arrays], Any]


@lru_cache(maxsize=16)
def _compiled(form: Form) -> _Compiled:
    assert isinstance(form.model, GeneralModel)
    learner = form.model.literal(form.model.blank(CHUNK))
    return _Compiled(_y_sampler(learner), _pointwise(learner))


def _y_sampler(learner: PyMCModel) -> Callable[[Arrays, Array, np.random.Generator], Array]:
    from pymc.pytensorf import compile as compile_graph
    from pymc.pytensorf import find_rng_nodes, reseed_rngs
    from pytensor.compile.mode import Mode
    from pytensor.graph import graph_replace

    given = {old: old.type() for old in [*learner.free_RVs, learner["x_data"], learner["y_data"]]}
    (y,) = graph_replace(learner.observed_RVs, given, strict=False)
    # One call per dataset, on whole arrays: NumPy is as fast as compiled code, and ready at once.
    function = compile_graph(list(given.values()), y, mode=Mode("py", "fast_compile"), on_unused_input="ignore")
    generators, y_shape = find_rng_nodes([y]), learner["y_data"].get_value().shape[1:]

    def draw_y(truth: Arrays, x: Array, rng: np.random.Generator) -> Array:
        reseed_rngs(generators, rng.integers(2**63, size=2).tolist())
        values = [truth[variable.name] for variable in learner.free_RVs]
        return np.asarray(function(*values, x.astype(learner["x_data"].dtype), np.zeros((len(x), *y_shape))))

    return draw_y


def _pointwise(learner: PyMCModel) -> Callable[[Arrays, Arrays], Any]:
    import jax
    from pymc.model.transform.conditioning import remove_value_transforms

    learner.rvs_to_initial_values.update(dict.fromkeys(learner.free_RVs))  # PyMC cannot copy a model that has any
    learner = remove_value_transforms(learner)
    function = jaxified(learner, learner.logp(learner.observed_RVs, sum=False), ["x_data", "y_data"])

    def one_draw(values: Arrays, data: Arrays) -> Any:
        return function(values, {"x_data": data["x"], "y_data": data["y"]})[0].reshape(CHUNK, -1).sum(axis=1)

    return jax.jit(jax.vmap(one_draw, in_axes=(0, None), out_axes=1))
