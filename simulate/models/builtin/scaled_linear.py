"""The paper's learner, eq. (4): y = a Σ b_j e_j(x), against the truth (a0/√n)·b0·e(x)."""

import math
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from simulate.bounds import MAX_DISTANCE
from simulate.models.builtin.funnel import Funnel
from simulate.models.builtin.linear import Linear
from simulate.models.builtin.priors import PRIORS
from simulate.models.convergence import LOGARITHMIC, REGULAR, Convergence, Rate, Term
from simulate.models.model import PAPER, Claim, PyMCModel, Tensor
from simulate.values import AMPLITUDES, Amplitude, Array, Listed, Real, Word, as_text, listed, padded, plain

Scale = Annotated[Real, Field(ge=1e-3, le=1e3)]

# The gap falls like n^(-(dim − 1)/2), the prior's mass near a = 0, until the regular 1/n is slower.
_RATES: dict[int, Rate] = {
    1: LOGARITHMIC,
    2: (Term(0.5), Term(1)),
    3: (Term(1, 1), Term(1)),
    4: (Term(1), Term(1.5)),
}


class ScaledLinear(Linear):
    """a ~ N(0, 1), and b is `b_scales` times a draw from `prior`."""

    name = "scaled-linear"

    a0: Amplitude | None = Field(None, description=AMPLITUDES)
    b0: Annotated[tuple[Real, ...], Listed] | None = Field(None, description="a list of dim finite numbers")
    prior: Annotated[Literal["normal", "ball", "box"], Word] = "normal"
    b_scales: Annotated[tuple[Scale, ...], Listed] | None = Field(
        None, description="a list of dim numbers from 0.001 to 1,000"
    )

    @model_validator(mode="before")
    @classmethod
    def _fill_in_dim(cls, values: dict[str, Any]) -> dict[str, Any]:
        if "distance" in values and ("a0" in values or "b0" in values):
            raise ValueError("distance is given together with a0 or b0; give either distance, or both a0 and b0")
        if ("a0" in values) != ("b0" in values):
            raise ValueError("a0 and b0 go together; give both, or distance alone")
        vector = listed(plain(values.get("b0", values.get("b_scales", []))))
        return {"dim": len(vector), **values} if vector else values

    @model_validator(mode="after")
    def _check_lengths(self) -> Self:
        for key, vector in (("b0", self.b0), ("b_scales", self.b_scales)):
            if vector is not None and len(vector) != self.dim:
                raise ValueError(f"{key} = [{as_text(vector)}] has length {len(vector)}, but dim is {self.dim}")
        if (distance := self.parameters()["distance"]) > MAX_DISTANCE:
            raise ValueError(f"a0 and b0 give the distance {distance:g}; allowed: at most {MAX_DISTANCE:,}")
        return self

    def parameters(self) -> dict[str, Any]:
        if self.a0 is None or self.b0 is None:
            return super().parameters()
        return super().parameters() | {"distance": abs(self.a0) * math.hypot(*self.b0)}

    @property
    def scales(self) -> Array:
        return np.array(self.b_scales) if self.b_scales else np.ones(self.dim)

    @property
    def radial(self) -> bool:
        return self.prior != "box" and len(set(self.b_scales or [1])) == 1

    def true_w(self, n: int) -> Array:
        scaled: Array = padded(self.distance, self.dim) if self.a0 is None else self.a0 * np.array(self.b0)
        return scaled / math.sqrt(n)

    def prior_w(self) -> Tensor:
        import pymc as pm

        return pm.Normal("a") * pm.Deterministic("b", self.scales * PRIORS[self.prior].literal(self.dim))

    def coordinates(self) -> Funnel:
        return Funnel(self.shape, self.prior, self.scales)

    def recorded(self, learner: PyMCModel) -> list[str]:
        return ["a", "b", "w"]

    @property
    def rate(self) -> Rate:
        return _RATES.get(self.dim, REGULAR)

    def convergence(self) -> Convergence:
        """Scaling b by s < 1 divides n by s². Up to dim 5, the prior's mass near a = 0 leaves large later terms."""
        rate, onset = super().convergence()
        narrowing = min(float(self.scales.min()), 1) ** -2
        near_zero = self.dim * (PRIORS[self.prior].precision(self.dim) * narrowing - 1) if self.dim <= 5 else 0
        return Convergence(rate, onset * narrowing + near_zero)

    def claim(self) -> Claim:
        if self.radial:
            return Claim(f"Theorem 2 of {PAPER}", "theorem2", (self.dim, float(self.parameters()["distance"])))
        return Claim(f"Theorem 1 of {PAPER}", "linear_theorem1", (self.prior, self.scales, 1.0, self.true_w(1)))
