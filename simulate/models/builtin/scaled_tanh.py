"""y = a·tanh(bx), with x ~ U[-1, 1] and b ~ U[0.5, 5]."""

from functools import cache
from types import ModuleType

import numpy as np
from pydantic import Field

from simulate.models.builtin.curve import Curve, ScaledCurve
from simulate.models.builtin.quadrature import unit_rule
from simulate.models.model import PAPER, Claim, Tensor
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


class TanhCurve(Curve):
    interval = (0.5, 5.0)

    def f(self, b: Tensor, xp: ModuleType) -> Tensor:
        nodes, to_f, _ = _expansion()
        return xp.tanh(b[..., None] * nodes) @ to_f


class ScaledTanh(ScaledCurve):
    name = "scaled-tanh"
    x_bound = 1.0  # beyond it, the features no longer give tanh(bx)

    b0: Real = Field(2.0, ge=0.5, le=5, description="a number from 0.5 to 5, where the prior of b lies")

    def coordinates(self) -> Curve:
        return TanhCurve((_FEATURES, 1))

    def inputs(self, n: int, rng: np.random.Generator) -> Array:
        return rng.uniform(-1, 1, n)

    @property
    def family(self) -> str:
        return "tanh"

    def features(self, x: Array) -> Array:
        values = np.outer(x, _SLOPES)
        return np.asarray(np.tanh(values, out=values) @ _expansion()[2])

    def as_seen(self, x: Array) -> Array:
        return x

    def learner(self, x: Tensor, y: Tensor) -> None:
        """The function itself, and not its expansion."""
        import pymc as pm

        pm.Deterministic("w", self.prior_w())
        learner = pm.modelcontext(None)
        pm.Normal("y", learner["a"] * pm.math.tanh(learner["b"] * x), 1, observed=y)

    def claim(self) -> Claim:
        return Claim(f"Theorem 1 of {PAPER}", "tanh_theorem1", (self.a0, self.b0))
