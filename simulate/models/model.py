"""What every model offers: a truth that draws datasets, and a learner written in PyMC.

Models import PyMC inside the methods that need it, so that checking an experiment, or running from the cache of
compiled samplers, does not pay for the import.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict

from simulate.values import Array

type PyMCModel = Any
type Tensor = Any
type Arrays = Mapping[str, Array]
type Inputs = Any


@dataclass
class Dataset:
    """n points: inputs `x` (with no columns where the model has no inputs) and outputs `y`."""

    x: Array
    y: Array


class Effort(NamedTuple):
    """How hard NUTS works on one dataset, and how many datasets go into one call."""

    chains: int
    warmup: int
    draws: int
    target_accept: float = 0.8
    max_depth: int = 10
    batch: int = 1
    adapt_mass: bool = True
    """Without it, the default sampler tunes the step size alone."""
    integrator: Literal["velocity_verlet", "mclachlan"] = "velocity_verlet"
    """The default sampler's, by its name in BlackJAX."""

    def raised(self) -> "Effort":
        """The effort for a fit that has to be tried again."""
        accept = 1 - (1 - self.target_accept) / 2
        return self._replace(
            warmup=3 * self.warmup, draws=4 * self.draws, target_accept=accept, max_depth=self.max_depth + 1, batch=1
        )


class Term(NamedTuple):
    """n^(-power) · (log n)^log_power: one term of the gap between finite n and the limit."""

    power: float
    log_power: float = 0


type Rate = tuple[Term, Term]

REGULAR: Rate = (Term(1), Term(2))
LOGARITHMIC: Rate = (Term(0, -1), Term(0, -2))


class Model(BaseModel, ABC):
    """A learner and its truth. The pydantic fields are the parameters that an experiment sets and sweeps."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    name: ClassVar[str]

    @abstractmethod
    def draw(self, n: int, rng: np.random.Generator) -> Dataset:
        """n independent points from the truth."""

    @abstractmethod
    def literal(self, data: Arrays) -> PyMCModel:
        """The learner as one would write it on paper, observing `data["x"]` and `data["y"]`."""

    def as_seen(self, x: Array) -> Array:
        return x

    def y_shape(self) -> tuple[int, ...]:
        return ()

    def identity(self) -> tuple[type, str]:
        return type(self), self.structure(1) + str(self.parameters())

    def statistics(self, dataset: Dataset) -> Arrays:
        """What `fast` needs of a dataset."""
        return {"x": dataset.x, "y": dataset.y}

    @abstractmethod
    def fast(self, data: Arrays) -> PyMCModel:
        """The same posterior in the form that samples best, with a `pm.Data` for each of the `statistics`."""

    @abstractmethod
    def recorded(self, learner: PyMCModel) -> list[str]:
        """The variables to keep from each draw."""

    @abstractmethod
    def structure(self, n: int) -> str:
        """Equal for the cells that one compiled `fast` serves."""

    @abstractmethod
    def effort(self) -> Effort:
        """The effort of a first attempt."""

    @property
    def point_size(self) -> int:
        """The numbers in one point, which limits n."""
        return 1

    def offers_exact(self) -> bool:
        """Whether the posterior can be had by quadrature."""
        return False

    def fingerprint(self, n: int) -> str:
        """Changes when a model that is not part of this package does."""
        return ""

    def convergence(self) -> Rate:
        """How the gap to the limit shrinks with n. The slowest rate is the safe default."""
        return LOGARITHMIC

    def onset(self) -> float:
        """The n from which that rate can be trusted. Below it, a mean can be flat in n and far from its limit."""
        return 1

    def theory(self) -> Mapping[str, float]:
        """Known or conjectured `rlct`, `multiplicity`, `lambda` or `mu`. Only the comparison reads it."""
        return {}

    def parameters(self) -> dict[str, Any]:
        """The parameters that have a value."""
        return {key: value for key, value in self if value is not None}

    def columns(self, dataset: Dataset) -> dict[str, Array]:
        """A dataset as the columns of `dataset.csv`."""
        return named_columns("x", dataset.x) | named_columns("y", dataset.y)


def named_columns(name: str, values: Array) -> dict[str, Array]:
    if values.ndim == 1:
        return {name: values}
    return {f"{name}{j + 1}": column for j, column in enumerate(values.reshape(len(values), -1).T)}


@dataclass(frozen=True)
class Form:
    """A model at some n, equal to any other that compiles to the same code: the key of every cache of code."""

    key: str
    model: Model = field(compare=False)
    n: int = field(compare=False)

    @classmethod
    def of(cls, model: Model, n: int) -> "Form":
        return cls(f"{type(model).__module__}.{type(model).__qualname__} {model.structure(n)}", model, n)

    def example(self) -> Arrays:
        """The statistics of a fixed dataset, so that no compiled code depends on which fit asked for it first."""
        return self.model.statistics(self.model.draw(self.n, np.random.default_rng(0)))

    def build(self) -> PyMCModel:
        return self.model.fast(self.example())
