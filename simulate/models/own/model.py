"""The user's own model, and the form in which the rest of the package sees it."""

from collections.abc import Mapping
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike
from pydantic import ConfigDict, InstanceOf

from simulate.models.model import Claim, Declaration, Inputs, Model, Tensor


class OwnModel(Declaration):
    """Subclass this with `learner`, `truth` and, where there are any, `inputs`, `y_shape` and `theory`.

    Annotated attributes are parameters, which an experiment can set and sweep.
    """

    model_config = ConfigDict(validate_default=True)

    def theory(self) -> Mapping[str, float]:
        """Known or conjectured `rlct`, `multiplicity`, `lambda` or `mu`. Only the verdict reads it."""
        return {}


class Adopted(Model):
    """Wraps an own model, so that no name in the user's class can meet one of ours."""

    own: InstanceOf[OwnModel]
    points: InstanceOf[Declaration]
    """The model whose inputs and y it learns: itself, unless it is the learner of another truth."""
    digest: str
    numbers_in_point: int = 1

    def learner(self, x: Tensor, y: Tensor) -> None:
        self.own.learner(x, y)

    def truth(self, n: int) -> Mapping[str, ArrayLike]:
        return self.own.truth(n)

    def inputs(self, n: int, rng: np.random.Generator) -> Inputs:
        return self.points.inputs(n, rng)

    def y_shape(self) -> tuple[int, ...]:
        return tuple(np.ravel(self.points.y_shape()).astype(int).tolist())

    def parameters(self) -> dict[str, Any]:
        return {key: value for key, value in self.own if value is not None}

    def claim(self) -> Claim:
        return Claim("the theory that the model declares", stated=self.own.theory())

    @property
    def fingerprint(self) -> str:
        return self.digest

    @property
    def point_size(self) -> int:
        return self.numbers_in_point


def is_own_class(value: object) -> TypeGuard[type[OwnModel]]:
    return isinstance(value, type) and issubclass(value, OwnModel) and value is not OwnModel
