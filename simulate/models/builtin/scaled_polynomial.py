"""y = a Σ b^j e_j(x) for j = 0…degree, with b ~ U[-1, 1] and e(x) = x ~ N(0, I)."""

from typing import Any

import numpy as np
from pydantic import Field

from simulate.models.builtin.curve import Curve
from simulate.values import Real, Whole


class ScaledPolynomial(Curve):
    name = "scaled-polynomial"
    interval = (-1.0, 1.0)

    b0: Real = Field(0.5, ge=-1, le=1, description="a number from -1 to 1, where the prior of b lies")
    degree: Whole = Field(2, ge=1, le=30, description="a whole number from 1 to 30")

    @property
    def shape(self) -> tuple[int, int]:
        return self.degree + 1, 1

    def f(self, b: Any, xp: Any) -> Any:
        # b⁰ stands apart because the derivative 0·b⁻¹ is NaN at b = 0, where chains start.
        return xp.concatenate([xp.ones_like(b)[..., None], b[..., None] ** np.arange(1, self.degree + 1)], axis=-1)
