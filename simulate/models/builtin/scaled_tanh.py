"""y = a·tanh(bx), with x ~ U[-1, 1] and b ~ U[0.5, 5]."""

from functools import cache
from typing import Any

import numpy as np
from pydantic import Field

from simulate.models.builtin.curve import Curve
from simulate.models.builtin.quadrature import unit_rule
from simulate.models.model import Dataset, Model, PyMCModel, Tensor
from simulate.values import Array, Real

_SLOPES = np.geomspace(0.5, 5, 16)
_FEATURES = 11


@cache
def _expansion() -> tuple[Array, Array, Array]:
    """The leading singular functions e_j of tanh(bx), which give it to within 1e-7 for every b of the prior.

    Returns `nodes`, `to_f` and `to_e`: f(b) = tanh(b·nodes)·to_f and e(x) = tanh(x·slopes)·to_e.
    """
    nodes, weights = unit_rule(24)  # the functions are odd, so [0, 1] serves for [-1, 1]
    root = np.sqrt(weights)[:, None]
    left, values, right = np.linalg.svd(root * np.tanh(np.outer(nodes, _SLOPES)), full_matrices=False)
    signs = np.sign(left[-1, :_FEATURES])  # LAPACK builds differ in the signs that they pick
    return nodes, root * left[:, :_FEATURES] * signs, right[:_FEATURES].T * signs / values[:_FEATURES]


class ScaledTanh(Curve):
    name = "scaled-tanh"
    interval = (0.5, 5.0)

    b0: Real = Field(2.0, ge=0.5, le=5, description="a number from 0.5 to 5, where the prior of b lies")

    @property
    def shape(self) -> tuple[int, int]:
        return _FEATURES, 1

    def inputs(self, n: int, rng: np.random.Generator) -> Array:
        return rng.uniform(-1, 1, n)

    def features(self, x: Array) -> Array:
        values = np.outer(x, _SLOPES)
        return np.asarray(np.tanh(values, out=values) @ _expansion()[2])

    def f(self, b: Any, xp: Any) -> Any:
        nodes, to_f, _ = _expansion()
        return xp.tanh(b[..., None] * nodes) @ to_f

    def mean(self, learner: PyMCModel, x: Array) -> Tensor:
        import pymc as pm

        return learner["a"] * pm.math.tanh(learner["b"] * x)

    def columns(self, dataset: Dataset) -> dict[str, Array]:
        return Model.columns(self, dataset)
