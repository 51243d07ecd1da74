"""y = a Σ b^j e_j(x) for j = 0…degree, with b ~ U[-1, 1] and e(x) = x ~ N(0, I)."""

from types import ModuleType

import numpy as np
from pydantic import Field

from simulate.models.builtin.curve import Curve, ScaledCurve
from simulate.models.model import PAPER, Claim, Tensor
from simulate.values import Real, Whole


class Powers(Curve):
    interval = (-1.0, 1.0)

    def f(self, b: Tensor, xp: ModuleType) -> Tensor:
        # b⁰ stands apart because the derivative 0·b⁻¹ is NaN at b = 0, where chains start.
        return xp.concatenate([xp.ones_like(b)[..., None], b[..., None] ** np.arange(1, self.shape[0])], axis=-1)


class ScaledPolynomial(ScaledCurve):
    name = "scaled-polynomial"

    b0: Real = Field(0.5, ge=-1, le=1, description="a number from -1 to 1, where the prior of b lies")
    degree: Whole = Field(2, ge=1, le=30, description="a whole number from 1 to 30")

    def coordinates(self) -> Curve:
        return Powers((self.degree + 1, 1))

    def claim(self) -> Claim:
        return Claim(f"Theorem 1 of {PAPER}", "polynomial_theorem1", (self.degree, self.a0, self.b0))
