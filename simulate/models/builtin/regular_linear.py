"""The regular learner that the paper compares with: y = Σ w_j e_j(x), w ~ N(0, I)."""

import math

import numpy as np

from simulate.models.builtin.linear import Linear
from simulate.models.model import REGULAR, Arrays, PyMCModel, Rate, Tensor
from simulate.models.regression import Mixture, diagonalised
from simulate.values import Array, padded


class RegularLinear(Linear):
    """The posterior is Gaussian: Uᵀw ~ N(h/p, 1/p), with p = 1 + d."""

    name = "regular-linear"

    @property
    def radial(self) -> bool:
        return True

    def true_w(self, n: int) -> Array:
        return padded(self.distance / math.sqrt(n), self.dim)

    def prior_w(self) -> Tensor:
        import pymc as pm

        return pm.Normal("coefficients", shape=self.dim)

    def sufficient(self, gram: Array, cross: Array, n: int) -> Arrays:
        return diagonalised(gram, cross)

    def sampled_w(self, data: dict[str, Tensor]) -> Tensor:
        import pymc as pm

        p = 1 + data["d"]
        return data["rotation"] @ (data["h"] / p + pm.Normal("z", shape=self.dim) / p**0.5)

    def offers_exact(self) -> bool:
        return True

    def exact(self, data: Arrays, nodes: int) -> Mixture:
        h, p, rotation = data["h"], 1 + data["d"], data["rotation"]
        log_bayes_factor = float(np.sum(h**2 / p - np.log(p)) / 2)
        return Mixture(
            np.zeros(1), (rotation @ (h / p))[None], rotation, 1 / p[None], log_bayes_factor, lambda k, w: {}
        )

    def recorded(self, learner: PyMCModel) -> list[str]:
        return ["w"]

    def structure(self, n: int) -> str:
        return str(self.dim)

    def convergence(self) -> Rate:
        return REGULAR
