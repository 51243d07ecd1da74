"""y = Σ_h a_h·tanh(b_h·x) + N(0, 1) against the truth y = 0, with x ~ U[-1, 1] and a_h, b_h ~ N(0, 1)."""

from collections.abc import Mapping

import numpy as np
from pydantic import Field

from simulate.models.model import Claim, Model, Tensor
from simulate.values import Array, Whole


class TanhNetwork(Model):
    name = "tanh-network"

    hidden: Whole = Field(2, ge=1, le=100, description="a whole number from 1 to 100")

    @property
    def point_size(self) -> int:
        return self.hidden

    def inputs(self, n: int, rng: np.random.Generator) -> Array:
        return rng.uniform(-1, 1, n)

    def learner(self, x: Tensor, y: Tensor) -> None:
        import pymc as pm

        a, b = pm.Normal("a", shape=self.hidden), pm.Normal("b", shape=self.hidden)
        pm.Normal("y", (a[:, None] * pm.math.tanh(b[:, None] * x)).sum(axis=0), 1, observed=y)

    def truth(self, n: int) -> Mapping[str, Array]:
        return {"a": np.zeros(self.hidden), "b": np.zeros(self.hidden)}

    def claim(self) -> Claim:
        return Claim("the known learning coefficient", "tanh_network", (self.hidden,))
