"""The paper's learner, eq. (4): y = a Σ b_j e_j(x), against the truth (a0/√n)·b0·e(x)."""

import math
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from simulate.models.builtin.linear import Linear
from simulate.models.builtin.priors import PRIORS
from simulate.models.builtin.quadrature import posterior_rule
from simulate.models.model import LOGARITHMIC, REGULAR, Arrays, PyMCModel, Rate, Tensor, Term
from simulate.models.regression import Mixture, diagonalised
from simulate.values import MAX_DISTANCE, Amplitude, Array, Listed, Real, as_text, listed, padded, plain

Scale = Annotated[Real, Field(ge=1e-3, le=1e3)]

_RATES: dict[int, Rate] = {
    1: LOGARITHMIC,
    2: (Term(0.5), Term(1)),
    3: (Term(1, 1), Term(1)),
    4: (Term(1), Term(1.5)),
}


class ScaledLinear(Linear):
    """a ~ N(0, 1), and b is `b_scales` times a draw from `prior`."""

    name = "scaled-linear"

    a0: Amplitude | None = Field(None, description="a number from -10,000 to 10,000")
    b0: Annotated[tuple[Real, ...], Listed] | None = Field(None, description="a list of dim finite numbers")
    prior: Literal["normal", "ball", "box"] = "normal"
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

    def sufficient(self, gram: Array, cross: Array, n: int) -> Arrays:
        scales = self.scales
        data = diagonalised(gram * scales * scales[:, None], scales * cross)
        return data | {"scales": scales, "root_n": np.array(math.sqrt(n) * scales.max())}

    def sampled_w(self, data: dict[str, Tensor]) -> Tensor:
        """Sample (|a|, z), where Uᵀb = a·h/p + z/√p with p = 1 + a²d: given a, z is N(0, I) for the normal prior.

        (−a, −b) is the same function, so a ≥ 0 loses nothing. The posterior of a spans 1/√n to 1, and then meets the
        prior's Gaussian tail: a = softplus(u − log √n) is logarithmic over the first and linear in the second.
        """
        import pymc as pm
        import pytensor.tensor as pt

        prior, d, h = PRIORS[self.prior], data["d"], data["h"]
        u, z = pm.Flat("u") - pt.log(data["root_n"]), pm.Flat("z", shape=self.dim)
        a = pm.Deterministic("a", pt.softplus(u))
        p = prior.precision(self.dim) + a**2 * d
        b, log_prior = prior.carry(a * h / p + z / pt.sqrt(p), p, data["rotation"])
        log_jacobian = u - a - pt.log(p).sum() / 2
        pm.Potential("density", (a * b * (h - a * b * d / 2)).sum() - a**2 / 2 + log_prior + log_jacobian)
        return a * pm.Deterministic("b", data["scales"] * (data["rotation"] @ b))

    def offers_exact(self) -> bool:
        return self.prior == "normal"

    def exact(self, data: Arrays, nodes: int) -> Mixture:
        """Given a, Uᵀw is N(a²h/p, a²/p), and the marginal of a is N(a)·Π p^(-1/2)·exp(a²h²/2p)."""
        d, h, root_n = data["d"], data["h"], data["root_n"]

        def log_density(t: Array) -> Array:
            a2 = (np.sinh(t) / root_n) ** 2
            p = 1 + np.outer(a2, d)
            log_prior = np.log(np.cosh(t) * math.sqrt(2 / math.pi) / root_n) - a2 / 2
            values: Array = log_prior + (a2 * (1 / p @ h**2) - np.log(p).sum(axis=1)) / 2
            return values

        # Where the data outweigh the prior of a, its mode is at √‖ŵ‖.
        largest_a = 10 + 2 * np.sum((h / np.maximum(d, 1e-9 * d[-1])) ** 2) ** 0.25
        t, log_weights, log_integral = posterior_rule(log_density, 0, math.asinh(largest_a * root_n), nodes)
        a = np.sinh(t)[:, None] / root_n
        variances = a**2 / (1 + a**2 * d)
        basis = data["scales"][:, None] * data["rotation"]
        means = (variances * h) @ basis.T
        return Mixture(log_weights, means, basis, variances, log_integral, lambda k, w: {"a": a[k, 0], "b": w / a[k]})

    def recorded(self, learner: PyMCModel) -> list[str]:
        return ["a", "b", "w"]

    def structure(self, n: int) -> str:
        return f"{self.dim} {self.prior}"

    def onset(self) -> float:
        return super().onset() / min(float(self.scales.min()), 1) ** 2

    def convergence(self) -> Rate:
        return _RATES.get(self.dim, REGULAR)
