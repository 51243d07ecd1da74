"""What a model declares: a learner in PyMC, a truth, and what is claimed of the two.

A model only declares. `truths.py` draws its datasets, `graph.py` turns its learner into functions, and `inference/`
fits it. PyMC is imported inside methods, so that a refusal, or a run from cached code, does not wait for it.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict

from simulate.models.convergence import Convergence
from simulate.values import Array, Arrays

if TYPE_CHECKING:
    import pandas as pd

# PyMC and PyTensor have no types to offer.
type PyMCModel = Any
type Tensor = Any

type Inputs = Array | Mapping[str, ArrayLike] | pd.DataFrame

PAPER = "Watanabe and Amari (2002)"


class Claim(NamedTuple):
    """Where a model's theory is to be found. A model cites theory, and only the comparison looks it up."""

    source: str
    function: str | None = None
    """A function of `simulate.theory`, to be called with `arguments`."""
    arguments: tuple[object, ...] = ()
    stated: Mapping[str, float] = {}
    """With no function: any of `rlct`, `multiplicity`, `lambda` and `mu`."""


class Declaration(BaseModel, ABC):
    """What the author of a model writes. Annotated attributes are the parameters that an experiment sets and sweeps."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @abstractmethod
    def learner(self, x: Tensor, y: Tensor) -> None:
        """Declare the PyMC variables, with one that has `observed=y`. x and y have a row for each point."""

    def truth(self, n: int) -> Mapping[str, ArrayLike]:
        """The true value of each free variable, when there are n points. A model that only learns needs none."""
        return {}

    def inputs(self, n: int, rng: np.random.Generator) -> Inputs:
        """n independent inputs, a row each."""
        return np.zeros((n, 0))

    def y_shape(self) -> tuple[int, ...]:
        """The shape of one point's y."""
        return ()

    def parameters(self) -> dict[str, Any]:
        """The parameters that have a value."""
        return {key: value for key, value in self if value is not None}


class Model(Declaration):
    """A built-in model, or a user's own once it has been checked."""

    name: ClassVar[str]
    of_truth: ClassVar[tuple[str, ...]] = ()
    """The parameters that only the truth depends on."""
    x_bound: ClassVar[float] = math.inf
    """The largest |x| that it can learn from."""

    def claim(self) -> Claim:
        return Claim("no theory")

    def convergence(self) -> Convergence:
        return Convergence()

    @property
    def fingerprint(self) -> str:
        """Changes with the density or the inputs of a model that is not part of this package."""
        return ""

    @property
    def point_size(self) -> int:
        """The numbers in one point, which limits n."""
        return 1

    @property
    def truth_moves(self) -> bool:
        """Whether the truth depends on n, as the paper's does."""
        few, many = self.true_values(100), self.true_values(10**6)
        return not all(np.array_equal(few[name], many[name]) for name in few)

    def true_values(self, n: int) -> Arrays:
        return {name: np.asarray(value, dtype=float) for name, value in self.truth(n).items()}

    def as_seen(self, x: Array) -> Array:
        """A dataset's x as `learner` takes it."""
        return x

    def recorded(self, learner: PyMCModel) -> list[str]:
        """The variables that a fit keeps."""
        return [variable.name for variable in learner.free_RVs]

    def identity(self) -> str:
        """Equal for two models only if their learners are the same graph."""
        parameters = {key: value for key, value in self.parameters().items() if key not in self.of_truth}
        return f"{type(self).__name__} {parameters} {self.fingerprint}"
